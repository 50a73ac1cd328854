"""Benchmarks against other packages. `python -m benchmarks --help` lists the suites."""
