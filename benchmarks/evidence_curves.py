"""Evidence curves for fixed groups against SciPy: sparse counts, then gammaln on observed cells."""

import numpy as np
from harness import compared, timed
from scipy import sparse
from scipy.special import gammaln

import seqmine as sm

KAPPAS = np.append(0, np.logspace(0, 8, 9))
LENGTH = 11


def problem(n_states, n_transitions, n_links):
    """Walks that follow a weighted link 4 times in 5, and otherwise jump anywhere."""
    rng = np.random.default_rng(0)
    links = rng.integers(n_states, size=(n_states, n_links))
    steps = rng.integers(n_states, size=(n_transitions // (LENGTH - 1), LENGTH))
    for t in range(1, LENGTH):
        follows = np.flatnonzero(rng.random(len(steps)) < 0.8)
        steps[follows, t] = links[steps[follows, t - 1], rng.integers(n_links, size=len(follows))]
    cells = np.repeat(np.arange(n_states), n_links), links.ravel()
    return steps, sparse.csr_array((rng.random(links.size), cells), shape=(n_states, n_states))


def with_scipy(steps, weights):
    n = weights.shape[0]
    cells = steps[:, :-1].ravel(), steps[:, 1:].ravel()
    counts = sparse.csr_array((np.ones(len(cells[0])), cells), shape=(n, n))
    totals, counts = counts.sum(axis=1), counts.tocoo()
    phi = weights[counts.row, counts.col] / weights.sum(axis=1)[counts.row]
    curve = []
    for kappa in KAPPAS:
        prior = kappa * phi + 1
        rows = gammaln(kappa + n) - gammaln(kappa + n + totals)
        curve.append(rows.sum() + (gammaln(prior + counts.data) - gammaln(prior)).sum())
    return curve


def with_seqmine(steps, weights, states):
    """From the same arrays, so nothing is cached between runs. It adds the baseline's curve."""
    data = sm.Sequences.from_codes(steps.ravel(), np.arange(0, steps.size + 1, LENGTH), states)
    result = sm.compare(data, [sm.Hypothesis("h", sm.beliefs.matrix(weights))], kappas=KAPPAS)
    return result.curves().filter(hypothesis="h")["log_evidence"]


def run(n_states, n_transitions, n_links):
    steps, weights = problem(n_states, n_transitions, n_links)
    states = [f"page {code}" for code in range(n_states)]
    theirs, expected = timed(lambda: with_scipy(steps, weights))
    ours, found = timed(lambda: with_seqmine(steps, weights, states))
    np.testing.assert_allclose(found, expected, rtol=1e-7)
    job = f"Evidence at 10 κ, {n_states:,} states, {n_transitions:,} transitions"
    compared(job, "SciPy", theirs, ours, target=3)


if __name__ == "__main__":
    run(1000, 1_000_000, 100)
    run(100_000, 5_000_000, 20)
