"""Bayesian optimisation with a forest of scikit-learn's trees, after SMAC (Hutter and others, 2011)."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.search.improvement import Belief, Improving, warped
from foldwise.search.strategy import Result

_TREES = 20
# Outside every range, so that one split parts the points where a setting matters from those where not.
_ABSENT = -1.0


class BayesForest(Improving):
    """The trees' disagreement is the doubt. Random cuts make it grow with the distance from the results.

    Each tree weighs the results at random, so that no single one is taken at its word, and so that
    proposals which are out at once differ.
    """

    def believe(self, known: list[Result], pending: Floats, rng: np.random.Generator) -> Belief:
        from sklearn import config_context
        from sklearn.tree import ExtraTreeRegressor

        def features(points: Floats) -> Floats:
            return self.cube.features(points, _ABSENT).astype(np.float32)

        X, y = features(np.array([result.point for result in known])), warped(known)
        state = np.random.RandomState(rng.integers(2**31))
        with config_context(skip_parameter_validation=True, assume_finite=True):
            trees = [
                ExtraTreeRegressor(min_samples_split=3, max_features=0.85, random_state=state)
                .fit(X, y, rng.exponential(size=len(y)), check_input=False)
                .tree_
                for _ in range(_TREES)
            ]

        def at(points: Floats) -> tuple[Floats, Floats]:
            rows = features(points)
            answers = np.array([tree.predict(rows).ravel() for tree in trees])
            return answers.mean(axis=0), answers.std(axis=0)

        return Belief(at)
