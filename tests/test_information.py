import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import mutual_info_score

import foldwise as fw

info = fw.information
COUNTS = st.lists(st.integers(1, 1000), min_size=2, max_size=12)


def test_the_weather_table_of_quinlan_1986():
    outlook = ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5
    play = list("PPNNN") + list("PPPP") + list("PPPNN")
    assert info.entropy(info.distribution(play)) == pytest.approx(0.940, abs=5e-4)
    assert info.conditional_entropy(outlook, play) == pytest.approx(0.694, abs=5e-4)
    assert info.information_gain(outlook, play) == pytest.approx(0.246, abs=1e-3)


def test_cases_worked_by_hand():
    assert info.self_information([1, 0.125, 0]).tolist() == pytest.approx([0, 3, np.inf])
    assert info.joint_entropy([[1, 1], [1, 1]]) == 2 and info.mutual_information([[1, 0], [0, 1]]) == 1
    assert info.cross_entropy([1, 0], [0.25, 0.75]) == 2 and info.kl_divergence([1, 1], [1, 0]) == np.inf
    assert info.information_gain([1, 2, 3, 4], list("aabb"), threshold=2.5) == 1
    assert info.distribution(["a", None, None, "a"]).tolist() == [0.5, 0.5]
    assert info.code_lengths([5, 0, 3, 2]).tolist() == [1, 0, 2, 2]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(COUNTS)
def test_against_scipy_and_shannons_bounds(p):
    q, lengths = p[::-1], info.code_lengths(p)
    assert info.kl_divergence(p, q, base=np.e) == pytest.approx(stats.entropy(p, q), abs=1e-12)
    assert info.entropy(p) - 1e-12 <= np.average(lengths, weights=p) < info.entropy(p) + 1
    assert np.sum(0.5**lengths) == 1


def test_mutual_information_is_scikit_learns():
    x, noise = np.random.default_rng(0).integers(5, size=(2, 300))
    assert info.mutual_information(x, x // 2 + noise, base=np.e) == pytest.approx(
        mutual_info_score(x, x // 2 + noise)
    )


@pytest.mark.parametrize("bad", [[-1, 2], [0, 0], ["a", "b"], [np.nan, 1]])
def test_what_is_no_distribution_is_refused(bad):
    with pytest.raises(fw.FoldwiseError, match="distribution"):
        info.entropy(bad)
