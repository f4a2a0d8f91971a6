"""The parts of a benchmark: its tables and learners, the fits that fill its ledger, and its result."""
