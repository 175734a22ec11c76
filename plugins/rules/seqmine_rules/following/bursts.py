"""The windows in which a rule of two items is far more common than it is otherwise."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from seqmine.data import pack
from seqmine.errors import InputError, flag
from seqmine.runtime import progress
from seqmine_rules.association import Rules
from seqmine_rules.lattice import frequent
from seqmine_rules.settings import MAX_ITEMSETS
from seqmine_rules.transactions import Baskets

# Weekdays and seasons move a steady rule's share by less, and large windows make that significant.
MIN_RATIO = 3.0
# The odds of a rule's confidence against those of chance. Large windows make any slight association
# significant, and a least lift would lose a story that fills most of a window.
_MIN_ODDS = 2.0
# Of an item's baskets per window. Its share alone also falls when another story fills the stream.
_MIN_GROWTH = 2.0
_MOST_CELLS = 20_000_000  # rules times windows; each takes about 50 bytes at the peak
_ROUNDS = 3  # of fitting both shares and the bursts in turn; the bursts then hardly move


class Links(NamedTuple):
    """Pairs of items with a rule in some window. `counts` and `holds` have a column per window."""

    items: np.ndarray
    counts: np.ndarray
    holds: np.ndarray
    threshold: float  # the log likelihood ratio that counts as evidence, given all that was tried


class Bursts(NamedTuple):
    """A row per burst: its pair of items, its first window and the one after its last."""

    items: np.ndarray
    start: np.ndarray
    stop: np.ndarray


def incidence(baskets: Baskets) -> sparse.csr_array:
    """A row per basket and a column per item."""
    ones, shape = np.ones(len(baskets.items), np.int32), (len(baskets), len(baskets.states))
    return sparse.csr_array((ones, baskets.items, baskets.offsets), shape)


def log_likelihood(count: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Of `count` successes in `size` trials, at their own share."""
    return xlogy(count, count) + xlogy(size - count, size - count) - xlogy(size, size)


def links(parts: list[Baskets], supports: list[int], min_confidence: float, alpha: float) -> Links:
    """The rules of each window whose items meet more often than chance allows."""
    width, found, n_tried = len(parts[0].states), [], 0
    with progress("Mining the windows", len(parts)) as advance:
        for part, least in zip(parts, supports, strict=True):
            rules = Rules.of(frequent(part, least, 2), min_confidence, 2 * MAX_ITEMSETS)
            n_items = int(np.count_nonzero(rules.lattice.sizes == 1))
            n_tried += n_items * (n_items - 1)
            found.append(_associations(rules, part))
            advance()
    # By Chernoff's bound, a one-sided log likelihood ratio passes t with a chance of at most e^-t.
    threshold = float(np.log(max(n_tried, 1) / alpha))
    held = [keys[evidence > threshold] for keys, evidence in found]
    keys = np.unique(np.concatenate(held))
    if len(keys) * len(parts) > _MOST_CELLS:
        raise InputError(
            f"{len(keys):,} rules in {len(parts):,} windows are too many to follow. "
            f"Raise {flag('min_count')} or {flag('min_confidence')}, or take a longer window."
        )
    items = np.column_stack(np.divmod(keys, width))
    holds = np.column_stack([np.isin(keys, own) for own in held])
    return Links(items, _counts(parts, items), holds, threshold)


def _associations(rules: Rules, part: Baskets) -> tuple[np.ndarray, np.ndarray]:
    """The key of each rule's pair, and the log likelihood ratio of its confidence against chance.

    Where baskets differ in size s, unrelated items meet E[s(s - 1)] / E[s]² times as often as
    independent ones would, since both are mostly in the large baskets.
    """
    lattice, sizes = rules.lattice, np.diff(part.offsets)
    both, before, after = (lattice.supports[side] for side in rules.splits)
    crowding = max(1, len(part) * float(sizes @ (sizes - 1)) / max(len(part.items), 1) ** 2)
    chance = crowding * after / len(part)
    lifted = (chance < 1) & (both * (1 - chance) >= _MIN_ODDS * chance * (before - both))
    both, before, chance = both[lifted], before[lifted], chance[lifted]
    by_chance = both * np.log(chance) + (before - both) * np.log1p(-chance)
    first = lattice.offsets[rules.splits.whole[lifted]]
    keys = pack(lattice.items[first], lattice.items[first + 1], len(part.states))
    return keys, log_likelihood(both, before) - by_chance


def _counts(parts: list[Baskets], pairs: np.ndarray) -> np.ndarray:
    """Per pair and window, the baskets with both items, however few."""
    counts = np.zeros((len(pairs), len(parts)), np.int32)
    used, places = np.unique(pairs, return_inverse=True)
    for column, part in zip(counts.T, parts if len(pairs) else (), strict=False):
        held = incidence(part)[:, used]
        together = held.T @ held
        together.sort_indices()
        column[:] = together[places[:, 0], places[:, 1]]
    return counts


def bursts(found: Links, sizes: np.ndarray) -> Bursts:
    """The runs of windows with a pair's high share, in one of which its rule holds."""
    edges = np.diff(raised(found.counts, sizes, found.threshold).view(np.int8), prepend=0, append=0)
    (pair, start), stop = np.nonzero(edges > 0), np.nonzero(edges < 0)[1]
    n_held = np.pad(np.cumsum(found.holds, axis=1, dtype=np.int32), ((0, 0), (1, 0)))
    kept = n_held[pair, stop] > n_held[pair, start]
    return Bursts(found.items[pair[kept]], start[kept], stop[kept])


def singles(
    counts: sparse.csr_array, sizes: np.ndarray, supports: list[int], alpha: float
) -> tuple[np.ndarray, float]:
    """The items that rise or end on their own, and the threshold of evidence that they passed.

    `counts` has a row per item and a column per window.
    """
    cells = counts.tocoo()
    tried = cells.row[cells.data >= np.array(supports)[cells.col]]
    items, threshold = np.unique(tried), float(np.log(max(cells.nnz, 1) / alpha))
    found = []
    for some in np.array_split(items, len(items) * len(sizes) // _MOST_CELLS + 1):
        own = counts[some].toarray()
        high = raised(own, sizes, threshold)
        more, fewer = ((own * s).sum(axis=1) / np.maximum(s.sum(axis=1), 1) for s in (high, ~high))
        found.append(some[more >= _MIN_GROWTH * fewer])
    return np.concatenate(found), threshold


def raised(counts: np.ndarray, sizes: np.ndarray, threshold: float) -> np.ndarray:
    """Fit a high share and a low one to each row of counts, and mark the windows of the high one.

    A row has none unless the shares are far apart, and likelier than one share by `threshold`.
    """
    cost = np.log(len(sizes))  # of a switch: it takes that many nats to name its window
    high = counts / sizes > counts.sum(axis=1, keepdims=True) / sizes.sum()
    for _ in range(_ROUNDS):
        upper, lower = (_share(counts, sizes, side)[:, None] for side in (high, ~high))
        odds = counts * np.log(upper / lower) + (sizes - counts) * np.log((1 - upper) / (1 - lower))
        high = _likeliest_path(odds, cost)
    evidence = sum(log_likelihood((counts * s).sum(axis=1), s @ sizes) for s in (high, ~high))
    evidence -= log_likelihood(counts.sum(axis=1), sizes.sum())
    evidence -= cost * np.count_nonzero(np.diff(high), axis=1)
    is_far = _share(counts, sizes, high) >= MIN_RATIO * _share(counts, sizes, ~high)
    return high & ((evidence > threshold) & is_far)[:, None]


def _share(counts: np.ndarray, sizes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Half a basket on either side keeps it off 0 and 1."""
    return ((counts * chosen).sum(axis=1) + 0.5) / (chosen @ sizes + 1)


def _likeliest_path(odds: np.ndarray, cost: float) -> np.ndarray:
    """Viterbi's path through two states, from the high one's log odds and a cost per switch."""
    lead = odds.T.copy()  # of the best path that ends high over the best that ends low
    for at in range(1, len(lead)):
        lead[at] += np.clip(lead[at - 1], -cost, cost)
    high = lead > 0
    for at in range(len(lead) - 2, -1, -1):
        high[at] = np.where(np.abs(lead[at]) > cost, high[at], high[at + 1])
    return high.T
