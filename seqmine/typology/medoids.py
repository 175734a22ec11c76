"""The part of a typology that is saved: each type's medoid, and the measure to find the nearest."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import AnyData, Label, Sequences, text
from seqmine.data.wording import arrows
from seqmine.distances import Measure, separate
from seqmine.distances.measures import whole_rows
from seqmine.errors import InputError, counted
from seqmine.evidence.kinds import dump, register
from seqmine.pages import Page, Reported
from seqmine.runtime import Format, progress
from seqmine.runtime.files import PathLike
from seqmine.typology.page import of_medoids

TYPOLOGY_FILE = Format("seqmine.typology", 1, "a saved typology")
_AT_ONCE = 50_000  # sequences, which bounds the memory

References = tuple[tuple[Any, ...], ...]


@register("typology.medoids")
@dataclass(frozen=True, eq=False, repr=False)
class Medoids(Reported):
    """Types that new sequences can be assigned to. `seqmine.load` gives this for a typology.

    Attributes
    ----------
    measure : Measure
        The distance, with the costs of the data that the types were fitted on.
    medoids : tuple of labels
        For each type, the id of its most central sequence.
    references : tuple of tuples
        The events of those sequences.
    counts, shares : tuple of numbers
        The sequences that each type had, and its weighted share of them.
    """

    measure: Measure
    medoids: tuple[Label, ...]
    references: References
    counts: tuple[int, ...]
    shares: tuple[float, ...]

    def __post_init__(self) -> None:
        if (
            not 0
            < len(self.medoids)
            == len(self.references)
            == len(self.counts)
            == len(self.shares)
        ):
            raise InputError("Each type needs a medoid, its events, a count and a share.")

    @property
    def n_types(self) -> int:
        return len(self.medoids)

    def table(self) -> pl.DataFrame:
        """A row per `type`: its `sequences` and `share`, and the `medoid`'s id and `path`."""
        columns = {"type": range(self.n_types), "sequences": self.counts, "share": self.shares}
        paths = [path_of(events) for events in self.references]
        return pl.DataFrame({**columns, "medoid": list(map(text, self.medoids)), "path": paths})

    def summary(self) -> str:
        return f"{self.n_types} types of {counted(sum(self.counts), 'sequence')}."

    def _page(self) -> Page:
        return of_medoids(self)

    def assign(self, data: AnyData) -> pl.DataFrame:
        """Give each sequence the type of its nearest medoid.

        Parameters
        ----------
        data : Sequences or scan
            Any sequences. Labels match by their text.

        Returns
        -------
        polars.DataFrame
            `sequence`, `type`, and the `distance` to that medoid. A tie goes to the larger type.

        Examples
        --------
        >>> import seqmine as sm
        >>> types = sm.typology.fit(sm.Sequences.from_lists(["aaa", "aaa", "bbb"]), 2, costs=2)
        >>> types.assign(sm.Sequences.from_lists({"new": "abb"})).rows()
        [('new', 1, 2.0)]
        """
        data = whole_rows(data)
        return labelled(data, *nearest(self.measure, self.references, data))

    def labels_of(self, data: Sequences) -> np.ndarray:
        """Each sequence's type, as an array."""
        return nearest(self.measure, self.references, data)[0]

    def channels_of(self, data: Sequences) -> dict[str, Sequences]:
        """The sequences in each channel that the distance counts, by name."""
        return separate(data, [str(channel.attribute) for channel in self.measure.channels[1:]])

    def counting(self, data: Sequences, labels: np.ndarray) -> Medoids:
        """The same types, with the counts and shares of these sequences."""
        sizes = sizes_of(data, labels, self.n_types)
        return Medoids(self.measure, self.medoids, self.references, *sizes)

    def save(self, path: PathLike) -> None:
        """Write the types as JSON, for `seqmine.load`. Of the data it holds the medoids alone.

        Parameters
        ----------
        path : str or Path
            The file. It is written whole or not at all.

        Examples
        --------
        >>> import seqmine as sm
        >>> from tempfile import TemporaryDirectory
        >>> types = sm.typology.fit(sm.Sequences.from_lists(["aaa", "aab", "bbb"]), 2)
        >>> with TemporaryDirectory() as folder:
        ...     types.save(f"{folder}/types.json")
        ...     sm.load(f"{folder}/types.json").n_types
        2
        """
        saved = Medoids(*(getattr(self, field.name) for field in fields(Medoids)))
        TYPOLOGY_FILE.write(path, {"types": dump(saved)})


def nearest(
    measure: Measure, references: References, data: Sequences
) -> tuple[np.ndarray, np.ndarray]:
    """For each sequence, the number of the nearest reference, and the distance to it."""
    labels, distances = np.empty(len(data), np.int64), np.empty(len(data))
    with progress("Assigning the sequences", len(data)) as advance:
        for first in range(0, len(data), _AT_ONCE):
            rows = slice(first, first + _AT_ONCE)
            found = measure.between(data if len(data) <= _AT_ONCE else data[rows], references)
            labels[rows], distances[rows] = found.argmin(axis=1), found.min(axis=1)
            advance(len(found))
    return labels, distances


def sizes_of(
    data: Sequences, labels: np.ndarray, n_types: int
) -> tuple[tuple[int, ...], tuple[float, ...]]:
    """Each type's number of sequences, and its weighted share."""
    shares = np.bincount(labels, data.weights, n_types) / data.weights.sum()
    return tuple(np.bincount(labels, minlength=n_types).tolist()), tuple(shares.tolist())


def labelled(data: Sequences, labels: np.ndarray, distances: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"sequence": data.id_column, "type": labels, "distance": distances})


def path_of(events: tuple[Any, ...]) -> str:
    """A reference as its spells, from its entry into the panel."""
    return arrows((event for event in events if event is not None), most=8)
