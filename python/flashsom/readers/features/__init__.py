"""Columns and cells as the features of a map: categories, logarithms and coordinates."""
