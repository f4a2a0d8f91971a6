"""Ways to rank a table's columns, always from the training rows of one fold."""
