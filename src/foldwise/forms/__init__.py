"""Fitted models as plain arrays, and their kernels."""
