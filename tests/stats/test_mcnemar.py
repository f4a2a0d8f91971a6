import pytest
from statsmodels.stats.contingency_tables import mcnemar

from foldwise.stats.mcnemar import mcnemar_chi_square, mcnemar_exact


def test_the_textbook_case():
    assert mcnemar_chi_square(121, 59, 314).statistic == pytest.approx(20.672, abs=5e-4)
    assert mcnemar_chi_square(121, 59, 314).critical_value == pytest.approx(3.841, abs=5e-4)
    found = mcnemar_exact(121, 59, 314)
    assert found.p_value == pytest.approx(4.434e-6, rel=1e-3)
    assert (found.effect.value, found.size.value) == pytest.approx((62 / 314, 121 / 59))
    # The plain Wald interval is 0.1166 to 0.2783.
    assert (found.effect.low, found.effect.high) == pytest.approx((0.1166, 0.2783), abs=2e-3)


@pytest.mark.parametrize(("first", "second"), [(1, 0), (3, 9), (0, 6), (40, 25), (500, 560)])
def test_statsmodels_agrees(first, second):
    table = [[1000, first], [second, 100]]
    assert mcnemar_exact(first, second, 3000).p_value == pytest.approx(mcnemar(table).pvalue)
    ours, theirs = mcnemar_chi_square(first, second, 3000), mcnemar(table, exact=False)
    assert (ours.statistic, ours.p_value) == pytest.approx((theirs.statistic, theirs.pvalue))


def test_classifiers_that_never_disagree_keep_an_interval():
    for found in mcnemar_exact(0, 0, 50), mcnemar_chi_square(0, 0, 50):
        assert found.p_value == 1 and found.effect.low < 0 < found.effect.high
