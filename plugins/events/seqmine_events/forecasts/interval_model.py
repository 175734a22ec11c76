"""What a forecast of intervals learns: the next labels, their waits and their lengths."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

import seqmine as sm
from seqmine.data import Alphabet
from seqmine.errors import InputError
from seqmine_events.facets import labelled
from seqmine_events.forecasts.learners import Cases, Medians, Mixture
from seqmine_events.forecasts.moments import Moments, joined, spans_of
from seqmine_events.forecasts.results import (
    LEARNED,
    as_times,
    is_held_by_time,
)
from seqmine_events.forecasts.silences import CANDIDATES, Silences
from seqmine_events.periods.results import Period
from seqmine_events.periods.search import clearest_on_clock
from seqmine_events.periods.series import singles

_SERIES, _PERIODS = 6, 2  # the commonest labels whose periods are sought, and the periods used
# Where time orders the cases, these kinds are counted once more, with older cases fading. Their
# weights tell how much the process drifts.
_LATELY = ("last change", "labels so far")
_HALF_LIFE = 0.05  # as a share of the cases
_FINAL = 0.05  # A label ends its sequence if another follows in less than this share.
_FEWEST_UNDER_WAY, _NOTABLE = 10, 0.001  # sequences, and per moment; fewer can't sway the tuning
_LAST = "last change"


class Past(NamedTuple):
    """What is learned from: the moments `at` which an interval follows, and their contexts."""

    line: Moments
    at: np.ndarray
    contexts: dict[str, np.ndarray]
    fading: np.ndarray
    tuning: np.ndarray  # per interval
    states: Alphabet
    longest: np.ndarray
    periods: list[Period]

    @classmethod
    def of(cls, known: sm.Sequences, states: Alphabet) -> Past:
        longest = _longest(known, states)
        line = Moments.of(known, states, longest)
        at, periods = np.flatnonzero(line.has_next), _periods(known)
        if not len(at):
            raise nothing_follows("the data to learn from")
        fading = np.ones(len(at))
        if is_held_by_time(known) and not _drains(line, at):
            came = line.start[line.begun[at]]
            later = len(at) - np.searchsorted(np.sort(came), came, "right")
            fading = 0.5 ** (later / (_HALF_LIFE * len(at)))
            tuning = line.start > np.quantile(came, LEARNED)
        else:
            tuning = joined(known.unit_index[line.owner]) / 2.0**64 > LEARNED
        contexts = line.contexts(at, periods)
        return cls(line, at, contexts, fading, tuning, states, longest, periods)

    def silences(self) -> Silences:
        line, (case, row) = self.line, self.line.next_intervals(self.at)
        waits = line.start[row] - line.time[self.at][case]
        last = line.lasts
        unended = line.changes[_LAST][last], line.start.max() - line.time[last]
        return Silences.of(self.contexts[_LAST][case], line.label[row], waits, unended)


@dataclass(frozen=True, eq=False)
class Labels:
    """Which labels begin next, by these kinds of context. One in `lately` is counted twice."""

    kinds: list[str]
    lately: list[str]
    mixture: Mixture

    @classmethod
    def fit(cls, past: Past, kinds: list[str]) -> Labels:
        (case, row), n = past.line.next_intervals(past.at), len(past.at)
        cells = np.ones(len(row)), (case, past.line.label[row])
        lately = [kind for kind in kinds if kind in _LATELY and past.fading.min() < 1]
        cases = Cases(
            [past.contexts[kind] for kind in kinds + lately],
            [np.ones(n)] * len(kinds) + [past.fading] * len(lately),
            sparse.csr_array(cells, (n, len(past.states))).sign(),
        )
        # In time, only the latest cases tune it, so that they meet counts as fresh as a forecast's.
        tuning = past.fading > 0.5 if lately else past.tuning[past.line.begun[past.at]]
        return cls(kinds, lately, Mixture.fit(cases, tuning))

    def forecast(self, asked: Asked, top: int) -> tuple[np.ndarray, ...]:
        keys = [asked.contexts[kind] for kind in self.kinds + self.lately]
        if asked.silent is None:
            return self.mixture.forecast(keys, top)
        rows = self.mixture.forecast(keys, max(top, CANDIDATES))
        return asked.silent.known.likeliest(asked.contexts[_LAST], asked.silent.lengths, rows, top)


@dataclass(frozen=True, eq=False)
class Model:
    states: Alphabet
    labels: Labels
    waits: Medians
    lengths: Medians

    @classmethod
    def fit(cls, past: Past, kinds: list[str]) -> Model:
        """Each interval that begins next after a moment is a case."""
        line = past.line
        case, row = line.next_intervals(past.at)

        def keys(some: np.ndarray | slice) -> Iterator[np.ndarray]:
            own, label = case[some], line.label[row[some]]
            return _with_label((past.contexts[kind][own] for kind in kinds), label)

        over, tuning = line.end[row] < np.inf, past.tuning[row]
        lengths = (line.end - line.start)[row][over]
        return cls(
            past.states,
            Labels.fit(past, kinds),
            Medians.fit(keys(slice(None)), line.start[row] - line.time[past.at][case], tuning),
            Medians.fit(keys(over), lengths, tuning[over]),
        )

    def timing(
        self, contexts: dict[str, np.ndarray], case: np.ndarray, label: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The median wait and length, if this label is next."""
        timed = list(_with_label((contexts[kind][case] for kind in self.labels.kinds), label))
        return self.waits.predict(timed), self.lengths.predict(timed)

    def table(self, asked: Asked, top: int) -> tuple[pl.DataFrame, np.ndarray]:
        """The forecasts, and the code of each row's label."""
        data, line, at, contexts, silent = asked
        names = self.labels.kinds + [f"{kind}, lately" for kind in self.labels.lately]
        case, label, probability, kind = self.labels.forecast(asked, top)
        wait, length = self.timing(contexts, case, label)
        if silent is not None:
            wait = silent.known.waits(contexts[_LAST][case], label, silent.lengths[case], wait)
        now, dated = line.clock[at[case]], data.has_clock
        columns = {
            "sequence": data.id_column.gather(line.sequence[at[case]]),
            "after": as_times(now, dated),
            "label": self.states.column("label", label),
            "probability": pl.Series(probability),
            "start": as_times(now + wait, dated),
            "end": as_times(now + wait + length, dated),
            "context": pl.Series(names).gather(kind),
        }
        return pl.DataFrame(columns), label


class _Silent(NamedTuple):
    lengths: np.ndarray  # per moment, for how long nothing has begun since
    known: Silences


class Asked(NamedTuple):
    """Moments of some data, with their keys."""

    data: sm.Sequences
    line: Moments
    at: np.ndarray
    contexts: dict[str, np.ndarray]
    silent: _Silent | None = None

    def until(self, now: float, past: Past) -> Asked:
        """If nothing has begun by `now`: the moments after which something still may."""
        silence, known = np.maximum(now - self.line.time[self.at], 0), past.silences()
        kept = known.may_go_on(self.contexts[_LAST], silence)
        contexts = {kind: keys[kept] for kind, keys in self.contexts.items()}
        return self._replace(
            at=self.at[kept], contexts=contexts, silent=_Silent(silence[kept], known)
        )


def _drains(line: Moments, at: np.ndarray) -> bool:
    """Whether many sequences are under way in the log's middle, but hardly any at its end.

    In such a log of finished cases, the latest steps are those of quick ones, and seem to drift.
    """
    middle, late = np.quantile(line.time[at], [0.5, 1 - _HALF_LIFE])
    is_recent = middle - line.time <= line.time[at].max() - late
    n_under_way = np.count_nonzero(line.lasts_until(np.nextafter(middle, np.inf)) & is_recent)
    label = line.label[line.begun - 1]
    is_final = np.bincount(label, line.has_next) < _FINAL * np.bincount(label)
    n_open = np.count_nonzero((~is_final[label] & (line.time > late))[line.lasts])
    return bool(n_under_way >= max(_FEWEST_UNDER_WAY, _NOTABLE * len(at), 4.0 * int(n_open)))


def _with_label(keys: Iterable[np.ndarray], label: np.ndarray) -> Iterator[np.ndarray]:
    """Each context with the next label, and then alone. One at a time spares memory."""
    return (key for own in keys for key in (joined(own, label), own))


def _periods(data: sm.Sequences) -> list[Period]:
    series = sorted(singles(data, labelled(data), 8), key=lambda one: -len(one.events))
    return clearest_on_clock(data, series[:_SERIES])[:_PERIODS]


def _longest(data: sm.Sequences, states: Alphabet) -> np.ndarray:
    """Per label its greatest length, or -1 unless most of its events have one."""
    label, start, end = spans_of(data, states)
    longest = np.zeros(len(states))
    np.maximum.at(longest, label, end - start)
    return np.where(np.bincount(label, np.where(end > start, 1, -1), len(states)) > 0, longest, -1)


def nothing_follows(where: str) -> InputError:
    return InputError(
        f"No interval follows another of its sequence in {where}. Check the columns of the "
        "sequences and their times, or give more data."
    )
