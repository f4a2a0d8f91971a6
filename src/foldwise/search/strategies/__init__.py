"""One strategy in each file. The file's name is the strategy's, and nothing else enrols it."""
