"""Follow the steps of an order through sequences, and weigh the groups that they give."""

from typing import NamedTuple

import numpy as np

from seqmine.runtime import kernel

NEVER = 2**62


class Moves(NamedTuple):
    """Transitions by context and target. A pair is a context and a target.

    `cell_gains[pair_offsets[p] + n - 1]` is the evidence of a group's `n` transitions in pair `p`,
    and `row_costs[n]` the cost of its `n` transitions in a context. Both have a column per
    strength. `n_log_n` tabulates n ln n, and `cell_price` is the cost of naming one pair.
    """

    events: np.ndarray
    pair_offsets: np.ndarray
    context_offsets: np.ndarray
    cell_gains: np.ndarray
    row_costs: np.ndarray
    n_log_n: np.ndarray
    cell_price: float


@kernel
def mark_done(offsets: np.ndarray, steps: np.ndarray, before: np.ndarray, window: int) -> None:
    """Turn the steps that each event could do, a bit each, into the steps done up to it.

    `before[v]` has the bits of the steps that must precede step `v`, all lower than its own.
    A step lapses once its latest match began `window` events ago.
    """
    n = len(before)
    ready = np.zeros(1 << n, np.uint8)
    for done in range(1 << n):
        for v in range(n):
            # Doing a step again matters only where it can lapse.
            if before[v] & done == before[v] and (window < NEVER or not done >> v & 1):
                ready[done] |= 1 << v
    lapses = np.zeros(n, np.int64)
    for sequence in range(len(offsets) - 1):
        done, soonest = 0, NEVER
        for event in range(offsets[sequence], offsets[sequence + 1]):
            fresh = steps[np.uint64(event)] & ready[np.uint64(done)]
            done |= fresh
            if window < NEVER and (fresh or event >= soonest):
                soonest = NEVER
                # Downwards, so that one event can't do both a step and the one before it.
                for v in range(n - 1, -1, -1):
                    if fresh >> v & 1:
                        lapses[v] = event + window
                        for u in range(v):
                            if before[v] >> u & 1:
                                lapses[v] = min(lapses[v], lapses[u])
                    if done >> v & 1:
                        if lapses[v] <= event:
                            done ^= 1 << v
                        else:
                            soonest = min(soonest, lapses[v])
            steps[np.uint64(event)] = done


@kernel
def split_gains(moves: Moves, groups: np.ndarray, last: int, contexts: np.ndarray) -> np.ndarray:
    """For each of these contexts, the evidence for splitting it by its events' `groups`.

    It is that of the whole split, or if larger, that of one target's odds in the `last` group.
    """
    n_strengths = moves.row_costs.shape[1]
    gains, sums = np.empty(len(contexts)), np.zeros(n_strengths)
    in_cell, in_row = np.zeros(256, np.int64), np.zeros(256, np.int64)
    cell_groups, row_groups = np.zeros(257, np.uint8), np.zeros(257, np.uint8)
    in_last = np.empty(len(moves.pair_offsets), np.int64)
    for i in range(len(contexts)):
        start, stop = moves.context_offsets[contexts[i]], moves.context_offsets[contexts[i] + 1]
        n_rows = 0
        for pair in range(start, stop):
            first, n_cells = moves.pair_offsets[pair], 0
            for event in moves.events[first : moves.pair_offsets[pair + 1]]:
                group = groups[event]
                if in_cell[group] == 0:
                    cell_groups[n_cells] = group
                    n_cells += 1
                in_cell[group] += 1
            in_last[pair] = in_cell[last]
            for cell in range(n_cells):
                group = cell_groups[cell]
                for k in range(n_strengths):
                    sums[k] += moves.cell_gains[first + in_cell[group] - 1, k]
                row_groups[n_rows] = group
                n_rows += in_row[group] == 0
                in_row[group] += in_cell[group]
                in_cell[group] = 0
        gains[i] = _best_cell(moves, start, stop, in_last, in_row[last]) if in_row[last] else 0.0
        for row in range(n_rows):
            group = row_groups[row]
            for k in range(n_strengths):
                sums[k] -= moves.row_costs[in_row[group], k]
            in_row[group] = 0
        for k in range(n_strengths):
            gains[i] = max(gains[i], sums[k])
            sums[k] = 0.0
    return gains


@kernel
def _best_cell(moves: Moves, start: int, stop: int, hits: np.ndarray, inside: int) -> float:
    """The largest log likelihood ratio of a 2 × 2 table, a pair against a group, less its price."""
    f, offsets = moves.n_log_n, moves.pair_offsets
    total, best = offsets[stop] - offsets[start], 0.0
    for pair in range(start, stop):
        a, column = hits[pair], offsets[pair + 1] - offsets[pair]
        cells = f[a] + f[inside - a] + f[column - a] + f[total - inside - column + a]
        best = max(
            best, cells - f[column] - f[total - column] + f[total] - f[inside] - f[total - inside]
        )
    return best - moves.cell_price
