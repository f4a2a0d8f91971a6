"""The questions that `assess` answers, one to a file, and the bench on which their fits run."""
