"""Unpenalised logistic regression on a few columns, with what a sandwich interval needs."""

import numpy as np

from foldwise.arrays import Floats


def logistic_fit(columns: Floats, y: Floats, shares: Floats, offset: Floats) -> tuple[Floats, Floats] | None:
    """The coefficients, and each row's term in the error of each. None if no finite answer exists.

    `columns` has shape (coefficients, rows), and `offset` is added to the log-odds.
    """

    def loss(coefficients: Floats) -> float:
        odds = offset + coefficients @ columns
        return float(shares @ (np.logaddexp(0, odds) - y * odds))

    point = np.zeros(len(columns))
    reached = loss(point)
    for _ in range(60):
        chances = (1 + np.tanh((offset + point @ columns) / 2)) / 2
        information = (columns * (shares * chances * (1 - chances))) @ columns.T
        if np.linalg.eigvalsh(information)[0] <= 1e-12 * max(np.trace(information), 1e-3):
            return None
        influence = np.linalg.inv(information) @ (columns * (shares * (y - chances)))
        step = influence.sum(axis=1)
        if np.abs(step).max() < 1e-7:
            return point + step, influence
        while (trial := loss(point + step)) > reached + 1e-13:
            step /= 2
        point, reached = point + step, trial
    return None
