"""Map files. `flashsom.mapfiles.by_suffix` chooses the format."""
