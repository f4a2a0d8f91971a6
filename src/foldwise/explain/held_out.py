"""A foldwise model's rows, each sent to the members that never saw it."""

from collections.abc import Mapping

import numpy as np

from foldwise.arrays import Array, Floats, Ints
from foldwise.explain.fields import Field
from foldwise.explain.probe import Probe
from foldwise.explain.subject import Subject, of_model
from foldwise.metrics.measure import Measure
from foldwise.metrics.registry import MEASURES, find_measure
from foldwise.model.model import Model

NEW, SEEN_BY_ALL = -1, -2


def folds_of_rows(model: Model, X: Floats, y: Array) -> Ints:
    """The fold that held each row out, or NEW, or SEEN_BY_ALL if no saved model went without it."""
    recognised, places = model.seen.find(X, y)
    refitted = any(member.fold is None for member in model.ensemble.members) or type(model) is not Model
    folds = np.where((places < 0) | refitted, SEEN_BY_ALL, model.held.folds[places])
    return np.where(recognised, folds, NEW)


def routed(model: Model, fields: list[Field], X: Floats, folds: Ints) -> tuple[Probe, Ints]:
    """A probe of the rows that can be used, and which rows those are."""
    subjects = {
        fold: of_model(model, None if fold == NEW else model.ensemble.of_fold(fold))
        for fold in np.unique(folds[folds >= NEW]).tolist()
    }
    return by_fold(subjects, fields, X, folds)


def by_fold(
    subjects: Mapping[int, Subject], fields: list[Field], X: Floats, folds: Ints
) -> tuple[Probe, Ints]:
    names, rows = sorted(subjects), np.argsort(folds, kind="stable")
    rows = rows[np.isin(folds[rows], names)]
    return Probe(
        fields, X[rows], [subjects[name] for name in names], np.searchsorted(names, folds[rows])
    ), rows


def steady_measure(model: Model) -> Measure:
    """Log loss, which moves with every row where counts and ranks do not, or a regression's own measure."""
    own = not model.target.classes and model.metric.partition(":")[0] in MEASURES
    return find_measure(model.metric if own else None, model.task, len(model.target.classes))
