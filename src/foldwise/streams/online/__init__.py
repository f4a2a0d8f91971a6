"""Learners that keep no rows, and change a little with each that they see."""
