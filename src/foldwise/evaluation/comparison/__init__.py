"""From scores or predictions to a verdict on which learners differ."""
