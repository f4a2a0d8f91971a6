"""The public functions that need no fitted model."""

from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import pdist, squareform
from sklearn import compose, metrics, preprocessing

import foldwise as fw
from foldwise import information
from foldwise.stats import nemenyi, sign, wilcoxon
from timed import peers
from timed.inputs import FOLDS, fresh
from timed.measuring import Entry

_ONE_TRIAL = {"learners": "lightgbm", "trials": 1, "cv": FOLDS}


def _polars(given):
    import polars

    path = given.file("mixed")
    return lambda: polars.read_csv(path).to_pandas()


def _encoder(given):
    words = compose.make_column_selector(dtype_exclude="number")
    encoder = compose.make_column_transformer(
        (preprocessing.OrdinalEncoder(), words), remainder="passthrough"
    )
    return partial(encoder.fit_transform, given.mixed)


def _refusal(_):
    def call():
        with suppress(fw.FoldwiseError):
            fw.learner("lihgtgbm")

    return call


def _bowl(settings):
    return sum((value - 0.3) ** 2 for value in settings.values() if not isinstance(value, str))


def _tuning(search, sampler, covers=(), **options):
    """A trial for every 50 rows, and a real setting for every five columns, beside three of other kinds."""

    def ours(given):
        space = {name: fw.Real(0, 1) for name in given.X.columns[::5]}
        space |= {
            "kind": fw.Choice("a", "b"),
            "n": fw.Integer(0, 5),
            "m": fw.When("kind", "a", fw.Real(0, 1)),
        }
        return partial(fw.tune, _bowl, space, search=search, trials=max(given.rows // 50, 12))

    def theirs(given):
        import optuna

        def objective(trial):
            settings = {name: trial.suggest_float(name, 0, 1) for name in names}
            if trial.suggest_categorical("kind", ["a", "b"]) == "a":
                settings["m"] = trial.suggest_float("m", 0, 1)
            return _bowl(settings | {"n": trial.suggest_int("n", 0, 5)})

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        names, make = list(given.X.columns[::5]), getattr(optuna.samplers, sampler)
        return lambda: optuna.create_study(sampler=make(seed=0, **options)).optimize(
            objective, max(given.rows // 50, 12)
        )

    return Entry(f"tune, {search}", ours, {f"Optuna's `{sampler}`": theirs}, covers=covers)


def _compare_afresh(scores):
    """The tests remember their tables, which would make a repeat of one call seem quick."""
    for module in nemenyi, sign, wilcoxon:
        for function in vars(module).values():
            getattr(function, "cache_clear", bool)()
    return fw.compare(scores, higher_is_better=True)


def _worst(y, guess):
    return np.quantile(np.abs(y - guess), 0.9)


def _own_measure(given):
    measure = fw.custom_measure(_worst, higher_is_better=False)
    return partial(fw.evaluate, target=given.y, predicted=20 * given.X.x3.to_numpy(), metric=measure)


def _bootstrap(given):
    def three(y, guess):
        return (ours := _worst(y, guess)), (blind := _worst(y, given.y.mean())), blind - ours

    options = {"paired": True, "n_resamples": 400, "method": "percentile"}
    return partial(stats.bootstrap, (given.y, 20 * given.X.x3.to_numpy()), three, **options)


def _objects(given):
    return given.X.to_numpy()[: given.rows // 20].copy()


def _counts(given):
    return given.X.to_numpy().ravel(), given.X.to_numpy().ravel()[::-1].copy()


def _labels(given):
    """Two sequences, of as many values as the input has columns."""
    return [(given.X[name].to_numpy() * given.columns).astype(int) for name in ("x0", "x1")]


def _crossed(x, y):
    return stats.contingency.crosstab(x, y).count


def _conditional(x, y):
    return stats.entropy((joint := _crossed(x, y)).ravel(), base=2) - stats.entropy(joint.sum(axis=1), base=2)


def _informing(name, arguments, peer=None, call=None):
    def side(function):
        return lambda given: partial(function, *arguments(given))

    rivals = {peer: side(call)} if peer else {}
    return Entry(f"information.{name}", side(getattr(information, name)), rivals, 10_000, ("information",))


def _in_series_and_parallel(name, job):
    return {
        name: lambda given: partial(job, given.classes, None),
        f"{name}, `n_jobs=-1`": lambda given: partial(job, given.classes, -1),
    }


ENTRIES = [
    Entry(
        "read_table",
        lambda given: partial(fw.read_table, given.file("mixed")),
        {
            "pandas `read_csv`": lambda given: partial(pd.read_csv, given.file("mixed")),
            "pandas `read_csv` on Arrow": lambda g: partial(pd.read_csv, g.file("mixed"), engine="pyarrow"),
            "Polars `read_csv`, `to_pandas`": _polars,
        },
        rows=30_000,
    ),
    Entry(
        "Task",
        lambda given: partial(lambda table: fw.Task(table, "y").X, given.mixed),
        {"`OrdinalEncoder` by column type": _encoder},
        rows=30_000,
    ),
    Entry("fit", lambda given: lambda: fw.fit(given.classes, "label", out=fresh(), **_ONE_TRIAL)),
    Entry(
        "AutoClassifier",
        lambda given: lambda: fw.AutoClassifier(**_ONE_TRIAL).fit(given.X, given.label).predict(given.X),
    ),
    Entry(
        "AutoRegressor",
        lambda given: lambda: fw.AutoRegressor(**_ONE_TRIAL).fit(given.X, given.y).predict(given.X),
    ),
    Entry(
        "assess",
        lambda g: partial(fw.assess, g.classes, "label", ask="rows", learners="linear", cv=peers.FOLDS),
        _in_series_and_parallel("`learning_curve`", peers.assess),
        stoppable=False,
    ),
    Entry(
        "benchmark",
        lambda given: partial(fw.benchmark, given.classes, peers.field(), target="label", cv=peers.FOLDS),
        _in_series_and_parallel("`cross_validate` in a loop", peers.benchmark),
        stoppable=False,
    ),
    Entry(
        "compare",
        lambda given: partial(_compare_afresh, given.scores),
        {"SciPy's three tests": lambda given: partial(peers.compare, given.scores)},
    ),
    Entry("custom_measure", _own_measure, {"SciPy's `bootstrap`, 400 resamples": _bootstrap}),
    Entry(
        "stream",
        lambda given: partial(fw.stream, given.file("classes"), "label"),
        {"River, row by row": lambda given: partial(peers.stream, given.file("classes"))},
        rows=10_000,
    ),
    _tuning("random", "RandomSampler", ("Real", "Integer", "Choice", "When")),
    _tuning("tpe", "TPESampler", multivariate=True, group=True, n_startup_trials=7),
    _tuning("bayes-gp", "GPSampler"),
    Entry(
        "windows",
        lambda given: partial(fw.windows, given.recording, time="t", group="person", length=peers.WINDOW),
        {"pandas `groupby`": lambda given: partial(peers.windows, given.recording)},
        rows=30_000,
    ),
    Entry(
        "normalise_rows",
        lambda given: partial(fw.normalise_rows, given.X, list(given.X)),
        {"scikit-learn's `scale`": lambda g: lambda: pd.DataFrame(preprocessing.scale(g.X, axis=1))},
        rows=30_000,
    ),
    Entry(
        "gram",
        lambda given: partial(fw.gram, _objects(given), np.dot),
        {
            "SciPy's `pdist`": lambda g: partial(lambda X: squareform(pdist(X, np.dot)), _objects(g)),
            "`pairwise_kernels`": lambda g: partial(metrics.pairwise_kernels, _objects(g), metric=np.dot),
        },
    ),
    Entry("learner", lambda _: partial(fw.learner, "adaboost", "tree", rounds=200), rows=None),
    Entry("FoldwiseError", _refusal, rows=None),
    _informing("distribution", _labels, "SciPy's `crosstab`", _crossed),
    _informing("self_information", lambda given: _counts(given)[:1]),
    _informing("entropy", lambda given: _counts(given)[:1], "SciPy's `entropy`", stats.entropy),
    _informing(
        "cross_entropy", _counts, "SciPy's `entropy`", lambda p, q: stats.entropy(p) + stats.entropy(p, q)
    ),
    _informing("kl_divergence", _counts, "SciPy's `entropy`", stats.entropy),
    _informing(
        "joint_entropy", _labels, "`crosstab`, `entropy`", lambda *xy: stats.entropy(_crossed(*xy).ravel())
    ),
    _informing("conditional_entropy", _labels, "`crosstab`, `entropy`", _conditional),
    _informing("mutual_information", _labels, "`mutual_info_score`", metrics.mutual_info_score),
    _informing("information_gain", _labels, "`mutual_info_score`", metrics.mutual_info_score),
    _informing("code_lengths", lambda given: [given.y[: given.rows // 10] ** 2]),
]
