import io

import numpy as np
import pandas as pd
import pytest

import foldwise as fw


def recording():
    t = np.tile(np.arange(12), 2)
    return pd.DataFrame(
        {"who": np.repeat(["007", "bo"], 12), "t": t, "x": 2.0 * t, "doing": np.where(t < 5, "sit", "run")}
    )


def test_windows_stay_within_a_person_whatever_the_order_of_the_rows():
    cut = fw.windows(
        recording().sample(frac=1, random_state=0), time="t", length=4, group="who", target="doing"
    )
    own = cut[cut.who == "007"]
    assert len(cut) == 6 and own.t.tolist() == [0, 4, 8] and own.doing.tolist() == ["sit", "run", "run"]
    expected = {"x_mean": 11, "x_sd": 5**0.5, "x_min": 8, "x_max": 14, "x_slope": 6, "x_roughness": 2}
    assert own.iloc[1][list(expected)].to_dict() == pytest.approx(expected)


def test_raw_readings_are_aligned_in_time_and_a_gap_is_not_bridged():
    t = np.array([0, 1, 2.5, 3, 4, 5, 20, 21, 22, 23])
    cut = fw.windows({"t": t, "x": 10 * t}, time="t", length=3, step=2, raw=True)
    assert cut[["x_0", "x_1", "x_2"]].to_numpy().tolist() == [[0, 10, 20], [20, 30, 40], [200, 210, 220]]
    normal = fw.windows({"t": t, "x": 10 * t}, time="t", length=3, raw=True, normalise=True)
    np.testing.assert_allclose(normal.x_2, 1.5**0.5)


def test_rows_are_normalised_one_by_one():
    table = fw.normalise_rows({"id": ["a", "b"], "p": [1, 5], "q": [3, 5]}, ["p", "q"])
    assert table.to_dict("list") == {"id": ["a", "b"], "p": [-1, 0], "q": [1, 0]}


def test_from_the_command_line_with_clock_times(command):
    table = recording().assign(t=lambda t: pd.Timestamp("2024-03-01") + pd.to_timedelta(t.t * 500, "ms"))
    options = ["windows", "-", "--time", "t", "--group", "who", "--length"]
    cut = pd.read_csv(
        io.StringIO(command(*options, "2s", input=table.to_csv(index=False)).stdout), dtype={"who": str}
    )
    assert cut.who[0] == "007" and cut.x_mean[:3].tolist() == [3, 11, 19]


def test_readings_at_tenths_of_a_second_come_back_exactly():
    times, x = pd.date_range("2024-03-01", periods=40, freq="100ms"), np.random.default_rng(0).normal(size=40)
    cut = fw.windows({"t": times, "x": x}, time="t", length="2s", raw=True)
    np.testing.assert_array_equal(cut.drop(columns="t"), x.reshape(2, 20))


def test_a_stray_word_in_a_signal_is_reported(command):
    text = recording().to_csv(index=False).replace("bo,3,6.0", "bo,3,err")
    done = command("windows", "-", "--time", "t", "--group", "who", "--length", "4", input=text)
    assert "'err' at line 17" in done.stderr and "Warning" not in done.stderr


def test_an_amount_is_averaged_and_a_tie_of_labels_goes_to_the_later():
    table = {"t": range(8), "x": range(8), "pulse": [1.5, 1.5, 6, None] * 2, "doing": list("aabbbbaa")}
    assert fw.windows(table, time="t", length=4, target="pulse").pulse.tolist() == [3, 3]
    assert fw.windows(table, time="t", length=4, target="doing").doing.tolist() == ["b", "a"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"length": 4}, "--group"),
        ({"length": "2s", "group": "who"}, "own units"),
        ({"length": 50, "group": "who"}, "as long as"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(fw.FoldwiseError, match=words):
        fw.windows(recording(), time="t", **options)
