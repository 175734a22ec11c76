"""Cutting a long sequence into pieces changes no result."""

import numpy as np
import pytest
from hmm_helpers import peer, random_model, random_rows
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from seqmine import hmm
from seqmine.data import offsets_of
from seqmine.hmm import scaled, trellis
from seqmine.hmm.logspace import LogSpace, log


def n_pieces(model, data):
    return len(model._trellis(data)._scaled._pieces(data.offsets))


@given(
    seed=st.integers(0, 999),
    n_hidden=st.integers(1, 5),
    leaving=st.sampled_from([1, 0.3, 1e-3, 1e-90, 1e-200]),
    zeros=st.sampled_from([0, 0.4]),
    sharpness=st.sampled_from([1, 8, 150]),
    lengths=st.lists(st.sampled_from([0, 1, 30, 700, 2500]), min_size=1, max_size=3),
)
def test_pieces_equal_log_space(seed, n_hidden, leaving, zeros, sharpness, lengths):
    rng = np.random.default_rng(seed)
    hidden = random_rows(rng, n_hidden + 1, n_hidden)
    hidden[:-1] = leaving * hidden[:-1] + (1 - leaving) * np.eye(n_hidden)
    table = random_rows(rng, 6, n_hidden, zeros) ** sharpness
    table /= table.max(axis=1, keepdims=True)
    index, offsets = rng.integers(6, size=sum(lengths), dtype=np.int32), offsets_of(lengths)
    ours = trellis.Trellis(hidden, table, index, offsets)
    exact = LogSpace(hidden, log(table)[index], offsets)
    posterior, moves = exact.expect()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scaled, "_PIECE_STEPS_PER_STATE", 100)
        patch.setattr(scaled, "_LOOKING_SHARE", 0.9)
        patch.setattr(trellis, "_CHUNK_STEPS", 100)
        assert_allclose(ours.log_likelihoods(), exact.log_likelihoods(), atol=1e-9)
        assert_allclose(ours.filtered(), exact.filtered(), atol=1e-9)
        assert_allclose(ours.smooth().emitted, posterior, atol=1e-9)
        assert_allclose(ours.expect().moves, moves, atol=1e-8)
        assert_allclose(ours.expect().emitted, np.eye(6)[index].T @ posterior, atol=1e-8)


def test_updates_on_pieces_equal_hmmlearn_on_any_number_of_threads(monkeypatch):
    start, fits = random_model("hmm", 2, 5), []
    data = start.sample(1, 140_000)
    assert n_pieces(start, data) == 4
    for threads in "13":
        monkeypatch.setenv("SEQMINE_THREADS", threads)
        fits.append(hmm.fit(data, init=start, max_iter=2, tol=0))
    assert_array_equal(fits[0].emission, fits[1].emission)
    theirs = peer(start, 2).fit(data.codes[:, None])
    assert_allclose(fits[0].start, theirs.startprob_, atol=1e-7)
    assert_allclose(fits[0].transition, theirs.transmat_, atol=1e-7)
    assert_allclose(fits[0].emission, theirs.emissionprob_, atol=1e-7)


def test_a_model_that_forgets_slowly_is_not_cut():
    stay = np.eye(2) + 1e-6 * np.array([[-1, 1], [1, -1]])
    model = hmm.HMM([0.5, 0.5], stay, [[0.501, 0.499], [0.499, 0.501]])
    assert n_pieces(model, model.sample(1, 140_000)) == 1
