"""Simulated sequences for the tests of subgroups, and slow twins of the quality measures."""

from collections import Counter
from dataclasses import replace
from math import log

import numpy as np
import polars as pl
from scipy.stats import hypergeom

import seqmine as sm


def walk(chains, group, length, rng):
    """Paths in which sequence i follows `chains[group[i]]`, an array with an axis per lag."""
    n_states = chains[0].shape[-1]
    order = max(chain.ndim for chain in chains) - 1
    bounds = np.stack([np.broadcast_to(chain, (n_states,) * (order + 1)) for chain in chains])
    bounds = bounds.cumsum(axis=-1)[..., :-1]
    paths = list(rng.integers(n_states, size=(order, len(group))))
    while len(paths) < length:
        paths.append((bounds[group, *paths[-order:]] < rng.random((len(group), 1))).sum(axis=1))
    return np.column_stack(paths)


def sequences(paths, attributes, units=None):
    offsets = np.arange(len(paths) + 1) * paths.shape[1]
    data = sm.Sequences.from_codes(paths.ravel(), offsets, range(paths.max() + 1))
    units = None if units is None else pl.Series("unit", units)
    return replace(data, sequence_attributes=pl.DataFrame(attributes), units=units)


def random_chain(rng, n_states, order=1, evenness=1.0):
    return rng.dirichlet(np.full(n_states, evenness), (n_states,) * order)


def people(rng, n):
    return {
        "plan": rng.choice(["free", "pro"], n, p=[0.6, 0.4]),
        "age": rng.integers(18, 81, n),
        "region": rng.choice(["east", "north", "south", "west"], n),
        "score": rng.normal(size=n),
        "newsletter": rng.random(n) < 0.35,
    }


def two_conditions(seed, n=2000):
    """Those on the pro plan and over 55 follow another chain a third of the time."""
    rng = np.random.default_rng(seed)
    attributes = people(rng, n)
    members = (attributes["plan"] == "pro") & (attributes["age"] > 55)
    common = random_chain(rng, 6)
    chains = [common, (2 * common + random_chain(rng, 6)) / 3]
    return sequences(walk(chains, members.astype(int), 15, rng), attributes)


def one_transition(seed, n=10_000):
    """With 30 states, 30% of the sequences go from 0 to 1 with probability 0.3 for 0.1."""
    rng = np.random.default_rng(seed)
    attributes = {**people(rng, n), "member": rng.random(n) < 0.3}
    chains = np.stack([random_chain(rng, 30)] * 2)
    chains[:, 0, 1] = 0
    for chain, share in zip(chains, (0.1, 0.3), strict=True):
        chain[0] *= (1 - share) / chain[0].sum()
        chain[0, 1] = share
    return sequences(walk(chains, attributes["member"].astype(int), 10, rng), attributes)


def own_chains(seed, n_users=120):
    """Each user has a chain of their own and some sessions, and the attributes are noise."""
    rng = np.random.default_rng(seed)
    user = np.repeat(np.arange(n_users), rng.geometric(0.25, n_users))
    attributes = {name: values[user] for name, values in people(rng, n_users).items()}
    attributes["device"] = rng.choice(["phone", "desktop"], len(user))
    chains = [random_chain(rng, 5) for _ in range(n_users)]
    return sequences(walk(chains, user, 12, rng), attributes, user)


def tables(data, mask, among=None):
    """The subgroup's counts and those of all, as source × target."""
    n = len(data.alphabet)
    cell = data.transitions.source * n + data.transitions.target
    whole = cell if among is None else cell[among]
    return [np.bincount(part, minlength=n * n).reshape(n, n) for part in (cell[mask], whole)]


def _fit(hits, tries):
    return sum(n * log(n / tries) for n in (hits, tries - hits) if n)


def slow_evidence(inside, whole):
    """The measure as the manual states it, with exact expectations."""

    def log_bayes_factor(g, df):
        return (g - df) / 2 - (df / 2 * log(g / df) if g > df else 0)

    all_g, all_df, some = 0.0, 0.0, 0.0
    for own, row in zip(inside, whole, strict=True):
        n, total, cells = own.sum(), row.sum(), list(zip(own[row > 0], row[row > 0], strict=True))
        if not 0 < n < total:
            continue
        g = 2 * (sum(_fit(x, size) for x, size in cells) - _fit(n, total))
        df = -2 * _fit(n, total)
        for _, size in cells:
            chances = hypergeom.pmf(range(size + 1), total, size, n)
            df += 2 * chances @ [_fit(x, size) for x in range(size + 1)]
        singles = [
            2 * (_fit(x, size) + _fit(n - x, total - size) - _fit(n, total))
            for x, size in cells
            if size > 1
        ]
        single = log_bayes_factor(max(singles, default=0), 1) - log(len(cells))
        gain = max(log_bayes_factor(g, df) if df > 1e-9 else 0, single)
        some += max(0, gain - log(np.count_nonzero(whole.sum(axis=1))))
        all_g, all_df = all_g + g, all_df + df
    return max(log_bayes_factor(all_g, all_df) if all_df > 1e-9 else 0, some or -np.inf)


def sampled_distance(inside, whole, belief=None, samples=20_000):
    """The paper's z-score, by drawing samples with as many transitions from each source."""
    rng = np.random.default_rng(0)
    observed, by_chance = 0.0, np.zeros(samples)
    for source, (own, row) in enumerate(zip(inside, whole, strict=True)):
        if n := own.sum():
            expected = n * (row / row.sum() if belief is None else belief[source])
            observed += np.abs(own - expected).sum()
            by_chance += np.abs(rng.multivariate_hypergeometric(row, n, samples) - expected).sum(1)
    return (observed - by_chance.mean()) / by_chance.std()


def _chain_score(paths, fitted_on, order, n_states, criterion):
    grams = Counter(
        tuple(path[t - o : t + 1])
        for path in fitted_on
        for o in range(1, order + 1)
        for t in range(o, len(path))
    )
    grams.update((state,) for path in fitted_on for state in path[:-1])
    contexts = Counter()
    for gram, count in grams.items():
        contexts[gram[:-1]] += count
    used = [tuple(path[max(t - order, 0) : t + 1]) for path in paths for t in range(len(path))]
    fit = sum(log(grams[gram] / contexts[gram[:-1]]) for gram in used)
    k, n = n_states**order * (n_states - 1), len(used)
    if (spare := sum(map(len, fitted_on)) - k - 1) <= 0:
        return -np.inf
    penalties = {"aic": 2 * k, "aicc": 2 * k + 2 * k * (k + 1) / spare, "bic": k * log(n)}
    return 2 * fit - penalties[criterion]


def slow_varying_order(paths, everyone, n_states, criterion, max_order=4):
    orders = range(1, max_order + 1)
    common = max(orders, key=lambda o: _chain_score(everyone, everyone, o, n_states, criterion))
    own = max(_chain_score(paths, paths, order, n_states, criterion) for order in orders)
    return own - _chain_score(paths, everyone, common, n_states, criterion)
