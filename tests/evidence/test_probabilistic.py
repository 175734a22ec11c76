import numpy as np
import pytest
from evidence_helpers import enumerated_evidence, of_pairs, row
from hypothesis import given, settings
from hypothesis import strategies as st

import seqmine as sm
from seqmine.evidence.curves import Curve
from seqmine.evidence.gains import Gain
from seqmine.evidence.verdicts import Measures, judge

PAIRS = ["ab", "ab", "ac", "ab", "ba", "bc", "bc", "ca", "cc", "aa", "bc", "ca"]
FIRST = np.array([0.9, 0.8, 0.2, 0.6, 0.5, 0.1, 0.3, 0.7, 0.4, 0.5, 0.0, 1.0])
GAMMA = np.column_stack([FIRST, 1 - FIRST])
WEIGHTS = [[[1, 8, 1], [8, 1, 1], [8, 1, 1]], [[1, 1, 8], [1, 1, 8], [1, 1, 8]]]
EXPECTED = [-12.548267, -10.839439, -8.216602, -7.4643, -7.371888]
LIMIT = -7.370951


def stated(weights, gamma):
    return sm.Hypothesis("h", [sm.beliefs.matrix(w) for w in weights], groups=gamma)


def curve(data, weights, gamma, kappas, seed=0):
    return sm.compare(data, [stated(weights, gamma)], kappas=kappas, seed=seed).evidence["h"]


def mixture(n, n_states, seed):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.ones(n_states), (2, n_states))
    gamma = rng.dirichlet([1, 1], n)
    source, group = rng.integers(n_states, size=n), (rng.random(n) < gamma[:, 1]).astype(int)
    target = (rng.random((n, 1)) > weights[group, source].cumsum(axis=1)[:, :-1]).sum(axis=1)
    return np.column_stack([source, target]), weights, gamma


def test_the_small_example_and_its_limit():
    found = curve(sm.Sequences.from_lists(PAIRS), WEIGHTS, GAMMA, [0, 1, 10, 100, 1e4, 1e12])
    assert found.log_evidence == pytest.approx([*EXPECTED, LIMIT], abs=0.05)
    assert (found.std_error[:5] > 0).all()


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(2, 3), st.integers(1, 6))
def test_equals_the_sum_over_all_assignments(seed, n_groups, n):
    rng = np.random.default_rng(seed)
    pairs = rng.integers([2, 3], size=(n, 2))
    weights = rng.integers(3, size=(n_groups, 3, 3)) * (rng.random((n_groups, 3, 1)) < 0.8)
    gamma = rng.dirichlet(np.ones(n_groups), n)
    expected = [enumerated_evidence(pairs, gamma, weights, kappa) for kappa in (0, 30)]
    found = curve(of_pairs(pairs, 3), weights, gamma, [0, 30])
    assert found.log_evidence == pytest.approx(expected, abs=0.1)


def test_resampling_keeps_the_estimate_right():
    """With two states and groups, the sum needs only how many of each target are in group 0."""
    from scipy.special import betaln

    rng = np.random.default_rng(0)
    target, first = rng.integers(2, size=400), rng.beta(0.7, 0.7, 400)
    chances = [np.ones(1), np.ones(1)]
    for t, share in zip(target, first, strict=True):
        chances[t] = np.convolve(chances[t], [1 - share, share])
    a, b = np.ix_(*(np.arange(len(c)) for c in chances))
    weights, kappa = np.array([[[0.9, 0.1]] * 2, [[0.2, 0.8]] * 2]), 5
    terms = np.log(chances[0])[a] + np.log(chances[1])[b]
    for (x, y), i, j in zip(
        kappa * weights[:, 0] + 1, (a, a.max() - a), (b, b.max() - b), strict=True
    ):
        terms = terms + betaln(x + i, y + j) - betaln(x, y)
    data = of_pairs(np.column_stack([0 * target, target]), 2)
    found = curve(data, weights, np.column_stack([first, 1 - first]), [kappa])
    assert found.log_evidence[0] == pytest.approx(np.logaddexp.reduce(terms.ravel()), abs=0.1)


def test_the_limit_on_fifty_thousand_transitions():
    pairs, weights, gamma = mixture(50_000, 20, seed=1)
    limit = np.log((gamma * weights[:, pairs[:, 0], pairs[:, 1]].T).sum(axis=1)).sum()
    found = curve(of_pairs(pairs, 20), weights, gamma, [1e12])
    assert found.log_evidence[0] == pytest.approx(limit, abs=1)


@pytest.mark.parametrize(("n", "n_states", "kappas"), [(40, 3, [0, 100]), (3000, 10, [1000])])
def test_reported_errors_match_the_spread_over_seeds(n, n_states, kappas):
    pairs, weights, gamma = mixture(n, n_states, seed=2)
    curves = [curve(of_pairs(pairs, n_states), weights, gamma, kappas, s) for s in range(25)]
    spread = np.std([c.log_evidence for c in curves], axis=0, ddof=1)
    reported = np.sqrt(np.mean([c.std_error**2 for c in curves], axis=0))
    assert (spread / reported > 0.6).all()
    assert (spread / reported < 1.6).all()


def test_the_seed_fixes_the_result_whatever_the_threads(monkeypatch):
    pairs, weights, gamma = mixture(30_000, 30, seed=3)
    values = []
    for threads in "13":
        monkeypatch.setenv("SEQMINE_THREADS", threads)
        values.append(curve(of_pairs(pairs, 30), weights, gamma, [1e5]).log_evidence[0])
    assert values[0] == values[1]


def test_certain_probabilities_take_the_exact_path_and_a_group_may_be_empty():
    data, groups = sm.Sequences.from_lists(PAIRS), (FIRST < 0.5).astype(int)
    found = curve(data, [*WEIGHTS, np.ones((3, 3))], np.eye(3)[groups], [0, 10])
    assert (
        found.log_evidence.tolist() == curve(data, WEIGHTS, groups, [0, 10]).log_evidence.tolist()
    )
    assert not found.std_error.any()


def test_explore_samples_two_points_and_marks_the_others():
    pairs, weights, gamma = mixture(4000, 6, seed=4)
    data = of_pairs(pairs, 6)
    quick = sm.explore(data, miners=[], hypotheses=[stated(weights, gamma)], test=data)
    points = quick.curves().filter(hypothesis="h")
    assert points["std_error"].count() == 2
    thorough = sm.compare(data, [stated(weights, gamma)])
    expected = row(thorough, "h")["log_evidence"]
    assert row(quick, "h")["log_evidence"] == pytest.approx(expected, abs=0.6)


def test_swapped_probabilities_are_rejected():
    pairs, weights, gamma = mixture(4000, 6, seed=5)
    swapped = sm.Hypothesis("swapped", stated(weights, gamma).beliefs, groups=gamma[:, ::-1])
    result = sm.compare(of_pairs(pairs, 6), [stated(weights, gamma), swapped], kappas=[1e3])
    assert [row(result, name)["verdict"] for name in ("h", "swapped")] == ["confirmed", "rejected"]


def test_a_verdict_never_rests_on_less_than_the_sampling_error():
    def verdict(error):
        def measures(evidence, error, bits):
            point = Curve(np.ones(1), np.array([evidence]), np.array([error]))
            return Measures(point, Gain(bits, 0.01, 100), None, False)

        return judge({"baseline": measures(0, 0, 0), "h": measures(4, error, 1)})[0].verdict

    assert (verdict(0.1), verdict(1.5)) == ("confirmed", "inconclusive")


@pytest.mark.parametrize(
    ("gamma", "message"),
    [
        (np.where(np.arange(12)[:, None] == 7, 0.6, GAMMA), "row 7 .*sum to 1"),
        (np.where(np.arange(12)[:, None] == 3, [1.5, -0.5], GAMMA), "row 3"),
        (np.where(np.arange(12)[:, None] == 2, np.nan, GAMMA), "row 2"),
        (GAMMA[:10], "length 10, but the data has 12"),
        (np.full((12, 4), 0.25), "2 beliefs, but probabilities for 4 groups"),
    ],
)
def test_bad_probabilities_name_the_place(gamma, message):
    with pytest.raises(sm.InputError, match=f"Hypothesis 'h': .*{message}"):
        curve(sm.Sequences.from_lists(PAIRS), WEIGHTS, gamma, [1])
