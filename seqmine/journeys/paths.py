"""Count distinct paths: whole sequences, or the events just before or after a state."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import (
    Alphabet,
    AnyData,
    Data,
    Label,
    Sequences,
    offsets_of,
    placed,
    starts_of_runs,
    text,
)
from seqmine.data.censoring import Censoring
from seqmine.data.labels import main_states
from seqmine.data.variants import Variants
from seqmine.data.weighting import at, effective_weights, weighing_something, weighting_note
from seqmine.data.wording import arrows, percent
from seqmine.errors import InputError, counted, whole_number
from seqmine.journeys import _kernels
from seqmine.journeys.common import holding, may_be_open, open_ends
from seqmine.journeys.page import of_paths
from seqmine.journeys.plots import draw_paths
from seqmine.pages import Page, Reported

_MOST = 0.8  # The summary says how many variants cover this share, as in a Pareto chart.


class _Counted(NamedTuple):
    """Distinct paths. Path i is `codes[offsets[i]:offsets[i + 1]]`."""

    codes: np.ndarray
    offsets: np.ndarray
    counts: np.ndarray
    open: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Paths(Reported):
    """Distinct paths, the commonest first. `variants`, `ways_to` and `ways_from` return them.

    Attributes
    ----------
    counts : array of int
        Per path, the sequences that take it.
    open : array of int
        Per path, how many of those may still be open at the log's end, and so may extend it.
    shares : array of float
        Per path, its share of the sequences or, with weights, of their weight.
    n_sequences : int
        All sequences, also those that lack the state.
    """

    kind: Literal["variants", "to", "from"]
    state: str | None
    counts: np.ndarray
    open: np.ndarray
    shares: np.ndarray
    n_sequences: int
    weight: str | None
    _codes: np.ndarray
    _offsets: np.ndarray
    _alphabet: Alphabet
    _main_states: tuple[str, ...]
    name: str = ""  # of the data

    @classmethod
    def of(cls, kind: Any, state: str | None, found: _Counted, data: Data) -> Paths:
        sizes = found.counts, found.open, found.weights / found.weights.sum(), len(data)
        labels = data.alphabet, data.origin.main_states, data.origin.name
        return cls(kind, state, *sizes, data.weight, found.codes, found.offsets, *labels)

    def __len__(self) -> int:
        return len(self.counts)

    def path(self, row: int) -> list[Label]:
        """The labels of one row's path."""
        row = range(len(self))[row]
        codes = self._codes[self._offsets[row] : self._offsets[row + 1]]
        return [self._alphabet.labels[code] for code in codes.tolist()]

    def table(self) -> pl.DataFrame:
        """The columns `path` (a list of labels as text), `sequences`, and their `share`."""
        lengths = np.diff(self._offsets)
        rows = pl.Series(np.arange(len(self), dtype=np.uint32).repeat(lengths)).set_sorted()
        events = pl.DataFrame({"row": rows, "path": self._alphabet.column("path", self._codes)})
        paths = events.group_by("row", maintain_order=True).agg("path")["path"]
        for row in np.flatnonzero(lengths == 0).tolist():
            paths = pl.concat([paths[:row], pl.Series([[]], dtype=paths.dtype), paths[row:]])
        return pl.DataFrame({"path": paths, "sequences": self.counts, "share": self.shares})

    def summary(self) -> str:
        """How many paths there are, and the commonest."""
        total, n = int(self.counts.sum()), len(self)
        if self.kind == "variants":
            words = f"{counted(n, 'variant')} among {counted(total, 'sequence')}."
            needed = int(np.searchsorted(np.cumsum(self.shares).round(12), _MOST)) + 1
            if 1 < needed < n:
                covered = percent(self.shares[:needed].sum())
                words += f" The {needed:,} commonest cover {covered}."
        else:
            words = (
                f"{self.state} occurs in {total:,} of {counted(self.n_sequences, 'sequence')}, "
                f"with {counted(n, 'way')} {self.kind} its first occurrence."
            )
        if self.counts.max() == 1 < n:
            words += " No two sequences share a path."
        else:
            words += (
                f" The commonest is {arrows(self.path(0))} "
                f"({counted(self.counts[0], 'sequence')}, {percent(self.shares[0])})."
            )
        if n_open := int(self.open.sum()):
            words += f" {may_be_open(n_open)}, so paths may yet grow."
        return " ".join([words, *weighting_note(self.weight, "Shares")])

    def _page(self) -> Page:
        return of_paths(self)

    def plot(self, top: int = 12, *, ax: Axes | None = None) -> Axes:
        """The `top` paths as rows of coloured steps, each with its share."""
        rows = range(min(whole_number("top", top, 1), len(self)))
        title = "The commonest " + (
            "variants" if self.state is None else f"ways {self.kind} {self.state}"
        )
        paths = [list(map(text, self.path(row))) for row in rows]
        main = main_states(self._codes, self._alphabet.labels, self._main_states)
        title += ", with weighted shares" * (self.weight is not None)
        sizes = self.shares, self.counts, self.open
        return draw_paths(paths, main, *sizes, title, self.kind == "to", ax)


def variants(data: AnyData, *, client: Any = None) -> Paths:
    """The distinct sequences, and how many take each.

    Parameters
    ----------
    data : Sequences or Scan
    client : dask.distributed.Client, optional
        The cluster to work on.

    Returns
    -------
    Paths

    Examples
    --------
    >>> variants(Sequences.from_lists(["ab", "a", "ab", "ab"])).table().rows()
    [(['a', 'b'], 3, 0.75), (['a'], 1, 0.25)]
    """
    data = weighing_something(placed(data, client))
    if len(data) == 0:
        raise InputError("There are no sequences. Check the file and the filters.")
    found = data.parts.map(_whole, open_ends(data), effective_weights(data)).total(_merged)
    return Paths.of("variants", None, found, data)


def ways_to(data: AnyData, state: Label, *, length: int = 3, client: Any = None) -> Paths:
    """The paths by which sequences first come to a state.

    Parameters
    ----------
    data : Sequences or Scan
    state : label
        Each sequence that has it counts once, at its first occurrence.
    length : int
        How many events before it to show. A shorter path is one that starts the sequence.
    client : dask.distributed.Client, optional
        The cluster to work on.

    Returns
    -------
    Paths
        Each ends with the state. Shares are of the sequences that have it.

    Examples
    --------
    >>> ways_to(Sequences.from_lists(["abc", "bbcc", "a"]), "c", length=1).table().rows()
    [(['b', 'c'], 2, 1.0)]
    """
    return _ways(data, state, -whole_number("length", length, 1), client)


def ways_from(data: AnyData, state: Label, *, length: int = 3, client: Any = None) -> Paths:
    """The paths by which sequences go on after they first come to a state.

    Parameters
    ----------
    data : Sequences or Scan
    state : label
        Each sequence that has it counts once, at its first occurrence.
    length : int
        How many events after it to show. A shorter path is one that ends the sequence.
    client : dask.distributed.Client, optional
        The cluster to work on.

    Returns
    -------
    Paths
        Each starts with the state. Shares are of the sequences that have it.

    Examples
    --------
    >>> ways_from(Sequences.from_lists(["abc", "bca", "c"]), "b", length=1).table().rows()
    [(['b', 'c'], 2, 1.0)]
    """
    return _ways(data, state, whole_number("length", length, 1), client)


def _ways(data: AnyData, state: Label, reach: int, client: Any) -> Paths:
    data = weighing_something(placed(data, client))
    reach = max(min(reach, data.max_length), -data.max_length)
    is_state, weights = holding(data, state), effective_weights(data)
    found = data.parts.map(_around, is_state, reach, open_ends(data), weights).total(_merged)
    if len(found.counts) == 0:
        raise InputError(f"No sequence has the state {text(state)!r}. Choose one that occurs.")
    return Paths.of("to" if reach < 0 else "from", text(state), found, data)


def _whole(part: Sequences, ends: Censoring, weights: np.ndarray | None) -> _Counted:
    starts, stops = part.offsets[:-1], part.offsets[1:]
    return _distinct(part.codes, starts, stops, None, ends.is_open(part), weights)


def _around(
    part: Sequences, is_state: np.ndarray, reach: int, ends: Censoring, weights: np.ndarray | None
) -> _Counted:
    events = np.flatnonzero(is_state[part.codes])
    owners = np.searchsorted(part.offsets, events, side="right") - 1
    first = starts_of_runs(owners)
    events, owners = events[first], owners[first]
    starts = np.maximum(events + min(reach, 0), part.offsets[owners])
    wanted = events + max(reach, 0) + 1
    stops = np.minimum(wanted, part.offsets[owners + 1])
    is_open = ends.is_open(part)[owners] & (stops < wanted)
    return _distinct(part.codes, starts, stops, None, is_open, at(weights, owners))


def _merged(parts: list[_Counted]) -> _Counted:
    offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
    codes, _, counts, n_open, weights = map(np.concatenate, zip(*parts, strict=True))
    return _distinct(codes, offsets[:-1], offsets[1:], counts, n_open, weights)


def _distinct(
    codes: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    counts: np.ndarray | None,
    n_open: np.ndarray,
    weights: np.ndarray | None,
) -> _Counted:
    """Equally common paths are in the order of their hashes, which no partitioning changes."""
    firsts, hashes, numbers = Variants.of(codes, starts, stops)
    counts, n_open = (np.bincount(numbers, w).astype(np.int64) for w in (counts, n_open))
    weights = counts if weights is None else np.bincount(numbers, weights)
    order = np.argsort(hashes)
    order = order[np.argsort(-weights[order].round(9), kind="stable")]
    starts, stops = starts[firsts[order]], stops[firsts[order]]
    offsets = offsets_of(stops - starts)
    return _Counted(
        _kernels.copy_paths(codes, starts, offsets),
        offsets,
        counts[order],
        n_open[order],
        weights[order],
    )
