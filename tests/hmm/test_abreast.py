"""Many short sequences are counted side by side, with the results of counting them one by one."""

import numpy as np
import pytest
from hmm_helpers import peer, random_model, random_rows
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from seqmine import hmm
from seqmine.data import offsets_of
from seqmine.hmm.logspace import LogSpace, log
from seqmine.hmm.scaled import Scaled
from seqmine.hmm.trellis import Trellis

STEPS = 30_000


@given(
    n=st.integers(1, 9),
    n_sequences=st.integers(190, 300),
    longest=st.integers(2, 40),
    zeros=st.sampled_from([0, 0.4]),
    scale=st.sampled_from([1, 1e-30]),
    seed=st.integers(0, 10**6),
)
def test_counts_equal_those_in_log_space(n, n_sequences, longest, zeros, scale, seed):
    rng = np.random.default_rng(seed)
    hidden, table = random_rows(rng, n + 1, n, zeros), scale * rng.uniform(0.01, 1, (7, n))
    lengths = rng.integers(longest // 2, longest + 1, n_sequences)
    lengths[rng.integers(n_sequences, size=3)] = 0
    index, offsets = rng.integers(7, size=STEPS, dtype=np.int32), 5 + offsets_of(lengths)
    weights, own = rng.random(n_sequences), index[offsets[0] : offsets[-1]]

    scores, moves, emitted = Scaled(hidden, table, index).counts_abreast(offsets, weights)

    exact = LogSpace(hidden, log(table)[own], offsets - offsets[0])
    posterior, exact_moves = exact.expect(weights)
    assert_allclose(scores, exact.log_likelihoods(), rtol=1e-11)
    assert_allclose(moves, exact_moves, rtol=1e-9, atol=1e-12)
    assert_allclose(emitted, np.eye(7)[own].T @ posterior, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("lengths", [[12] * 3000, [2, 9, 5] * 15_000 + [3000, 1, 700]])
def test_updates_equal_hmmlearns(lengths):
    truth, start = (random_model("hmm", 5, 9, seed=seed) for seed in (0, 1))
    data = truth.sample(len(lengths), lengths)
    theirs = peer(start, 3).fit(data.codes[:, None], data.lengths)
    ours = hmm.fit(data, init=start, max_iter=3, tol=0)
    assert_allclose(ours.transition, theirs.transmat_, atol=1e-10)
    assert_allclose(ours.emission, theirs.emissionprob_, atol=1e-10)


def test_a_state_that_underflows_and_later_matters():
    hidden, table = np.vstack([np.eye(2), [0.5, 0.5]]), np.array([[1, 1e-20], [1e-20, 1]])
    index = np.tile(np.repeat(np.int32([0, 1]), [20, 40]), STEPS // 60)
    found = Trellis(hidden, table, index, np.arange(0, STEPS + 1, 60)).expect()
    assert found.log_likelihoods[0] == pytest.approx(500 * (np.log(0.5) + 20 * np.log(1e-20)))
    assert_allclose(found.emitted, [[0, 10_000], [0, 20_000]], atol=1e-9)
