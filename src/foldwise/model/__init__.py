"""The Model and its run folder."""
