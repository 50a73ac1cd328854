"""A reader for each format that declares its own structure."""
