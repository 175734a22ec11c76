"""Find types of sequences, or clusters in any matrix of distances, and measure their quality."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seqmine.data import AnyData
from seqmine.distances.measures import whole_rows
from seqmine.errors import InputError, as_list, counted, flag, whole_number
from seqmine.evidence.groups.base import Assignment
from seqmine.runtime import progress
from seqmine.typology.clustering import MOST_TYPES, WARD_BYTES, check_algorithm, partitions
from seqmine.typology.measures import Grouped
from seqmine.typology.medoids import nearest, sizes_of
from seqmine.typology.points import Points, measure_of, sample_of
from seqmine.typology.result import Typology
from seqmine.typology.validation import Procedure

_NUMBERS = range(2, 9)  # of types to try: few papers discuss more than eight
_SEQUENCES = 10_000  # Their matrix has 400 MB at most.


def fit(
    data: AnyData,
    n_types: int | Iterable[int] | None = None,
    *,
    algorithm: str = "pam",
    sample_size: int | None = None,
    seed: int = 0,
    **distance: Any,
) -> Typology:
    """Sort sequences into types of similar ones.

    Parameters
    ----------
    data : Sequences or scan
        Its weights count in the costs, the types and every share. A scan is loaded into memory.
    n_types : int or list of int, optional
        Of several, the one with the highest silhouette is taken. By default 2 to 8.
    algorithm : {"pam", "ward", "ward2"}
        Partitioning around medoids, or Ward's method as in R's `ward.D` or `ward.D2`.
    sample_size : int, optional
        The most sequences to cluster. The others join their nearest medoid. By default 10,000,
        and fewer if they have over a million events.
    seed : int
        Fixes the sample, PAM's starts and the checks.
    **distance
        `method`, `costs` and the other options of `seqmine.distances.measure`, or a `measure`.
        By default, optimal matching with costs from the rates of transition.

    Returns
    -------
    Typology

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["aaaa", "aaab", "aabb", "cccc", "cccc"])
    >>> types = fit(data, n_types=2, method="om", costs=2)
    >>> types.labels.tolist(), types.medoids, round(types.silhouette, 2)
    ([0, 0, 0, 1, 1], (1, 3), 0.8)
    """
    data = whole_rows(data)
    check_algorithm(algorithm)
    asked = _NUMBERS if n_types is None else _checked_numbers(n_types)
    measure = measure_of(data, **distance)
    chosen = sample_of(data, measure, sample_size, _SEQUENCES, seed)
    sample = data if len(chosen) == len(data) else data.take(chosen)
    points = Points.of(measure.pairwise(sample, spare_bytes=WARD_BYTES * (algorithm != "pam")))
    numbers = _possible(asked, points)

    rows: list[dict[str, float]] = []
    with progress("Finding types", len(numbers)) as advance:
        for n, partition in zip(numbers, partitions(points, numbers, algorithm, seed), strict=True):
            tried = Grouped(points, partition.labels)
            rows.append({"n_types": n, **tried.measures()})
            if rows[-1] is max(rows, key=lambda row: round(row["silhouette"], 9)):
                grouped, centres = tried, partition.medoids
            advance()

    central = sample.take(points.first_sequences(centres))
    references = measure.as_references(central)
    labels, distances = np.empty(len(data), np.int64), np.empty(len(data))
    if sample is not data:
        labels, distances = nearest(measure, references, data)
    labels[chosen] = grouped.labels
    distances[chosen] = points.matrix[centres[grouped.labels], points.inverse]
    widths = np.bincount(grouped.labels, points.weights * grouped.silhouettes()) / grouped.sizes
    return Typology(
        measure,
        central.ids,
        references,
        *sizes_of(data, labels, len(centres)),
        data,
        labels,
        distances,
        grouped.silhouette(),
        tuple(widths.tolist()),
        chosen,
        pl.DataFrame(rows),
        Procedure(measure, algorithm, numbers, seed),
    )


def _checked_numbers(n_types: int | Iterable[int]) -> list[int]:
    numbers = sorted({whole_number("n_types", n, 2) for n in as_list(n_types)})
    if not numbers or numbers[-1] > MOST_TYPES:
        raise InputError(f"{flag('n_types')} needs numbers of types from 2 to {MOST_TYPES}.")
    return numbers


def _possible(numbers: Iterable[int], points: Points) -> list[int]:
    """Those numbers of types that the sequences are different enough for."""
    numbers = list(numbers)
    most = points.n_different(numbers[-1])
    if most < numbers[0]:
        raise InputError(
            f"{numbers[0]} types need as many different sequences, and by this measure "
            f"there {'is' if most == 1 else 'are'} only {counted(most, 'kind')} of sequence."
        )
    return [n for n in numbers if n <= most]


class Clusters(NamedTuple):
    """Each row's cluster, numbered from 0 by falling weight, and the row of each one's medoid."""

    labels: np.ndarray
    medoids: np.ndarray


def cluster(
    distances: Any, n_types: int, *, algorithm: str = "pam", weights: Any = None, seed: int = 0
) -> Clusters:
    """Weighted PAM or Ward on distances that you have already.

    Parameters
    ----------
    distances : Distances or array
        From `seqmine.distances.pairwise`, or any symmetric matrix.
    n_types : int
        How many clusters.
    algorithm, seed
        As in `fit`.
    weights : array, optional
        One for each row. By default those of the `Distances`, or all equal.

    Returns
    -------
    Clusters
        `labels` and `medoids`.

    Examples
    --------
    >>> cluster([[0, 1, 9], [1, 0, 8], [9, 8, 0]], 2, weights=[1, 3, 1])
    Clusters(labels=array([0, 0, 1]), medoids=array([1, 2]))
    """
    check_algorithm(algorithm)
    points = Points.of(distances, weights)
    numbers = _possible([whole_number("n_types", n_types, 2)], points)
    (found,) = partitions(points, numbers, algorithm, whole_number("seed", seed))
    return Clusters(found.labels, points.first_sequences(found.medoids))


def quality(distances: Any, labels: Any, *, weights: Any = None) -> dict[str, float]:
    """The measures of WeightedCluster for any partition. Higher is better, except for `hc`.

    Parameters
    ----------
    distances, weights
        As in `cluster`. The weights are scaled to a mean of 1.
    labels : array
        The group of each row.

    Returns
    -------
    dict
        `silhouette` (ASW), `asw_w`, the point-biserial correlation `pbc`, Hubert's Γ `hg`, Somers'
        D `hgsd`, Hubert's C `hc`, Calinski and Harabasz' `ch`, `r2`, and the last two on squared
        distances, `ch_sq` and `r2_sq`.

    Examples
    --------
    >>> round(quality([[0, 1, 9], [1, 0, 8], [9, 8, 0]], ["a", "a", "b"])["r2"], 3)
    0.917
    """
    points, labels = Points.of(distances, weights), np.asarray(labels)
    if labels.shape != points.inverse.shape:
        raise InputError(f"labels needs a group for each of the {len(points.inverse):,} rows.")
    kept = points.weights > 0
    used, codes = np.unique(Assignment.of(labels[kept]).values, return_inverse=True)
    if not 2 <= len(used) <= MOST_TYPES:
        raise InputError(f"The measures need 2 to {MOST_TYPES} groups, not {len(used):,}.")
    return Grouped(
        Points(points.matrix, points.inverse[kept], points.weights[kept]), codes
    ).measures()
