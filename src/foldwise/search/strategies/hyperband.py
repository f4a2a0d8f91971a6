"""Hyperband (Li and others, 2018)."""

from foldwise.search.strategies.halving import Bracket, Halving


class Hyperband(Halving):
    """Halving from the shortest training, then from longer and longer ones, in case short ones mislead."""

    def bracket(self, first: int) -> Bracket:
        return self.brackets[self.begun % len(self.brackets)]
