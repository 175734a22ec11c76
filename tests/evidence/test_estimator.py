import json
from dataclasses import dataclass

import numpy as np
import pytest
from evidence_helpers import of_pairs
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln

import seqmine as sm
from seqmine.data import Alphabet
from seqmine.evidence._kernels import fisher_below
from seqmine.evidence.estimator import _STRENGTHS
from seqmine.evidence.kinds import NotPlainData, dump, restore


@dataclass
class Nested:
    groups: np.ndarray
    parents: np.ndarray

    def assign(self, data):
        return self.groups


def shrunk(counts, prior, wider, slack=0):
    """Dense rows, shrunk toward `prior` with the strength that has the most evidence."""
    totals = counts.sum(axis=-1, keepdims=True)
    voters, counts = (
        np.where(keep, counts, 0) for keep in (totals <= 0.67 * wider, totals < 0.9 * wider)
    )
    totals = counts.sum(axis=-1, keepdims=True)
    evidence = [
        (gammaln(a * prior + voters) - gammaln(a * prior)).sum()
        + (gammaln(a) - gammaln(a + voters.sum(axis=-1))).sum()
        for a in _STRENGTHS
    ]
    gain = max(evidence) - (voters * np.log(prior)).sum()
    if gain < 1e-5:
        return np.broadcast_to(prior, counts.shape)
    a = _STRENGTHS[np.array(evidence) >= max(evidence) - min(slack, gain / 2)][-1]
    return (counts + a * prior) / (totals + a)


def all_cells(fitted, alphabet, labels):
    shape = (len(labels), len(alphabet), len(alphabet))
    return fitted.probabilities(alphabet, labels, *np.indices(shape).reshape(3, -1)).reshape(shape)


@given(st.integers(0, 10**6), st.sampled_from([5, 60, 600]))
def test_equals_dense_shrinking_down_a_hierarchy(seed, n):
    rng = np.random.default_rng(seed)
    parents, chains = np.array([-1, -1, 0, 0, 1]), rng.dirichlet(np.full(4, 0.6), (5, 4))
    group, source = rng.integers(5, size=n), rng.integers(4, size=n)
    target = np.array([rng.choice(4, p=row) for row in chains[group, source]])
    own = np.zeros((5, 4, 4))
    np.add.at(own, (group, source, target), 1)
    wide = np.array([own[[0, 2, 3]].sum(axis=0), own[[1, 4]].sum(axis=0)])
    phi = shrunk(own.sum(axis=(0, 1)), np.full(4, 0.25), np.inf)
    phi = shrunk(own.sum(axis=0), phi, n)
    upper = shrunk(wide, phi, own.sum(axis=(0, 2))[:, None], 2.5)
    lower = shrunk(own[2:], upper[parents[2:]], wide.sum(axis=2, keepdims=True)[parents[2:]], 2.5)

    data = of_pairs(np.column_stack([source, target]), 4)
    fitted = sm.estimate(data, Nested(group, parents))
    found = all_cells(fitted, data.alphabet, range(6))
    assert found == pytest.approx(np.concatenate([upper, lower, phi[None]]), abs=1e-4)


@pytest.mark.parametrize("labels", [("s1", "s0"), ("s3", "new", "s0", "s1", "newer")])
def test_rows_sum_to_one_over_other_states_and_groups(labels):
    fitted = sm.estimate(sm.datasets.generators.subgroup(effect=0.9).data, "flag")
    phi = all_cells(fitted, Alphabet(labels), [True, "unseen", False])
    assert phi.sum(axis=2) == pytest.approx(1)
    assert phi.min() > 0
    s0, s1 = labels.index("s0"), labels.index("s1")
    assert phi[0, s0, s1] > phi[1, s0, s1] > phi[2, s0, s1]


def test_a_small_group_that_differs_is_not_outvoted_by_the_large_one():
    rng = np.random.default_rng(0)
    small = rng.random(40_000) < 0.01
    pairs = rng.integers(20, size=(40_000, 2))
    pairs[small & (rng.random(40_000) < 0.3), 1] = 0
    data = of_pairs(pairs, 20)
    phi = all_cells(sm.estimate(data, small.astype(int)), data.alphabet, range(2))
    assert phi[1, :, 0].mean() > 2 * phi[0, :, 0].mean()


def test_probabilities_of_zero_and_one_give_the_same_estimate_as_labels():
    data = sm.datasets.generators.subgroup(effect=0.9).data
    flag = np.repeat(data.sequence_attributes["flag"].to_numpy(), data.lengths - 1).astype(int)
    one, other = (
        all_cells(sm.estimate(data, g), data.alphabet, range(2)) for g in (flag, np.eye(2)[flag])
    )
    assert one == pytest.approx(other)


@given(st.lists(st.integers(0, 300), min_size=4, max_size=4).filter(any))
def test_fisher_equals_scipy(cells):
    a, b, c, d = cells
    tails = [stats.fisher_exact([[a, b], [c, d]], side).pvalue for side in ("less", "greater")]
    p, table = 2 * min(tails), np.array([[a, a + b, a + c, sum(cells)]], float)
    for level in (p * 0.999, p * 1.001):
        if 0 < level < 0.5:
            found = np.zeros(1, bool)
            fisher_below(table, level, found)
            assert found[0] == (p < level)


def test_a_mined_hypothesis_survives_json():
    one, other = sm.datasets.generators.subgroup(effect=0.9).data.split()
    mined = sm.mining.propose(one, "flag", sm.groups.attribute("flag"))
    assert [h.name for h in mined] == ["flag", "flag, only after s0"]
    assert mined[1].description.startswith("after s0, s1 is ")
    again = restore(json.loads(json.dumps(dump(mined), allow_nan=False)))
    assert sm.compare(other, again).table().equals(sm.compare(other, mined).table())


def test_only_registered_kinds_are_saved_or_built():
    with pytest.raises(NotPlainData):
        dump(print)
    with pytest.raises(sm.InputError, match="unknown"):
        restore({"kind": "pathlib.Path", "fields": {}})
