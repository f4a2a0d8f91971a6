import numpy as np

from foldwise.model.seen import Seen


def test_training_rows_are_found_among_new_ones_even_after_rounding():
    X = np.random.default_rng(0).normal(size=(50, 2))
    seen = Seen.of(X[:40], np.zeros(40), scored=np.array([39, 38]), copied=False)
    recognised, places = seen.find(np.char.mod("%.15g", X[37:42]).astype(float), np.zeros(5))
    assert recognised.tolist() == [True, True, True, False, False] and places.tolist() == [-1, 1, 0, -1, -1]


def test_coincidences_in_a_coarse_table_are_not_taken_for_training_rows():
    train, fresh = np.random.default_rng(0).integers(6, size=(2, 1000, 4)).astype(float)
    seen = Seen.of(train, np.zeros(1000), np.arange(1000), copied=False)
    assert not seen.find(fresh, np.zeros(1000))[0].any()
    assert seen.find(train, np.zeros(1000))[1].tolist() == list(range(1000))
