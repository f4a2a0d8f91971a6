"""Reading tables, the kinds and roles of their columns, and the Task."""
