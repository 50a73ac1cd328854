"""What every plot draws with: panels, cells, colours and text."""
