"""Survey weights: a number per sequence, which changes estimates and never adds certainty."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from seqmine.data.counting import sum_by_key, sum_tallies
from seqmine.data.labels import quoted
from seqmine.data.partitions import AnyData, Data, derived, in_memory, like
from seqmine.data.sequences import Sequences
from seqmine.data.stops import length_counts
from seqmine.errors import InputError, flag, unknown
from seqmine.runtime.parts import Parts

_ROUNDING = 1e-12  # Shares that differ by less may differ by the order of a sum alone.


def with_weights[D: Data](data: D, weights: str | Iterable[float] | None) -> D:
    if weights is None:
        return derived(data, _with_column, None)
    if isinstance(weights, str):
        is_there = weights == data.weight and weights not in data.attributes
        return data if is_there else like(data, weighted_by(data.parts, weights, weights))
    if not isinstance(data, Sequences):
        raise InputError("Partitions take their weights from an attribute. Give its name.")
    if not isinstance(weights, Iterable) or isinstance(weights, Mapping | set):
        raise InputError("weights must be a list with a number for each sequence, or a name.")
    listed = weights.tolist() if isinstance(weights, np.ndarray) else list(weights)
    if len(listed) != len(data):
        raise InputError(f"There are {len(listed):,} weights for {len(data):,} sequences.")
    weighted = _with_column(data, _checked(data, pl.Series("weight", listed, strict=False)))
    return like(data, _with_some_weight(weighted.parts, "weight"))


def weighted_by(parts: Parts[Sequences], attribute: str, name: str) -> Parts[Sequences]:
    """With an attribute as their weights, which then go by `name`."""
    return _with_some_weight(parts.map(_from_attribute, attribute, name).kept(), name)


def _with_some_weight(parts: Parts[Sequences], name: str) -> Parts[Sequences]:
    if not parts.map(_largest).total(max):
        raise InputError(f"All weights in {name!r} are 0. Some sequence must have one above 0.")
    return parts


def _largest(part: Sequences) -> float:
    return float(part.weights.max(initial=0))


def _from_attribute(part: Sequences, attribute: str, name: str) -> Sequences:
    if attribute not in part.sequence_attributes.columns:
        if attribute in (*part.attributes, *part.item_attributes.columns):
            raise InputError(
                f"{attribute!r} changes within a sequence, so it can't be the weight. Give each "
                "sequence one weight, in all its rows or in its first."
            )
        raise unknown("attribute of the sequences", attribute, part.sequence_attributes.columns)
    column = _checked(part, part.sequence_attributes[attribute]).alias(name)
    return _with_column(part.without_attributes([attribute]), column)


def _checked(part: Sequences, given: pl.Series) -> pl.Series:
    numbers = given if given.dtype.is_numeric() else given.cast(pl.String, strict=False)
    numbers = numbers.cast(pl.Float64, strict=False)
    if not (fine := (numbers.is_finite() & (numbers >= 0)).fill_null(False)).all():
        first = (~fine).arg_true()[0]
        found = "no value" if given[first] is None else repr(given[first])
        raise InputError(
            f"A weight must be a number of at least 0, but the sequence {part.id_column[first]!r} "
            f"has {found} in {given.name!r}. A weight of 0 leaves a sequence out."
        )
    return numbers


def _with_column(part: Sequences, column: pl.Series | None) -> Sequences:
    roles = {role: name for role, name in part.origin.columns.items() if role != "weight"}
    roles |= {} if column is None else {"weight": column.name}
    return replace(part, weight_column=column, origin=replace(part.origin, columns=roles))


def effective_weights(data: Data) -> Parts[np.ndarray] | None:
    """Per sequence, its weight on the scale of tests; None if all sequences count alike.

    They sum to Kish's effective size, (Σw)² / Σw². That is at most the number of sequences, and
    depends on the weights' ratios alone.
    """
    if data.weight is None:
        return None
    # Relative to the largest, no square overflows, and equal weights are exactly 1.
    relative = data.parts.map(_relative, data.parts.map(_largest).total(max) or 1.0).kept()
    total, squares = relative.map(_sum_and_squares).total()
    if total == len(data):
        return None
    return relative.map(np.multiply, total / (squares or 1)).kept()


def own_weights(part: Sequences) -> np.ndarray | None:
    """`effective_weights` of sequences in memory."""
    found = effective_weights(part)
    return None if found is None else found.only()


def _relative(part: Sequences, largest: float) -> np.ndarray:
    return part.weights / largest


def _sum_and_squares(weights: np.ndarray) -> np.ndarray:
    return np.array([weights.sum(), weights @ weights])


def weighing_something[D: Data](data: D) -> D:
    """Without the sequences of weight 0."""
    if data.weight is None or data.parts.map(_all_above_zero).total(all):
        return data
    return derived(data, _above_zero)


def _all_above_zero(part: Sequences) -> bool:
    return bool(part.weights.all())


def _above_zero(part: Sequences) -> Sequences:
    return part.take(part.weights > 0)


def weighted_lengths(data: Data) -> np.ndarray:
    """A row of the distinct lengths, and a row of how many have each, or of their weight."""
    if (weights := effective_weights(data)) is None:
        return length_counts(data)
    return np.array(data.parts.map(_weight_by_length, weights).total(sum_tallies))


def _weight_by_length(part: Sequences, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return sum_by_key(part.lengths, weights)


def weighted_visits(part: Sequences, weights: np.ndarray | None) -> np.ndarray:
    """Three rows with a sum of weights per state: of first events, of last ones, and of all."""
    begun, n = part.lengths > 0, len(part.alphabet)
    ends = part.offsets[:-1][begun], part.offsets[1:][begun] - 1
    sums = [np.bincount(part.codes[e], at(weights, begun), n) for e in ends]
    of_events = None if weights is None else weights.repeat(part.lengths)
    return np.array([*sums, np.bincount(part.codes, of_events, n)])


def at(weights: np.ndarray | None, chosen: np.ndarray) -> np.ndarray | None:
    """Some of the weights, if there are any."""
    return None if weights is None else weights[chosen]


def weighted_sum(values: np.ndarray, weights: np.ndarray | None) -> float:
    """What has the weight 0 adds nothing, even if it is infinite."""
    if weights is None:
        return float(values.sum())
    # A dot product would start the threads of BLAS, which then spin.
    return float((values[weights > 0] * weights[weights > 0]).sum())


def weighted_median(values: np.ndarray, weights: np.ndarray | None) -> float:
    """With whole weights, the median of the values repeated so often.

    >>> weighted_median(np.array([1, 2, 9]), np.array([1, 1, 2]))
    5.5
    """
    if weights is None:
        return float(np.median(values))
    order = np.argsort(values)
    shares = np.cumsum(weights[order]) / weights.sum()
    middle = np.searchsorted(shares, [0.5 - _ROUNDING, 0.5 + _ROUNDING])
    return float(values[order[middle]].mean())


def weighting_note(weight: str | None, figures: str) -> list[str]:
    """The sentence, if any, that tells a reader which `figures` are weighted."""
    words = f"{figures} are weighted by {quoted(weight)}. Counts are those of the sample."
    return [words] if weight else []


def refuse_weights(data: Data, purpose: str) -> None:
    """Raise an `InputError` if there are weights, for work that can't use them."""
    if data.weight is not None:
        raise InputError(
            f"{purpose} can't use weights, and these sequences are weighted by {data.weight!r}. "
            f"To count each sequence once, use data.with_weights(None), or give "
            f"{flag('weight', 'none')} when reading."
        )


def unweighted(data: AnyData, purpose: str) -> Sequences:
    """As `in_memory`, for work that can't use weights, and so refuses them."""
    found = in_memory(data, purpose)
    refuse_weights(found, purpose)
    return found
