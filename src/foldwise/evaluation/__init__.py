"""The corrected estimate, and deeper questions about a procedure."""
