"""Find the sequences with a step that the other sequences hardly ever take."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Sequences, find, offsets_of, pack, placed, starts_of_runs, tally
from seqmine.data.censoring import Censoring
from seqmine.data.counting import sum_by_key, sum_tallies
from seqmine.data.weighting import refuse_weights
from seqmine.errors import InputError, counted, whole_number
from seqmine.journeys.common import open_ends
from seqmine.journeys.page import of_unusual
from seqmine.journeys.plots import draw_unusual
from seqmine.pages import Page, Reported

_ORDERS = (1, 2)  # how many states before a step are its context
MAX_STATES = 2_000_000  # Three codes share a 64-bit key.

_Counts = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Unusual(Reported):
    """What `unusual` returns.

    Attributes
    ----------
    positions : array of int
        Per row, the position of the odd event in its sequence, from 0. An odd stop has the
        sequence's length.
    n_sequences : int
        All sequences, also those beyond `top`.
    """

    positions: np.ndarray
    n_sequences: int
    _table: pl.DataFrame
    name: str = ""  # of the data

    def table(self) -> pl.DataFrame:
        """The columns `sequence` (its id), `score` in bits, and `reason`. The oddest come first."""
        return self._table

    def summary(self) -> str:
        """The oddest sequence, and why."""
        sequence, score, reason = self._table.row(0)
        if score <= 1:
            return (
                f"None of {counted(self.n_sequences, 'sequence')} stands out: each one's rarest "
                "step is about as rare as its length would lead one to expect."
            )
        return (
            f"The oddest of {counted(self.n_sequences, 'sequence')} is {sequence}. {reason} "
            "This is a ranking and no test: some sequence always comes first."
        )

    def _page(self) -> Page:
        return of_unusual(self)

    def plot(self, top: int = 12, *, ax: Axes | None = None) -> Axes:
        """The scores of the `top` sequences, each with its reason."""
        return draw_unusual(self._table.head(whole_number("top", top, 1)), ax)


def unusual(data: AnyData, *, top: int | None = None, client: Any = None) -> Unusual:
    """Rank the sequences by their most surprising step.

    If the other sequences are n times in a step's context and take that step k times, its surprise
    is log2((n + 1) / (k + ½)). The context is the state before it, or the two before it if that
    surprises more. A start counts as a step, and so does a stop, unless the sequence may be open.
    The score is the greatest surprise less log2 of the number of steps, since twice as many steps
    have twice the chance of holding a rare one.

    Parameters
    ----------
    data : Sequences or Scan
    top : int, optional
        How many sequences to list. By default all that have an event.
    client : dask.distributed.Client, optional
        The cluster to work on.

    Returns
    -------
    Unusual

    Examples
    --------
    >>> sequence, _, reason = unusual(Sequences.from_lists(["abc"] * 50 + ["ac"])).table().row(0)
    >>> sequence, reason
    (50, 'At event 2, c follows a. In the other sequences, that happens 0 of 50 times.')
    """
    data, top = placed(data, client), None if top is None else whole_number("top", top, 1)
    refuse_weights(data, "Finding unusual sequences")
    if len(data) < 2 or data.n_events == 0:
        raise InputError(
            "A sequence is unusual only beside others, and there are none. "
            "Name the sequence column, or cut a long sequence into sessions."
        )
    if len(data.alphabet) > MAX_STATES:
        raise InputError(f"This takes up to {MAX_STATES:,} states. Pool the rare ones.")
    ends = open_ends(data) if data.has_stops else None
    counts = [data.parts.map(_count, ends, order).total(sum_tallies) for order in _ORDERS]
    found = _ranked(data.parts.map(_oddest, ends, counts, top).collect(), top)
    table = found.select("sequence", "score").with_columns(_reasons(found, data.alphabet.texts))
    return Unusual(found["position"].to_numpy(), len(data), table, data.origin.name)


def _steps(part: Sequences, ends: Censoring | None, order: int) -> tuple[np.ndarray, np.ndarray]:
    """A key per step, of its context and its state, and the offsets of the sequences' steps.

    One more code stands for the start in a context, and for the stop as a state.
    """
    edge, filled = len(part.alphabet), part.lengths > 0
    stops = np.zeros(len(part), bool) if ends is None else filled & ~ends.is_open(part)
    symbols = np.insert(part.codes, part.offsets[1:][stops], edge).astype(np.int64)
    offsets = offsets_of(part.lengths + stops)
    keys, before = symbols.copy(), symbols
    for lag in range(1, order + 1):
        before = np.roll(before, 1)
        before[offsets[:-1][filled]] = edge
        keys += before * (edge + 1) ** lag
    return keys, offsets


def _count(part: Sequences, ends: Censoring | None, order: int) -> _Counts:
    keys, _ = _steps(part, ends, order)
    return tally(keys, (len(part.alphabet) + 1) ** (order + 1), inverse=False)[:2]


def _in_others(keys: np.ndarray, owners: np.ndarray, counts: _Counts) -> np.ndarray:
    """Per step, how often its key occurs in sequences other than its own."""
    known, totals = counts
    distinct, _, inverse = tally(keys, int(known[-1]) + 1)
    size = (int(owners.max(initial=0)) + 1) * len(distinct)
    own = tally(pack(owners, inverse, len(distinct)), size)
    return np.asarray(totals[find(known, distinct)][inverse] - own.counts[own.inverse])


def _oddest(
    part: Sequences, ends: Censoring | None, counts: list[_Counts], top: int | None
) -> pl.DataFrame:
    base, tables = len(part.alphabet) + 1, []
    for order, (known, totals) in zip(_ORDERS, counts, strict=True):
        keys, offsets = _steps(part, ends, order)
        lengths = np.diff(offsets)
        owners, filled = np.arange(len(part)).repeat(lengths), np.flatnonzero(lengths)
        taken = _in_others(keys, owners, (known, totals))
        chances = _in_others(keys // base, owners, sum_by_key(known // base, totals))
        odds = (chances + 1) / (taken + 0.5)
        greatest = np.maximum.reduceat(odds, offsets[filled]).repeat(lengths[filled])
        steps = np.flatnonzero(odds == greatest)
        steps = steps[starts_of_runs(owners[steps])]
        columns = {
            "row": filled,
            "sequence": part.id_column.gather(filled),
            "score": np.round(np.log2(odds[steps] / lengths[filled]), 9),
            "position": steps - offsets[filled],
            "key": keys[steps],
            "taken": taken[steps],
            "chances": chances[steps],
        }
        tables.append(pl.DataFrame(columns).with_columns(order=order))
    best = pl.concat(tables).sort("score", descending=True, maintain_order=True)
    return _ranked([best.unique("row", keep="first")], top)


def _ranked(tables: list[pl.DataFrame], top: int | None) -> pl.DataFrame:
    return pl.concat(tables).sort("score", "sequence", descending=[True, False])[:top]


def _reasons(found: pl.DataFrame, texts: list[str]) -> pl.Series:
    """Sequences with the same odd step share a sentence, so each sentence is written once."""
    facts = ["position", "key", "order", "taken", "chances"]
    distinct = found.select(facts).unique()
    reasons = pl.Series("reason", [_reason(texts, *row) for row in distinct.iter_rows()])
    return found.join(distinct.with_columns(reasons), on=facts, maintain_order="left")["reason"]


def _reason(texts: list[str], position: int, key: int, order: int, taken: int, chances: int) -> str:
    edge = len(texts)
    *context, state = (key // (edge + 1) ** lag % (edge + 1) for lag in range(order, -1, -1))
    before = " → ".join(texts[code] for code in context if code != edge)
    if edge in context:
        before = f"an opening {before}"
    if position == 0:
        what = f"It starts with {texts[state]}."
    elif state == edge:
        what = f"It stops after {before}."
    else:
        what = f"At event {position + 1:,}, {texts[state]} follows {before}."
    return f"{what} In the other sequences, that happens {taken:,} of {counted(chances, 'time')}."
