"""What is computed from a fitted map, with or without rows."""
