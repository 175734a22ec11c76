import numpy as np
import pytest
from hmm_helpers import all_paths, lists, marginals, peer, random_model, random_rows
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

import seqmine as sm
from seqmine import hmm

TEXTBOOK = [0.5, 0.5], [[0.7, 0.3], [0.6, 0.4]], [[0.8, 0.2], [0.1, 0.9], [0.1, 0.9], [0.8, 0.2]]
STUBBORN = hmm.HMM([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]])


def test_the_textbook_example():
    alpha = [[0.4, 0.1], [0.034, 0.144], [0.01102, 0.06102], [0.0354608, 0.0055428]]
    assert_allclose(np.exp(hmm.forward(*TEXTBOOK)), alpha, rtol=1e-12)
    beta = np.exp(hmm.backward(*TEXTBOOK, end=[0.5, 0.5]))
    assert_allclose(beta[[0, -1]], [[0.039049, 0.048822], [0.5, 0.5]], rtol=1e-12)


@given(
    n=st.integers(1, 5),
    lengths=st.lists(st.integers(0, 4), min_size=1, max_size=4),
    zeros=st.sampled_from([0, 0.4]),
    seed=st.integers(0, 10**6),
)
def test_inference_equals_enumeration(n, lengths, zeros, seed):
    rng = np.random.default_rng(seed)
    rows, end = random_rows(rng, n + 1, n, zeros), rng.random(n)
    start, transition, steps = rows[0], rows[1:], 3 * rng.random((sum(lengths), n))
    batch = (start, transition, steps, lengths)
    scores, counts = hmm.log_likelihoods(*batch, end=end), hmm.expected_counts(*batch, end=end)
    alpha, beta = np.exp(hmm.forward(*batch)), np.exp(hmm.backward(*batch, end=end))
    best, now, ahead = hmm.viterbi(*batch, end=end), hmm.filtered(*batch), hmm.predicted(*batch)

    moves, starts = np.zeros((n, n)), np.zeros(n)
    for score, own in zip(
        scores, np.split(np.arange(len(steps)), np.cumsum(lengths)), strict=False
    ):
        if not len(own):
            assert score == 0
            continue
        paths, weights = all_paths(start, transition, steps[own], end)
        joint = marginals(paths, weights, n)
        assert score == pytest.approx(np.log(weights.sum()))
        assert_allclose(counts.posterior[own], joint / weights.sum(), atol=1e-12)
        assert_allclose(alpha[own] * beta[own], joint, atol=1e-12)
        assert_array_equal(best[own], paths[weights.argmax()])
        starts += joint[0] / weights.sum()
        for t, step in enumerate(own):
            so_far = marginals(*all_paths(start, transition, steps[own[: t + 1]]), n)[-1]
            assert_allclose(alpha[step], so_far, atol=1e-12)
            assert_allclose(now[step], so_far / so_far.sum(), atol=1e-12)
            assert_allclose(ahead[step], so_far @ transition / so_far.sum(), atol=1e-12)
            if t:
                np.add.at(moves, (paths[:, t - 1], paths[:, t]), weights / weights.sum())
    assert_allclose(counts.transition, moves, atol=1e-12)
    assert_allclose(counts.start, starts, atol=1e-12)
    assert counts.log_likelihood == pytest.approx(scores.sum())


@given(n=st.integers(2, 4), spread=st.sampled_from([30, 120, 900]), seed=st.integers(0, 10**6))
def test_likelihoods_far_beyond_the_range_of_floats(n, spread, seed):
    rng = np.random.default_rng(seed)
    transition = softmax(-spread * rng.random((n, n)) ** 3, axis=1)
    start, logs = np.full(n, 1 / n), -spread * rng.random((40, n))
    with np.errstate(divide="ignore"):
        moves = np.log(transition)
    alpha, beta = [np.log(start) + logs[0]], [np.zeros(n)]
    for t in range(1, len(logs)):
        alpha.append(logsumexp(alpha[-1][:, None] + moves, axis=0) + logs[t])
        beta.insert(0, logsumexp(moves + logs[-t] + beta[0], axis=1))
    alpha, beta, total = np.array(alpha), np.array(beta), logsumexp(alpha[-1])
    pairs = alpha[:-1, :, None] + moves + (logs + beta)[1:, None, :] - total

    counts = hmm.expected_counts(start, transition, logs, log=True)
    assert hmm.log_likelihoods(start, transition, logs, log=True)[0] == pytest.approx(total, 1e-12)
    assert_allclose(counts.posterior, np.exp(alpha + beta - total), atol=1e-9)
    assert_allclose(counts.transition, np.exp(pairs).sum(axis=0), atol=1e-8)
    assert_allclose(hmm.filtered(start, transition, logs, log=True), softmax(alpha, 1), atol=1e-9)
    assert_allclose(hmm.forward(start, transition, logs, log=True), alpha, rtol=1e-12)


@pytest.mark.parametrize(
    ("n_hidden", "n_sequences", "length", "zeros"),
    [(3, 150, 1000, 0), (8, 1, 30_000, 0), (13, 300, 9, 0.5), (45, 4, 300, 0), (64, 2, 200, 0.7)],
)
def test_large_cases_equal_hmmlearn_in_log_space(n_hidden, n_sequences, length, zeros):
    model = random_model("hmm", n_hidden, 9, zeros=zeros)
    data = model.sample(n_sequences, length)
    arrays = data.codes[:, None], data.lengths
    score, posterior = peer(model).score_samples(*arrays)
    assert model.log_likelihood(data) == pytest.approx(score, rel=1e-11)
    assert_allclose(model.posterior(data), posterior, atol=1e-8)

    path = model.viterbi(data)
    before = np.roll(path, 1)
    before[data.offsets[:-1]] = n_hidden
    ours = np.log(model.hidden[before, path] * model.emission[path, data.codes]).sum()
    assert ours == pytest.approx(peer(model).decode(*arrays)[0], rel=1e-11)


def test_a_state_that_underflows_and_later_matters():
    data = lists([0] * 400 + [1] * 800, [0, 1, 0])
    assert STUBBORN.log_likelihoods(data)[0] == pytest.approx(-1006.02, abs=0.005)
    posterior = STUBBORN.posterior(data)
    assert_allclose(posterior[:1200], [[0, 1]] * 1200, atol=1e-12)
    assert_allclose(posterior[1200:], [[0.9, 0.1]] * 3)
    assert STUBBORN.viterbi(data).tolist() == [1] * 1200 + [0] * 3
    updated = hmm.fit(data, init=STUBBORN, max_iter=1, tol=0)
    assert_allclose(updated.start, [0.45, 0.55])
    assert_allclose(updated.emission[1], np.array([400.2, 800.1]) / 1200.3)


def test_filtering_keeps_a_state_that_matters_only_for_a_while():
    shares = STUBBORN.filtered(lists([0] * 400 + [1] * 800 + [0] * 2000))
    assert_allclose(shares[[399, 799, 1199, -1]], [[1, 0], [0.5, 0.5], [0, 1], [1, 0]], atol=1e-9)


@pytest.mark.parametrize("job", [hmm.posterior, hmm.viterbi, hmm.filtered, hmm.predicted])
def test_decoding_an_impossible_sequence_says_so(job):
    batch = [1, 0], np.eye(2), [[1, 1], [1, 0], [0, 1], [1, 1]], [1, 3]
    assert hmm.log_likelihoods(*batch).tolist() == [0, -np.inf]
    assert np.isneginf(hmm.forward(*batch)[2:]).all()
    with pytest.raises(sm.InputError, match="Sequence 1 is impossible from its step 1"):
        job(*batch)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": [0.5, 0.6]}, "start must sum to 1"),
        ({"transition": [[1.0]]}, "transition has the shape"),
        ({"transition": [[1.5, -0.5], [0, 1]]}, "negative"),
        ({"likelihoods": [0.1, 0.2]}, "a row per step"),
        ({"likelihoods": [[-1, -2]]}, "log=True"),
        ({"likelihoods": [[np.nan, 1]]}, "missing value"),
        ({"likelihoods": [["a", "b"]]}, "array of numbers"),
        ({"lengths": [2, 3]}, "sum to the 4 steps"),
        ({"lengths": [5, -1]}, "sum to the 4 steps"),
        ({"end": [1]}, "end has the shape"),
    ],
)
def test_bad_arrays_get_a_clear_error(change, message):
    arguments = dict(zip(["start", "transition", "likelihoods"], TEXTBOOK, strict=True))
    with pytest.raises(sm.InputError, match=message):
        hmm.posterior(**arguments | change)
