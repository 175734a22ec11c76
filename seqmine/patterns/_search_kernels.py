"""The depth-first search by pattern growth, as a kernel that can pause and resume.

A pattern is a list of codes, `item << 1 | joins`, where `joins` puts the item into the itemset of
the one before. A node's projection is a run of entries, four numbers each, on a stack (`arena`):

- Without windows, (sequence, cell, stop, bits): the earliest match ends at that cell. The rest of
  the sequence is a copy that keeps only the items that are still frequent, so it shrinks quickly.
  Once at most 32 are left (the node's `letters`), `bits` says which of them the rest holds.
- With windows, (sequence, event, limit, parent): one entry for every event at which a match ends,
  with the first event beyond its span and the entry that it grew from.

`windows` is None in the first case, and `sets` is None for data without itemsets, which lets Numba
compile only the parts that are needed.
"""

from typing import Any

import numpy as np

from seqmine.patterns._kernels import FIRST, LAST, OPEN, inner, lean, signed, unsigned

FREQUENT, CLOSED, MAXIMAL = range(3)
DONE, PAUSED, CRAMPED, TOO_LONG = range(4)
N_PENDING, N_FOUND, N_CODES, WORK, TICK, LAST_ITEM = range(6)
CODE, DEPTH, SUPPORT, BEGIN, END, TOP, HELD, N_LETTERS = range(8)

# The arena that one node can need for each cell of the data: a copy, and two entries.
ROOM_PER_CELL = 9
_MOST_LETTERS = 32
_WORK_PER_NODE, _WORK_PER_ENTRY = 100, 4


@lean
def grow(index: Any, windows: Any, sets: Any, rules: Any, space: Any, tally: Any, path: Any) -> int:
    """Visit pending nodes, and record the candidates, until there is a reason to return."""
    arena, pending, state = space.arena, space.pending, tally.state
    pause = state[WORK] + rules.stride
    while state[N_PENDING]:
        if state[WORK] > pause or state[N_FOUND] == len(space.found):
            return PAUSED
        n = state[N_PENDING] - 1
        code, depth, support = pending[n, CODE], pending[n, DEPTH], pending[n, SUPPORT]
        begin, end, top = pending[n, BEGIN], pending[n, END], pending[n, TOP]
        held = pending[n, HELD] | rules.required_bits[code >> 1]
        if state[N_CODES] + depth > len(space.codes):
            return PAUSED
        if top + ROOM_PER_CELL * len(index.cells) > len(arena):
            return CRAMPED
        if n + len(tally.children) > len(pending):
            return CRAMPED
        state[N_PENDING] = n
        if depth == 1:
            top = end = _seed(index, windows, code >> 1, arena)
        path.codes[depth - 1], path.begins[depth - 1], path.ends[depth - 1] = code, begin, end
        state[WORK] += _WORK_PER_NODE + (end - begin) // 4 * _WORK_PER_ENTRY

        cells = index.cells if depth == 1 else arena
        touched = signed(0)
        if depth < rules.max_length or rules.prune:
            if windows is not None:
                state[LAST_ITEM] = code >> 1
                touched = _scan_windows(index, windows.reach, arena, begin, end, tally, False)
            elif pending[n, N_LETTERS]:
                touched = pending[n, N_LETTERS]
                _count_bits(arena, begin, end, top - touched, touched, tally)
            else:
                touched = _count(cells, arena, begin, end, code, sets, tally)
        children, most, ahead = _choose(touched, rules.min_count, rules.required_bits, tally)
        if children and depth == rules.max_length:
            return TOO_LONG
        if windows is None and held | ahead != rules.required:
            continue  # A required item can't follow any more.
        # Only branching makes a subtree large, and the check costs as much as a few nodes.
        branches = rules.prune and children > 1
        if branches and _is_redundant(index, windows, sets, arena, depth, state, path):
            continue

        # A child rules out that the pattern is maximal, and one of equal support that it is closed.
        wanted = rules.kind == FREQUENT or most < (support if rules.kind == CLOSED else 1)
        if wanted and depth >= rules.min_length and held == rules.required:
            key = _fingerprint(arena, begin, end) if rules.kind == CLOSED else 0
            row = state[N_FOUND]
            space.found[row, 0], space.found[row, 1], space.found[row, 2] = depth, support, key
            for at in range(depth):
                space.codes[state[N_CODES] + at] = path.codes[at]
            state[N_FOUND], state[N_CODES] = row + 1, state[N_CODES] + depth
        if not children:
            continue

        if windows is None and branches and most == support:
            _drop_latecomers(cells, arena, begin, end, children, tally)
        top, letters = _push(pending, children, depth + 1, top, held, tally), 0
        if windows is not None:
            _scan_windows(index, windows.reach, arena, begin, end, tally, True)
        elif sets is not None:
            top = _project_itemsets(cells, arena, begin, end, code, top, tally)
        else:
            copy = depth == 1 or children * 8 < touched * 7
            top = _project(cells, arena, begin, end, copy, top, tally)
            letters = children if children <= _MOST_LETTERS else 0
        for child in range(letters):
            arena[top + child] = tally.children[child, 0]
        for child in range(n, state[N_PENDING]):
            pending[child, TOP], pending[child, N_LETTERS] = top + letters, letters
        for child in range(children):
            tally.kept[tally.children[child, 0]] = tally.cursors[tally.children[child, 0]] = 0
    return DONE


@inner
def _seed(index: Any, windows: Any, item: int, arena: np.ndarray) -> int:
    """Write the projection of a single item, and return where it ends."""
    n = 0
    for place in range(index.item_offsets[item], index.item_offsets[item + 1]):
        event = index.postings[place]
        sequence = index.owners[event]
        if windows is not None:
            arena[n], arena[n + 1], arena[n + 2] = sequence, event, windows.span[event]
            n += 4
        elif n == 0 or arena[n - 4] != sequence:
            cell = signed(index.starts[event])
            while index.cells[cell] >> 3 != item:
                cell += 1
            arena[n], arena[n + 1] = sequence, cell
            arena[n + 2] = index.starts[index.offsets[sequence + 1]]
            n += 4
    return n


@inner
def _count(
    cells: np.ndarray, arena: np.ndarray, begin: int, end: int, last: int, sets: Any, tally: Any
) -> int:
    """Count the sequences in which each code can follow. Return how many codes were touched."""
    counts, touched, stamps, state = tally.counts, tally.touched, tally.stamps, tally.state
    anchor, mask = last << 2, ~7 | last << 2  # the cells that complete the last itemset
    n, work, tick = unsigned(0), 0, state[TICK]
    for entry in range(begin, end, 4):
        start, stop = signed(arena[entry + 1]), signed(arena[entry + 2])
        work += stop - start
        later = start + 1
        if sets is not None:
            tick += 1
            for at in range(start, stop):
                if cells[unsigned(at)] & mask == anchor:
                    other = at + 1
                    while other < stop and not cells[unsigned(other)] & FIRST:
                        code = unsigned(cells[unsigned(other)] >> 2 | 1)
                        touched[n] = code
                        n = unsigned(n + (counts[code] == 0))
                        counts[code] += stamps[code] != tick
                        stamps[code] = tick
                        other += 1
                    work += other - at
                    if at == start:
                        later = other
        for at in range(later, stop):
            cell = cells[unsigned(at)]
            code = unsigned(cell >> 3 << 1)
            touched[n] = code
            n = unsigned(n + ((counts[code] == 0) & cell & LAST))
            counts[code] += cell & LAST
    state[WORK] += work
    state[TICK] = tick
    return signed(n)


@inner
def _count_bits(arena: np.ndarray, begin: int, end: int, letters: int, n: int, tally: Any) -> None:
    """As `_count`, from the entries' bits. Each byte of four sums counts one of the 32."""
    for letter in range(n):
        tally.touched[letter] = arena[letters + letter]
    ones = 0x0101010101010101
    for block in range(begin, end, 4 * 255):
        a = b = c = d = 0
        for entry in range(block, min(block + 4 * 255, end), 4):
            bits = signed(arena[unsigned(entry + 3)])
            bits |= bits >> 4 << 32
            a, b = a + (bits & ones), b + (bits >> 1 & ones)
            c, d = c + (bits >> 2 & ones), d + (bits >> 3 & ones)
        for letter in range(n):
            lane = (a, b, c, d)[letter & 3] >> (letter & 24 | (letter & 4) << 3)
            tally.counts[tally.touched[letter]] += lane & 255


@inner
def _scan_windows(
    index: Any, reach: np.ndarray, arena: np.ndarray, begin: int, end: int, tally: Any, write: bool
) -> int:
    """Count what can follow each match end within its window or, with `write`, make the entries."""
    cells, starts, counts, state = index.cells, index.starts, tally.counts, tally.state
    n = 0
    for entry in range(begin, end, 4):
        event, limit = signed(arena[entry + 1]), signed(arena[entry + 2])
        stop = min(signed(reach[event]), limit)
        if entry + 4 < end:  # What lies past the next end is best reached from that one.
            stop = min(stop, arena[entry + 5] + 1)
        state[TICK] += entry == begin or arena[entry] != arena[entry - 4]
        state[WORK] += 3 * (starts[stop] - signed(starts[event]))
        for other in range(event, stop):
            joins = signed(other == event)
            for at in range(starts[other], starts[other + 1]):
                code = signed(cells[at]) >> 3 << 1 | joins
                if joins and code >> 1 <= state[LAST_ITEM]:
                    continue
                if not write:
                    tally.touched[n] = code
                    n += counts[code] == 0
                    counts[code] += tally.stamps[code] != state[TICK]
                    tally.stamps[code] = state[TICK]
                    tally.sizes[code] += 1
                elif tally.cursors[code]:
                    cursor = tally.cursors[code]
                    arena[cursor], arena[cursor + 1] = arena[entry], other
                    arena[cursor + 2], arena[cursor + 3] = limit, entry
                    tally.cursors[code] += 4
    return n


@inner
def _choose(n_touched: int, min_count: int, bits: np.ndarray, tally: Any) -> tuple[int, int, int]:
    """Move the frequent codes to `tally.children`, as rows (code, support, entries).

    Return their number, their highest support, and the required items among them.
    """
    counts, touched, children = tally.counts, tally.touched, tally.children
    n, most, ahead = 0, 0, 0
    for at in range(n_touched):
        code = touched[at]
        if counts[code] >= min_count:
            touched[n] = code
            n += 1
        else:
            counts[code] = tally.sizes[code] = 0
    gap = n
    while gap > 1:  # Shell's sort
        gap = max(gap * 5 // 11, 1)
        for at in range(gap, n):
            code, place = touched[at], at
            while place >= gap and touched[place - gap] > code:
                touched[place] = touched[place - gap]
                place -= gap
            touched[place] = code
    for at in range(n):
        code = touched[at]
        children[at, 0], children[at, 1] = code, counts[code]
        children[at, 2] = max(counts[code], tally.sizes[code])
        most, ahead = max(most, signed(counts[code])), ahead | bits[code >> 1]
        counts[code] = tally.sizes[code] = 0
    return n, most, ahead


@inner
def _push(pending: np.ndarray, n_children: int, depth: int, top: int, held: int, tally: Any) -> int:
    """Add the children to the pending nodes, and give them room for their entries from `top`."""
    n = tally.state[N_PENDING]
    for child in range(n_children - 1, -1, -1):
        code, size = tally.children[child, 0], tally.children[child, 2]
        tally.kept[code] = 1 << child % _MOST_LETTERS
        if size:
            pending[n, CODE], pending[n, SUPPORT] = code, tally.children[child, 1]
            pending[n, DEPTH], pending[n, HELD] = depth, held
            pending[n, BEGIN] = tally.cursors[code] = top
            top += 4 * size
            pending[n, END] = top
            n += 1
    tally.state[N_PENDING] = n
    return top


@inner
def _project(
    cells: np.ndarray, arena: np.ndarray, begin: int, end: int, copy: bool, top: int, tally: Any
) -> int:
    """Write the children's entries, and with `copy` the shortened sequences. Return the new top."""
    kept, cursors, work = tally.kept, tally.cursors, 0
    for entry in range(begin, end, 4):
        start, stop = arena[entry + 1] + 1, signed(arena[entry + 2])
        work += stop - start
        if copy:
            first = top
            for at in range(start, stop):
                cell = cells[unsigned(at)]
                arena[unsigned(top)] = cell
                top += kept[unsigned(cell >> 3 << 1)] != 0
            start, stop = first, top
        _deliver(arena, arena[entry], start, stop, kept, cursors)
        work += 2 * (stop - start)
    tally.state[WORK] += work
    return top


@inner
def _project_itemsets(
    cells: np.ndarray, arena: np.ndarray, begin: int, end: int, last: int, top: int, tally: Any
) -> int:
    """As `_project`, marking the cells that may join the last itemset."""
    kept, cursors, stamps, state = tally.kept, tally.cursors, tally.stamps, tally.state
    anchor, mask = last << 2, ~7 | last << 2
    for entry in range(begin, end, 4):
        start, stop = arena[entry + 1] + 1, signed(arena[entry + 2])
        first, later = top, top
        opened, beyond, starts = 1, 0, 0
        for at in range(start, stop):
            cell = cells[unsigned(at)]
            if cell & FIRST:
                opened, beyond, starts = 0, 1, FIRST
            code = cell >> 3 << 1
            keep = beyond & (kept[unsigned(code)] != 0) | opened & (kept[unsigned(code + 1)] != 0)
            arena[unsigned(top)] = cell & ~(FIRST | OPEN) | starts | opened * OPEN
            top += keep
            later += keep & ~beyond
            starts &= keep - 1
            opened |= cell & mask == anchor
        state[TICK] += 1
        for at in range(first, top):
            code = arena[at] >> 2
            if code & 1 and cursors[code] and stamps[code] != state[TICK]:
                stamps[code], cursor = state[TICK], cursors[code]
                arena[cursor], arena[cursor + 1], arena[cursor + 2] = arena[entry], at, top
                cursors[code] += 4
        _deliver(arena, arena[entry], later, top, kept, cursors)
        state[WORK] += 2 * (stop - start + top - first)
    return top


@inner
def _deliver(
    arena: np.ndarray, sequence: int, start: int, stop: int, kept: np.ndarray, cursors: np.ndarray
) -> None:
    """Give each child its item's first cell. Going backwards, that is the one written last."""
    bits = unsigned(0)
    for at in range(stop - 1, start - 1, -1):
        cell = arena[unsigned(at)]
        code = unsigned(cell >> 3 << 1)
        if cursors[code]:
            after = unsigned(cursors[code] + 4 * (cell & LAST))
            cursors[code] = after
            entry = signed(unsigned(after - 4))
            arena[entry], arena[entry + 1] = sequence, at
            arena[entry + 2], arena[entry + 3] = stop, bits
        bits |= kept[code]


@inner
def _fingerprint(arena: np.ndarray, begin: int, end: int) -> int:
    """A 64-bit hash of the set of sequences: the sum of SplitMix64's finaliser over them."""
    total, before = np.uint64(0), -1
    for entry in range(begin, end, 4):
        sequence = signed(arena[entry])
        if sequence != before:
            x = np.uint64(sequence + 1) * np.uint64(0x9E3779B97F4A7C15)
            x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            total += x ^ x >> np.uint64(31)
        before = sequence
    return signed(total)


@inner
def _drop_latecomers(
    cells: np.ndarray, arena: np.ndarray, begin: int, end: int, n_children: int, tally: Any
) -> None:
    """Drop the children that always come after an item that every sequence still has.

    `_is_redundant` would find them too, but one by one, which is cubic in a long common run.
    """
    counts, children, stamps, state = tally.counts, tally.children, tally.stamps, tally.state
    for child in range(n_children):
        counts[children[child, 0]] = children[child, 1]
    state[TICK] += 1
    barrier = -1
    for entry in range(begin, end, 4):
        beyond, passed = False, False
        for at in range(arena[entry + 1] + 1, signed(arena[entry + 2])):
            if cells[at] & FIRST:
                if passed:
                    break
                beyond = True
            code = cells[at] >> 3 << 1
            stamps[code] = state[TICK]
            if beyond and barrier < 0 and 4 * counts[code] == end - begin:
                barrier = code
            passed |= beyond and code == barrier
    for child in range(n_children):
        code = children[child, 0]
        counts[code] = 0
        if not code & 1 and stamps[code] != state[TICK]:
            children[child, 2] = 0


@inner
def _is_redundant(
    index: Any, windows: Any, sets: Any, arena: np.ndarray, depth: int, state: np.ndarray, path: Any
) -> bool:
    """Whether one more item fits into the pattern without moving the end of any match.

    Then it fits into every extension too, so none of them is closed. This is the BackScan of
    BIDE (Wang and Han 2004), carried over to itemsets and windows. `path.insertions` holds the
    (slot, item) pairs that fit all matches so far; slot `2 i` is before the itemset that starts
    with code `i`, and `2 i + 1` is inside it. `path.slots` has each slot's range of cells.
    """
    cells, starts, codes, slots = index.cells, index.starts, path.codes, path.slots
    insertions, seen, n = path.insertions, path.seen, signed(-1)
    for entry in range(path.begins[depth - 1], path.ends[depth - 1], 4):
        if windows is None:
            first = signed(index.offsets[arena[entry]])
            event = _open_slots(cells, starts, sets, codes, depth, first, slots)
            state[WORK] += 3 * (starts[event + 1] - signed(starts[first]))
        else:
            _open_windows(index, windows, sets, arena, entry, depth, path)
        if n < 0:
            n = _list_insertions(cells, sets, codes, depth, slots, insertions)
        n = _narrow(cells, slots, insertions, n, seen, state)
        if sets is not None and windows is None:
            n = _narrow_later(index, depth, event, n, state, path)
        state[WORK] += 4 * depth
        if n == 0:
            return False
    if windows is not None:
        for at in range(n):
            slot, item = insertions[at, 0], insertions[at, 1]
            if slot & 1 or slot == 0:
                return True
            if _ends_alike(index, windows.reach, arena, slot >> 1, item, depth, state, path):
                return True
        return False
    return True


@inner
def _holds(
    cells: np.ndarray, starts: np.ndarray, event: int, codes: np.ndarray, at: int, stop: int
) -> bool:
    """Whether the event has all the items of `codes[at:stop]`."""
    cell = signed(starts[event])
    while at < stop and cell < starts[event + 1]:
        at += cells[cell] >> 3 == codes[at] >> 1
        cell += 1
    return at == stop


@inner
def _open_slots(
    cells: np.ndarray,
    starts: np.ndarray,
    sets: Any,
    codes: np.ndarray,
    depth: int,
    event: int,
    slots: np.ndarray,
) -> int:
    """Set the slots for the sequence that starts at `event`, and return where its match ends.

    A slot runs from the earliest place of what is before it, to the latest of what is after it.
    """
    at = signed(0)
    while at < depth:
        stop = at + 1
        while sets is not None and stop < depth and codes[stop] & 1:
            slots[2 * stop, 0] = slots[2 * stop, 1] = 0
            slots[2 * stop + 1, 0] = slots[2 * stop + 1, 1] = 0
            stop += 1
        slots[2 * at, 0] = starts[event]
        while not _holds(cells, starts, event, codes, at, stop):
            event += 1
        slots[2 * at + 1, 0] = slots[2 * at + 1, 1] = 0
        if sets is not None:
            slots[2 * at + 1, 0], slots[2 * at + 1, 1] = starts[event], starts[event + 1]
        at, event = stop, event + 1
    end = event - 1
    while at:
        stop, at, event = at, at - 1, event - 1
        while sets is not None and codes[at] & 1:
            at -= 1
        while not _holds(cells, starts, event, codes, at, stop):
            event -= 1
        slots[2 * at, 1] = starts[event]
    return end


@inner
def _open_windows(
    index: Any, windows: Any, sets: Any, arena: np.ndarray, entry: int, depth: int, path: Any
) -> None:
    """Set the slots for the match that led to this entry."""
    starts, slots = index.starts, path.slots
    for at in range(depth - 1, -1, -1):
        event = first = signed(arena[entry + 1])
        if at:
            entry = signed(arena[entry + 3])
            first = arena[entry + 1] + 1
        else:  # An earlier start must reach this one, and leave the span's end where it is.
            limit = windows.span[event]
            while first and windows.reach[first - 1] > event and windows.span[first - 1] == limit:
                first -= 1
        slots[2 * at, 0], slots[2 * at, 1] = starts[first], starts[event]
        slots[2 * at + 1, 0] = starts[event]
        slots[2 * at + 1, 1] = starts[event + (sets is not None and not path.codes[at] & 1)]


@inner
def _list_insertions(
    cells: np.ndarray, sets: Any, codes: np.ndarray, depth: int, slots: np.ndarray, out: np.ndarray
) -> int:
    """List what the slots hold, from the last slot on, as far as there is room."""
    n = 0
    for slot in range(2 * depth - 1, -1, -1):
        own = slot >> 1
        for cell in range(slots[slot, 0], min(slots[slot, 1], slots[slot, 0] + len(out) - n)):
            item = cells[cell] >> 3
            if sets is not None and slot & 1:
                if own == depth:  # Items after the pattern's last one extend it at its end.
                    break
                if (own == slot >> 1 or codes[own] & 1) and item == codes[own] >> 1:
                    own += 1
                    continue
            out[n, 0], out[n, 1] = slot, item
            n += 1
    return n


@inner
def _narrow(
    cells: np.ndarray, slots: np.ndarray, pairs: np.ndarray, n: int, seen: np.ndarray, state: Any
) -> int:
    """Keep those of `n` insertions whose item is in their slot."""
    kept, before = 0, -1
    for at in range(n):
        slot, item = pairs[at, 0], pairs[at, 1]
        if slot != before:
            before, cell = slot, slots[slot, 0]
            state[TICK] += 1
            while cell < slots[slot, 1]:
                seen[cells[cell] >> 3] = state[TICK]
                state[WORK] += 1
                cell += 1
        pairs[kept, 0], pairs[kept, 1] = slot, item
        kept += seen[item] == state[TICK]
        seen[item] = 0  # A repeat of this pair is dropped.
    return kept


@inner
def _narrow_later(index: Any, depth: int, end: int, n: int, state: np.ndarray, path: Any) -> int:
    """The last itemset may still grow, and then match at any later event that holds it."""
    cells, starts, final = index.cells, index.starts, depth - 1
    while path.codes[final] & 1:
        final -= 1
    slot = 2 * final + 1
    for event in range(end + 1, signed(index.offsets[index.owners[end] + 1])):
        if n == 0 or path.insertions[0, 0] != slot:
            break
        if _holds(cells, starts, event, path.codes, final, depth):
            path.slots[slot, 0], path.slots[slot, 1] = starts[event], starts[event + 1]
            n = _narrow(cells, path.slots, path.insertions, n, path.seen, state)
    return n


@inner
def _ends_alike(
    index: Any,
    reach: np.ndarray,
    arena: np.ndarray,
    at: int,
    item: int,
    depth: int,
    state: np.ndarray,
    path: Any,
) -> bool:
    """Whether the pattern has the same entries with `item` inserted before code `at`.

    An inserted item can bridge a gap that was too wide, and so add matches.
    """
    source, begin, end = arena, path.begins[at - 1], path.ends[at - 1]
    for step in range(at - 1, depth):
        code = item << 1 if step < at else path.codes[step]
        target, n = path.trials[step & 1], 0
        for entry in range(begin, end, 4):
            event, limit = signed(source[entry + 1]), signed(source[entry + 2])
            stop = event + 1 if code & 1 else min(signed(reach[event]), limit)
            if entry + 4 < end:
                stop = min(stop, source[entry + 5] + 1)
            state[WORK] += _WORK_PER_ENTRY + stop - event
            for other in range(event + 1 - (code & 1), stop):
                for cell in range(index.starts[other], index.starts[other + 1]):
                    if index.cells[cell] >> 3 == code >> 1:
                        target[n + 1], target[n + 2] = other, limit
                        n += 4
        source, begin, end = target, 0, n
    own = path.begins[depth - 1]
    if end != path.ends[depth - 1] - own:
        return False
    differ = False
    for entry in range(0, end, 4):  # It has all our ends, so the limits are left to compare.
        differ |= source[entry + 2] != arena[own + entry + 2]
    return not differ
