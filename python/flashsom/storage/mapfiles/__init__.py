"""Map files. `by_suffix` chooses the format."""
