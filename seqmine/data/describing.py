"""A first look at sequences."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seqmine.data.counting import Counts, pack
from seqmine.data.labels import Alphabet, text
from seqmine.data.partitions import Data, Partitioned
from seqmine.data.profiles import MOST_VALUES, Profile, extremes_of
from seqmine.data.sequences import Origin, Sequences, attribute_tables
from seqmine.data.stops import END, events_and_ends
from seqmine.data.weighting import (
    effective_weights,
    weighted_median,
    weighted_visits,
    weighting_note,
)
from seqmine.errors import counted
from seqmine.runtime import Tabular

_ATTRIBUTE_COLUMNS = {
    "attribute": pl.String,
    "of": pl.String,
    "type": pl.String,
    "distinct": pl.Int64,
    "missing": pl.Float64,
    "values": pl.String,
}


@dataclass(frozen=True, eq=False, repr=False)
class Description(Tabular):
    """What `Sequences.describe` finds. Its table lists the states, the most frequent first.

    `ties` counts the transitions whose events have the same time, and is None without times.
    A path or a trip states its order, and so has none.
    `transitions` has a row per observed pair, with its probability given the source. With
    `has_stops`, the end of a sequence is a target too, `⟨end⟩`.

    With weights, shares, probabilities and the mean and median length are weighted, and counts are
    those of the sample. `effective_size` is Kish's, (Σw)² / Σw².
    """

    n_sequences: int
    n_events: int
    n_items: int
    n_transitions: int
    n_units: int
    lengths: dict[str, float]
    ties: int | None
    period: tuple[Any, Any] | None
    states: pl.DataFrame
    transitions: pl.DataFrame
    attributes: pl.DataFrame
    origin: Origin
    has_stops: bool
    weight: str | None = None
    effective_size: float | None = None

    @property
    def tie_share(self) -> float | None:
        return None if self.ties is None else self.ties / max(self.n_transitions, 1)

    def table(self) -> pl.DataFrame:
        """Per state: its `count`, its `share` of all items, and the `sequences` that hold it."""
        return self.states

    @property
    def stops(self) -> pl.DataFrame:
        """The rows of `transitions` at which sequences stop, the commonest first."""
        return self.transitions.filter(target=END)

    def summary(self) -> str:
        units = f" of {counted(self.n_units, 'unit')}" if self.n_units != self.n_sequences else ""
        items = f" with {self.n_items:,} items" if self.n_items != self.n_events else ""
        lines = [
            f"{counted(self.n_sequences, 'sequence')}{units}, "
            f"{counted(self.n_events, 'event')}{items}, {counted(self.states.height, 'state')}, "
            f"{counted(self.n_transitions, 'transition')}.",
            "Lengths: {min:,} to {max:,}, median {median:,.10g}, mean {mean:,.1f}.".format_map(
                self.lengths
            ),
        ]
        if not self.has_stops:
            lines[-1] += " Sequences end where their observation does, so no end is a stop."
        if self.period is not None and self.ties is not None:
            lines.append(f"Times: {text(self.period[0])} to {text(self.period[1])}.")
            sorting = self.origin.columns.get("sorting")
            if not self.origin.has_stated_order:
                lines[-1] += (
                    f" {counted(self.ties, 'transition')} ({self.tie_share:.1%}) "
                    f"{'is a tie' if self.ties == 1 else 'are ties'}, "
                    f"in {f'the order of {sorting!r}' if sorting else 'row order'}."
                )
        for note in weighting_note(self.weight, "Shares, probabilities, mean and median"):
            lines.append(f"{note} Its effective size is {self.effective_size:,.0f} sequences.")
        return "\n".join(lines)


class _Sums(NamedTuple):
    """All that a description needs of one partition, or of several."""

    states: np.ndarray  # three rows: the occurrences, the sequences with the state, the weights
    lengths: Counts
    transitions: Counts
    ends: np.ndarray  # two rows per state of the alphabet: the counts, and the weights
    ties: int
    period: pl.Series
    attributes: dict[tuple[str, str], Profile]  # by name and level


def _sums(part: Sequences, most: float, weights: np.ndarray | None) -> _Sums:
    n, (event, source, target) = len(part.alphabet), part.transitions
    ties, period = 0, pl.Series()
    if part.times is not None:
        if not part.origin.has_stated_order:
            times = part.times.to_physical().to_numpy()
            ties = int(np.count_nonzero((times[:-1] == times[1:])[event]))
        period = extremes_of(part.times if part.clock is None else part.clock)
    profiles = {
        (column.name, level): Profile.of(column, most)
        for level, table in attribute_tables(part).items()
        for column in table
    }
    lengths = Counts.of(part.lengths, weights)
    of_steps = None if weights is None else weights.repeat(np.maximum(part.lengths - 1, 0))
    transitions, counts = (
        Counts.of(pack(source, target, n), of_steps),
        events_and_ends(part)[1],
    )
    ends = np.array([counts, counts if weights is None else weighted_visits(part, weights)[1]])
    return _Sums(_state_counts(part, weights), lengths, transitions, ends, ties, period, profiles)


def _state_counts(part: Sequences, weights: np.ndarray | None) -> np.ndarray:
    n = len(part.states)
    owners = part.sequence_index[part.item_events] if part.has_itemsets else part.sequence_index
    pairs = Counts.of(pack(owners, part.items, n)).keys
    counts, holders = (np.bincount(codes, minlength=n) for codes in (part.items, pairs % n))
    sums = counts if weights is None else np.bincount(part.items, weights[owners], n)
    return np.array([counts, holders, sums])


def _total(several: list[_Sums]) -> _Sums:
    states, lengths, transitions, ends, ties, periods, profiles = zip(*several, strict=True)
    return _Sums(
        np.sum(states, axis=0),
        Counts.total(lengths),
        Counts.total(transitions),
        np.sum(ends, axis=0),
        sum(ties),
        extremes_of(pl.concat(periods)),
        {key: Profile.total(tuple(each[key] for each in profiles)) for key in profiles[0]},
    )


def describe(data: Data) -> Description:
    most = MOST_VALUES if isinstance(data, Partitioned) else math.inf
    sums = data.parts.map(_sums, most, effective_weights(data)).total(_total)
    attributes = [(*key, *profile.row()) for key, profile in sums.attributes.items()]
    return Description(
        n_sequences=len(data),
        n_events=data.n_events,
        n_items=int(sums.states[0].sum()),
        n_transitions=data.n_transitions,
        n_units=data.n_units,
        lengths=_lengths(sums.lengths if len(data) else Counts.of(np.zeros(1, int))),
        ties=sums.ties if len(sums.period) else None,
        period=(sums.period[0], sums.period[1]) if len(sums.period) else None,
        states=_states(Alphabet(data.states), *sums.states),
        transitions=_transitions(data.alphabet, sums.transitions, sums.ends * data.has_stops),
        attributes=pl.DataFrame(attributes, _ATTRIBUTE_COLUMNS, orient="row"),
        origin=data.origin,
        has_stops=data.has_stops,
        weight=data.weight,
        effective_size=None if data.weight is None else float(sums.lengths.weights.sum()),
    )


def _lengths(found: Counts) -> dict[str, float]:
    lengths, weights = found.keys, found.weights if found.weights.any() else found.counts
    return {
        "min": int(lengths[0]),
        "median": weighted_median(lengths, weights),
        "mean": float(lengths @ weights / weights.sum()),
        "max": int(lengths[-1]),
    }


def _states(
    alphabet: Alphabet, counts: np.ndarray, holders: np.ndarray, sums: np.ndarray
) -> pl.DataFrame:
    labels = alphabet.column("state", np.arange(len(alphabet)))
    counts, holders, shares = counts.astype(int), holders.astype(int), sums / (sums.sum() or 1)
    table = pl.DataFrame({"state": labels, "count": counts, "share": shares, "sequences": holders})
    return table.sort(pl.col("share").round(12), descending=True, maintain_order=True)


def _transitions(alphabet: Alphabet, found: Counts, stops: np.ndarray) -> pl.DataFrame:
    names, last = alphabet.extended([END]), np.flatnonzero(stops[0])
    cells = np.array([*np.divmod(found.keys, len(alphabet)), found.counts])
    ends = [last, np.full(len(last), names.code(END)), stops[0, last].astype(np.int64)]
    weights = np.append(found.weights, stops[1, last])
    order = np.argsort(-weights.round(9), kind="stable")
    (sources, targets, counts), weights = np.hstack([cells, ends])[:, order], weights[order]
    totals = np.bincount(sources, weights)[sources]
    return pl.DataFrame(
        {
            "source": alphabet.column("source", sources),
            "target": names.column("target", targets),
            "count": counts,
            "probability": weights / np.where(totals > 0, totals, 1),
        }
    )
