import numpy as np
import pandas as pd
import pytest

from foldwise.errors import FoldwiseError
from foldwise.export.features import Features
from foldwise.prepare.preparation import FEATURE, Preparation, Read, Shape

OF_TEXT = (Read.WORDS, Read.WORD_COUNT)


def preparation(reads, shapes, seed=0):
    rng = np.random.default_rng(seed)
    features = np.zeros(len(reads) * len(shapes), FEATURE)
    features["read"], features["shape"] = np.repeat(reads, len(shapes)), np.tile(shapes, len(reads))
    features["second_slot"], features["size"], features["stride"] = 1, 12, 3
    for name, values in ("key", [1, 2]), ("second_key", [0, 1]), ("table", [0, 5]), ("scale", [0.1, 3.3]):
        features[name] = rng.choice(values, len(features))
    features["centre"] = rng.normal(size=len(features))
    return Preparation(2, rng.permutation(features), rng.normal(size=20).astype(np.float32))


@pytest.mark.parametrize("read", [read for read in Read if read not in OF_TEXT], ids=lambda read: read.name)
def test_every_read_in_every_shape_is_the_kernels(read, through):
    rng = np.random.default_rng(1)
    edges = [np.nan, 0, 1, 2, 3, 2.5, -1, -0.5, 11, 12, 13, 11016, 11017, -25508, 2e9, 1e40, -1e40]
    pairs = np.stack(np.meshgrid(edges, edges), axis=-1).reshape(-1, 2)
    X = np.vstack([pairs, rng.integers(-9, 20, (200, 2)), rng.uniform(-4e4, 6e4, (500, 2))])
    own, other = preparation([read], list(Shape)), preparation([read, Read.VALUE], [Shape.CLIP], seed=2)
    found = through(lambda table: Features(table, [other, own]).of(own), X)
    np.testing.assert_allclose(found, own.apply(X), rtol=1e-12, atol=1e-9 if read != Read.SUM else 1e-8)


def test_the_calendar_is_that_of_pandas(through):
    moments = pd.date_range("1895-01-01", "2105-01-01", freq="31h")
    days = ((moments - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    parts = {Read.WEEKDAY: moments.day_of_week, Read.MONTH: moments.month, Read.DAY: moments.day}
    for read, expected in (parts | {Read.HOUR: moments.hour}).items():
        own = preparation([read], [Shape.RAW])
        found = through(lambda table, own=own: Features(table, [own]).of(own), np.column_stack([days, days]))
        np.testing.assert_array_equal(found[:, 0], expected)


@pytest.mark.parametrize("read", OF_TEXT)
def test_reading_words_is_refused_by_name(read, through):
    with pytest.raises(FoldwiseError, match=f"the step {read.name} "):
        through(lambda table: Features(table, [preparation([read], [Shape.RAW])]), np.zeros((1, 2)))
