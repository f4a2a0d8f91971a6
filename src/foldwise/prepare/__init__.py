"""Encoding, imputation and scaling, always fitted inside a fold."""
