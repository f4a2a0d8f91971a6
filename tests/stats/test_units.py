import numpy as np

from foldwise.stats.units import Units


def test_groups_win_over_times():
    units = Units.of(4, groups=np.array(["b", "a", "b", "c"]), times=np.arange(4))
    assert (units.kind, units.count) == ("groups", 3)
    assert units.sums(np.array([1.0, 2.0, 4.0, 8.0])).tolist() == [2, 5, 8]


def test_time_gives_few_consecutive_blocks_in_any_row_order():
    times = np.random.default_rng(0).permutation(50_000)
    units = Units.of(len(times), times=times)
    assert units.count == 10
    assert np.array_equal(units.index, times // 5000)


def test_rows_at_one_time_share_a_block():
    times = np.repeat(np.array(["2020-01-01", "2020-01-02", "2020-01-03"], "datetime64[D]"), [70, 20, 10])
    assert Units.of(100, times=times).index.tolist() == [0] * 70 + [1] * 30


def test_a_resample_takes_groups_whole_and_repeats_with_its_seed():
    units = Units.of(9, groups=np.arange(9) // 3)
    for rows, again in zip(units.resamples(20, seed=1), units.resamples(20, seed=1), strict=True):
        copies = np.bincount(rows, minlength=9).reshape(3, 3)
        assert (copies == copies[:, :1]).all()
        assert np.array_equal(rows, again)
