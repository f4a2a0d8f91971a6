"""Pages, drawn from results. A page is first plain `parts`, and then one HTML file."""
