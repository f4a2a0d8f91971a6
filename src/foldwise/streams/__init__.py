"""Learning from rows as they arrive, in constant memory, with each row scored before it is learned."""
