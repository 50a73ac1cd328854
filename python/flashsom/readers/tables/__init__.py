"""Tables in text and in sheets, and the way from any table's cells to a Dataset."""
