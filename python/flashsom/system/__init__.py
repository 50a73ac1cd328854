"""The machine: its devices, memory, files and shell. All that differs by system is in here."""
