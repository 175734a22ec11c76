"""Fit on one part of the data, and give the report card of the other."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from seqmine.data import AnyData, Sequences, placed, starts_of_runs
from seqmine.data.partitions import MIN_UNITS
from seqmine.errors import InputError, counted, flag, whole_number
from seqmine.evidence import Target
from seqmine.evidence.steps import NextState, as_target
from seqmine.history.times import day_in_words
from seqmine.mining import sample
from seqmine.mining.phrases import number
from seqmine.predict.cards import ReportCard
from seqmine.predict.fitting import MOST_EVENTS, fit
from seqmine.predict.marking import UNSEEN, marked
from seqmine.workbench.trial import generator


def evaluate(
    data: AnyData,
    target: Target | NextState | None = None,
    *,
    by: Literal["unit", "time"] | None = None,
    fraction: float = 0.75,
    seed: int = 0,
    client: Any = None,
    **options: Any,
) -> ReportCard:
    """How well `fit` predicts units, or a time, that it has not seen.

    Parameters
    ----------
    data : Sequences or a scan
        What to learn from and to test on. Of more than 2 million events, a sample is used.
    target : optional
        As in `fit`.
    by : {"unit", "time"}, optional
        Test on other units, or on the later events, each with its whole past. An outcome is then
        tested on the sequences that began later. By default by unit, unless there are few.
    fraction : float
        The share of the units, or of the events, to learn from. For an outcome by time, it is
        the share of the sequences with a known outcome that begin before the cut.
    seed : int
        Fixes the split and every random choice.
    client : dask.distributed.Client, optional
        Its workers then hold the data, and send the sample.
    **options
        For `fit`: `known`, `miners`, `learners` and `budget`.

    Returns
    -------
    ReportCard

    Examples
    --------
    >>> import seqmine as sm
    >>> card = evaluate(sm.Sequences.from_lists(["abx", "cby"] * 40), learners=[])
    >>> card.measure("accuracy"), card.gain_bits > 0.4
    (1.0, True)
    """
    rng = generator(whole_number("seed", seed), "sample")
    log = sample(placed(data, client), MOST_EVENTS, rng)
    can_be_timed = log.has_times or len(log) == 1
    by = by or ("time" if log.n_units < MIN_UNITS and can_be_timed else "unit")
    train, test = log.split(fraction, by=by, seed=seed)
    noun = "sequence" if log.n_units == len(log) else "unit"
    if by == "unit":
        model = fit(train, target, seed, **options)
        card = marked(model, test, log, np.ones(test.n_events, bool), "")
        return replace(card, basis=f"in {counted(card.main.n_units, noun)} {UNSEEN}")
    moments = log.seconds if log.has_times else np.arange(log.n_events)
    first = test.seconds.min() if log.has_times else train.n_events
    if (asked := as_target(target)) is None or not asked.per_sequence:
        basis = f"from {_moment(test, first)} on, after fitting on those before"
        return marked(fit(train, target, seed, **options), log, log, moments >= first, basis)
    starts = moments[log.offsets[log.sequence_index]]
    first = _outcome_cut(log, asked, starts, fraction)
    train, test = (log.take_events(np.flatnonzero(s)) for s in (moments < first, moments >= first))
    try:
        asked.unwatched().watching(train).fitted(train)
    except InputError as error:
        raise InputError(
            f"The events before {_moment(test, first)} are too few to learn from: {error} "
            f"Or test on other sequences, with {flag('by', 'unit')}."
        ) from None
    card = marked(fit(train, target, seed, **options), log, log, starts >= first, "")
    tested = f"in {counted(card.main.n_units, noun)} from {_moment(test, first)} on"
    return replace(card, basis=f"{tested}, after fitting on the events before")


def _outcome_cut(log: Sequences, target: Target, starts: np.ndarray, fraction: float) -> float:
    """When `fraction` of the sequences with a known outcome had begun. `starts` are per event.

    A cut among all events may leave only sequences after it that are too young to tell.
    """
    target = target.unwatched().watching(log).fitted(log)
    told = np.flatnonzero(target.codes(log) >= 0)
    begun = np.sort(starts[told[starts_of_runs(log.sequence_index[told])]])
    if not len(begun) or begun[0] == begun[-1]:
        raise InputError(
            "No sequence begins in the later part, among those whose outcome is known. "
            f"Test on other sequences, with {flag('by', 'unit')}."
        )
    return float(begun[max(int(fraction * len(begun)), begun.searchsorted(begun[0], "right"))])


def _moment(test: Sequences, first: float) -> str:
    if names := test.origin.step_names:
        return names[int(first)]
    if (clock := test.clock) is not None:
        return day_in_words(clock.dt.date().to_physical().to_numpy().min().item())
    return f"{'the time' if test.has_times else 'event'} {number(first)}"
