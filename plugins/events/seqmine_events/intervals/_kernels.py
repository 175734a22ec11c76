"""Grow arrangements by one interval.

An occurrence is a row of indices into `Intervals`. An interval that lies before whatever can
still be added is *settled*, and is stored as the complement of its index. Occurrences that differ
only in settled intervals have the same extensions, so only one of them is kept.

Intervals of one sequence with the same start, end and labels are *twins*. Any k of m twins give
the same arrangement, so an occurrence takes the first k.
"""

from typing import NamedTuple

import numpy as np

from seqmine.runtime import kernel, popcount

BEFORE, MEETS, OVERLAPS, FINISHED_BY, CONTAINS, STARTS, EQUALS = range(7)
# The columns of a found arrangement. The relations of the earlier intervals to the new one follow.
PARENT, LABEL, SUPPORT, STOP, N_FIELDS = range(5)
# The columns of a trie node, after a child for each relation. A leaf is a candidate.
_ABOVE, _VALUE, _COUNT, _SEQUENCE, _FIRST, _LAST, _LINKED, NODE_WIDTH = range(7, 15)
# Why `extend` returned: it is through, or this one of its tables lacks room.
DONE, TRIE, LINKS, FOUND, ROWS = range(5)
# Which occurrences of an extension are kept.
ONE, ONE_PER_SEQUENCE, ALL = range(3)


class Intervals(NamedTuple):
    """A row per interval and label, in order of sequence, start, end and label."""

    start: np.ndarray
    end: np.ndarray
    label: np.ndarray
    item: np.ndarray  # the rows of one interval at several levels share it
    stop: np.ndarray  # the row after its sequence's last, which also tells sequences apart
    twin: np.ndarray  # whether the row before is that of a twin
    tolerance: float
    max_time_gap: float
    n_labels: int


class Tables(NamedTuple):
    """What `extend` works in. The caller makes them: counting references is the slowest part."""

    roots: np.ndarray  # per label, its node in the trie
    relations: np.ndarray
    trie: np.ndarray
    links: np.ndarray  # an occurrence, an interval that extends it, and the leaf's next link
    slots: np.ndarray  # a hash table of rows, of twice as many as there are links
    found: np.ndarray
    rows: np.ndarray


@kernel(inline="always")
def _relation(data: Intervals, a: int, b: int) -> int:
    """The relation of `a` to `b`, or -1 if `b` can't be listed after `a`."""
    slack = data.tolerance
    starts, ends = data.start[b] - data.start[a], data.end[b] - data.end[a]
    if starts > slack:
        pause = data.start[b] - data.end[a]
        if ends <= slack:
            return CONTAINS if ends < -slack else FINISHED_BY
        if pause > slack:
            return BEFORE if pause <= data.max_time_gap else -1
        return OVERLAPS if pause < -slack else MEETS
    if starts < -slack or ends < -slack:
        return -1
    if ends > slack:
        return STARTS
    in_order = data.label[a] < data.label[b] or (data.label[a] == data.label[b] and a < b)
    return EQUALS if in_order and data.item[a] != data.item[b] else -1


@kernel(inline="always")
def _holds(data: Intervals, occurrence: np.ndarray, item: int) -> bool:
    """Whether the item is an unsettled interval of the occurrence, at any level."""
    held = False
    for row in occurrence:
        held |= row >= 0 and data.item[row] == item
    return held


@kernel(inline="always")
def _new_node(trie: np.ndarray, node: int, above: int, value: int) -> None:
    for column in range(NODE_WIDTH):
        trie[node, column] = -1
    trie[node, _ABOVE], trie[node, _VALUE] = above, value
    trie[node, _COUNT] = trie[node, _LINKED] = 0


@kernel(_nrt=False)
def _collect(
    data: Intervals,
    pairs: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    tables: Tables,
    keep: int,
    max_steps: int,
) -> tuple[int, int, int]:
    """Sort the extensions of one arrangement's occurrences into a trie of labels and relations.

    Returns `DONE` or the table that is full, and the numbers of nodes and of steps.
    """
    k, mask, slack = len(labels), len(pairs) - 1, data.tolerance
    roots, relations, trie, links = tables.roots, tables.relations, tables.trie, tables.links
    n_nodes = n_links = steps = 0
    sequence = covered = -1
    for row in range(len(rows)):
        last = first = rows[row, k - 1]
        stop = data.stop[last]
        if stop != sequence:
            sequence = covered = stop
        while first > 0 and data.stop[first - 1] == stop:
            if data.start[last] - data.start[first - 1] > slack:
                break
            first -= 1
        earliest, latest = np.inf, -np.inf
        for i in range(k):
            if rows[row, i] >= 0:
                earliest = min(earliest, data.end[rows[row, i]])
                latest = max(latest, data.end[rows[row, i]])
        reached = covered
        for new in range(first, stop):
            steps += 1
            if data.start[new] - earliest > max(data.max_time_gap, slack):
                break
            # Past this point the occurrence is settled, so one occurrence stands for all.
            if data.max_time_gap == np.inf and data.start[new] - latest > 3 * slack:
                reached = min(reached, new)
                if new >= covered:
                    break
            if data.twin[new] and not _holds(data, rows[row], data.item[new - 1]):
                continue
            label, i = data.label[new], k - 1
            while i >= 0:
                allowed = pairs[(labels[i] * data.n_labels + label) & mask]
                if allowed == 0:
                    break
                relations[i] = _relation(data, rows[row, i], new) if rows[row, i] >= 0 else BEFORE
                if relations[i] < 0 or not allowed >> relations[i] & 1:
                    break
                i -= 1
            if i >= 0:
                continue
            if n_nodes + k >= len(trie):
                return TRIE, 0, steps
            if n_links == len(links):
                return LINKS, 0, steps
            node = roots[label]
            if node >= n_nodes or trie[node, _ABOVE] >= 0 or trie[node, _VALUE] != label:
                node = roots[label] = n_nodes
                _new_node(trie, node, -1, label)
                n_nodes += 1
            for i in range(k):
                if trie[node, relations[i]] < 0:
                    _new_node(trie, n_nodes, node, relations[i])
                    trie[node, relations[i]] = n_nodes
                    n_nodes += 1
                node = trie[node, relations[i]]
            steps += 2 * k
            if trie[node, _SEQUENCE] != stop:
                trie[node, _SEQUENCE] = stop
                trie[node, _COUNT] += 1
            elif keep != ALL:
                continue
            if keep == ONE and trie[node, _COUNT] > 1:
                continue
            if trie[node, _FIRST] < 0:
                trie[node, _FIRST] = n_links
            else:
                links[trie[node, _LAST], 2] = n_links
            trie[node, _LAST] = n_links
            trie[node, _LINKED] += 1
            links[n_links, 0], links[n_links, 1], links[n_links, 2] = row, new, -1
            n_links += 1
        covered = reached
        if steps > max_steps:
            break
    return DONE, n_nodes, steps


@kernel(inline="always")
def _write(data: Intervals, old: np.ndarray, new: int, out: np.ndarray) -> int:
    """Write the occurrence `old` with one more interval, and return a hash of what is unsettled."""
    code = out[len(old)] = new
    for i in range(len(old)):
        out[i] = old[i]
        if old[i] >= 0:
            # Over two tolerances before `new`, it is before all later intervals too. A third
            # leaves room for rounding.
            if (
                data.max_time_gap == np.inf
                and data.start[new] - data.end[old[i]] > 3 * data.tolerance
            ):
                out[i] = ~old[i]
            else:
                code = (code * 1_000_003 + old[i]) & 0xFFFF_FFFF
    return (code * 1_640_531_527) >> 20


@kernel(inline="always")
def _is_new(rows: np.ndarray, first: int, row: int, slots: np.ndarray, code: int) -> bool:
    """Whether no row from `first` is like `row`. A slot holds a row + 1. Stale ones are free."""
    mask = len(slots) - 1
    while slots[code & mask] > first:
        same, other = True, slots[code & mask] - 1
        for i in range(rows.shape[1]):
            same &= max(rows[row, i], -1) == max(rows[other, i], -1)
        if same:
            return False
        code += 1
    slots[code & mask] = row + 1
    return True


@kernel(_nrt=False)
def extend(
    data: Intervals,
    pairs: np.ndarray,
    labels: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    tables: Tables,
    min_count: int,
    keep: int,
    max_steps: int,
) -> tuple[int, int, int, int]:
    """Write the frequent extensions of some arrangements, and their occurrences, to `tables`.

    Arrangement `p` has `labels[p]` and the occurrences `rows[offsets[p]:offsets[p + 1]]`. `pairs`
    has a bit for each relation that two labels may have. Returns why it stopped, and the
    numbers of arrangements that it got through, of their extensions, and of steps.
    """
    trie, links, found, out = tables.trie, tables.links, tables.found, tables.rows
    n_found = n_out = steps = 0
    for parent in range(len(labels)):
        own = rows[offsets[parent] : offsets[parent + 1]]
        status, n_nodes, taken = _collect(data, pairs, labels[parent], own, tables, keep, max_steps)
        steps += taken
        n_finished = n_found
        if status != DONE or steps > max_steps:
            return status, parent, n_finished, steps
        for leaf in range(n_nodes):
            if trie[leaf, _COUNT] < min_count:
                continue
            if n_found == len(found):
                return FOUND, parent, n_finished, steps
            first, link, n_slots = n_out, trie[leaf, _FIRST], 2
            while n_slots < 2 * trie[leaf, _LINKED]:  # Few slots stay in the processor's cache.
                n_slots *= 2
            while link >= 0:
                if n_out == len(out):
                    return ROWS, parent, n_finished, steps
                code = _write(data, own[links[link, 0]], links[link, 1], out[n_out])
                if keep != ALL or _is_new(out, first, n_out, tables.slots[:n_slots], code):
                    n_out += 1
                link = links[link, 2]
            node = leaf
            for i in range(labels.shape[1] - 1, -1, -1):
                found[n_found, N_FIELDS + i] = trie[node, _VALUE]
                node = trie[node, _ABOVE]
            found[n_found, PARENT], found[n_found, LABEL] = parent, trie[node, _VALUE]
            found[n_found, SUPPORT], found[n_found, STOP] = trie[leaf, _COUNT], n_out
            n_found += 1
    return DONE, len(labels), n_found, steps


@kernel
def holders(
    offsets: np.ndarray, rows: np.ndarray, sequence: np.ndarray, n_words: int
) -> np.ndarray:
    """Per arrangement, a bit for each sequence that has one of its occurrences."""
    found = np.zeros((len(offsets) - 1, n_words), np.uint64)
    for own in range(len(found) if n_words else 0):
        for row in range(offsets[own], offsets[own + 1]):
            number = sequence[rows[row, -1]]
            found[own, number >> 6] |= np.uint64(1) << np.uint64(number & 63)
    return found


@kernel
def mark_triples(
    offsets: np.ndarray,
    second: np.ndarray,
    bits: np.ndarray,
    min_count: int,
    low: int,
    high: int,
    kept: np.ndarray,
) -> None:
    """Mark the pairs (a, b), (b, c) and (a, c) that share enough sequences, for a in a range.

    The pairs that begin with a label start at its place in `offsets`, in order of their `second`.
    """
    n_words, places = bits.shape[1], np.full(len(offsets), -1)
    for a in range(low, high):
        for ac in range(offsets[a + 1] - 1, offsets[a] - 1, -1):
            places[second[ac]] = ac
        for ab in range(offsets[a], offsets[a + 1]):
            for bc in range(offsets[second[ab]], offsets[second[ab] + 1]):
                ac = places[second[bc]]
                while offsets[a] <= ac < offsets[a + 1] and second[ac] == second[bc]:
                    if not (kept[ab] and kept[bc] and kept[ac]):
                        shared = np.uint64(0)
                        for word in range(n_words):
                            shared += popcount(bits[ab, word] & bits[bc, word] & bits[ac, word])
                        if n_words == 0 or shared >= min_count:
                            kept[ab] = kept[bc] = kept[ac] = True
                    ac += 1
