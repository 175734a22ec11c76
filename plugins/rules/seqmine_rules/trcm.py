"""How rules change from window to window: transaction-based rule change mining (TRCM)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import AnyData, flag
from seqmine.errors import InputError, counted, listing, whole_number
from seqmine.runtime import Tabular, progress
from seqmine_rules import plots, windows
from seqmine_rules.association import Rules, Side
from seqmine_rules.lattice import checked_length, frequent
from seqmine_rules.matching import CHANGES, DEAD, NEW, Matches, match
from seqmine_rules.settings import MAX_RULES_PER_WINDOW, within
from seqmine_rules.transactions import Baskets, as_baskets

# A share suits windows of any size, and the count keeps chance pairs of small ones out.
_USUAL_FRACTION, _USUAL_COUNT = 0.03, 5
_MOST_WINDOWS = 2000  # Each window takes a search of its own.
_SIDES = ("antecedent", "consequent")
_MEASURES = ("support", "confidence", "lift")


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Tabular):
    """One rule, and what it turns into, through the windows."""

    name: str
    windows: tuple[str, ...]
    _rows: pl.DataFrame

    def table(self) -> pl.DataFrame:
        """Columns: window, change, antecedent, consequent, support, confidence, lift."""
        return self._rows

    def summary(self) -> str:
        alive, first = self._rows["support"].count(), self._rows["window"][0]
        return f"{self.name} first holds in {first}, and is traced in {counted(alive, 'window')}."

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """A timeline with a row for each form that the rule takes."""
        return plots.draw_timeline(self._rows, self.windows, self._rows.height, ax)


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Tabular):
    """The rules of each window, each classed by its best match in the window before."""

    windows: tuple[str, ...]
    rules: tuple[Rules, ...]
    notes: tuple[str, ...]
    _back: tuple[Matches, ...]  # per window, its rules' predecessors
    _forth: tuple[Matches, ...]  # per window but the last, their successors

    def table(self) -> pl.DataFrame:
        """A row per rule and window. A dead rule has its row in the first window without it.

        Columns: window, change, antecedent, consequent, support, confidence, lift,
        previous_antecedent, previous_consequent, antecedent_similarity, consequent_similarity.
        """
        parts = []
        for at, back in enumerate(self._back):
            before = self.rules[max(at - 1, 0)]
            matched = pl.Series(back.other >= 0)
            previous = {
                f"previous_{name}": before.lattice.column(np.append(side, -1)[back.other])
                for name, side in zip(_SIDES, before.splits[1:], strict=True)
            }
            similar = {
                f"{name}_similarity": pl.Series(values).set(~matched, None)
                for name, values in zip(_SIDES, (back.p, back.q), strict=True)
            }
            alive = self._rows(at, np.arange(len(back.kind)), back.kind)
            parts.append(alive.with_columns(**previous, **similar))
            if at:
                parts.append(self._dead(at, np.flatnonzero(self._forth[at - 1].other < 0)))
        return pl.concat(parts, how="diagonal")

    def _rows(self, at: int, rows: np.ndarray, kinds: np.ndarray) -> pl.DataFrame:
        table, change = self.rules[at].take(rows).table(), pl.Series("change", CHANGES)
        table = table.with_columns(change.gather(kinds), window=pl.lit(self.windows[at]))
        return table.select("window", "change", *_SIDES, *_MEASURES)

    def _dead(self, at: int, rows: np.ndarray) -> pl.DataFrame:
        last = self._rows(at - 1, rows, np.full(len(rows), DEAD))
        return last.drop(_MEASURES).with_columns(window=pl.lit(self.windows[at]))

    def counts(self) -> pl.DataFrame:
        """A row per window: its baskets, its least support, and the rules of each class."""
        kinds = np.array([np.bincount(back.kind, minlength=len(CHANGES)) for back in self._back])
        kinds[1:, DEAD] = [np.count_nonzero(forth.other < 0) for forth in self._forth]
        columns: dict[str, Any] = {
            "window": self.windows,
            "baskets": [rules.lattice.n_baskets for rules in self.rules],
            "min_count": [rules.min_count for rules in self.rules],
        }
        return pl.DataFrame(columns | {n: kinds[:, CHANGES.index(n)] for n in plots.MARKS})

    def summary(self) -> str:
        totals = self.counts().select(*plots.MARKS).sum().row(0, named=True)
        classes = ", ".join(f"{n:,} {name}" for name, n in totals.items())
        return f"The rules of {len(self.windows):,} windows: {classes}."

    def trace(self, antecedent: Side, consequent: Side, *, follow: bool = True) -> Trace:
        """The rule's class in each window. Where it doesn't hold, follow its best successor.

        A successor is classed against the trace's row before it. With `follow=False`, there are
        rows only where the rule itself holds or dies.
        """
        own = [rules.index(antecedent, consequent) for rules in self.rules]
        if max(own) < 0:
            raise InputError(
                f"No window has the rule {antecedent} ⇒ {consequent}. "
                f"Lower {flag('min_count')} or {flag('min_confidence')}, or see the table."
            )
        parts, row = [], -1
        for at, held in enumerate(own):
            forth = self._forth[at - 1]
            successor = int(forth.other[row]) if row >= 0 else -1
            if held >= 0:
                row, kind = held, self._back[at].kind[held]
            elif follow and successor >= 0:
                row, kind = successor, forth.kind[row]
            else:
                if row >= 0 and successor < 0:
                    parts.append(self._dead(at, np.array([row])))
                row = -1
                continue
            parts.append(self._rows(at, np.array([row]), np.array([kind])))
        name = str(self.rules[int(np.argmax(own))][max(own)])
        return Trace(name, self.windows, pl.concat(parts, how="diagonal"))

    def plot(self, top: int = 20, *, ax: Axes | None = None) -> Axes:
        """A timeline of the rules with the most support, with their class in each window."""
        return plots.draw_timeline(self.table(), self.windows, whole_number("top", top, 1), ax)

    def plot_counts(self, *, ax: Axes | None = None) -> Axes:
        """The rules of each class per window, as stacked bars."""
        return plots.draw_counts(self.counts(), ax)


def changes(
    data: AnyData | Baskets,
    min_count: int | None = None,
    *,
    window: windows.Window = None,
    min_fraction: float | None = None,
    min_confidence: float = 0.5,
    antecedent_similarity: float = 0.5,
    consequent_similarity: float = 0.5,
    max_length: int | None = None,
    max_rules: int = MAX_RULES_PER_WINDOW,
) -> Changes:
    """Mine each window's rules, and class them against those of the window before.

    Parameters
    ----------
    data : Sequences or Baskets
        Sequences are cut into baskets as `baskets` does by default.
    min_count, min_fraction : optional
        The least support in each window. By default 3% of its baskets, and at least 5.
    window : str or number, optional
        A length such as "month", "2w" or "500 baskets", or a number for numeric times. By default
        the longest unit that gives eight windows.
    antecedent_similarity, consequent_similarity : float
        Two sides are similar if their shared items are at least this share of the larger one.
    min_confidence, max_length, max_rules
        As in `rules`, for each window.

    Returns
    -------
    Changes
        Each rule in each window as new, emerging, unexpected or dead.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> found = changes(Sequences.from_lists(["ab", "ab", "cd", "cd"]), 2, window="2 baskets")
    >>> found.counts().select("new", "dead").rows()
    [(2, 0), (2, 2)]
    """
    confidence, longest = within("min_confidence", min_confidence), checked_length(max_length)
    similar = (
        within("antecedent_similarity", antecedent_similarity, 0.01),
        within("consequent_similarity", consequent_similarity, 0.01),
    )
    most, baskets = whole_number("max_rules", max_rules, 1), as_baskets(data)
    cuts, parts = cut_up(baskets, window, "Rule change")
    supports = [least_in_window(part, min_count, min_fraction, _USUAL_FRACTION) for part in parts]
    found: list[Rules] = []
    pairs = []
    with progress("Mining the windows", len(cuts)) as advance:
        for label, part, least in zip(cuts.labels, parts, supports, strict=True):
            try:
                found.append(Rules.of(frequent(part, least, longest), confidence, most))
                if len(found) > 1:
                    pairs.append(match(found[-2], found[-1], similar))
            except InputError as error:
                raise InputError(f"The window {label}, at a support of {least}: {error}") from None
            advance()
    back, forth = zip(*pairs, strict=True)
    first, notes = Matches.none(len(found[0])), _notes(baskets, cuts)
    return Changes(cuts.labels, tuple(found), notes, (first, *back), forth)


def cut_up(
    baskets: Baskets, window: windows.Window, purpose: str, about: int = 8
) -> tuple[windows.Windows, list[Baskets]]:
    """The windows, by default `about` as many or more, and the baskets of each."""
    cuts = windows.cut(baskets.times, len(baskets), window, about=about)
    if not 2 <= len(cuts) <= _MOST_WINDOWS:
        raise InputError(
            f"{purpose} takes 2 to {_MOST_WINDOWS:,} windows, and the baskets fall into {cuts}. "
            f"Choose another {flag('window')}."
        )
    return cuts, [baskets.take(rows) for rows in cuts.members()]


def least_in_window(
    part: Baskets, min_count: int | None, min_fraction: float | None, usual_fraction: float
) -> int:
    """The least support in a window, in baskets."""
    if min_count is None and min_fraction is None:
        return max(sm.patterns.least_support(part.sequences, None, usual_fraction), _USUAL_COUNT)
    return sm.patterns.least_support(part.sequences, min_count, min_fraction)


def _notes(baskets: Baskets, cuts: windows.Windows) -> tuple[str, ...]:
    notes = [f"The baskets fall into {cuts}. All rules of the first count as {CHANGES[NEW]}."]
    if partial := windows.partial_ends(cuts, baskets.times):
        notes.append(f"Less than half covered: {listing(cuts.labels[end] for end in partial)}.")
    return (*baskets.notes, *notes)
