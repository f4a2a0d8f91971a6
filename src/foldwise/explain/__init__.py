"""What a model has learned: one file for each method, all built on varying a column."""
