"""Propose the periods between which the rules of the next step change."""

from __future__ import annotations

import calendar
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, NamedTuple

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import pack, tally
from seqmine.errors import whole_number
from seqmine.pages import Content, Line, Scale, series
from seqmine.plotting import colours
from seqmine_rules import plots, windows

_SEARCHED_EVENTS = 1_000_000  # bounds the search's time; the beliefs are fitted on all events
_SEARCHED_RULES = 400  # Rarer transitions have too few cases per window to show a change.
_WINDOWS = 16  # A cut falls between windows: more would place it finer, on thinner counts.
_LEAST_SUPPORT = 10  # With fewer cases, no cut leaves five on each side.
_CHANGING_RULES = 2  # expected at a cut: a step that falls, and the one that takes its place
_LEAST_EVIDENCE = 3.0  # ln Bayes factor for one more cut: odds of 20 to 1, as for a verdict
_SHOWN = 5


def _moments(times: pl.Series) -> np.ndarray:
    return (times.dt.epoch("us") / 1e6 if times.dtype.is_temporal() else times).to_numpy()


@sm.register("rules.periods")
@dataclass(frozen=True, eq=False, repr=False)
class Periods:
    """Groups a transition by the period of its source event. Without such times, by none.

    Period `i + 1` starts with the window `cuts[i]`, at `starts[i]`: seconds on the wall clock if
    `dated`. `confidences` has a row for each of `rules`, those that change most, by window.
    """

    dated: bool
    starts: tuple[float, ...]
    cuts: tuple[int, ...]
    windows: tuple[str, ...]
    rules: tuple[str, ...]
    confidences: np.ndarray

    def __repr__(self) -> str:
        return f"<Groups: {len(self.cuts) + 1} periods>"

    def assign(self, data: sm.Sequences) -> np.ndarray:
        times = windows.times_of(data, data.transitions.event)
        if times is None or times.dtype.is_temporal() != self.dated:
            return np.full(data.n_transitions, len(self.cuts) + 1)
        return np.searchsorted(self.starts, _moments(times), "right")

    def describe(self, group: int) -> str:
        if group > len(self.cuts):
            return "the time is unknown"
        names = [self._in_words(self.windows[cut]) for cut in self.cuts]
        spans = [f"{first} or later, but before {stop}" for first, stop in pairwise(names)]
        spans = [f"before {names[0]}", *spans, f"{names[-1]} or later"]
        return f"{'it' if self.dated else 'the time'} is {spans[group]}"

    def _in_words(self, window: str) -> str:
        """A month by its name. Other windows are clear as they are."""
        month = re.fullmatch(r"(\d{4})-(\d\d)", window) if self.dated else None
        return f"{calendar.month_name[int(month[2])]} {month[1]}" if month else window

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The confidence of the rules that change most, by window."""
        return plots.draw_confidences(self.rules, self.confidences, self.windows, self.cuts, ax)

    def page_parts(self) -> Content:
        """The same for a page."""
        x = np.arange(len(self.windows))
        each = zip(self.rules, self.confidences, colours(len(self.rules)), strict=True)
        lines = [Line(rule, x, shares, colour) for rule, shares, colour in each]
        title = "For each rule a ⇒ b, how often b comes next after a. The second period is shaded."
        first, stop = (cut - 0.5 for cut in (*self.cuts, len(x))[:2])
        scale = Scale.of_names(self.windows, -0.5, len(x) - 0.5)
        return series(title, lines, scale, shaded=(first, stop))


class _Counts(NamedTuple):
    """Windows × rules: how often the antecedent occurred, and the consequent then came next."""

    trials: np.ndarray
    hits: np.ndarray

    def evidence(self, first: int, stop: int) -> np.ndarray:
        """Cuts × rules: the log Bayes factor, by BIC, that the confidence changes there."""
        trials, hits = (np.cumsum(counts[first:stop], axis=0) for counts in self)
        before, whole = _likelihood(hits[:-1], trials[:-1]), _likelihood(hits[-1], trials[-1])
        after = _likelihood(hits[-1] - hits[:-1], trials[-1] - trials[:-1])
        return before + after - whole - np.log1p(trials[-1]) / 2


def _likelihood(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    share = hits / np.maximum(trials, 1)
    return hits * np.log(share + (share == 0)) + (trials - hits) * np.log1p((share == 1) - share)


class _Cut(NamedTuple):
    evidence: float
    window: int
    by_rule: np.ndarray


def _best_cut(counts: _Counts, first: int, stop: int) -> _Cut:
    by_rule = counts.evidence(first, stop)
    # Each rule changes with the prior probability `share`, so a stable one costs little evidence.
    share = min(_CHANGING_RULES / by_rule.shape[1], 0.5)
    mixed = np.logaddexp(np.log1p(-share), np.log(share) + by_rule)
    total = mixed.sum(axis=1) - np.log(stop - first)
    best = int(total.argmax())
    return _Cut(float(total[best]), first + best + 1, by_rule[best])


def _cuts(counts: _Counts, most: int) -> list[_Cut]:
    """The best cut, and then the best within any period while there is evidence for it."""
    found = [_best_cut(counts, 0, len(counts.hits))]
    while len(found) < most:
        bounds = pairwise(sorted([0, *(cut.window for cut in found), len(counts.hits)]))
        offers = [_best_cut(counts, first, stop) for first, stop in bounds if stop - first > 1]
        offers = [cut for cut in offers if cut.evidence >= _LEAST_EVIDENCE]
        if not offers:
            break
        found.append(max(offers, key=lambda cut: cut.evidence))
    return found


@dataclass(frozen=True)
class RulesMiner:
    """The periods between which rules of the next step change.

    A rule says "after this state comes that one". Time is cut into windows, and those into periods
    where the rules' confidence changes. `window` is a length as in `changes`.
    """

    name: ClassVar[str] = "rules"
    window: windows.Window = None
    max_periods: int = 6

    def __post_init__(self) -> None:
        whole_number("max_periods", self.max_periods, 2)
        if str(self.window).endswith("baskets"):
            raise sm.InputError("The miner's window must be a length of time, such as week.")

    def mine(
        self, data: sm.Sequences, *, rng: np.random.Generator, budget: sm.Budget
    ) -> list[sm.Hypothesis]:
        if data.times is None:
            raise sm.NotApplicable("it needs times, to cut the data into windows")
        if data.n_transitions < _LEAST_SUPPORT:
            raise sm.NotApplicable(f"a rule needs {_LEAST_SUPPORT} transitions")
        periods = self._periods(data, rng, budget.effort)
        when = " and ".join(periods.windows[cut] for cut in periods.cuts)
        name = f"rules in {len(periods.cuts) + 1} periods"
        name = name if len(periods.cuts) > 2 else f"rules before and after {when}"
        proposed = sm.mining.propose(data, name, periods)
        return proposed[: budget.max_hypotheses]

    def _periods(self, data: sm.Sequences, rng: np.random.Generator, effort: float) -> Periods:
        # Transitions are sampled one by one, since a few long sequences would miss some windows.
        event, source, target = data.transitions
        if len(event) > (most := int(max(_SEARCHED_EVENTS * effort, 1000))):
            chosen = np.sort(rng.choice(len(event), most, replace=False, shuffle=False))
            event, source, target = event[chosen], source[chosen], target[chosen]
        width, texts = len(data.alphabet), data.alphabet.texts
        steps, supports, step = tally(pack(source, target, width), width**2)
        top = np.argsort(-supports, kind="stable")[: int(_SEARCHED_RULES * effort) + 1]
        top = top[supports[top] >= _LEAST_SUPPORT]
        if not len(top):
            raise sm.NotApplicable(f"no transition occurs {_LEAST_SUPPORT} times, as a rule needs")
        cuts = windows.cut(windows.times_of(data, event), len(event), self.window, about=_WINDOWS)
        if len(cuts) < 2:
            raise sm.NotApplicable("all transitions fall into one window")
        before, after = np.divmod(steps[top], width)
        counts = _Counts(
            _by_window(cuts, source, before, width), _by_window(cuts, step, top, len(steps))
        )
        found = sorted(_cuts(counts, self.max_periods - 1), key=lambda cut: cut.window)
        shown = np.argsort(-np.max([cut.by_rule for cut in found], axis=0), kind="stable")[:_SHOWN]
        places = [cut.window for cut in found]
        return Periods(
            dated=cuts.starts.dtype.is_temporal(),
            starts=tuple(_moments(cuts.starts)[places].tolist()),
            cuts=tuple(places),
            windows=cuts.labels,
            rules=tuple(f"{texts[before[rule]]} ⇒ {texts[after[rule]]}" for rule in shown),
            confidences=(counts.hits / np.where(counts.trials, counts.trials, np.nan)).T[shown],
        )


def _by_window(cuts: windows.Windows, codes: np.ndarray, wanted: np.ndarray, n: int) -> np.ndarray:
    """Windows × wanted: how often each occurs among the `codes`, which are below `n`."""
    distinct, columns = np.unique(wanted, return_inverse=True)
    column = np.full(n, len(distinct))
    column[distinct] = np.arange(len(distinct))
    width = len(distinct) + 1
    counts = np.bincount(pack(cuts.index, column[codes], width), minlength=len(cuts) * width)
    return counts.reshape(-1, width)[:, columns]
