import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from hda_audit.analysis.paired import holm, paired

SEEDS = st.integers(0, 2**32 - 1)


def sample(seed, n):
    return np.random.default_rng(seed).normal([[0.81], [0.8]], 0.02, (2, n))


@given(SEEDS, st.integers(2, 50))
def test_distinct_differences_agree_with_scipy(seed, n):
    ours, theirs = sample(seed, n)
    result, t_test = paired(ours, theirs), stats.ttest_rel(ours, theirs)
    positive = stats.wilcoxon(ours, theirs, alternative="greater").statistic
    assert (result.n, result.mean_diff) == (n, pytest.approx(ours.mean() - theirs.mean()))
    assert result.p_t == pytest.approx(t_test.pvalue)
    assert result.d_z == pytest.approx(t_test.statistic / n**0.5)
    assert result.p_wilcoxon == pytest.approx(stats.wilcoxon(ours, theirs, method="exact").pvalue)
    assert result.r_rb == pytest.approx(4 * positive / (n * (n + 1)) - 1)


@settings(max_examples=25)
@given(st.lists(st.integers(-3, 3), min_size=2, max_size=9).filter(lambda values: np.count_nonzero(values) > 1))
def test_ties_and_zeros_agree_with_scipys_full_permutation_test(counts):
    # Tenths, so that equal differences are unequal as floats.
    result = paired([(place + count) / 10 for place, count in enumerate(counts)], np.arange(len(counts)) / 10)
    exhaustive = stats.PermutationMethod(n_resamples=np.inf)
    assert result.p_wilcoxon == pytest.approx(stats.wilcoxon([c for c in counts if c], method=exhaustive).pvalue)


@settings(max_examples=10)
@given(SEEDS, st.integers(10, 40))
def test_the_interval_agrees_with_scipys_bootstrap(seed, n):
    ours, theirs = sample(seed, n)
    expected = stats.bootstrap((ours - theirs,), np.mean, method="percentile", rng=np.random.default_rng(seed))
    assert paired(ours, theirs).interval == pytest.approx(expected.confidence_interval, abs=expected.standard_error / 5)


def test_a_thousand_seeds():
    ours, theirs = sample(0, 1000)
    result = paired(ours - 0.009, theirs)
    assert result.p_wilcoxon == pytest.approx(stats.wilcoxon(ours - 0.009, theirs).pvalue, rel=0.01)
    assert paired(ours + 1, theirs).p_wilcoxon == pytest.approx(2.0**-999, abs=0)


def test_one_pair_has_no_interval_or_effect_size():
    result = paired([0.9], [0.8])
    assert (result.interval, result.p_t, result.d_z, result.p_wilcoxon, result.r_rb) == (None, None, None, 1, 1)


def test_equal_scores_show_nothing():
    result = paired([0.9, 0.8], [0.9, 0.8])
    assert (result.interval, result.p_t, result.d_z, result.p_wilcoxon, result.r_rb) == ((0, 0), None, None, 1, None)


def test_constant_differences_have_no_t_statistic():
    result = paired([0.3, 0.2, 0.8], [0.2, 0.1, 0.7])
    assert (result.p_t, result.d_z, result.p_wilcoxon, result.r_rb) == (None, None, 0.25, 1)


@settings(max_examples=10)  # statsmodels collects garbage in each call
@given(st.lists(st.none() | st.floats(0, 1), min_size=1, max_size=24))
def test_holm_agrees_with_statsmodels_at_the_declared_size(p_values):
    expected = multipletests([1 if p is None else p for p in p_values], method="holm")[1]
    assert holm(p_values) == [None if p is None else pytest.approx(q) for p, q in zip(p_values, expected, strict=True)]
