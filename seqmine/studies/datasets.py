"""The data of a study: fixed sequences, or a generator that gives new ones for each repeat."""

import os
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from inspect import signature
from typing import Any

from seqmine.data import AnyData, Data, Partitioned, Sequences
from seqmine.datasets import Planted, load, names
from seqmine.datasets.generators import GENERATORS
from seqmine.errors import InputError, unknown, whole_number
from seqmine.io import find_files, read
from seqmine.studies.contents import content
from seqmine.studies.grids import alternatives, labelled, points
from seqmine.workbench.recipes import prepare

Opener = Callable[[AnyData], Data]  # reads a scan, here or on a cluster


@dataclass(frozen=True, eq=False)
class Dataset:
    """Fixed data, or a generator with its parameters and the `effect` that it plants."""

    source: Data | Callable[..., Planted]
    repeats: int | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    name: str = "data"
    effect: float | None = None
    steps: Mapping[str, Any] = field(default_factory=dict)  # prepare each draw of a generator

    def prepared(self, steps: Mapping[str, Any]) -> Dataset:
        """With these steps, which are tried at once so that a mistake doesn't fail every cell."""
        found = replace(self, steps=steps)
        found.draw(0).require_transitions("A study")
        return found

    def series(self, label: str) -> str | None:
        """The label without the effect: what the points of one power curve have in common."""
        if not callable(self.source):
            return None
        others = {key: value for key, value in self.parameters.items() if key != "effect"}
        prefix = label.removesuffix(labelled(self.name, self.parameters))
        return prefix + labelled(self.name, others)

    def seed_for(self, seed: int) -> int:
        """Generators get unrelated seeds, or they would all give the same data at effect 0."""
        if not callable(self.source):
            return seed
        settings = sorted(self.parameters.items())
        return zlib.crc32(f"{seed} {labelled(_name(self.source), dict(settings))}".encode())

    @property
    def is_partitioned(self) -> bool:
        return isinstance(self.source, Partitioned)

    def identity(self) -> Any:
        """All that decides what `draw` gives for a seed."""
        if callable(self.source):
            return self.source, self.parameters, self.steps
        return content(self.source)

    def draw(self, seed: int) -> Data:
        if callable(self.source):
            data = self.source(**self.parameters, seed=seed).data
            return prepare(data, **self.steps) if self.steps else data
        return self.source


def _name(generator: Callable[..., Planted]) -> str:
    return str(getattr(generator, "name", getattr(generator, "__name__", "generated")))


def generated(
    generator: str | Callable[..., Planted],
    *,
    label: str | None = None,
    repeats: int | None = None,
    **grid: Any,
) -> dict[str, Dataset]:
    """A dataset for each combination of a generator's parameters.

    Parameters
    ----------
    generator : str or callable
        A name from `seqmine.datasets.generators`, or a function that takes `seed` and returns
        `Planted(data, {"effect": size})`.
    label : str, optional
        Replaces the generator's name in the results.
    repeats : int, optional
        Replaces the study's number.
    **grid
        The generator's parameters. A list gives alternatives.

    Returns
    -------
    dict
        Datasets by label, for `seqmine.study`.

    Examples
    --------
    >>> list(generated("memory", effect=[0, 0.2]))
    ['memory (effect=0)', 'memory (effect=0.2)']
    """
    if not callable(generator):
        if generator not in GENERATORS:
            raise unknown("generator", generator, GENERATORS)
        generator = GENERATORS[generator]
    known = [name for name in signature(generator).parameters if name != "seed"]
    for name in sorted(grid.keys() - known):
        raise unknown("parameter", name, known)
    repeats = None if repeats is None else whole_number("repeats", repeats, 1)
    label, found = label or _name(generator), {}
    for point in points({name: alternatives(values) for name, values in grid.items()}):
        planted = generator(**point, seed=0)
        if not isinstance(planted, Planted):
            raise InputError(f"{label} must return seqmine.datasets.Planted(data, truth).")
        effect = planted.truth.get("effect", point.get("effect"))
        found[labelled(label, point)] = Dataset(generator, repeats, point, label, effect)
    return found


def fixed(data: Data, repeats: int | None = None) -> Dataset:
    data.require_transitions("A study")
    # A copy has no cached arrays, which would be sent to the worker with each cell.
    return Dataset(replace(data) if isinstance(data, Sequences) else data, repeats)


def dataset_entry(item: Any, opened: Opener) -> tuple[str, Dataset]:
    """The label and the dataset for a name, a path, sequences or a scan."""
    if isinstance(item, Dataset):
        return item.name, item
    if isinstance(item, str | os.PathLike):
        if find_files(item):
            return str(item), fixed(read(item))
        if item not in names():
            raise unknown("file or dataset", item, names())
        return str(item), fixed(load(str(item)))
    data = opened(item)
    return data.origin.name or "data", fixed(data)
