"""`contrast`: which steps, stops, waits and states reached differ between groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Data, placed
from seqmine.data.labels import listed, quoted
from seqmine.data.partitions import beside
from seqmine.data.weighting import weighing_something, weighting_note
from seqmine.data.wording import percent, two_rates
from seqmine.differences.counting import Side, Tallies
from seqmine.differences.groups import Whole, by_value
from seqmine.differences.page import of_contrast
from seqmine.differences.permuting import N_PERMUTATIONS, p_values
from seqmine.differences.plots import draw_contrast
from seqmine.differences.watching import REACH, STEP, STOPS, WAIT
from seqmine.differences.wording import (
    BY_DATES,
    CONFIRMED,
    EXPLAINED,
    INCONCLUSIVE,
    by_dates,
    long_pauses,
    named,
    sentence,
    spelt,
    tells_exceptions,
)
from seqmine.effects.explanation import LIST_ALPHA
from seqmine.errors import InputError, as_list, capitalised, counted, flag, whole_number
from seqmine.pages import Intro, Page, Reported

_DOUBTFUL = 5  # rows that are not confirmed, to show what came closest
# Two steps are the same news if one has this share of all that their source's steps gain, and the
# other of all that they lose.
_MIRROR = 0.7
_LATE = 0.02  # If more of a state's first visits come after the window, the sentence names it.
_FEW_UNITS = 12  # in a group; with fewer, hardly any difference stands out from permutations

_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(["sentence", "verdict", "kind", "source", "target", "group"], pl.String),
    **dict.fromkeys(["rate", "other_rate", "difference", "low", "high"], pl.Float64),
    **dict.fromkeys(["median", "other_median"], pl.Float64),
    **dict.fromkeys(["n", "other_n"], pl.Int64),
    "p_value": pl.Float64,
    **dict.fromkeys(["usual_wait", "difference_at_same_dates"], pl.Float64),
}
_RATES: dict[str, Any] = {"row": pl.Int64, "group": pl.String, "n": pl.Int64}
_RATES |= dict.fromkeys(["rate", "low", "high"], pl.Float64)


@dataclass(frozen=True, eq=False, repr=False)
class Contrast(Reported):
    """What `contrast` returns.

    Attributes
    ----------
    groups : tuple of str
        Their names.
    n_units : tuple of int
        In each group.
    n_compared : int
        The rates that were tested.
    """

    groups: tuple[str, ...]
    n_units: tuple[int, ...]
    n_compared: int
    _notes: tuple[str, ...]
    _table: pl.DataFrame
    _rates: pl.DataFrame
    intro: Intro

    def table(self) -> pl.DataFrame:
        """The confirmed differences, the clearest first, and the five that came closest.

        Between them are those with the `verdict` "explained by dates": under a third is left of
        them among sequences of the same dates. Wherever the dates clearly account for a part,
        `difference_at_same_dates` has what is left.

        `kind` is step, stop, wait or reach, and `source` and `target` are its states. `group` has
        `rate` in `n` trials, and the others together `other_rate` in `other_n`. `low` and `high`
        bound their `difference` with 95% confidence. The rate of a wait is the share above
        `usual_wait`, which about half of all groups' waits exceed; it also has `median` and
        `other_median`. `p_value` is corrected.
        """
        return self._table

    def rates(self) -> pl.DataFrame:
        """For each `row` of the table and each `group`: `n`, `rate`, and its `low` and `high`."""
        return self._rates

    def notes(self) -> list[str]:
        """How it was tested, and what was left out."""
        return list(self._notes)

    def summary(self) -> str:
        """How many differences are confirmed, and the clearest."""
        names = named(self.groups)
        confirmed = self._table.filter(verdict="confirmed")["sentence"]
        among = f"among {counted(self.n_compared, 'rate')} compared"
        dates = by_dates(self._table)
        if confirmed.is_empty():
            return f"No difference between {names} is confirmed, {among}.{dates}"
        ways = counted(len(confirmed), "way")
        return f"{capitalised(names)} differ in {ways}, {among}.{dates} {confirmed[0]}"

    def _page(self) -> Page:
        return of_contrast(self)

    def plot(self, top: int = 12, *, ax: Axes | None = None) -> Axes:
        """Each group's rate and interval in the first `top` rows. Hollow ones are unconfirmed."""
        table = self._table.head(whole_number("top", top, 1))
        return draw_contrast(table, self._rates, self.groups, ax)


def contrast(
    data: AnyData,
    other: AnyData | None = None,
    *,
    by: str | None = None,
    names: Sequence[str] | None = None,
    seed: int = 0,
    client: Any = None,
) -> Contrast:
    """Which steps, stops, waits and states ever reached differ between groups.

    All the data is used. Whole units are permuted, so that the chance of confirming anything
    between groups that don't differ is 1%.

    Parameters
    ----------
    data : Sequences or a scan
        All groups, or the first of two.
    other : Sequences or a scan, optional
        The second group.
    by : str, optional
        In place of `other`, the attribute whose values are the groups. Events without a value are
        left out, and a unit that lies in several groups is compared with itself.
    names : two str, optional
        What to call `data` and `other`. By default their files' names, or first and second.
    seed : int
        Fixes the permutations.
    client : dask.distributed.Client, optional
        Its workers then hold and count the data.

    Returns
    -------
    Contrast

    Examples
    --------
    >>> import seqmine as sm
    >>> paths, arms = ["ab"] * 50 + ["ac"] * 50, ["old"] * 45 + ["new"] * 55
    >>> found = contrast(sm.Sequences.from_lists(paths, attributes={"arm": arms}), by="arm")
    >>> found.table().filter(kind="step").select("source", "verdict").rows()
    [('a', 'confirmed')]
    """
    data, seed = weighing_something(placed(data, client)), whole_number("seed", seed)
    if isinstance(other, str):
        raise InputError(f"other must be Sequences. To compare by an attribute, use by={other!r}.")
    if (other is None) == (by is None):
        raise InputError(
            f"A contrast needs either {flag('by')} with an attribute, or a second data set"
            + (", but not both." if by is not None else ". There is one group only.")
        )
    if other is not None:
        second = weighing_something(beside(data, other, "other"))
        sides = [Side(data, Whole(0)), Side(second, Whole(1))]
        groups, notes = _names(sides[0].data, sides[1].data, names), list[str]()
    elif names is not None:
        raise InputError("names is for two data sets. With by=, the values name the groups.")
    else:
        values, notes = by_value(data, str(by))
        sides, groups = [Side(data, values)], values.names
    tallies = Tallies(sides, len(groups), seed)
    weights = dict.fromkeys(side.data.weight for side in sides)
    rows = _Rows(tallies, groups, by, data.has_clock, any(weights), seed)
    table, rates = rows.tables()
    notes += _notes(tallies, groups, by, data)
    if rows.are_periods:
        notes.append("The groups hardly overlap in time, so whatever changed with time shows here.")
    notes += [note for name in weights for note in weighting_note(name, "Rates and medians")]
    if any(weights) and not all(weights):
        notes.append(f"{quoted(groups[list(weights).index(None)])} has no weights.")
    sizes = tuple(tallies.blocks.n_units.tolist())
    if by is None:
        intro = Intro.of_groups(groups, (side.data for side in sides))
    else:
        intro = Intro.of(data).grouped(by, dict(zip(groups, sizes, strict=True)), _noun(data))
    return Contrast(groups, sizes, len(tallies.kinds), tuple(notes), table, rates, intro)


def _names(first: Data, second: Data, given: Sequence[str] | None) -> tuple[str, ...]:
    names = (first.origin.name, second.origin.name)
    if given is not None:
        if len(found := tuple(map(str, as_list(given)))) != 2 or found[0] == found[1]:
            raise InputError(f"names must be two different names, not {given!r}.")
    else:
        found = names if all(names) and names[0] != names[1] else ("first", "second")
    for name, data in zip(found, (first, second), strict=True):
        if not data.n_events:
            raise InputError(f"There is one group only: {name} has no events. Check its filters.")
    return found


def _noun(data: Data) -> str:
    return "sequence" if data.n_units == len(data) else "unit"


def _notes(tallies: Tallies, groups: Sequence[str], by: str | None, data: Data) -> Iterator[str]:
    blocks = tallies.blocks
    noun = _noun(data)
    sizes = (f"{quoted(g)} {n:,}" for g, n in zip(groups, blocks.n_units.tolist(), strict=True))
    yield (
        f"The {noun}s ({', '.join(sizes)}) were permuted {N_PERMUTATIONS} times. Between groups "
        f"that don't differ, the chance of confirming anything is {LIST_ALPHA:.0%}."
    )
    if blocks.n_shared and (by is not None or noun == "unit"):
        shared = counted(blocks.n_shared, noun)
        yield f"In several groups, and so compared with themselves: {shared}."
    if few := [quoted(g) for g, n in zip(groups, blocks.n_units, strict=True) if n < _FEW_UNITS]:
        yield f"With so few {noun}s in {listed(few)}, even a large difference may go unconfirmed."
    if tallies.by_event:
        yield f"{by} changes within sequences: a step counts for its first event's group."
    if tallies.n_recent:
        yield (
            "Left out of steps, stops and waits, since the log may have cut them: "
            f"{counted(tallies.n_recent, 'event')}."
        )
    if tallies.n_early:
        yield (
            f"Left out: {counted(tallies.n_early, 'sequence')} at the log's start, which may have "
            "begun before it. The groups differ in how many they have, if only by chance."
        )
    if tallies.is_end_uneven:
        yield (
            "The groups differ in how many sequences begin near the log's end, if only by chance. "
            "So that this favours none, steps that the end may have cut are left out."
        )
    if np.isfinite(tallies.window) and REACH in tallies.kinds:
        yield (
            f"Each sequence has {spelt(tallies.window, data.has_clock)} to reach a state, "
            "and younger ones are left out of those rates."
        )
    if not tallies.has_times:
        yield "No waits are compared: that needs times, of one kind in all groups."
    if tallies.is_capped:
        yield "Only the commonest steps and states are compared."


class _Rows:
    """Tests the rates, and words those worth telling."""

    def __init__(
        self,
        tallies: Tallies,
        groups: Sequence[str],
        by: str | None,
        has_clock: bool,
        is_weighted: bool,
        seed: int,
    ) -> None:
        self.is_weighted = is_weighted
        self.tallies, self.groups, self.by, self.has_clock = tallies, groups, by, has_clock
        chosen = (tallies.blocks.groups[:, None] == np.arange(len(groups))).astype(float)
        levelled = tallies.counts.levelled(tallies.blocks.groups)
        scores, rows = levelled.scores(chosen).round(9), np.arange(len(tallies.kinds))
        # Of two groups, the second is told against the first.
        self.group = np.abs(scores).argmax(axis=1) if len(groups) > 2 else 0 * rows + 1
        self.score, self.each = scores[rows, self.group], tallies.counts.rates(chosen)
        self.own = self.each[:, rows, self.group]
        self.rest = tallies.counts.rates(1 - chosen)[:, rows, self.group]
        self.p_values = p_values(levelled, tallies.blocks, seed)
        # The other groups count by their weights in the figures, and by their sizes in the test.
        is_reversed = self.score * (self.own[1] - self.rest[1]) < 0
        self.score[is_reversed], self.p_values[is_reversed] = 0, 1
        self.left, self.same_dates = np.ones(len(rows)), np.full((2, len(rows)), np.nan)
        sure, self.are_periods = np.flatnonzero(self.p_values <= LIST_ALPHA), False
        if tallies.has_dates and len(sure):
            *self.same_dates[:, sure], self.left[sure], are_periods = tallies.at_same_dates(
                sure, self.group[sure]
            )
            self.are_periods = bool(are_periods.mean() > 0.5)

    def _verdict(self, row: int) -> str:
        if self.p_values[row] > LIST_ALPHA:
            return INCONCLUSIVE
        return BY_DATES if self.left[row] < EXPLAINED else CONFIRMED

    def _told(self) -> dict[int, int | None]:
        """The rows to tell, each with the step that mirrors it, if one does."""
        tallies, moves = self.tallies, self.own[1] - self.rest[1]
        told, leaders, n_doubtful = dict[int, int | None](), dict[object, int](), 0
        moved = np.bincount(tallies.sources, np.nan_to_num(np.abs(moves)) * (tallies.kinds == STEP))
        is_explained = self.left < EXPLAINED
        clarity = np.abs(self.score) * np.where(is_explained, 1, self.left)
        order = np.lexsort((-self.score, -clarity, is_explained, self.p_values > LIST_ALPHA))
        for row in order.tolist():
            if not self.score[row]:
                break
            source = tallies.sources[row]
            if tallies.kinds[row] == STEP and abs(moves[row]) >= _MIRROR * moved[source] / 2:
                leader = leaders.setdefault((source, self.group[row]), row)
                if moves[leader] * moves[row] < 0:
                    told[leader] = (
                        row if self._verdict(row) == self._verdict(leader) != INCONCLUSIVE else None
                    )
                    continue
            n_doubtful += self.p_values[row] > LIST_ALPHA
            if n_doubtful > _DOUBTFUL:
                break
            told[row] = None
        # Of the step that is the rule in both groups and its exception, the exception is the news.
        is_rule = np.minimum(self.own[1], self.rest[1]) > 0.5
        return dict(
            (mirror, row) if mirror is not None and is_rule[row] else (row, mirror)
            for row, mirror in told.items()
        )

    def tables(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        tallies, told = self.tallies, self._told()
        waits = np.array([row for row in told if tallies.kinds[row] == WAIT], np.int64)
        medians = dict(zip(waits.tolist(), tallies.medians(waits, self.group[waits]), strict=True))
        rows = [self._row(row, mirror, medians.get(row)) for row, mirror in told.items()]
        durations = ["median", "other_median", "usual_wait"] * self.has_clock
        lengths = dict.fromkeys(durations, pl.Duration("us"))
        rates = [
            (number, name, int(n), *rest)
            for number, row in enumerate(told)
            for name, (n, *rest) in zip(self.groups, self.each[:, row].T.tolist(), strict=True)
            if n
        ]
        return (
            pl.DataFrame(rows, _COLUMNS | lengths, orient="row"),
            pl.DataFrame(rates, _RATES, orient="row"),
        )

    def _row(self, row: int, mirror: int | None, medians: np.ndarray | None) -> tuple[Any, ...]:
        tallies, texts = self.tallies, self.tallies.labels.texts
        (n, rate, low, high), (m, other, least, most) = self.own[:, row], self.rest[:, row]
        kind, source, target = str(tallies.kinds[row]), tallies.sources[row], tallies.targets[row]
        states = texts[source], texts[target] if target >= 0 else None
        lengths: list[Any] = [None] * 3
        if medians is not None:
            lengths = [*medians.tolist(), float(tallies.usual[row])]
            lengths = [timedelta(seconds=one) if self.has_clock else one for one in lengths]
        return (
            sentence(self._words(row, mirror, medians), self._verdict(row)),
            self._verdict(row),
            kind,
            *(states[::-1] if kind == REACH else states),
            self.groups[self.group[row]],
            *(rate, other, rate - other),
            # Newcombe's interval, from the two of Wilson.
            rate - other - np.hypot(rate - low, most - other),
            rate - other + np.hypot(high - rate, other - least),
            *lengths[:2],
            *(int(n), int(m), self.p_values[row], lengths[2]),
            np.subtract(*self.same_dates[:, row]) if self.left[row] < 1 else None,
        )

    def _words(self, row: int, mirror: int | None, medians: np.ndarray | None) -> str:
        tallies, kind, is_up = self.tallies, self.tallies.kinds[row], self.score[row] > 0
        is_sure, labels = self.p_values[row] <= LIST_ALPHA, tallies.labels.labels
        source, target = (
            quoted(labels[codes[row]]) for codes in (tallies.sources, tallies.targets)
        )
        name = quoted(self.groups[self.group[row]])
        opening = f"in {name}" if self.by is None else f"where {self.by} is {name}"
        others = quoted(self.groups[0]) if len(self.groups) == 2 else "the others"
        shares = np.array([self.own[1, row], self.rest[1, row], *self.same_dates[:, row]])
        if is_turned := tells_exceptions(kind, *shares[:2]):
            shares, is_up = 1 - shares, not is_up
        often, may = "more often" if is_up else "less often", "" if is_sure else "may "
        rates, dated = two_rates(*shares[:2]), "it is"
        n, m = int(self.own[0, row]), int(self.rest[0, row])
        noun = {STOPS: "event", REACH: "sequence"}.get(kind, "step")
        own, rest = f"{rates[0]} of {counted(n, noun)}", f"{rates[1]} of {m:,} for {others}"
        figures = f"{own}, against {rest}"
        if kind == STEP:
            what = f"followed by {'a state other than ' * is_turned}{target}"
            what = "left" if is_turned and source == target else what
            claim = f"{source} {'is' if is_sure else 'may be'} {often} {what}"
            if mirror is not None and self.left[row] == 1:
                instead = quoted(labels[tallies.targets[mirror]])
                figures += ". It is {} often {}: {} against {}".format(
                    "less" if is_up else "more",
                    instead,
                    *two_rates(self.own[1, mirror], self.rest[1, mirror]),
                )
        elif kind == STOPS:
            claim = f"sequences {may}{often} {'go on' if is_turned else 'stop'} after {source}"
        elif kind == REACH:
            claim = f"sequences {may}{often} {'fail to ' * is_turned}reach {source}"
            if tallies.late[row] > _LATE:
                claim += f" within {spelt(tallies.window, self.has_clock)}"
        else:
            assert medians is not None
            one, two, usual = (spelt(x, self.has_clock) for x in (*medians, tallies.usual[row]))
            dated = f"the share that take over {usual} is"
            speed = "slower" if is_up else "quicker"
            what = f"the step from {source} to {target}"
            what = f"the next step after {source}" if tallies.targets[row] < 0 else what
            claim = f"{what} {'is' if is_sure else 'may be'} {speed}"
            if one == two:
                figures = f"both medians are {one}, but {own} take over {usual}, against {rest}"
            else:
                figures = (
                    f"a median of {one} in {counted(n, noun)}, against {two} in {m:,} for {others}"
                )
        if kind != REACH and tallies.is_cut[tallies.sources[row]]:
            claim += long_pauses(kind, spelt(tallies.longest, self.has_clock))
        if self.left[row] < 1:
            among = "At" if tallies.by_event else "Among sequences that start at"
            figures += f". {among} the same dates, {dated} {percent(shares[2])}"
            figures += f" against {percent(shares[3])}"
        return f"{opening}, {claim}{', with weights' * self.is_weighted}: {figures}"
