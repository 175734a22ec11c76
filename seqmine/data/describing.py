"""A first look at sequences."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from seqmine.data.counting import pack, tally
from seqmine.data.labels import Alphabet, text
from seqmine.data.sequences import Origin, Sequences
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
    `transitions` has a row per observed pair, with its probability given the source.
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

    @property
    def tie_share(self) -> float | None:
        return None if self.ties is None else self.ties / max(self.n_transitions, 1)

    def table(self) -> pl.DataFrame:
        """Per state: its `count`, its `share` of all items, and the `sequences` that hold it."""
        return self.states

    def summary(self) -> str:
        units = f" of {self.n_units:,} units" if self.n_units != self.n_sequences else ""
        items = f" with {self.n_items:,} items" if self.n_items != self.n_events else ""
        lines = [
            f"{self.n_sequences:,} sequences{units}, {self.n_events:,} events{items}, "
            f"{self.states.height:,} states, {self.n_transitions:,} transitions.",
            "Lengths: {min:,} to {max:,}, median {median:,.10g}, mean {mean:,.1f}.".format_map(
                self.lengths
            ),
        ]
        if self.period is not None:
            lines.append(
                f"Times: {text(self.period[0])} to {text(self.period[1])}. "
                f"{self.ties:,} transitions ({self.tie_share:.1%}) are ties, in row order."
            )
        return "\n".join(lines)


def describe(data: Sequences) -> Description:
    lengths = data.lengths if len(data) else np.zeros(1, int)
    ties = period = None
    if data.times is not None and data.n_events:
        times, source = data.times.to_physical().to_numpy(), data.transitions.event
        ties = int(np.count_nonzero((times[:-1] == times[1:])[source]))
        shown = data.times if data.clock is None else data.clock
        period = shown.min(), shown.max()
    return Description(
        n_sequences=len(data),
        n_events=data.n_events,
        n_items=len(data.items),
        n_transitions=data.n_transitions,
        n_units=data.n_units,
        lengths={
            "min": int(lengths.min()),
            "median": float(np.median(lengths)),
            "mean": float(lengths.mean()),
            "max": int(lengths.max()),
        },
        ties=ties,
        period=period,
        states=_states(data),
        transitions=_transitions(data),
        attributes=_attributes(data),
        origin=data.origin,
    )


def _states(data: Sequences) -> pl.DataFrame:
    n = len(data.states)
    counts = np.bincount(data.items, minlength=n)
    owners = data.sequence_index[data.item_events] if data.has_itemsets else data.sequence_index
    pairs = tally(pack(owners, data.items, n), len(data) * n, inverse=False).keys
    return pl.DataFrame(
        {
            "state": Alphabet(data.states).column("state", np.arange(n)),
            "count": counts,
            "share": counts / max(len(data.items), 1),
            "sequences": np.bincount(pairs % n, minlength=n),
        }
    ).sort("count", descending=True, maintain_order=True)


def _transitions(data: Sequences) -> pl.DataFrame:
    _, source, target = data.transitions
    n = len(data.alphabet)
    cells, counts, _ = tally(pack(source, target, n), n * n, inverse=False)
    order = np.argsort(-counts, kind="stable")
    sources, targets = np.divmod(cells[order], n)
    return pl.DataFrame(
        {
            "source": data.alphabet.column("source", sources),
            "target": data.alphabet.column("target", targets),
            "count": counts[order],
            "probability": counts[order] / np.bincount(source, minlength=n)[sources],
        }
    )


def _attributes(data: Sequences) -> pl.DataFrame:
    tables = {
        "sequence": data.sequence_attributes,
        "event": data.event_attributes,
        "item": data.item_attributes,
    }
    rows = [
        (column.name, level, *_profile(column))
        for level, table in tables.items()
        for column in table.iter_columns()
    ]
    return pl.DataFrame(rows, _ATTRIBUTE_COLUMNS, orient="row")


def _profile(column: pl.Series) -> tuple[str, int, float, str]:
    """The type, the number of distinct values, the share of missing ones, and a few values."""
    missing = column.null_count() / max(len(column), 1)
    given = column.drop_nulls().alias("value")
    if given.dtype.is_numeric() or given.dtype.is_temporal():
        kind = "number" if given.dtype.is_numeric() else "time"
        span = f"{_short(given.min())} to {_short(given.max())}" if len(given) else ""
        return kind, given.n_unique(), missing, span
    counts = given.value_counts().sort("count", "value", descending=[True, False])
    commonest = ", ".join(map(_short, counts["value"][:3])) + (", …" if counts.height > 3 else "")
    return "flag" if given.dtype == pl.Boolean else "text", counts.height, missing, commonest


def _short(value: Any) -> str:
    words = f"{value:.6g}" if isinstance(value, float) else text(value)
    return words if len(words) <= 32 else words[:31] + "…"
