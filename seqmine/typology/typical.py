"""Representative sequences (Gabadinho and others, 2011): the few that have most others nearby."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import AnyData
from seqmine.data.strata import strata
from seqmine.distances.measures import whole_rows
from seqmine.errors import InputError, whole_number
from seqmine.typology.medoids import path_of
from seqmine.typology.points import Points, measure_of, sample_of

_SEQUENCES = 3000  # These give a coverage to within two points


def representatives(
    data: AnyData,
    by: Any = None,
    *,
    coverage: float = 0.25,
    radius: float = 0.1,
    top: int = 5,
    sample_size: int | None = None,
    seed: int = 0,
    **distance: Any,
) -> pl.DataFrame:
    """Real sequences that stand for many, the one with the densest neighbourhood first.

    None lies in the neighbourhood of an earlier one.

    Parameters
    ----------
    data : Sequences or scan
        Its weights count in the neighbourhoods.
    by : str or list, optional
        An attribute, or a label for each sequence. Each group gets its own representatives.
    coverage : float
        The list ends once this share of a group is in some representative's neighbourhood.
    radius : float
        Of a neighbourhood, as a share of the largest distance between the sequences.
    top : int
        The most representatives of a group.
    sample_size : int, optional
        The most sequences to compare. By default 3,000, and fewer if they are long.
    seed : int
        Chooses that sample.
    **distance
        `method`, `costs` and the other options of `seqmine.distances.measure`, or a `measure`.

    Returns
    -------
    polars.DataFrame
        `group`, `sequence`, `path`, and as `coverage` the share of the group that it adds.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["aab", "aab", "aab", "bbb", "bba"])
    >>> representatives(data).select("sequence", "path", "coverage").rows()
    [(0, 'a ×2 → b', 0.6)]
    """
    for name, share in (("coverage", coverage), ("radius", radius)):
        if not isinstance(share, Real) or not 0 <= share <= 1:
            raise InputError(f"{name} must be a share from 0 to 1, not {share!r}.")
    data, top = whole_rows(data), whole_number("top", top, 1)
    groups = strata(data, by)
    measure = measure_of(data, **distance)
    chosen = sample_of(data, measure, sample_size, _SEQUENCES, seed)
    points = Points.of(measure.pairwise(data.take(chosen), spare_bytes=2))  # for who is near
    is_near = points.matrix <= radius * points.largest
    names, rows, shares = [], [], []
    for name, members in zip(groups.labels, groups.members(), strict=True):
        own = Points(points.matrix, points.inverse, points.weights * np.isin(chosen, members))
        for row, added in _densest(is_near, own.mass, coverage, top):
            names.append(name)
            rows.append(chosen[own.first_sequences(np.array([row]))[0]])
            shares.append(added)
    found = data.take(np.array(rows))
    paths = list(map(path_of, measure.as_references(found)))
    return pl.DataFrame(
        {"group": names, "sequence": found.id_column, "path": paths, "coverage": shares}
    )


def _densest(
    is_near: np.ndarray, mass: np.ndarray, coverage: float, top: int
) -> Iterator[tuple[int, float]]:
    """Rows, each with the share that is near it and near no earlier one."""
    members = np.flatnonzero(mass)
    is_near, shares = is_near[np.ix_(members, members)], mass[members] / (mass.sum() or 1)
    density, is_free = np.array([shares @ row for row in is_near]), shares > 0
    for _ in range(top):
        if not is_free.any():
            return
        best = np.where(is_free, density.round(12), -1).argmax()
        yield members[best], float(shares @ (is_free & is_near[best]))
        is_free &= ~is_near[best]
        if shares @ ~is_free >= coverage:
            return
