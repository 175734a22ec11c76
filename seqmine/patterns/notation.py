"""Patterns as labels and as text."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from seqmine.data import Label, text
from seqmine.data.counting import offsets_of
from seqmine.patterns import _kernels
from seqmine.patterns.coded import Coded, byte_slices
from seqmine.runtime import chunks, parallel_map

ARROW = " → "
_CODES_PER_TASK = 2**16


def arrows(items: Iterable[Label]) -> str:
    """A pattern as text.

    >>> arrows(["a", frozenset("cb")])
    'a → {b, c}'
    """
    return ARROW.join(map(text, items))


def labelled(codes: list[int], states: Sequence[Label], itemsets: bool) -> tuple[Label, ...]:
    """One pattern's labels, or with `itemsets` its frozensets of labels."""
    if not itemsets:
        return tuple([states[code >> 1] for code in codes])
    events: list[list[Label]] = []
    for code in codes:
        if not code & 1:
            events.append([])
        events[-1].append(states[code >> 1])
    return tuple(map(frozenset, events))


def spelled(
    patterns: Coded,
    names: Sequence[str],
    between: str = ARROW,
    within: str = ", ",
    braces: tuple[str, str] = ("{", "}"),
) -> pl.Series:
    """Many patterns as text, given the name of each item. Only itemsets of several get braces."""
    codes, offsets = patterns
    if not len(codes):
        return pl.Series([], dtype=pl.String)
    used = np.zeros(len(names), bool)
    used[codes >> 1] = True
    # A word is an item, whether it joins an itemset, and what follows: nothing, an event, an item.
    before = ("", "", braces[0], "", "", "")
    after = ("", between, within, braces[1], braces[1] + between, within)
    words = [
        (start + names[item] + end).encode()
        for item in np.flatnonzero(used).tolist()
        for start, end in zip(before, after, strict=True)
    ]
    letters = np.frombuffer(b"".join(words), np.uint8)
    word_offsets = offsets_of(np.fromiter(map(len, words), np.int64))
    first_words = 6 * (np.cumsum(used) - 1)
    widest = np.diff(word_offsets).reshape(-1, 6).max(axis=1)[first_words // 6]

    def task(bounds: tuple[int, int]) -> pl.Series:
        part = offsets[bounds[0] : bounds[1] + 1]
        out = np.empty(widest[codes[part[0] : part[-1]] >> 1].sum(), np.uint8)
        ends = np.zeros(len(part), np.int64)
        _kernels.spell(codes, part, first_words, letters, word_offsets, out, ends)
        return byte_slices(out[: ends[-1]].tobytes(), ends[:-1], np.diff(ends)).cast(pl.String)

    return pl.concat(parallel_map(task, chunks(offsets, _CODES_PER_TASK)))
