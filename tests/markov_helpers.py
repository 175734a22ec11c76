"""Slow, obvious Markov chains, and data for them."""

from collections import Counter, defaultdict

import numpy as np
from hypothesis import strategies as st

import seqmine as sm
from seqmine.markov import END, START

lists = st.lists(st.lists(st.sampled_from("abc"), max_size=9), min_size=1, max_size=8).filter(
    lambda found: any(len(sequence) > 1 for sequence in found)
)


def rows_of(sequences, order, reset=True, skip=None):
    """Counts by context and target, padded as in the textbook."""
    rows = defaultdict(Counter)
    for sequence in sequences:
        padded = [START] * order + list(sequence) + [END] if reset else list(sequence)
        for i in range(order if reset or skip is None else skip, len(padded)):
            rows[tuple(padded[i - order : i])][padded[i]] += 1
    return rows


def log_likelihood(rows):
    return sum(n * np.log(n / row.total()) for row in rows.values() for n in row.values())


def shares(table):
    return dict(table.select("state", "probability").rows())


def walks(seed, n=300, length=12, n_states=5, memory=0.0):
    """A random first-order chain. With `memory`, s0 → s1 leads that much more often to s2."""
    rng = np.random.default_rng(seed)
    cumulative = rng.dirichlet(np.full(n_states, 3.0), n_states).cumsum(axis=1)
    codes = rng.integers(n_states, size=(length, n))
    for step in range(1, length):
        codes[step] = (rng.random((n, 1)) > cumulative[codes[step - 1], :-1]).sum(axis=1)
        if step > 1:
            primed = (codes[step - 2] == 0) & (codes[step - 1] == 1)
            codes[step, primed & (rng.random(n) < memory)] = 2
    offsets = np.arange(n + 1) * length
    return sm.Sequences.from_codes(codes.T.ravel(), offsets, [f"s{i}" for i in range(n_states)])
