"""Workers, and the ledger that they fill."""
