"""Patterns as labels and as text."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from seqmine.data import Label, text
from seqmine.data.counting import offsets_of
from seqmine.patterns import _kernels
from seqmine.patterns.coded import Coded

ARROW = " → "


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
    # A token is a code with what follows it: the end (0), another event (1) or another item (2).
    tokens = codes << 2
    tokens[:-1] += 1 + (codes[1:] & 1)
    tokens[offsets[1:] - 1] &= ~3
    used = np.flatnonzero(np.bincount(tokens))
    words = [
        (
            braces[0] * (token & 7 == 2)
            + names[token >> 3]
            + braces[1] * (token & 7 in (4, 5))
            + ("", between, within)[token & 3]
        ).encode()
        for token in used.tolist()
    ]
    sizes = np.zeros(used[-1] + 1, np.int64)
    sizes[used] = list(map(len, words))
    lengths = np.add.reduceat(sizes[tokens], offsets[:-1])
    starts = offsets_of(lengths)
    out = np.empty(starts[-1], np.uint8)
    _kernels.spell(tokens, np.frombuffer(b"".join(words), np.uint8), offsets_of(sizes), out)
    pieces = pl.lit(out.tobytes()).bin.slice(pl.Series(starts[:-1]), pl.Series(lengths))
    return pl.select(pieces.cast(pl.String)).to_series()
