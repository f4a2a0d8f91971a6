"""Generated tables whose truth can be had from a large fresh sample."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

FRESH = 30_000


@dataclass(frozen=True)
class Scenario:
    """`draw(rng)` gives a training table and a fresh one. `signal` is "clear", "weak" or "none"."""

    draw: Callable[[np.random.Generator], tuple[pd.DataFrame, pd.DataFrame]]
    signal: str
    options: dict = field(default_factory=dict)


def features(rng, rows):
    """Six correlated numbers, one of them with gaps, and a category. The signal has a spread of about one."""
    x = rng.normal(size=(rows, 6)) * 0.9 + rng.normal(size=(rows, 1)) * 0.4
    level = rng.integers(5, size=rows)
    signal = 0.6 * x[:, 0] + 0.7 * np.sin(1.5 * x[:, 1]) + 0.4 * x[:, 2] * x[:, 3] + 0.25 * (level % 3 - 0.8)
    table = pd.DataFrame(x, columns=list("abcdef")).assign(kind=np.array(list("pqrst"))[level])
    table.loc[rng.random(rows) < 0.1, "c"] = np.nan
    return table, signal


def classes(rng, rows, strength, shift=0.0):
    table, signal = features(rng, rows)
    return table.assign(y=(strength * signal + shift + rng.logistic(size=rows) > 0).astype(int))


def three_classes(rng, rows):
    table, signal = features(rng, rows)
    scores = np.column_stack([1.5 * signal, table.e, np.zeros(rows)])
    return table.assign(y=(scores + rng.gumbel(size=(rows, 3))).argmax(axis=1))


def numbers(rng, rows, noise):
    table, signal = features(rng, rows)
    return table.assign(y=signal + noise * np.exp(0.4 * table.e) * rng.normal(size=rows))


def people(rng, count, visits):
    """Each person has a level of their own, and traits that give them away."""
    person = np.repeat(np.arange(count), visits)
    table = numbers(rng, len(person), 0.5)
    own, traits = 0.7 * rng.normal(size=count), rng.normal(size=(count, 2))
    return table.assign(
        person=person, height=traits[person, 0], age=traits[person, 1], y=table.y + own[person]
    )


def series(rng, rows):
    """A slow disturbance runs through the target.

    The fresh rows are many possible next stretches of 200 steps.
    """

    def wander(start, steps, paths):
        path = np.empty((steps, paths))
        for step in range(steps):
            path[step] = start = 0.95 * start + 0.16 * rng.normal(size=paths)
        return path

    past, ahead = wander(0.0, rows, 1)[:, 0], 200
    future = wander(past[-1], ahead, FRESH // ahead)
    train, fresh = numbers(rng, rows, 0.5), numbers(rng, future.size, 0.5)
    steps = rows + np.repeat(np.arange(ahead), future.shape[1])
    return train.assign(step=np.arange(rows), y=train.y + past), fresh.assign(
        step=steps, y=fresh.y + future.ravel()
    )


def wide_noise(rng, rows):
    return pd.DataFrame(rng.normal(size=(rows, 2000))).add_prefix("x").assign(y=rng.integers(2, size=rows))


def levels_noise(rng, rows):
    code = [f"c{level}" for level in rng.integers(300, size=rows)]
    return pd.DataFrame({"code": code, "x": rng.normal(size=rows), "y": rng.integers(2, size=rows)})


def plain(make, rows, *settings, fresh=FRESH):
    return lambda rng: (make(rng, rows, *settings), make(rng, fresh, *settings))


SCENARIOS = {
    "small-weak": Scenario(plain(classes, 150, 0.6), "weak"),
    "small-strong": Scenario(plain(classes, 200, 3.0), "clear"),
    "small-numbers": Scenario(plain(numbers, 200, 0.6), "clear"),
    "medium-classes": Scenario(plain(three_classes, 2600), "clear"),
    "medium-numbers": Scenario(plain(numbers, 2600, 0.6), "clear"),
    "medium-imbalanced": Scenario(plain(classes, 2600, 1.3, -3.8), "clear"),
    "groups": Scenario(
        lambda rng: (people(rng, 50, 8), people(rng, FRESH // 2, 2)), "clear", {"group": "person"}
    ),
    "time": Scenario(lambda rng: series(rng, 1000), "clear", {"time": "step"}),
    "noise-wide": Scenario(plain(wide_noise, 100, fresh=1000), "none"),
    "noise-levels": Scenario(plain(levels_noise, 600), "none"),
}
