"""Measures and curves."""
