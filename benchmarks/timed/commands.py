"""Every command as a whole process, beside a script that does its job."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from timed.inputs import FOLDS, Input, fresh
from timed.measuring import SMALL_ROWS, Entry, Side
from timed.peers import FOLDS as PEER_FOLDS
from timed.peers import WINDOW

_HERE = Path(__file__).parents[1]
_WAKE_SECONDS = 0.05


def _process(*line: Any) -> Callable[[], None]:
    def run() -> None:
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, *map(str, line)], cwd=_HERE, **pipes) as process:
            try:
                while process.returncode is None:  # one long wait could not be stopped
                    with suppress(subprocess.TimeoutExpired):
                        said = process.communicate(timeout=_WAKE_SECONDS)[1]
            finally:
                process.kill()
        if process.returncode:
            raise subprocess.SubprocessError(f"{line} failed:\n{said[-2000:]}")

    return run


def command(
    name: str,
    arguments: Callable[[Input], list[Any]],
    peers: dict[str, Side] | None = None,
    rows: int | None = SMALL_ROWS,
) -> Entry:
    def ours(given: Input) -> Callable[[], None]:
        return _process("-m", "foldwise", name, *arguments(given))

    return Entry(f"foldwise {name}", ours, peers or {}, rows, process=True)


def script(code: str, *paths: Callable[[Input], Path]) -> Side:
    """`code` has the functions of `peers`, and the paths as `a` and `b`, then one to write to as `out`."""
    names = ", ".join([*"ab"[: len(paths)], "out"])
    opening = f"import sys; from timed.peers import *; {names} = sys.argv[1:]"
    return lambda given: _process("-c", f"{opening}; {code}", *(path(given) for path in paths), fresh())


def table(name: str) -> Callable[[Input], Path]:
    return lambda given: given.file(name)


def _classifier(given: Input) -> Path:
    return given.classifiers.rival_file


def _regressor(given: Input) -> Path:
    return given.regressors.rival_file


def _labelled(given: Input) -> list[Any]:
    return [given.file("classes"), "--target", "label"]


_FIT = ["--learners", "lightgbm", "--trials", 1, "--cv", FOLDS]
_FIELD = "sklearn.linear_model:LogisticRegression,sklearn.naive_bayes:GaussianNB,sklearn.tree:DecisionTreeClassifier"  # noqa: E501
ENTRIES = [
    command("fit", lambda given: [*_labelled(given), *_FIT, "--out", fresh()]),
    command(
        "predict",
        lambda given: [given.classifiers.run, given.file("classes"), "--out", fresh(".csv")],
        {
            "pandas, LightGBM": script(
                "predict(booster(a), pd.read_csv(b), out)", _classifier, table("classes")
            )
        },
    ),
    command(
        "evaluate",
        lambda given: [given.classifiers.run, given.file("classes")],
        {
            "LightGBM, six measures on 20 resamples": script(
                "evaluate(booster(a), pd.read_csv(b))", _classifier, table("classes")
            )
        },
    ),
    command(
        "explain",
        lambda given: [given.regressors.run, given.file("numbers"), "--sample", given.rows],
        {
            "`permutation_importance`, `partial_dependence`": script(
                "explain(booster(a), pd.read_csv(b))", _regressor, table("numbers")
            )
        },
    ),
    command("report", lambda given: [given.classifiers.run, "--out", fresh(".html")], rows=None),
    command("describe", lambda given: [given.classifiers.run], rows=None),
    command(
        "export",
        lambda given: [given.regressors.run, "--onnx", fresh(".onnx")],
        {"onnxmltools": script("export(booster(a), out)", _regressor)},
        rows=None,
    ),
    command(
        "assess",
        lambda given: [*_labelled(given), "--ask", "rows", "--learners", "linear", "--cv", PEER_FOLDS],
        {"`learning_curve`": script("assess(pd.read_csv(a), None)", table("classes"))},
    ),
    command(
        "benchmark",
        lambda given: [*_labelled(given), "--learners", _FIELD, "--cv", PEER_FOLDS, "--out", fresh()],
        {"`cross_validate` in a loop": script("benchmark(pd.read_csv(a), None)", table("classes"))},
    ),
    command(
        "compare",
        lambda given: [given.file("scores"), "--higher-is-better"],
        {"SciPy's three tests": script("compare(pd.read_csv(a))", table("scores"))},
    ),
    command(
        "stream",
        lambda given: [*_labelled(given), "--out", fresh()],
        {"River, row by row": script("stream(a)", table("classes"))},
    ),
    command(
        "windows",
        lambda given: [given.file("recording"), "--time", "t", "--group", "person", "--length", WINDOW],
        {"pandas `groupby`": script("windows(pd.read_csv(a)).to_csv(out)", table("recording"))},
        rows=10_000,
    ),
    command("learners", lambda _: [], rows=None),
    command("demo", lambda _: ["--budget", 3, "--out", fresh()], rows=None),
]
