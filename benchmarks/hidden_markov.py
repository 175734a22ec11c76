"""Baum-Welch, scoring and Viterbi on a million events, against hmmlearn's scaling implementation.

    python benchmarks/hidden_markov.py [short] [single] [wide]

It needs hmmlearn. Both sides start from the same parameters and make the same plain updates.
seqmine's time includes scoring the final parameters, which hmmlearn leaves out.
"""

import sys
from typing import NamedTuple

import numpy as np
from harness import compared, timed
from hmmlearn.hmm import CategoricalHMM

import seqmine as sm

N_STATES = 20


class Shape(NamedTuple):
    n_sequences: int
    length: int
    n_hidden: int
    updates: int
    targets: tuple[int, int, int]  # for Baum-Welch, the score and Viterbi


SHAPES = {
    "short": Shape(100_000, 10, 8, 2, (15, 10, 10)),
    "single": Shape(1, 1_000_000, 8, 10, (3, 3, 2)),
    "wide": Shape(1_000, 1_000, 64, 2, (15, 10, 4)),
}


def random_model(n_hidden: int, rng: np.random.Generator) -> sm.hmm.HMM:
    rows = rng.dirichlet(np.ones(n_hidden), n_hidden + 1)
    return sm.hmm.HMM(rows[0], rows[1:], rng.dirichlet(np.ones(N_STATES), n_hidden))


def peer(model: sm.hmm.HMM, updates: int = 1) -> CategoricalHMM:
    theirs = CategoricalHMM(
        model.n_hidden, n_iter=updates, tol=-np.inf, init_params="", implementation="scaling"
    )
    theirs.startprob_, theirs.transmat_ = model.start.copy(), model.transition.copy()
    theirs.emissionprob_ = model.emission.copy()
    return theirs


def path_log_probability(model: sm.hmm.HMM, data: sm.Sequences, path: np.ndarray) -> float:
    before = np.roll(path, 1)
    before[data.offsets[:-1]] = model.n_hidden
    return np.log(model.hidden[before, path] * model.emission[path, data.codes]).sum()


def measure(shape: Shape) -> None:
    rng = np.random.default_rng(0)
    data = random_model(shape.n_hidden, rng).sample(shape.n_sequences, shape.length)
    start, arrays = random_model(shape.n_hidden, rng), (data.codes[:, None], data.lengths)
    title = f"{shape.n_sequences:,} × {shape.length:,}, {shape.n_hidden} hidden"
    once = {"repeats": 3 if shape.n_sequences == 1 else 1, "warm_up": False}

    slow, theirs = timed(lambda: peer(start, shape.updates).fit(*arrays), **once)
    fast, ours = timed(lambda: sm.hmm.fit(data, init=start, max_iter=shape.updates, tol=0))
    np.testing.assert_allclose(ours.start, theirs.startprob_, rtol=1e-7, atol=1e-12)
    np.testing.assert_allclose(ours.transition, theirs.transmat_, rtol=1e-7)
    np.testing.assert_allclose(ours.emission, theirs.emissionprob_, rtol=1e-7)
    compared(f"{title}: {shape.updates} updates", "hmmlearn", slow, fast, shape.targets[0])

    slow, their_score = timed(lambda: peer(start).score(*arrays), **once)
    fast, score = timed(lambda: start.log_likelihood(data))
    np.testing.assert_allclose(score, their_score, rtol=1e-10)
    compared(f"{title}: score", "hmmlearn", slow, fast, shape.targets[1])

    # Paths can tie, so their probabilities are compared.
    slow, (their_best, _) = timed(lambda: peer(start).decode(*arrays), **once)
    fast, path = timed(lambda: start.viterbi(data))
    np.testing.assert_allclose(path_log_probability(start, data, path), their_best, rtol=1e-10)
    compared(f"{title}: Viterbi", "hmmlearn", slow, fast, shape.targets[2])


if __name__ == "__main__":
    for name in sys.argv[1:] or SHAPES:
        measure(SHAPES[name])
