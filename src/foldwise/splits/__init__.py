"""Resampling schemes, which give Folds."""
