"""What `benchmarks/interfaces.py` times, on which inputs, and against which peers."""
