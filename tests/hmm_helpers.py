"""Slow and obvious versions of hidden Markov inference, and models to test with."""

from itertools import product

import numpy as np
from hmmlearn.hmm import CategoricalHMM

import seqmine as sm


def all_paths(start, transition, likelihoods, end=None):
    """Every hidden path of one sequence, and its joint probability with the observations."""
    paths = np.array(list(product(range(len(start)), repeat=len(likelihoods))))
    weights = start[paths[:, 0]] * transition[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    weights *= likelihoods[np.arange(len(likelihoods)), paths].prod(axis=1)
    return paths, weights if end is None else weights * end[paths[:, -1]]


def marginals(paths, weights, n_hidden):
    """Steps × hidden states, summing to the total weight in each row."""
    return np.array([np.bincount(step, weights, n_hidden) for step in paths.T])


def random_rows(rng, n_rows, n_columns, zeros=0.0):
    rows = rng.dirichlet(np.ones(n_columns), n_rows)
    rows[(rng.random(rows.shape) < zeros) & (rows < rows.max(axis=1, keepdims=True))] = 0
    return rows / rows.sum(axis=1, keepdims=True)


def random_model(kind, n_hidden, n_states, seed=0, zeros=0.0):
    rng = np.random.default_rng(seed)
    hidden = random_rows(rng, n_hidden + 1, n_hidden, zeros)
    states = [f"s{code}" for code in range(n_states)]
    first = random_rows(rng, n_hidden, n_states, zeros)
    if kind == "hmm":
        return sm.hmm.HMM(hidden[0], hidden[1:], first, states=states)
    matrices = [random_rows(rng, n_states, n_states, zeros) for _ in range(n_hidden)]
    if kind == "mixture":
        return sm.hmm.ChainMixture(hidden[0], matrices, states=states, first=first)
    return sm.hmm.RegimeChain(hidden[0], hidden[1:], matrices, states=states, first=first)


def peer(model, n_iter=1):
    """The same HMM in hmmlearn, in log space."""
    theirs = CategoricalHMM(
        model.n_hidden, n_iter=n_iter, tol=-np.inf, init_params="", implementation="log"
    )
    theirs.startprob_, theirs.transmat_ = model.start.copy(), model.transition.copy()
    theirs.emissionprob_ = model.emission.copy()
    return theirs


def lists(*sequences, **options):
    return sm.Sequences.from_lists(sequences, **options)
