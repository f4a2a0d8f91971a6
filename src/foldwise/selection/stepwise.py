"""Forward selection and backward elimination, by the cross-validated squared error of a ridge model.

Each inner fold is reduced once to the cross-products of its training rows and of its held-out rows. Every
model along the way is then fitted and scored on those small matrices, with no further pass over the rows.
"""

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.selection.evidence import Evidence

# Above this many columns, elimination drops a tenth of them at each step.
_SINGLE_STEPS = 60


def forward(evidence: Evidence) -> Ints:
    """Add the column that helps most, then take it out of all the others, in both sets of products."""
    fit, check = _products(evidence)
    blocks, chosen = _blocks(evidence.columns), []
    targets = np.arange(len(evidence.columns), fit.shape[1])
    while blocks:
        errors: dict[int, float] = {}
        for names, own in _by_size(blocks):
            slopes = np.linalg.solve(_part(fit, own, own), _part(fit, own, targets))
            errors |= dict(
                zip(names, _change(slopes, _part(check, own, own), _part(check, own, targets)), strict=True)
            )
        chosen.append(min(errors, key=errors.__getitem__))
        own = blocks.pop(chosen[-1])
        slopes = np.linalg.solve(_part(fit, own, own), fit[:, own])
        fit = fit - fit[:, :, own] @ slopes
        check = check - check[:, :, own] @ slopes
        check -= slopes.mT @ check[:, own]
    return np.array(chosen)


def backward(evidence: Evidence) -> Ints:
    """Drop the column that is missed least. The last one left ranks first."""
    fit, check = _products(evidence)
    columns, dropped = evidence.columns, list[int]()
    targets = np.arange(len(columns), fit.shape[1])
    while len(left := np.flatnonzero(~np.isin(columns, dropped))):
        inverse, held = np.linalg.inv(_part(fit, left, left)), _part(check, left, left)
        slopes = inverse @ _part(fit, left, targets)
        pull, curvature = inverse @ (held @ slopes - _part(check, left, targets)), inverse @ held @ inverse
        errors: dict[int, float] = {}
        for names, own in _by_size(_blocks(columns[left])):
            steps = np.linalg.solve(_part(inverse, own, own), slopes[:, own])
            errors |= dict(zip(names, _change(steps, _part(curvature, own, own), pull[:, own]), strict=True))
        count = len(errors) // 10 if len(errors) > _SINGLE_STEPS else 1
        dropped += sorted(errors, key=errors.__getitem__)[:count]
    return np.array(dropped[::-1])


def _products(evidence: Evidence) -> tuple[Floats, Floats]:
    """For each inner fold, of its features and targets about the training means. The ridge is added."""
    sample, inputs = evidence.sample, len(evidence.columns)
    table, everything = np.column_stack([evidence.X, sample.targets]), np.arange(len(sample.y))
    fits: list[Floats] = []
    checks: list[Floats] = []
    for fit, check in sample.splits or [(everything, everything)]:
        centre = np.average(table[fit], axis=0, weights=sample.weights[fit])
        for rows, found in ((fit, fits), (check, checks)):
            scaled = (table[rows] - centre) * np.sqrt(sample.weights[rows])[:, None]
            found.append(scaled.T @ scaled)
        fits[-1][np.diag_indices(inputs)] += max(1.0, 10 * inputs / len(fit))
    return np.array(fits), np.array(checks)


def _blocks(columns: Ints) -> dict[int, Ints]:
    return {int(column): np.flatnonzero(columns == column) for column in np.unique(columns)}


def _by_size(blocks: dict[int, Ints]) -> list[tuple[list[int], Ints]]:
    """Columns with equally many features can be tried all at once."""
    sizes: dict[int, list[int]] = {}
    for column, own in blocks.items():
        sizes.setdefault(len(own), []).append(column)
    return [(names, np.array([blocks[name] for name in names])) for names in sizes.values()]


def _part(products: Floats, rows: Ints, columns: Ints) -> Floats:
    return products[:, rows[..., :, None], columns[..., None, :]]


def _change(steps: Floats, curvature: Floats, pull: Floats) -> Floats:
    """For each column, what its step adds to the held-out squared error, over all folds and targets."""
    return (steps * (curvature @ steps - 2 * pull)).sum(axis=(0, 2, 3))
