"""The mixing step, direct sampling, the shuffled control and trial roulette."""

import numpy as np
import pytest
from beliefs_helpers import dense, saved_and_loaded
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import dirichlet_multinomial, multinomial

import seqmine as sm
from seqmine import beliefs as b
from seqmine.evidence import paper

# The expected values are sums over all 2^12 assignments.
STEPS = ["ab", "ab", "ac", "ab", "ba", "bc", "bc", "ca", "cc", "aa", "bc", "ca"]
DATA = sm.Sequences.from_lists(map(list, STEPS))
FIRST = np.array([0.9, 0.8, 0.2, 0.6, 0.5, 0.1, 0.3, 0.7, 0.4, 0.5, 0.0, 1.0])
MATRICES = [[[1, 8, 1], [8, 1, 1], [8, 1, 1]], [[1, 1, 8], [1, 1, 8], [1, 1, 8]]]
STATED = sm.Hypothesis("soft", list(map(b.matrix, MATRICES)), np.column_stack([FIRST, 1 - FIRST]))
KAPPAS = [0, 1, 10, 100, 10000]
AS_STATED = [-12.548267, -10.839439, -8.216602, -7.4643, -7.371888]
AFTER_MIXING = [-12.548267, -11.590168, -10.021011, -9.581609, -9.530963]
LIMIT = -7.370951


def test_direct_sampling_as_stated_after_mixing_and_in_the_limit():
    stated = paper.direct_sampling(DATA, STATED, [*KAPPAS, 1e15], samples=10_000)
    mixed = paper.direct_sampling(DATA, paper.mixed(DATA, STATED), KAPPAS, samples=10_000)
    for curve, expected in ((stated, [*AS_STATED, LIMIT]), (mixed, AFTER_MIXING)):
        assert (np.abs(curve.log_evidence - expected) < 3 * curve.std_error).all()
        assert curve.std_error.max() < 0.06


def test_the_particle_filter_after_mixing():
    result = sm.compare(DATA, [paper.mixed(DATA, STATED)], KAPPAS)
    assert_allclose(result.evidence["soft, mixed"].log_evidence, AFTER_MIXING, atol=0.1)


def test_the_error_of_direct_sampling_matches_the_spread_over_seeds():
    curves = [paper.direct_sampling(DATA, STATED, [1], samples=100, seed=s) for s in range(50)]
    spread = np.std([curve.log_evidence for curve in curves])
    assert np.mean([curve.std_error for curve in curves]) == pytest.approx(spread, rel=0.3)


def test_mixing_matches_beliefs_to_groups_by_name():
    data = sm.Sequences.from_lists([["a", "b"]] * 2, attributes={"p": [1, 0.5]})
    beliefs = {"y": b.targets({"b": 1}), "x": b.targets({"a": 1})}
    stated = sm.Hypothesis("h", beliefs, sm.groups.probabilities({"x": "p"}, rest="y"))
    mixed = saved_and_loaded(paper.mixed(data, stated))
    assert_allclose(dense(mixed.beliefs["x"], "ab")[0], [1.25 / 1.5, 0.25 / 1.5])
    assert_allclose(dense(mixed.beliefs["y"], "ab")[0], [0.5, 0.5])


def test_certain_groups_are_neither_mixed_nor_sampled():
    certain = sm.Hypothesis("h", STATED.beliefs, np.eye(2)[(FIRST > 0.5).astype(int)])
    curve = paper.direct_sampling(DATA, paper.mixed(DATA, certain), KAPPAS)
    exact = sm.compare(DATA, [certain], KAPPAS).evidence["h"]
    assert_allclose(curve.log_evidence, exact.log_evidence)
    assert not curve.std_error.any()


def test_shuffling_costs_evidence_only_where_the_groups_matter():
    for habit, matters in (("colour", True), ("links", False)):
        data, truth = sm.datasets.walkers(habit, 1000)
        colour = truth["hypotheses"][1]
        own = sm.compare(data, [colour], [1e4]).evidence["colour"].log_evidence[0]
        control = paper.shuffled_curve(data, colour, [1e4], shuffles=20)
        spread = control.std_error[0] * np.sqrt(20)
        assert (abs(own - control.log_evidence[0]) > 4 * spread) == matters
    with pytest.raises(sm.InputError, match="no groups to shuffle"):
        paper.shuffled_curve(data, truth["hypotheses"][0])


def chips_matrix(weights, chips, **options):
    dealt = np.zeros((3, 3))
    for source, target, n in paper.trial_roulette(DATA, b.matrix(weights), chips, **options).rows():
        dealt["abc".index(source), "abc".index(target)] = n
    return dealt


@given(st.lists(st.integers(0, 9), min_size=9, max_size=9), st.integers(0, 200), st.booleans())
def test_trial_roulette_rounds_up_the_largest_remainders(weights, chips, per_row):
    piles = (3, 3) if per_row else (1, 9)
    dealt = chips_matrix(np.reshape(weights, (3, 3)), chips, per_row=per_row)
    for own, got in zip(np.reshape(weights, piles), dealt.reshape(piles), strict=True):
        assert got.sum() == (chips if own.any() else 0)
        excess = got - own * chips / max(own.sum(), 1)
        assert np.abs(excess).max() < 1
        assert np.ptp(excess) <= 1 + 1e-9


def test_the_roulette_curve_is_the_dirichlet_multinomial_of_the_chips():
    counts = np.zeros((3, 3), int)
    np.add.at(counts, DATA.transitions[1:], 1)
    orders = multinomial.logpmf(counts, counts.sum(axis=1), [1 / 3] * 3).sum() + 12 * np.log(3)
    weights = np.array([[1, 7, 2], [0, 0, 0], [11, 0, 3]])
    expected = [
        dirichlet_multinomial.logpmf(counts, chips_matrix(weights, n) + 1, counts.sum(axis=1)).sum()
        for n in (0, 9, 1000)
    ]
    curve = paper.roulette_curve(DATA, b.matrix(weights), [0, 9, 1000])
    assert_allclose(curve.log_evidence, expected - orders)


def test_trial_roulette_on_many_states_takes_sparse_beliefs_only():
    data = sm.Sequences.from_lists([[0, 1]], states=range(100_000))
    belief = b.links([(0, 1), (0, 2)]) * b.targets({1: 3, 2: 1})
    assert paper.trial_roulette(data, belief, 8).rows() == [("0", "1", 6), ("0", "2", 2)]
    with pytest.raises(sm.InputError, match="needs a sparse belief"):
        paper.trial_roulette(data, b.uniform(), 8)


def test_roulette_refuses_a_bare_array():
    with pytest.raises(sm.InputError, match="takes a belief"):
        paper.trial_roulette(sm.Sequences.from_lists(["ab"]), np.ones((2, 2)), 4)
