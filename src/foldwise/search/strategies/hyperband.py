"""Hyperband (Li and others, 2018)."""

from foldwise.search.strategies.halving import Bracket, Halving, brackets


class Hyperband(Halving):
    """Halving from the shortest training, then from longer and longer ones, in case short ones mislead."""

    def schedule(self) -> list[Bracket]:
        return brackets(self.setup.ratio)
