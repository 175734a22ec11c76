"""Measure forecasts of intervals on held-out moments."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import Alphabet, AnyData, unweighted
from seqmine.errors import InputError, counted
from seqmine.mining import span
from seqmine_events import times
from seqmine_events.forecasts.interval_model import Asked, Labels, Model, Past, nothing_follows
from seqmine_events.forecasts.moments import PLAIN, PURPOSE, Moments
from seqmine_events.forecasts.results import (
    BY_TIME,
    BY_UNIT,
    LEARNED,
    Backtest,
    error_rows,
    is_held_by_time,
    is_off,
)

_FEWEST_TESTED = 30  # sequences, for a test of forecasts after a silence
_UNLIKE = 0.05  # A smaller gap between two mean probabilities misleads nobody.
_FITS = 5  # of a backtest by time
_LARGE = 100_000  # events, beyond which a forecast checks itself with the last of those fits only


def _before(data: sm.Sequences, cut: float) -> sm.Sequences:
    """The data as it stood just before this time: what goes on has no length."""
    known = data.take_events(np.flatnonzero(times.numbers(data.require_times(PURPOSE)) < cut))
    if known.ends is None:
        return known
    over = pl.Series(times.numbers(known.ends) < cut)
    return replace(known, ends=known.ends.zip_with(over, known.require_times(PURPOSE)))


class _Fold(NamedTuple):
    """What to learn from, all the data and its moments, and the stretch that is to be predicted."""

    past: Past
    data: sm.Sequences
    line: Moments
    since: float
    until: float

    def _asked(self, chosen: np.ndarray) -> Asked:
        at = np.flatnonzero(self.line.has_next & chosen)
        return Asked(self.data, self.line, at, self.line.contexts(at, self.past.periods))

    def moments(self) -> Asked:
        return self._asked((self.line.time >= self.since) & (self.line.time < self.until))

    def under_way(self) -> Asked:
        """What was under way when the log was cut, after its silence till then."""
        asked = self._asked(self.line.lasts_until(self.since))
        return asked.until(self.since, self.past) if len(asked.at) else asked


def _folds(data: sm.Sequences, seed: int, latest: int = _FITS) -> Iterator[_Fold]:
    """The fits of a backtest that have something to learn from."""
    if is_held_by_time(data):
        starts = times.numbers(data.require_times(PURPOSE))
        shares = np.linspace(LEARNED, 1, _FITS + 1)[:-1]
        cuts = np.unique(np.quantile(starts, shares, method="higher")).tolist()
        parts = ((_before(data, a), a, b) for a, b in pairwise([*cuts[-latest:], np.inf]))
    else:
        known, data = data.split(LEARNED, seed=seed)
        parts = ((known, a, b) for a, b in [(-np.inf, np.inf)])
    for known, since, until in parts:
        # The codes decide ties, so they are those that `next_intervals` would have had.
        own = Alphabet(known.states).extended(data.states)
        try:
            past = Past.of(known, own)
        except InputError:  # Nothing follows anything yet.
            continue
        yield _Fold(past, data, Moments.of(data, own, np.full(len(own), -1)), since, until)


def _questions(
    folds: Iterable[_Fold], ask: Callable[[_Fold], Asked]
) -> Iterator[tuple[Past, Asked]]:
    return ((fold.past, asked) for fold in folds if len((asked := ask(fold)).at))


def _outcomes(past: Past, asked: Asked, best: np.ndarray) -> dict[str, np.ndarray]:
    """Per moment, whether the likeliest label came, and whether only new labels did."""
    case, row = asked.line.next_intervals(asked.at)
    label = asked.line.label[row]
    is_known = np.bincount(case, np.isin(label, past.line.label)) > 0
    return {"hit": np.bincount(case, best[case] == label) > 0, "new": ~is_known}


def _calibration(table: pl.DataFrame) -> str:
    """The stated probability beside the hits, as the end of a sentence."""
    stated, hit, new = (table[name].to_numpy() for name in ("probability", "hit", "new"))
    text, gap = f"its stated probability was {stated.mean():.1%} on average", (stated - hit).mean()
    if not is_off(stated, hit, table["sequence"]):
        return f"{text}."
    text += f", which is too {'high' if gap > 0 else 'low'}."
    if gap > 0 and gap / 2 < new.mean() < 1:
        text += (
            f" At {new.mean():.1%} of the moments a label came that had never been seen. At the "
            f"others, {hit[~new].mean():.1%} were right and {stated[~new].mean():.1%} was stated."
        )
    return text


def _unlike(tested: np.ndarray, listed: np.ndarray) -> str:
    """A sentence, if the forecasts at hand are much more or less sure than those tested."""
    if not len(listed) or abs(gap := listed.mean() - tested.mean()) < _UNLIKE:
        return ""
    return (
        f" The forecasts here state {listed.mean():.1%} on average, so they may be right "
        f"{'more' if gap > 0 else 'less'} often than those tested."
    )


def _tested(folds: Iterable[tuple[Past, Asked]], listed: np.ndarray) -> tuple[int, str]:
    """The number of forecasts, and how their labels and probabilities did, as a clause."""
    parts = []
    for past, asked in folds:
        _, best, stated, _ = Labels.fit(past, list(past.contexts)).forecast(asked, 1)
        columns = {"sequence": asked.line.sequence[asked.at], "probability": stated}
        parts.append(pl.DataFrame(columns | _outcomes(past, asked, best)))
    if not parts:
        return 0, ""
    share = (table := pl.concat(parts))["hit"].to_numpy().mean()
    outcome = f"the likeliest label was right in {share:.1%}, and {_calibration(table)}"
    return table.height, outcome + _unlike(table["probability"].to_numpy(), listed)


def check(known: sm.Sequences, listed: np.ndarray, *, after_silence: bool) -> str:
    """How the probabilities do in `backtest_intervals`, without its times and its baseline.

    `after_silence`, it is how they did at earlier ends of the log, if enough was under way there.
    Only waits that have ended can be tested, so slow steps may count for more in the forecasts at
    hand, whose highest probabilities are `listed`.
    """
    folds = list(_folds(known, 0, _FITS if known.n_events <= _LARGE else 1))
    silent = list(_questions(folds, _Fold.under_way)) if after_silence else []
    if sum(len(asked.at) for _, asked in silent) >= _FEWEST_TESTED:
        n, outcome = _tested(silent, listed)
        return f"In a backtest of {n:,} such forecasts from earlier ends of the log, {outcome}"
    n, outcome = _tested(_questions(folds, _Fold.moments), listed if after_silence else listed[:0])
    if not n:
        return "There is too little data to test the probabilities."
    return f"In a backtest right after {counted(n, 'moment')}, {outcome}"


class _Scores(NamedTuple):
    """A model's forecasts, and its errors for each interval that came."""

    table: pl.DataFrame
    waits: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, past: Past, asked: Asked, kinds: list[str]) -> _Scores:
        model, line = Model.fit(past, kinds), asked.line
        (table, best), (case, row) = model.table(asked, 1), line.next_intervals(asked.at)
        wait, length = model.timing(asked.contexts, case, line.label[row])
        is_blank = (line.end == line.start)[row] & (past.longest[line.label[row]] >= 0)
        return cls(
            table.with_columns(**_outcomes(past, asked, best)),
            line.time[asked.at][case] + wait - line.start[row],
            (length - (line.end - line.start)[row])[~is_blank],
        )


def backtest_intervals(data: AnyData, *, seed: int = 0) -> Backtest:
    """Measure `next_intervals` at each held-out moment, beside a first-order baseline.

    Parameters
    ----------
    data : Sequences
        With dates or under ten units, the last fifth of the events by time is held out. As
        `next_intervals` learns anew at each call, that is cut into five stretches, each predicted
        from the log as it stood at its start. Otherwise a fifth of the units is held out.
    seed : int
        Chooses those units.

    Returns
    -------
    Backtest
        How often the likeliest label is among those that begin next, and the errors of the start
        and the length, given the label. The baseline knows only the last start or end.
        Its `predictions()` have the columns of `next_intervals`, hit, and new: whether
        only labels came that had never been seen.

    Examples
    --------
    >>> data = sm.Sequences.from_lists(["axb", "cxd"] * 50, times=[[0, 1, 2]] * 100)
    >>> backtest_intervals(data).table()["forecast"][0]
    1.0
    """
    data = unweighted(data, PURPOSE)
    data.require_times(PURPOSE)
    data.require_transitions(PURPOSE)
    held = BY_TIME if is_held_by_time(data) else BY_UNIT
    parts = [
        [_Scores.of(past, asked, list(kinds)) for kinds in (past.contexts, PLAIN)]
        for past, asked in _questions(_folds(data, seed), _Fold.moments)
    ]
    if not parts:
        raise nothing_follows(f"{held}, or in the rest")
    models = list(zip(*parts, strict=True))
    tables = [pl.concat(part.table for part in own) for own in models]
    waits = [np.concatenate([part.waits for part in own]) for own in models]
    lengths = [np.concatenate([part.lengths for part in own]) for own in models]
    n = tables[0].height
    hits, stated = ([t[name].to_numpy().mean() for t in tables] for name in ("hit", "probability"))
    rows = [
        ("label, share of hits", n, hits[0], hits[1]),
        ("label, mean probability", n, stated[0], stated[1]),
    ]
    scale = times.MICROSECONDS if data.has_clock else 1
    rows += error_rows("start", np.array(waits) / scale, data.has_clock)
    if data.ends is not None:
        rows += error_rows("length", np.array(lengths) / scale, data.has_clock)
    summary = (
        f"At {counted(n, 'moment')} in {held}, the likeliest label began next in "
        f"{hits[0]:.1%}, against {hits[1]:.1%} by the last start or end alone, and "
    )
    ours, plain = (span(error, data.has_clock) for error in rows[3][2:])
    timing = f" The start was off by {ours} on average, against {plain}."
    return Backtest(rows, summary + _calibration(tables[0]) + timing, tables[0])
