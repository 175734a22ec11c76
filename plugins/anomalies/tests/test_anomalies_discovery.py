"""Planted anomalies are found, and noise gives none."""

import numpy as np
import pytest
from scipy import stats
from seqmine_anomalies import find

import seqmine as sm
from seqmine.datasets import generators

N = 12


def null_means(rng, total=60_000):
    """Mean counts of all paths i → j → k, with i and k independent given j, and very uneven."""
    into, out = rng.lognormal(0, 1, (2, N, N))
    means = into[:, :, None] * out[None] / out.sum(axis=1)[None, :, None]
    return total * means / means.sum()


def inject(means, rng):
    """Shift weight around a 2 × 2 square of each middle, which keeps all weighted degrees."""
    truth = np.zeros(means.shape, int)
    for middle in range(N):
        heads, tails = rng.choice(N, 2, replace=False), rng.choice(N, 2, replace=False)
        truth[heads[:, None], middle, tails] = [[1, -1], [-1, 1]]
        square = means[:, middle]
        square += 0.9 * square[truth[:, middle] < 0].min() * truth[:, middle]
    return truth


def examine(counts, fdr=0.05):
    paths = np.repeat(np.argwhere(np.ones_like(counts)), counts.ravel(), axis=0)
    data = sm.Sequences.from_codes(paths.ravel(), 3 * np.arange(len(paths) + 1), range(N))
    table = find(data, fdr=fdr).table("possible")
    called = table["anomaly"].replace_strict({"over": 1, "under": -1, None: 0}).to_numpy()
    return table, tuple(np.array(table["path"].to_list(), int).T), called


def auc(values, positive):
    pairs = positive.sum() * (~positive).sum()
    return stats.mannwhitneyu(values[positive], values[~positive]).statistic / pairs


@pytest.mark.parametrize("seed", range(3))
def test_injected_anomalies_are_found_and_ranked_better_than_by_frequency(seed):
    rng = np.random.default_rng(seed)
    means = null_means(rng, 400_000)
    planted = inject(means, rng)
    table, cells, called = examine(rng.poisson(means))
    truth, observed = planted[cells], table["observed"].to_numpy()
    for side in (1, -1):
        assert (called[truth == side] == side).sum() >= 6
        by_score = auc(side * table["score"].to_numpy(), truth == side)
        assert by_score > 0.85
        assert by_score > auc(side * observed, truth == side) + 0.1
    assert (truth[:10] != 0).all()


@pytest.mark.parametrize("fdr", [0.05, 0.3])
def test_the_false_discovery_rate_holds_among_true_anomalies(fdr):
    rng, shares, discoveries = np.random.default_rng(0), [], 0
    for _ in range(20):
        means = null_means(rng)
        planted = inject(means, rng)
        _, cells, called = examine(rng.poisson(means), fdr)
        shares.append(
            ((called != 0) & (called != planted[cells])).sum() / max(abs(called).sum(), 1)
        )
        discoveries += abs(called).sum()
    assert discoveries > 50
    assert np.mean(shares) <= fdr


def test_the_false_discovery_rate_holds_on_draws_from_the_ensemble():
    rng, draws = np.random.default_rng(0), 5000
    urns = (np.rint(draws * null_means(rng, draws)).astype(int) for _ in range(100))
    samples = (rng.multivariate_hypergeometric(u.ravel(), draws).reshape(u.shape) for u in urns)
    assert np.mean([examine(counts)[2].any() for counts in samples]) <= 0.05


@pytest.mark.parametrize(
    ("generator", "k", "shape"),
    [
        (generators.chain, 2, {"n_sequences": 500}),
        (generators.chain, 2, {"n_sequences": 300, "n_states": 100, "length": 40}),
        (generators.chain, 3, {"n_sequences": 3, "length": 400, "n_states": 5}),
        (generators.memory, 3, {"n_sequences": 1000, "effect": 0.8}),
    ],
)
def test_the_false_discovery_rate_holds_on_chains_of_the_order_below(generator, k, shape):
    runs = [find(generator(**shape, seed=seed).data, k) for seed in range(40)]
    assert np.mean([len(run) > 0 for run in runs]) <= 0.05


def test_planted_memory_comes_first():
    data, truth = generators.memory(effect=0.5)
    first = find(data).table().row(0, named=True)
    assert (first["path"], first["anomaly"]) == ([*truth["context"], truth["target"]], "over")
