"""The support that the data's first-order chain leads one to expect of a pattern.

The chain has a start and an end, and each sequence is conditioned on its own length. So neither
lengths that are all alike nor a state that always comes last make a pattern surprising.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from seqmine.data import Alphabet, Data, Sequences
from seqmine.data._kernels import shared_prefixes
from seqmine.data.counting import offsets_of, pack, take_segments, tally
from seqmine.patterns import _chain_kernels
from seqmine.patterns.coded import Coded
from seqmine.patterns.constraints import Limits
from seqmine.patterns.index import count_items
from seqmine.patterns.matching import Matcher
from seqmine.patterns.orders.dag import items_of
from seqmine.runtime import Parts, chunks, parallel_map, progress

# The exact answer is used within these bounds on length, multiplications and numbers in memory.
_LONGEST, _MOST_PRODUCTS, _MOST_NUMBERS = 2000, 2 * 10**10, 2 * 10**7
# The copies that fit into about a second. With 4, the expectation's noise is half the data's own.
_SIMULATED_EVENTS, _SIMULATED_HITS = 2 * 10**6, 2 * 10**8
_LEAST_COPIES, _MOST_COPIES = 4, 1000
_CODES_PER_TASK = 2**16


@dataclass(frozen=True)
class _Chain:
    """Over the states or itemsets, and a last state for the start. A row and its end sum to 1."""

    steps: csr_array
    ends: np.ndarray

    @classmethod
    def fit(cls, data: Data) -> _Chain:
        counts = data.parts.map(_steps).total()
        visits = counts.sum(axis=1).clip(min=1)
        counts.data = counts.data / np.repeat(visits, np.diff(counts.indptr))
        steps = csr_array(counts[:, :-1], shape=counts.shape)
        return cls(steps, counts[:, [-1]].toarray().ravel())

    def endings(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Each state's chance to end after exactly m < n steps: rows that peak at 1, ln scales."""
        rows, scales, row = np.empty((n, len(self.ends))), np.empty(n), self.ends
        for m in range(n):
            peak = row.max()
            rows[m], scales[m] = row / peak, np.log(peak)
            row = self.steps @ rows[m]
        return rows, np.cumsum(scales)


def _steps(part: Sequences) -> csr_array:
    """The counts of steps. The last row stands for the start, and the last column for the end."""
    codes, filled = part.codes if part.has_itemsets else part.items, part.lengths > 0
    n = len(part.alphabet if part.has_itemsets else part.states) + 1
    source, lasts = np.roll(codes, 1), codes[part.offsets[1:][filled] - 1]
    source[part.offsets[:-1][filled]] = n - 1
    pairs = pack(np.append(source, lasts), np.append(codes, np.full_like(lasts, n - 1)), n)
    keys, counts, _ = tally(pairs, n * n, inverse=False)
    return csr_array((counts, np.divmod(keys, n)), shape=(n, n))


def expected_supports(
    patterns: Coded, supports: np.ndarray, data: Data, limits: Limits, seed: int
) -> tuple[np.ndarray, int]:
    """Each pattern's expected support, and how many copies of the data were simulated for it."""
    if not len(supports):
        return np.empty(0), 0
    chain, horizon = _Chain.fit(data), data.max_length + 1
    if not limits and not data.has_itemsets and horizon <= _LONGEST:
        n_states, items = len(chain.ends), patterns.codes >> 1
        before = np.roll(items, 1)
        before[patterns.offsets[:-1]] = n_states - 1
        keys, _, pairs = tally(pack(items, before, n_states), n_states**2)
        n_items = len(np.unique(keys // n_states))
        products = horizon * (chain.steps.nnz * n_items + len(supports) * horizon // 2)
        numbers = max(n_states, len(keys)) * horizon + n_states * n_items
        if products <= _MOST_PRODUCTS and numbers <= _MOST_NUMBERS:
            lengths = data.parts.map(_length_counts, horizon).total()
            return _exact(chain, lengths, keys, pairs, patterns.offsets), 0
    return _simulated(chain, patterns, int(supports.sum()), data, limits, seed)


def surprise_bits(supports: np.ndarray, expected: np.ndarray, n: int) -> np.ndarray:
    """The binomial log-likelihood ratio in bits, negative for what is rarer than expected."""
    expected = expected.clip(1e-300, n * (1 - 1e-12))
    nats = rel_entr(supports, expected) + rel_entr(n - supports, n - expected)
    return np.sign(supports - expected) * nats.clip(min=0) / np.log(2)


def _length_counts(part: Sequences, horizon: int) -> np.ndarray:
    return np.bincount(part.lengths, minlength=horizon)


def _exact(
    chain: _Chain, counts: np.ndarray, keys: np.ndarray, pairs: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """A leftmost match goes from item to item by first passages, which are independent.

    `counts` has the number of sequences of each length.
    """
    horizon = len(counts)
    endings, scales = chain.endings(horizon)
    # All walks of one length have as many steps, so dividing each step by `rate` cancels out.
    # It keeps the chances of very long walks within the range of floats.
    rate = np.exp(scales[-1] / (horizon - 1))
    endings *= np.exp(scales - np.log(rate) * np.arange(horizon))[:, None]
    target, source = np.divmod(keys, len(chain.ends))
    items, column = np.unique(target, return_inverse=True)
    passages = _first_passages(chain.steps / rate, items, source, column, horizon)

    weights = np.divide(counts, endings[:, -1], out=np.zeros(horizon), where=endings[:, -1] > 0)
    # rest[item, t] = Σ over lengths n of count(n) · P(end n - t steps after item) / P(length n)
    hankel = np.lib.stride_tricks.sliding_window_view(np.pad(weights, (0, horizon - 1)), horizon)
    rest = np.ascontiguousarray(endings[:, items].T @ hankel)
    lasts = column[pairs[offsets[1:] - 1]]

    def task(bounds: tuple[int, int]) -> np.ndarray:
        first, stop = bounds
        part = offsets[first : stop + 1]
        own = pairs, part, shared_prefixes(pairs, part), lasts[first:stop]
        return _chain_kernels.expected_supports(*own, passages, rest)

    return np.concatenate(list(parallel_map(task, chunks(offsets, _CODES_PER_TASK))))


def _first_passages(
    steps: csr_array, items: np.ndarray, source: np.ndarray, column: np.ndarray, horizon: int
) -> np.ndarray:
    """Per pair and t, the chance that a walk from `source` first hits `items[column]` at step t."""
    passages, hits = np.zeros((len(source), horizon)), steps[:, items].toarray()
    for time in range(1, horizon):
        passages[:, time] = hits[source, column]
        hits[items, np.arange(len(items))] = 0
        hits = steps @ hits
    return passages


def _simulated(
    chain: _Chain, patterns: Coded, hits: int, data: Data, limits: Limits, seed: int
) -> tuple[np.ndarray, int]:
    """Count in copies of the data that keep its lengths and times, with events from the chain."""
    at_once = _SIMULATED_EVENTS // data.parts.map(count_items).total()
    copies = int(np.clip(min(at_once, _SIMULATED_HITS // hits), _LEAST_COPIES, _MOST_COPIES))
    depth = min(data.max_length, _LONGEST, max(_MOST_NUMBERS // len(chain.ends), 2))
    endings, batch, parts = chain.endings(depth)[0], max(at_once, 1), data.parts
    total = np.zeros(len(patterns.lengths))
    with progress("Simulating the first-order chain", copies) as advance:
        for done in range(0, copies, batch):
            n = min(batch, copies - done)
            seeds = Parts.of(([seed, done, part] for part in range(len(parts))), parts.place)
            drawn = parts.map(_copies, n, chain, endings, seeds)
            matchers = drawn.map(Matcher.of, limits, np.arange(len(data.states)))
            total += matchers.map(Matcher.supports, patterns).total()
            advance(n)
    # Half a sequence is added, so that a pattern that never came up has a finite surprise.
    return len(data) * (total + 0.5) / (copies * len(data) + 1), copies


def _copies(
    data: Sequences, n: int, chain: _Chain, endings: np.ndarray, seed: list[int]
) -> Sequences:
    chosen = np.tile(np.arange(len(data)), n)
    events, offsets = take_segments(data.offsets, chosen)
    rows, targets = chain.steps.indptr.astype(np.int64), chain.steps.indices.astype(np.int64)
    rng = np.random.default_rng(seed)
    drawn = _chain_kernels.draw_walks(rows, targets, chain.steps.data, endings, offsets, rng)
    items, item_offsets = drawn, None
    if data.has_itemsets:
        members, member_offsets = _itemsets(data)
        places, item_offsets = take_segments(member_offsets, drawn)
        items = members[places]
    times = None if data.times is None else data.times.gather(events)
    ids = data.id_column.gather(chosen)
    return Sequences(offsets, items, data.states, ids, item_offsets, times=times)


def _itemsets(data: Sequences) -> tuple[np.ndarray, np.ndarray]:
    """The rising items of each itemset in the alphabet, also of those that a partition lacks."""
    sets = list(map(items_of, data.alphabet.labels))
    sizes, n = np.fromiter(map(len, sets), np.int64), len(data.states)
    items = Alphabet(data.states).encode([item for itemset in sets for item in itemset])
    return np.sort(pack(np.repeat(np.arange(len(sets)), sizes), items, n)) % n, offsets_of(sizes)
