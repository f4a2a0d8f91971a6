"""How often `assess` is right on generated tables whose truth is known.

python benchmarks/assessment.py [--runs 40]
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

import foldwise as fw
from foldwise.forms.linear import Linear
from foldwise.learners.learner import Checkpoint, Learner, Lesson, Settings
from foldwise.metrics.estimate import Estimate
from foldwise.prepare.encoding import Encoding
from foldwise.workflows.assessment import Assessment

Rng = np.random.Generator
Outcomes = Iterator[tuple[str, str]]


def _least_squares(lesson: Lesson, settings: Settings) -> Iterator[Checkpoint]:
    found = np.linalg.lstsq(np.column_stack([np.ones(len(lesson.X)), lesson.X]), lesson.y)[0]
    yield Checkpoint(1, None, lambda: Linear(found[1:, None].copy(), found[:1]))


LEAST_SQUARES = [Learner("least-squares", _least_squares, lambda settings: Encoding())]


def assess(table: pd.DataFrame, ask: str, learners: object = "linear", **options: object) -> Assessment:
    return fw.assess(table, "y", ask=ask, learners=learners, trials=1, jobs=1, progress=False, **options)


def covers(found: Estimate, truth: float) -> str:
    return "covers" if found.low <= truth <= found.high else "misses"


def plane(rng: Rng, rows: int, columns: int) -> pd.DataFrame:
    X = rng.normal(size=(rows, columns))
    return pd.DataFrame(X).add_prefix("x").assign(y=X.sum(axis=1) + rng.normal(size=rows))


def excess(rows: int, columns: int) -> float:
    """The variance of least squares with normal features and unit noise."""
    return 1 / rows + (1 + 1 / rows) * columns / (rows - columns - 2)


def parts(rng: Rng) -> Outcomes:
    found = assess(plane(rng, 300, 10), "bias-variance", LEAST_SQUARES).bias_variance
    yield "variance of least squares", covers(found.losses["squared"]["variance"], excess(found.rows, 10))
    yield "bounds on noise", covers(found.losses["squared"]["noise"], 1)
    x = rng.integers(-2, 3, 300)
    table = pd.DataFrame({"x": x, "y": x + x**2 + rng.normal(size=300)})
    found = assess(table, "bias-variance", LEAST_SQUARES).bias_variance
    yield "bias, from repeated features", covers(found.losses["squared"]["bias"], 2.8)
    yield "noise, from repeated features", covers(found.losses["squared"]["noise"], 1)


def curves(rng: Rng) -> Outcomes:
    found = assess(plane(rng, 200, 40), "rows,diagnosis", LEAST_SQUARES)
    yield "40 columns, 200 rows: more data?", found.rows.verdict
    yield "40 columns, 200 rows: fit?", found.diagnosis.verdict
    found = assess(table := plane(rng, 600, 3), "rows,diagnosis", LEAST_SQUARES)
    yield "3 columns, 600 rows: more data?", found.rows.verdict
    yield "3 columns, 600 rows: fit?", found.diagnosis.verdict
    table["y"] += 2 * table["x0"].abs()
    yield "a line on a bend: fit?", assess(table, "diagnosis", LEAST_SQUARES).diagnosis.verdict


def nested(rng: Rng) -> Outcomes:
    found = assess(plane(rng, 200, 10), "nested", LEAST_SQUARES, refit=True).nested
    yield "nested estimate", covers(found.estimate, (1 + excess(160, 10)) ** 0.5)


def people(rng: Rng) -> Outcomes:
    def visits(effects: np.ndarray, each: int) -> pd.DataFrame:
        who = np.tile(np.arange(len(effects)), each)
        table = plane(rng, len(who), 2).assign(who=who)
        return table.assign(y=table["y"] + effects[who, 0] + effects[who, 1] * table["x0"])

    for size in 0.0, 0.7:
        effects = size * rng.normal(size=(40, 2))
        with tempfile.TemporaryDirectory() as out:
            found = assess(visits(effects, 16), "individual", group="who", out=out)
        yield f"people's own effects of size {size}", found.individual.verdict
    later = visits(effects, 500)
    truth = np.sqrt(np.mean(np.square(found.model.predict(later) - later["y"])))
    yield "estimate of the saved individual models", covers(found.model.estimate, truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    runs = parser.parse_args().runs
    for scenario in parts, curves, nested, people:
        tallies: dict[str, Counter[str]] = {}
        for seed in range(runs):
            for name, outcome in scenario(np.random.default_rng(seed)):
                tallies.setdefault(name, Counter())[outcome] += 1
        for name, tally in tallies.items():
            print(
                f"{name:42}", ", ".join(f"{word} {count}" for word, count in tally.most_common()), flush=True
            )


if __name__ == "__main__":
    main()
