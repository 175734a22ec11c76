"""The events to predict from, with the features that all of a predictor's questions share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from seqmine.data import Sequences, offsets_of, starts_of_runs, take_segments
from seqmine.effects.model import Source
from seqmine.errors import InputError
from seqmine.history.miner import ByFeature, commonest
from seqmine.mining.features import Binned, Feature, Timeline
from seqmine.runtime import parallel_map
from seqmine.runtime.threads import chunks

_MOST_SOURCES = 200  # that have a bin of their own
_PIECE = 2**17  # events; the features of so many stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Scene:
    """Some rising `events`. If they are `imagined`, they may lack times or attributes."""

    columns: Sequence[ByFeature]
    timeline: Timeline
    events: np.ndarray
    imagined: bool = False
    known: dict[int, np.ndarray | None] = field(default_factory=dict)  # the columns' bins so far

    @property
    def data(self) -> Sequences:
        return self.timeline.data

    def if_known[T](self, compute: Callable[..., T], *arguments: object) -> T | None:
        """`compute(*arguments)`, or None for what imagined events can't give."""
        try:
            return compute(*arguments)
        except InputError:
            if self.imagined:
                return None
            raise

    def bins(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Events × the bins of these columns, and which of those are unknown."""
        bins = np.zeros((len(places), len(self.events)), np.uint8)
        unknown = np.zeros(len(places), bool)
        for row, place in enumerate(places.tolist()):
            if place not in self.known:
                self.known[place] = self.if_known(self._binned, self.columns[place])
            if (found := self.known[place]) is None:
                unknown[row] = True
            else:
                bins[row] = found
        return np.ascontiguousarray(bins.T), unknown

    def _binned(self, column: ByFeature) -> np.ndarray:
        return column.binned(column.feature.values(self.timeline).take(self.events)).bins


def over_pieces[T](
    columns: Sequence[ByFeature],
    data: Sequences,
    events: np.ndarray,
    compute: Callable[[Scene, np.ndarray], T],
    n_copies: int = 1,
) -> Iterator[tuple[np.ndarray, T]]:
    """Places in `events`, and `compute(scene, places)` there, for some whole units at a time."""
    if not len(events):
        return
    if data.n_events * n_copies <= _PIECE:
        everything = np.arange(len(events))
        yield everything, compute(Scene(columns, Timeline(data), events), everything)
        return
    order, places = np.argsort(data.unit_index, kind="stable"), np.full(data.n_events, -1)
    units = np.append(np.flatnonzero(starts_of_runs(data.unit_index[order])), len(order))
    places[events] = np.arange(len(events))

    def piece(bounds: tuple[int, int]) -> tuple[np.ndarray, T] | None:
        chosen = order[units[bounds[0]] : units[bounds[1]]]
        own, offsets = take_segments(data.offsets, chosen)
        asked = np.flatnonzero(places[own] >= 0)
        scene = Scene(columns, Timeline(data.rearranged(chosen, own, offsets)), asked)
        return (places[own[asked]], compute(scene, places[own[asked]])) if len(asked) else None

    pieces = chunks(offsets_of(data.lengths[order])[units], max(_PIECE // n_copies, 1))
    yield from filter(None, parallel_map(piece, pieces))


def varying(
    timeline: Timeline,
    features: Iterable[Feature],
    n_ranges: int | None = None,
    *,
    with_source: bool = True,
) -> list[Binned]:
    """The current state, and those of these features that differ between the events."""
    data = timeline.data
    source = Source(commonest(data.codes, data.alphabet.texts, _MOST_SOURCES))
    every = parallel_map(
        lambda feature: Binned.of(feature, feature.values(timeline), n_ranges),
        [*[source] * with_source, *features],
    )
    return [one for one in every if one.feature is source or np.ptp(one.bins)]


def last_events(data: Sequences) -> np.ndarray:
    """Of the sequences that have any."""
    return np.asarray(data.offsets[1:][data.lengths > 0] - 1)
