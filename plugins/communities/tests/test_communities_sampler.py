import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqmine_communities import commuters, fit, sampler
from seqmine_communities.sampler import Chain, Corpus, Emitted

ALPHA, BETA = 0.4, 0.3


def emitted(codes, size):
    return Emitted(np.array(codes, np.int32), size)


def log_joint(offsets, facets, topics, n_topics):
    """By Pólya urns, a visit at a time."""
    total = 0.0
    for first, stop in itertools.pairwise(offsets):
        for i in range(first, stop):
            same = [j for j in range(i) if topics[j] == topics[i]]
            total += math.log(
                (sum(j >= first for j in same) + ALPHA) / (i - first + n_topics * ALPHA)
            )
            for codes, size in facets:
                hits = sum(codes[j] == codes[i] for j in same)
                total += math.log((hits + BETA) / (len(same) + size * BETA))
    return total


@pytest.mark.parametrize(
    ("offsets", "facets", "n_topics"),
    [
        ([0, 3, 5], [emitted([0, 0, 1, 1, 2], 3)], 2),
        ([0, 2, 4], [emitted([0, 1, 1, 0], 3), emitted([0, 0, 1, 0], 2)], 3),
        ([0, 2], [emitted([0, 0], 2)], 11),
        ([0, 1, 2], [emitted([1, 1], 2), emitted([0, 0], 4)], 11),
    ],
    ids=["one facet", "two facets", "two blocks", "two blocks and facets"],
)
def test_frequencies_match_the_exact_posterior(offsets, facets, n_topics):
    states = list(itertools.product(range(n_topics), repeat=offsets[-1]))
    exact = np.exp([log_joint(offsets, facets, state, n_topics) for state in states])
    exact /= exact.sum()
    chain = Chain(
        Corpus(np.array(offsets), facets, n_topics), (ALPHA, BETA), np.random.default_rng(0)
    )
    seen = dict.fromkeys(states, 0)
    for _ in range(40_000):
        chain.sweep()
        seen[tuple(chain.topic_of.tolist())] += 1
    frequencies = np.array(list(seen.values())) / 40_000
    assert np.abs(frequencies - exact).sum() / 2 < 0.035
    assert np.abs(exact - 1 / len(states)).sum() / 2 > 0.1  # A blind sampler would fail.


@given(
    st.lists(st.lists(st.integers(0, 4), min_size=1, max_size=6), min_size=1, max_size=5),
    st.integers(1, 12),
    st.booleans(),
)
def test_counts_and_the_log_joint_follow_the_topics(travellers, n_topics, both):
    codes = np.concatenate(travellers)
    offsets = np.cumsum([0, *map(len, travellers)])
    facets = [emitted(codes, 5), emitted(codes[::-1] % 2, 2)][: 1 + both]
    chain = Chain(Corpus(offsets, facets, n_topics), (ALPHA, BETA), np.random.default_rng(1))
    chain.lead([facet.by(codes % n_topics, n_topics) for facet in facets])
    chain.sweep()
    assert chain.topic_of.max() < n_topics
    assert chain.log_joint() == pytest.approx(log_joint(offsets, facets, chain.topic_of, n_topics))


def test_shards_and_batches_sum_to_the_true_counts(monkeypatch):
    monkeypatch.setattr(sampler, "_SHARD_VISITS", 10)
    monkeypatch.setattr(sampler, "_LEAST_BATCHES", 10)
    rng = np.random.default_rng(0)
    facets = [emitted(rng.integers(size, size=600), size) for size in (6, 3)]
    offsets = np.arange(0, 601, 5)
    corpus = Corpus(offsets, facets, 3)
    chain = Chain(corpus, (ALPHA, BETA), rng)
    for _ in range(5):
        chain.sweep()
    order = corpus.arranged(emitted(range(600), 600)).codes
    topics = chain.topic_of[np.argsort(order)]
    assert len(corpus.shards) == 8
    assert (np.diff(order.astype(int)) > 1).any()
    assert chain.log_joint() == pytest.approx(log_joint(offsets, facets, topics, 3))


def test_batches_sample_what_single_visits_do(monkeypatch):
    rng = np.random.default_rng(0)
    offsets, facets = np.arange(0, 4001, 4), [emitted(rng.integers(3, size=4000), 3)]

    def agreement():
        """The share of pairs of a traveller's visits with one topic, which a batch could break."""
        corpus = Corpus(offsets, facets, 2)
        chain, shares = Chain(corpus, (ALPHA, 1000.0), rng), []
        for _ in range(300):
            chain.sweep()
            shares.append((chain.travellers * (chain.travellers - 1)).sum() / 12_000)
        return np.mean(shares[50:])

    batched = agreement()
    monkeypatch.setattr(sampler, "_LARGEST_BATCH", 1)
    assert batched == pytest.approx(agreement(), abs=0.005)
    assert batched == pytest.approx((ALPHA + 1) / (2 * ALPHA + 1), abs=0.01)


@pytest.mark.parametrize("shard_visits", [2000, 10**6])
def test_the_number_of_threads_changes_nothing(monkeypatch, shard_visits):
    monkeypatch.setattr(sampler, "_SHARD_VISITS", shard_visits)
    data, fits = commuters(300, overlap=0.6).data, []
    for threads in ("1", "2", "5"):
        monkeypatch.setenv("SEQMINE_THREADS", threads)
        fits.append(fit(data, 4, sweeps=20))
    for other in fits[1:]:
        assert np.array_equal(other.theta, fits[0].theta)
        assert np.array_equal(other.place_counts, fits[0].place_counts)
        assert other.trace.equals(fits[0].trace)
    assert not np.array_equal(fit(data, 4, sweeps=20, seed=1).theta, fits[0].theta)


@pytest.mark.parametrize("prior", [1e-6, 1e6])
def test_extreme_priors_stay_finite(prior):
    found = fit(commuters(50).data, 3, alpha=prior, beta=prior, sweeps=10)
    assert np.allclose(found.theta.sum(axis=1), 1)
    assert found.trace["log_joint"].is_finite().all()
