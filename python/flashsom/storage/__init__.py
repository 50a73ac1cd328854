"""What flashsom writes: map files, the archive that holds them, and safe writing."""
