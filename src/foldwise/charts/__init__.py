"""Plain data in, a chart out."""
