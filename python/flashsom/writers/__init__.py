"""Put a model's results beside the rows that they are about: in Python, and in files."""

from flashsom.writers.annotating import annotate
from flashsom.writers.exporting import SUFFIXES, export, write_annotated

__all__ = ["SUFFIXES", "annotate", "export", "write_annotated"]
