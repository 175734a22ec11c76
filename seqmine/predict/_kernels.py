"""Loops that grow and apply trees of effects.

A tree is complete: node i has the children 2i + 1 and 2i + 2. A node's row in `splits` is a feature
with its lowest and highest bin, and steps in those bins take the second child. A leaf has a weight
for each outcome: first the slots of `effects/options.py`, then relations to the past.
"""

import math
from typing import Any

import numpy as np

from seqmine.runtime import kernel

NEVER = 255  # a bin that no step has, for nodes that don't split
_BLOCK = 512  # steps that go down a tree together, so that their loads overlap


@kernel(fastmath={"reassoc", "contract"})
def gradients(
    p: np.ndarray,
    bits: np.ndarray,
    hit: np.ndarray,
    counts: np.ndarray,
    steps: np.ndarray,
    n_slots: int,
    bit: int,
    found: np.ndarray,
) -> None:
    """Per step, residuals in the row's first half and variances in its second.

    They are those of the slots, and then of the relation `bit`, unless that is 0.
    """
    half, one = found.shape[1] // 2, np.float32(1)
    for i in range(len(steps)):
        step = steps[i]
        row, own, related, count = found[i], p[step], bits[step], counts[step]
        for j in range(n_slots):
            row[j] = -count * own[j]
            row[half + j] = count * own[j] * (one - own[j])
        if hit[step] < n_slots:
            row[hit[step]] += count
        if bit:
            chance = np.float32(0)
            for j in range(len(own)):
                chance += own[j] if related[j] & bit else np.float32(0)
            row[n_slots] = count * ((related[hit[step]] & bit != 0) - chance)
            row[half + n_slots] = count * max(chance * (one - chance), 0)


@kernel(fastmath={"reassoc", "contract"})
def _add_steps(
    places: np.ndarray, found: np.ndarray, nodes: np.ndarray, slot: np.ndarray, sums: np.ndarray
) -> None:
    """Add each step whose node has a `slot` to its bin of each feature, in that slot's sums."""
    for i in range(len(nodes)):
        if slot[nodes[i]] >= 0:
            row, own = found[i], sums[slot[nodes[i]]]
            for f in range(places.shape[1]):
                cell = own[places[i, f]]
                for k in range(len(row)):
                    cell[k] += row[k]


@kernel(inline="always")
def _worth(excess: Any, variance: Any, ridge: Any, noise: Any) -> Any:
    """Twice the nats that a weight gains, in single precision."""
    return max(excess * excess - noise * variance, np.float32(0)) / (variance + ridge)


@kernel(fastmath={"reassoc", "contract", "nnan", "nsz", "arcp"})
def _best_split(
    sums: np.ndarray,
    firsts: np.ndarray,
    is_ordered: np.ndarray,
    total: np.ndarray,
    ridge: np.float32,
    noise: np.float32,
    inside: np.ndarray,
) -> tuple[Any, int, int, int]:
    """What the best split adds, its feature and its bins. `inside` gets the sums of those bins."""
    half, before = len(total) // 2, np.float32(0)
    for k in range(half):
        before += _worth(total[k], total[half + k], ridge, noise)
    best, running = (before * 1.0, -1, 0, 0), np.zeros_like(total)
    for feature in range(len(is_ordered)):
        n_bins = firsts[feature + 1] - firsts[feature]
        kept = np.float32(is_ordered[feature])
        running[:] = 0
        for b in range(n_bins - 1, is_ordered[feature] - 1, -1):
            own, worth = sums[firsts[feature] + b], np.float32(0)
            for k in range(half):
                excess = kept * running[k] + own[k]
                variance = kept * running[half + k] + own[half + k]
                running[k], running[half + k] = excess, variance
                worth += _worth(excess, variance, ridge, noise)
                worth += _worth(total[k] - excess, total[half + k] - variance, ridge, noise)
            if worth > best[0]:
                best = worth * 1.0, feature, b, n_bins - 1 if is_ordered[feature] else b
    inside[:] = 0
    for b in range(best[2], best[3] + 1 if best[1] >= 0 else 0):
        inside += sums[firsts[best[1]] + b]
    return best[0] - before, best[1], best[2], best[3]


@kernel
def grow(
    bins: np.ndarray,
    n_bins: np.ndarray,
    is_ordered: np.ndarray,
    steps: np.ndarray,
    features: np.ndarray,
    found: np.ndarray,
    settings: tuple[float, float, float],
    splits: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Choose `splits` among these `features`, a level at a time, and sum `found` in `totals`."""
    ridge, noise, least = np.float32(settings[0]), np.float32(settings[1]), settings[2]
    firsts = np.zeros(len(features) + 1, np.int64)
    firsts[1:] = np.cumsum(n_bins[features])
    places, ordered = np.empty((len(steps), len(features)), np.uint16), is_ordered[features]
    for i in range(len(steps)):
        own = bins[steps[i]]
        for f in range(len(features)):
            places[i, f] = firsts[f] + own[features[f]]
    n_inner = len(splits)
    sums = np.empty(((n_inner + 1) // 2, firsts[-1], found.shape[1]), np.float32)
    nodes, sizes = np.zeros(len(steps), np.int64), np.zeros(len(totals), np.int64)
    # Of two children only the smaller is counted. The other has the parent's sums less those.
    slot, counted = np.full(len(totals), -1), np.full(len(totals), -1)
    sums[0], slot[0], counted[0], n_slots, first = 0, 0, 0, 1, 0
    _add_steps(places, found, nodes, counted, sums)
    totals[0] = sums[0, : firsts[1]].sum(axis=0)
    width = np.zeros(n_inner, np.uint64)
    column, shift = np.zeros(n_inner, np.int64), np.zeros(n_inner, np.int64)
    while first < n_inner:
        level = range(first, 2 * first + 1)
        for node in level:
            splits[node] = 0, NEVER, NEVER
            totals[2 * node + 2], shift[node] = 0, -1
            if slot[node] >= 0:
                inside = totals[2 * node + 2]
                gain, f, a, b = _best_split(
                    sums[slot[node]], firsts, ordered, totals[node], ridge, noise, inside
                )
                if f >= 0 and gain > least:
                    splits[node] = features[f], a, b
                    column[node], shift[node], width[node] = f, firsts[f] + a, b - a
                else:
                    inside[:], slot[node] = 0, -1
            totals[2 * node + 1] = totals[node] - totals[2 * node + 2]
        first = 2 * first + 1
        if first >= n_inner:
            break
        for i in range(len(steps)):
            node = nodes[i]
            holds = np.uint64(places[i, column[node]] - shift[node]) <= width[node]
            nodes[i] = 2 * node + 1 + holds
            sizes[nodes[i]] += 1
        for node in level:
            if slot[node] >= 0:
                small = 2 * node + 1 + (sizes[2 * node + 2] < sizes[2 * node + 1])
                sums[n_slots], slot[small], counted[small] = 0, n_slots, n_slots
                slot[4 * node + 3 - small] = slot[node]
                n_slots += 1
        _add_steps(places, found, nodes, counted, sums)
        for node in level:
            for small in range(2 * node + 1, 2 * node + 3):
                if counted[small] >= 0:
                    whole, part = sums[slot[node]].reshape(-1), sums[counted[small]].reshape(-1)
                    for k in range(len(whole)):
                        whole[k] -= part[k]


@kernel
def weigh(splits: np.ndarray, totals: np.ndarray, ridge: float, noise: float) -> np.ndarray:
    """Nodes × outcomes: the parent's weight, and Newton's step on the rest as far as that is sure.

    So a split that is about one outcome adds no noise to the others.
    """
    half = totals.shape[1] // 2
    weights = np.zeros((len(totals), half), np.float32)
    for node in range(len(totals)):
        parent = max(node - 1, 0) // 2
        is_new = node == 0 or splits[parent, 1] != NEVER
        for k in range(half):
            weight, variance = weights[parent, k], max(totals[node, half + k], 0)
            excess = totals[node, k] - weight * variance
            if is_new and excess * excess > noise * variance:
                weight += (excess - noise * variance / excess) / (variance + ridge)
            weights[node, k] = weight
    return weights


@kernel(inline="always")
def _descend(bins: np.ndarray, splits: np.ndarray, start: int, nodes: np.ndarray) -> None:
    nodes[:], first = 0, 0
    while first < len(splits):
        for i in range(np.uint64(len(nodes))):
            node = nodes[i]
            own = bins[np.uint64(start) + i, np.uint64(splits[node, 0])]
            holds = (own >= splits[node, 1]) & (own <= splits[node, 2])
            nodes[i] = 2 * node + 1 + holds
        first = 2 * first + 1


@kernel(fastmath={"reassoc", "contract", "arcp"})
def apply(
    bins: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
    n_slots: int,
    bit: int,
    bits: np.ndarray,
    p: np.ndarray,
) -> np.ndarray:
    """Tilt the probabilities `p` of every step by one tree, and count the steps in its leaves."""
    factors, related = np.ones((len(leaves), p.shape[1]), np.float32), np.ones(len(leaves), p.dtype)
    for leaf in range(len(leaves)):
        for j in range(n_slots):
            factors[leaf, j] = math.exp(leaves[leaf, j])
        if bit:
            related[leaf] = math.exp(leaves[leaf, n_slots])
    nodes, sizes = np.empty(_BLOCK, np.uint32), np.zeros(len(leaves), np.int32)
    for start in range(0, len(p), _BLOCK):
        some = nodes[: len(p) - start]
        _descend(bins, splits, start, some)
        for i in range(len(some)):
            leaf, step, total = some[i] - len(splits), start + i, np.float32(0)
            sizes[leaf] += 1
            if bit:
                for j in range(p.shape[1]):
                    p[step, j] *= related[leaf] if bits[step, j] & bit else np.float32(1)
            for j in range(p.shape[1]):
                p[step, j] *= factors[leaf, j]
                total += p[step, j]
            for j in range(p.shape[1]):
                p[step, j] /= total
    return sizes


@kernel(fastmath={"reassoc"})
def summed(bins: np.ndarray, splits: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Steps × outcomes: the sum of the weights of a step's leaves in all trees."""
    nodes, sums = np.empty(_BLOCK, np.uint32), np.zeros((len(bins), leaves.shape[2]), np.float32)
    for start in range(0, len(sums), _BLOCK):
        some = nodes[: len(sums) - start]
        for tree in range(len(splits)):
            _descend(bins, splits[tree], start, some)
            for i in range(len(some)):
                own, row = sums[start + i], leaves[tree, some[i] - splits.shape[1]]
                for k in range(len(own)):
                    own[k] += row[k]
    return sums


@kernel
def averaged(
    bins: np.ndarray, splits: np.ndarray, leaves: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """As `summed`, but at a node whose share is not NaN, that share of a step takes the second
    child and the rest takes the first."""
    sums, n_inner = np.zeros((len(bins), leaves.shape[2]), np.float32), splits.shape[1]
    nodes, masses = np.empty(n_inner + 1, np.int64), np.empty(n_inner + 1, np.float32)
    for tree in range(len(splits)):
        for step in range(len(bins)):
            nodes[0], masses[0], n_open = 0, 1, 1
            while n_open:
                n_open -= 1
                node, mass = nodes[n_open], masses[n_open]
                while node < n_inner:
                    (feature, low, high), share = splits[tree, node], shares[tree, node]
                    if math.isnan(share):
                        node = 2 * node + 1 + (low <= bins[step, feature] <= high)
                    else:
                        nodes[n_open], masses[n_open] = 2 * node + 2, mass * share
                        node, mass, n_open = 2 * node + 1, mass * (1 - share), n_open + 1
                for k in range(leaves.shape[2]):
                    sums[step, k] += mass * leaves[tree, node - n_inner, k]
    return sums


@kernel
def attribute(
    bins: np.ndarray, splits: np.ndarray, means: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Steps × features: how far the splits on each move the weights along the step's direction.

    `means` has the mean weights below each node. The second result has the lowest and the highest
    bin of the split that moves them furthest.
    """
    moves, furthest = np.zeros(bins.shape), np.zeros(bins.shape)
    ranges = np.zeros((*bins.shape, 2), np.int32)
    for step in range(len(bins)):
        for tree in range(len(splits)):
            node = 0
            while node < splits.shape[1]:
                feature, low, high = splits[tree, node]
                child, move = 2 * node + 1 + (low <= bins[step, feature] <= high), 0.0
                for k in range(means.shape[2]):
                    move += directions[step, k] * (means[tree, child, k] - means[tree, node, k])
                moves[step, feature] += move
                if low != NEVER and abs(move) > furthest[step, feature]:
                    furthest[step, feature] = abs(move)
                    ranges[step, feature, 0], ranges[step, feature, 1] = low, high
                node = child
    return moves, ranges


@kernel
def among_largest(step: np.ndarray, p: np.ndarray, top: int) -> np.ndarray:
    """Whether each entry is as large as the `top`-th of its step, whose entries lie together."""
    found, first = np.ones(len(p), np.bool_), 0
    for stop in range(1, len(p) + 1):
        if stop == len(p) or step[stop] != step[first]:
            if stop - first > top:
                own, rank = p[first:stop], stop - first - top
                least = own.max() if top == 1 else np.partition(own, rank)[rank]
                for i in range(first, stop):
                    found[i] = p[i] >= least
            first = stop
    return found
