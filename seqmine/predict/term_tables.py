"""The terms of explanations and predictors, as features for any learner."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from seqmine.data import AnyData, Sequences, in_memory, offsets_of
from seqmine.errors import InputError, unknown, whole_number
from seqmine.evidence import register
from seqmine.history.miner import ByFeature
from seqmine.mining import Budget, Miner
from seqmine.mining.features import MISSING, OTHER, Timeline
from seqmine.predict.explainer import hindsight, mined_features
from seqmine.predict.memberships import of_groups
from seqmine.predict.scenes import Scene, last_events, varying
from seqmine.workbench.mining import chosen_miners

Per = Literal["step", "event", "sequence"]
_RANGES = 8  # of a number, as terms
_OTHER = "⟨other⟩"


@register("predict.terms")
@dataclass(frozen=True, eq=False, repr=False)
class Terms:
    """Features with fixed labels and cuts, so that any data gives the same columns.

    A row holds what is known at one event. `per` says which: the source of each "step", in the
    order of `data.transitions`; every "event"; or the last of each "sequence".
    """

    columns: tuple[ByFeature, ...]
    used: np.ndarray  # the bins of all columns in a row: those that the fitted data had
    set_aside: dict[str, str]

    def __repr__(self) -> str:
        return f"<Terms: {len(self.columns):,} features, {self.used.sum():,} terms>"

    @property
    def features(self) -> list[str]:
        """The names of the columns of `table` and `array`."""
        names = [column.feature.name for column in self.columns]
        return [
            f"{n} ({names[:i].count(n) + 1})" if n in names[:i] else n for i, n in enumerate(names)
        ]

    @property
    def is_nominal(self) -> list[bool]:
        """Per feature, whether it has labels and not numbers."""
        return [bool(column.feature.labels) for column in self.columns]

    @property
    def names(self) -> list[str]:
        """The terms in words: the names of the columns of `matrix`."""
        bins = [(one, b) for one in self.columns for b in range(one.binned(np.empty(0)).n_bins)]
        return [one.between(b, b) for (one, b), used in zip(bins, self.used, strict=True) if used]

    def array(self, data: AnyData, per: Per | np.ndarray = "step") -> np.ndarray:
        """Rows × features as numbers: a label has a code, and a missing value is NaN.

        `per` may also be an array of events.
        """
        data, events = _rows(data, per)
        timeline, found = Timeline(data), np.empty((len(self.columns), len(events)))
        for row, column in zip(found, self.columns if len(events) else (), strict=False):
            row[:] = column.feature.values(timeline)[events]
            if column.feature.labels:
                row[:] = np.where(row == MISSING, np.nan, row - OTHER)
        return found.T

    def table(self, data: AnyData, per: Per = "step") -> pl.DataFrame:
        """The `sequence`, the event's `position` in it from 0, and a column per feature."""
        data, events = _rows(data, per)
        columns = data.event_table(["sequence"], events).get_columns()
        columns.append(pl.Series("position", data.positions[events]))
        values = self.array(data, events).T
        for name, column, own in zip(self.features, self.columns, values, strict=True):
            series = pl.Series(name, own, nan_to_null=True)
            if labels := column.feature.labels:
                series = pl.Series(name, [_OTHER, *labels]).gather(series.cast(pl.UInt32))
            columns.append(series)
        return pl.DataFrame(columns)

    def matrix(self, data: AnyData, per: Per = "step") -> csr_array:
        """Rows × terms, with 1 where the term holds. A number has up to eight ranges."""
        data, events = _rows(data, per)
        firsts = offsets_of(np.array([one.binned(np.empty(0)).n_bins for one in self.columns]))
        places = np.empty((0, len(self.columns)), np.int64)
        if len(events):
            scene = Scene(self.columns, Timeline(data), events)
            places = scene.bins(np.arange(len(self.columns)))[0] + firsts[:-1]
        holds = self.used[places]
        indices = (np.cumsum(self.used, dtype=np.int32) - 1)[places[holds]]
        starts = offsets_of(holds.sum(axis=1))
        # scikit-learn's linear models take indices of 32 bits only.
        starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
        return csr_array((np.ones(len(indices)), indices, starts), (len(events), self.used.sum()))


def _rows(data: AnyData, per: Per | np.ndarray) -> tuple[Sequences, np.ndarray]:
    found = in_memory(data, "Features")
    if isinstance(per, np.ndarray):
        return found, per
    if per == "step":
        return found, found.transitions.event
    if per == "event":
        return found, np.arange(found.n_events)
    if per != "sequence":
        raise unknown("value of per", per, ("step", "event", "sequence"))
    if len(empty := np.flatnonzero(found.lengths == 0)):
        raise InputError(
            f"The sequence {found.id_column[int(empty[0])]!r} has no event, so it has no features. "
            "Leave such sequences out first."
        )
    return found, last_events(found)


def terms(
    data: AnyData,
    *,
    without: str | Iterable[str] = (),
    known: str | Iterable[str] = (),
    miners: Iterable[str | Miner] | None = (),
    seed: int = 0,
) -> Terms:
    """The features of the past, times and attributes that this data has, for any learner.

    Attributes that are hindsight are left out, and listed in `set_aside`.

    Parameters
    ----------
    data : Sequences
        The training data, which fixes the columns.
    without : str or list of str
        Attributes to leave out, such as the outcome.
    known : str or list of str
        Attributes that look like hindsight, but that you know from a sequence's start.
    miners : list of str or Miner, optional
        Whose groups become features too. By default no miner's, and with None those of all.
    seed : int
        Fixes the miners' random choices.

    Returns
    -------
    Terms
        Its `table`, `array` and `matrix` give the rows of this data or of any other.

    Examples
    --------
    >>> data = Sequences.from_lists(["abx", "cby"])
    >>> found = terms(data)
    >>> found.table(data, per="sequence")["the first state"].to_list()
    ['a', 'c']
    >>> found.matrix(data).shape[0], found.names[0]
    (4, 'the current state is “a”')
    """
    found = in_memory(data, "Features").without_attributes(without)
    if not found.n_events:
        raise InputError("There are no events to take features from.")
    set_aside = hindsight(found, known)
    found, seed = found.without_attributes(list(set_aside)), whole_number("seed", seed)
    hypotheses, features, failures = mined_features(
        found, found, chosen_miners(miners), Budget(), seed
    )
    if failures:
        raise InputError(failures[0])
    timeline = Timeline(found)
    binned = varying(timeline, [*features, *of_groups(hypotheses, timeline)], _RANGES)
    used = np.concatenate([np.bincount(one.bins, minlength=one.n_bins) > 0 for one in binned])
    every = Terms(tuple(ByFeature(one.feature, one.cuts) for one in binned), used, set_aside)
    # Two features may have a term in common, such as "the previous state was …".
    firsts = np.flatnonzero(used)[np.unique(every.names, return_index=True)[1]]
    return replace(every, used=np.isin(np.arange(len(used)), firsts))
