"""From checked rows to a trained map: settings, the start, and the two training rules."""
