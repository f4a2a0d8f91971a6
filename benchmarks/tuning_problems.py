"""The problems that benchmarks/strategies.py sets: test functions, and real ones as tables of losses."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import foldwise as fw
from foldwise.learners.learner import Candidate
from foldwise.metrics.inner import InnerLoss
from foldwise.splits.draw import draw_folds, structure_of
from foldwise.trials.problem import Problem
from foldwise.trials.train import train


@dataclass(frozen=True)
class Case:
    """`objective(seed)` is what a strategy sees. `regret` is how far settings truly lie from the best."""

    space: dict
    objective: Callable
    regret: Callable
    fidelity: object = None


def _function(formula, ranges, least):
    """Below full fidelity the function is bent. Each evaluation starts afresh, and is charged in full."""

    def value(settings, fidelity=1.0):
        return formula(np.array(list(settings.values())), 1 - fidelity)

    space = {f"x{at}": fw.Real(*ends) for at, ends in enumerate(ranges)}
    return Case(space, lambda seed: value, lambda settings: value(settings) - least)


def _branin(x, bend):
    valley = x[1] - (5.1 / (4 * np.pi**2) - 0.1 * bend) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def _rosenbrock(x, bend):
    return np.sum(100 * (x[1:] - x[:-1] ** 2 + 0.1 * bend) ** 2 + (x[:-1] - 1 + 0.1 * bend**2) ** 2)


def _hartmann(widths, centres):
    def formula(x, bend):
        depths = np.array([1 - 0.1 * bend, 1.2, 3, 3.2])
        return -depths @ np.exp(-np.sum(np.array(widths) * (x - 1e-4 * np.array(centres)) ** 2, axis=1))

    return formula


_HARTMANN_3 = _hartmann(
    [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
    [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
)
_HARTMANN_6 = _hartmann(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ],
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ],
)


def _counting_ones():
    """Four switches and four chances. The chances are seen only through as many tosses as the fidelity."""
    space = {f"on{at}": fw.Choice(0, 1) for at in range(4)} | {f"p{at}": fw.Real(0, 1) for at in range(4)}

    def objective(seed):
        rng = np.random.default_rng(seed)
        return lambda settings, fidelity: -rng.binomial(fidelity, list(settings.values())).sum() / fidelity

    return Case(space, objective, lambda settings: 8 - sum(settings.values()), (9, 243))


def functions():
    return {
        "branin": _function(_branin, [(-5, 10), (0, 15)], 0.397887),
        "hartmann-3": _function(_HARTMANN_3, [(0, 1)] * 3, -3.86278),
        "hartmann-6": _function(_HARTMANN_6, [(0, 1)] * 6, -3.32237),
        "rosenbrock-4": _function(_rosenbrock, [(-2, 2)] * 4, 0.0),
        "counting-ones": _counting_ones(),
    }


def _sample(folder, name, rows):
    return pd.read_parquet(folder / f"{name}.train.parquet").sample(rows, random_state=0)


def _boosting(folder, name, target, objective):
    """Held-out loss after each 3 of 81 rounds."""
    import lightgbm

    table = _sample(folder, name, 1800)
    X, y = table.drop(columns=target).to_numpy(float), table[target]
    y = y.astype("category").cat.codes.to_numpy() if objective == "binary" else y.to_numpy(float)
    fixed = {"objective": objective, "max_bin": 63, "feature_pre_filter": False, "verbosity": -1}
    fixed |= {"num_threads": 1, "force_col_wise": True}
    fit = lightgbm.Dataset(X[:900], y[:900], params=fixed)
    check = fit.create_valid(X[900:], y[900:], params=fixed)

    def curve(settings):
        booster, losses = lightgbm.Booster(fixed | settings, fit), []
        booster.add_valid(check, "check")
        for _ in range(27):
            for _ in range(3):
                booster.update()
            losses.append(booster.eval_valid()[0][2])
        return losses

    return curve


_BOOSTING = {
    "learning_rate": np.geomspace(0.01, 1, 7),
    "num_leaves": [2, 4, 8, 16, 32],
    "min_data_in_leaf": [2, 6, 20, 60],
    "feature_fraction_bynode": [0.2, 0.45, 1.0],
    "lambda_l2": [0.1, 3, 100],
}


def _network(folder):
    """Held-out loss at each of the 24 checkpoints of foldwise's own network."""
    task = fw.Task(_sample(folder, "segment", 1000), "class")
    rows = structure_of(task)
    problem = Problem.of(task, rows, draw_folds(task, rows, "holdout:0.5", 0), InnerLoss("log"), 0)

    def curve(settings):
        losses = train(problem, Candidate("mlp", fw.learner("mlp", epochs=15), settings))[0].curve[:, 1]
        return np.pad(losses, (0, 24 - len(losses)), "edge")

    return curve


_NETWORK = {
    "rate": np.geomspace(0.0005, 0.15, 7),
    "width": [8, 16, 32, 64],
    "layers": [1, 2, 3],
    "decay": [0.001, 0.03, 1.0],
    "dropout": [0.0, 0.15, 0.4],
}


def _machine(folder):
    """Held-out squared error after training on 1/27, 1/9, 1/3 and all of 405 rows."""
    from sklearn.svm import SVR

    table = _sample(folder, "compactiv", 700).astype(float)
    table = (table - table.mean()) / table.std()
    X, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()

    def curve(settings):
        fits = (SVR(**settings, max_iter=5000).fit(X[:rows], y[:rows]) for rows in (15, 45, 135, 405))
        return [np.mean((fit.predict(X[405:]) - y[405:]) ** 2) for fit in fits]

    return curve


_MACHINE = {
    "C": np.geomspace(0.03, 1000, 10),
    "gamma": np.geomspace(1e-4, 3, 10),
    "epsilon": np.geomspace(0.01, 1, 5),
    "kernel": ["rbf", "sigmoid"],
}


def _tabulated(path, axes, make, continues):
    """Every combination is trained once. A strategy then picks places on the axes, and looks the loss up."""
    if not path.exists():
        curve = make()
        curves = [curve(dict(zip(axes, values, strict=True))) for values in product(*axes.values())]
        np.save(path, np.reshape(curves, [*map(len, axes.values()), -1]))
    losses = np.load(path)
    space = {
        name: fw.Choice(*range(len(values))) if isinstance(values[0], str) else fw.Integer(0, len(values) - 1)
        for name, values in axes.items()
    }

    def steps(settings):
        yield from losses[tuple(settings.values())]

    def on_rows(settings, fidelity):
        return losses[tuple(settings.values())][round(np.log(27 * fidelity) / np.log(3))]

    def regret(settings):
        return losses[tuple(settings.values())][-1] - losses[..., -1].min()

    return Case(
        space, lambda seed: steps if continues else on_rows, regret, losses.shape[-1] if continues else None
    )


def real_problems(folder: Path, cache: Path):
    made = {
        "lightgbm-phoneme": (_BOOSTING, lambda: _boosting(folder, "phoneme", "class", "binary"), True),
        "lightgbm-compactiv": (_BOOSTING, lambda: _boosting(folder, "compactiv", "y", "l2"), True),
        "mlp-segment": (_NETWORK, lambda: _network(folder), True),
        "svm-compactiv": (_MACHINE, lambda: _machine(folder), False),
    }
    cache.mkdir(parents=True, exist_ok=True)
    return {name: _tabulated(cache / f"{name}.npy", *parts) for name, parts in made.items()}
