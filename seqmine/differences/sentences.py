"""A change over time and its counts, in words."""

import math
from collections.abc import Sequence

import numpy as np

from seqmine.data.labels import quoted
from seqmine.data.wording import two_rates
from seqmine.differences.changes import Row
from seqmine.differences.dating import Change
from seqmine.differences.watching import STEP, STOPS, WAIT
from seqmine.differences.wording import long_pauses, spelt
from seqmine.errors import counted
from seqmine.evidence.steps import often
from seqmine.history.times import day_in_words
from seqmine.mining.phrases import either


def _names(change: Change, codes: Sequence[int]) -> str:
    return either(quoted(change.asked.states.labels[code]) for code in codes)


def claim(row: Row, follows: bool) -> str:
    """If it `follows` a row of its episode, it says so."""
    change, asked, first = row.change, row.change.asked, day_in_words(row.change.low)
    if math.isinf(change.high):
        when = f"from {first} on"
    elif (n_days := change.high - change.low) == 1:
        when = f"on {first}"
    else:
        when = f"from {first} to {day_in_words(change.high - 1)} ({counted(n_days, 'day')})"
    clauses = [
        *["at about the same time"] * follows,
        when,
        *([f"where {asked.whom}"] if asked.whom else []),
    ]
    clauses += [f"after {_names(change, change.sources)}"] if change.sources else []
    verb = "is" if row.is_confirmed else "may be"
    if asked.kind == STEP:
        has_ceased = math.isinf(change.high) and not row.inside[0, 1] and row.is_confirmed
        how = "no longer" if has_ceased else often(change.sign)
        what = f"the next state {verb} {how} {_names(change, change.labels)}"
    elif asked.kind == WAIT:
        what = f"the wait for the next event {verb} {'longer' if change.sign > 0 else 'shorter'}"
    else:
        what = f"sequences {'' if row.is_confirmed else 'may '}{often(change.sign)} stop"
    if asked.watch.is_cut[list(change.sources) or slice(None)].any():
        what += long_pauses(asked.kind, spelt(asked.watch.longest))
    return ", ".join([*clauses, what])


def figures(row: Row, medians: np.ndarray) -> str:
    """`medians` are those of a wait: (its subgroup, the rest) × (its days, the others)."""
    change, rates, rest = row.change, two_rates(*row.rates()), two_rates(*row.rates(1))
    n = counted(row.inside[0, 0], "event" if change.asked.kind == STOPS else "step")
    then = "before" if math.isinf(change.high) else "before and after"
    words = f"{rates[0]} of {n}, against {rates[1]} {then}"
    if change.asked.kind == WAIT:
        own, other = map(spelt, medians[0])
        words = f"{rates[0]} of {n} take {_slow(change)}, against {rates[1]} {then}"
        if own != other and change.sign * (medians[0, 0] - medians[0, 1]) > 0:
            words = f"a median of {own} in {n}, against {other} {then}"
            rest = (spelt(medians[1, 0]), spelt(medians[1, 1])) if row.has_rest else rest
    bounds = [f"back to {day_in_words(change.since)}"] if math.isfinite(change.since) else []
    bounds += [f"up to {day_in_words(change.until - 1)}"] if math.isfinite(change.until) else []
    words += f" (counting {' and '.join(bounds)})" * bool(bounds)
    if row.has_rest:
        words += f", while the others have {' against '.join(rest)}"
    instead = row.rates(label=2)
    if change.sign * (instead[0] - instead[1]) < 0:
        names, figures = _names(change, change.opposite), " against ".join(two_rates(*instead))
        words += f". It is {often(-change.sign)} {names}: {figures}"
    if row.batch:
        words += f". That rests on {batch_in_words(row)}"
        if change.asked.kind == WAIT and change.low < row.batch.day:
            words += ", whose waits may just count down to that day"
    return words


def _slow(change: Change) -> str:
    usual = change.asked.usual[list(change.sources)]
    return f"over {spelt(usual[0])}" if len(set(usual)) == 1 else "longer than usual"


def batch_in_words(row: Row) -> str:
    assert row.batch is not None
    state, day = _names(row.change, [row.batch.state]), day_in_words(row.batch.day)
    return f"the {row.batch.size:,} sequences that have {state} in the same minute on {day}"
