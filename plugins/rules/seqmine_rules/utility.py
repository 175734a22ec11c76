"""Rules that pay, and do so in window after window."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy.special import ndtr
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import AnyData, flag, offsets_of
from seqmine.errors import InputError, counted, listing, unknown, whole_number
from seqmine.runtime import Tabular, chunks, parallel_map
from seqmine_rules import plots, windows
from seqmine_rules.association import Rule, Rules, Side, support_for
from seqmine_rules.lattice import checked_length, frequent
from seqmine_rules.ledger import Ledger
from seqmine_rules.settings import CANDIDATES, MAX_RULES, within
from seqmine_rules.transactions import Baskets, as_baskets

_CELLS_PER_TASK = 2**20
_ROUNDING = 1e-9  # Sums of prices that differ by less than this share are equal.


@dataclass(frozen=True, kw_only=True)
class Criteria:
    """What a rule needs to be consistent, and to be frequent. `paying` describes the fields."""

    min_utility: float
    min_probability: float = 0.8
    min_confidence: float = 0.5
    min_count: int | None = None
    min_fraction: float | None = None
    max_length: int | None = None
    candidates: int = CANDIDATES
    max_rules: int = MAX_RULES

    def __post_init__(self) -> None:
        if not within("min_utility", self.min_utility, 0, 1e300):
            raise InputError(f"{flag('min_utility')} must be above 0.")
        within("min_probability", self.min_probability, 0.5, 0.999999)
        within("min_confidence", self.min_confidence)
        checked_length(self.max_length)
        whole_number("candidates", self.candidates, 1)
        whole_number("max_rules", self.max_rules, 1)

    def fewest_windows(self, n: int) -> int:
        """A consistent rule occurs in at least this many of `n` windows.

        Its mean exceeds z·sd, and in k windows, (sd / mean)² ≥ n² (1/k − 1/n) / (n − 1).
        """
        z2 = NormalDist().inv_cdf(self.min_probability) ** 2
        return max(1, int(n * n * z2 / (n - 1 + n * z2)))


@dataclass(frozen=True, eq=False, repr=False)
class PayingRules(Tabular):
    """The consistent rules, and beside them the merely frequent ones.

    The leading rules come first, by falling mean utility, and then those that repeat their sales.
    Its length and its iteration are those of the consistent rules. `searched_count` is the support
    below which no rule was tried, or None if no rarer rule can be consistent.
    """

    criteria: Criteria
    min_count: int
    searched_count: int | None
    notes: tuple[str, ...]
    _rules: Rules
    _fits: pl.DataFrame
    _itemsets: sm.patterns.Patterns
    _ledger: Ledger
    _leading: pl.DataFrame

    def __len__(self) -> int:
        return int(self._fits["consistent"].sum())

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._rules.take(np.arange(len(self))))

    @property
    def windows(self) -> tuple[str, ...]:
        return self._ledger.labels

    def table(
        self, which: Literal["all", "consistent", "frequent"] = "all", *, distinct: bool = False
    ) -> pl.DataFrame:
        """The rules that are consistent, those that plain frequency returns by support, or all.

        Columns: antecedent, consequent, support, confidence, lift, mean_utility, sd_utility,
        probability, windows_cleared, consistent, frequent. Rules with the same items have the same
        utility, and `distinct` keeps the one of highest lift.
        """
        if which not in ("all", "consistent", "frequent"):
            raise unknown("table", which, ("all", "consistent", "frequent"))
        table = self._rules.table().hstack(self._fits)
        if distinct:
            table = table[self._distinct]
        if which == "frequent":
            return table.filter(which).sort("support", descending=True, maintain_order=True)
        return table if which == "all" else table.filter(which)

    def leading(self) -> pl.DataFrame:
        """The consistent rules whose value is mostly not that of a better rule, or of its item.

        Beside the columns of `table`, `main_item` brings the most, which is `main_share` of the
        value, and `repeats` counts the other rules that it stands for.
        """
        n = self._leading.height
        rules = self._rules.take(np.arange(n)).table()
        return pl.concat([rules, self._fits[:n], self._leading], how="horizontal")

    @property
    def _distinct(self) -> np.ndarray:
        return np.sort(np.unique(self._rules.splits.whole, return_index=True)[1])

    def summary(self) -> str:
        frequent, wanted = self._fits.filter("frequent"), self.criteria
        return (
            f"Consistent: {counted(len(self), 'rule')}, with a probability of at least "
            f"{wanted.min_probability:g} to bring {wanted.min_utility:,.10g} in a window, over "
            f"{len(self.windows):,} windows. Without those that repeat a better one: "
            f"{self._leading.height:,}. Plain frequency (a support of {self.min_count:,}) "
            f"returns {frequent.height:,}, with {frequent['consistent'].sum():,} of those."
        )

    def history(self, antecedent: Side, consequent: Side) -> pl.DataFrame:
        """One of the table's rules in each window. Columns: window, utility, cleared."""
        if (row := self._rules.index(antecedent, consequent)) < 0:
            raise InputError("That rule is neither consistent nor frequent. See table().")
        utility = self._utilities(np.array([row]))[0]
        cleared = _clears(utility, self.criteria.min_utility)
        return pl.DataFrame({"window": self.windows, "utility": utility, "cleared": cleared})

    def _utilities(self, rows: np.ndarray) -> np.ndarray:
        return self._ledger.utilities(self._itemsets[self._rules.splits.whole[rows]])

    def plot(self, top: int = 20, *, ax: Axes | None = None) -> Axes:
        """Utility by window, for the leading rules and the most frequent inconsistent ones."""
        top, rows = whole_number("top", top, 1), self._distinct
        passed, failed = rows[: self._leading.height], rows[rows >= len(self)]
        passed = passed[: max(top - len(failed), (top + 1) // 2)]
        rows = np.append(passed, failed[: top - len(passed)])
        names, threshold = list(map(str, self._rules.take(rows))), self.criteria.min_utility
        return plots.draw_utilities(names, self._utilities(rows), self._fits[rows], threshold, ax)


def paying(
    data: AnyData | Baskets,
    min_utility: float,
    *,
    window: windows.Window = None,
    horizon: int | None = None,
    keep_partial: bool = False,
    **criteria: Any,
) -> PayingRules:
    """The rules that surely bring `min_utility` in a window, beside the merely frequent ones.

    Parameters
    ----------
    data : Sequences or Baskets
        Sequences are cut into baskets as `baskets` does by default.
    min_utility : float
        What a rule's items should be worth in a window, in the baskets that hold all of them.
    window : str or number, optional
        A length such as "month", "2w" or "500 baskets", or a number for numeric times. By default
        the longest unit that gives eight windows.
    horizon : int, optional
        Use only this many of the latest windows.
    keep_partial : bool
        Also use a first or last window that the data covers less than half of.
    **criteria
        `min_probability` (0.8) is how surely. `min_count` or `min_fraction` is what plain frequency
        asks; a consistent rule may be rarer. `candidates` is how many itemsets to try, from the
        most frequent down. `min_confidence`, `max_length` and `max_rules` are as in `rules`, over
        all windows together.

    Returns
    -------
    PayingRules
        `leading()` has each fact once, and `table()` every rule.

    Examples
    --------
    >>> data = sm.Sequences.from_lists([["tea", "milk"]] * 6)
    >>> from seqmine_rules import baskets
    >>> priced = baskets(data, price={"tea": 3, "milk": 1})
    >>> found = paying(priced, 5, window="2 baskets")
    >>> found.leading().select("main_item", "mean_utility").rows()
    [('tea', 8.0)]
    """
    wanted, baskets = Criteria(min_utility=min_utility, **criteria), as_baskets(data, priced=True)
    cuts = windows.cut(baskets.times, len(baskets), window)
    partial = [] if keep_partial else windows.partial_ends(cuts, baskets.times)
    used = np.delete(np.arange(len(cuts)), partial)
    if horizon is not None:
        used = used[-whole_number("horizon", horizon, 2) :]
    notes = [*baskets.notes, f"The baskets fall into {cuts}."]
    if partial:
        names = listing(cuts.labels[end] for end in partial)
        notes.append(f"Left out as less than half covered: {names}. See {flag('keep_partial')}.")
    rows = np.flatnonzero((cuts.index >= used[0]) & (cuts.index <= used[-1]))
    baskets, labels = replace(baskets.take(rows), notes=tuple(notes)), cuts.labels[used[0] :]
    return judge(Ledger(baskets, cuts.index[rows] - used[0], labels[: len(used)]), wanted)


def judge(ledger: Ledger, wanted: Criteria) -> PayingRules:
    """Fit each candidate's utility, and keep the rules that are consistent or frequent."""
    baskets = ledger.baskets
    baskets.require_values()
    if len(ledger.labels) < 2:
        raise InputError(
            "Consistency needs two windows or more, and there is only one. "
            f"Choose a shorter {flag('window')}, or add more."
        )
    least, notes = support_for(baskets, wanted.min_count, wanted.min_fraction, wanted.max_length)
    itemsets, searched = _candidates(ledger, wanted, least)
    if searched is not None:
        notes += (f"Rules in under {searched:,} baskets were not tried: see {flag('candidates')}.",)
    fits = _fitted(ledger, itemsets, wanted.min_utility).with_columns(
        consistent=pl.col("probability") >= wanted.min_probability,
        frequent=pl.Series(itemsets.supports >= least),
    )
    listed = (fits["consistent"] | fits["frequent"]).to_numpy()
    rules = Rules.of(itemsets, wanted.min_confidence, wanted.max_rules, listed)
    passed, mean = (fits[n].to_numpy()[rules.splits.whole] for n in ("consistent", "mean_utility"))
    rules = rules.take(np.lexsort((-np.where(passed, mean, rules.supports), ~passed)))
    rules, leading = _leaders_first(rules, int(passed.sum()), itemsets, ledger)
    fits = fits[rules.splits.whole]
    return PayingRules(wanted, least, searched, notes, rules, fits, itemsets, ledger, leading)


def _leaders_first(
    rules: Rules, n_consistent: int, itemsets: sm.patterns.Patterns, ledger: Ledger
) -> tuple[Rules, pl.DataFrame]:
    """Move the consistent rules that count new sales to the front, and describe them."""
    wholes = rules.splits.whole[:n_consistent]
    _, firsts, sizes = np.unique(wholes, return_index=True, return_counts=True)
    firsts, sizes = np.sort(firsts), sizes[np.argsort(firsts)]
    folded = ledger.folded(itemsets[wholes[firsts]])
    leaders = folded["leader"].to_numpy()
    leads = leaders == np.arange(len(leaders))
    repeats = np.bincount(leaders, sizes, len(leaders)).astype(np.int64) - 1
    order = np.append(firsts[leads], np.delete(np.arange(len(rules)), firsts[leads]))
    return rules.take(order), folded.drop("leader").with_columns(repeats=repeats).filter(leads)


def _candidates(
    ledger: Ledger, wanted: Criteria, min_count: int
) -> tuple[sm.patterns.Patterns, int | None]:
    """The frequent itemsets, and rarer ones while there is room. Also where that ran out."""
    floor, longest = wanted.fewest_windows(len(ledger.labels)), wanted.max_length
    itemsets = frequent(ledger.baskets, min_count, longest)
    if min_count <= floor:
        return itemsets, None
    if len(itemsets) >= wanted.candidates:
        return itemsets, min_count
    best = sm.patterns.top_k(
        ledger.baskets.sequences, wanted.candidates, min_count=floor, max_length=longest
    )
    if len(best) < wanted.candidates:
        return best, None
    return best[best.supports > best.min_count], best.min_count + 1  # top_k may omit some ties.


def _clears(utility: np.ndarray, threshold: float) -> np.ndarray:
    return utility >= threshold * (1 - _ROUNDING)


def _fitted(ledger: Ledger, itemsets: sm.patterns.Patterns, threshold: float) -> pl.DataFrame:
    """Per itemset, the normal distribution of its utility, and its mass above the threshold."""

    def task(bounds: tuple[int, int]) -> pl.DataFrame:
        utility = ledger.utilities(itemsets[slice(*bounds)])
        mean, sd = utility.mean(axis=1), utility.std(axis=1, ddof=1)
        varies = sd > _ROUNDING * np.abs(mean)
        above = ndtr((mean - threshold) / np.where(varies, sd, 1))
        columns = {
            "mean_utility": mean,
            "sd_utility": sd * varies,
            "probability": np.where(varies, above, _clears(mean, threshold)),
            "windows_cleared": _clears(utility, threshold).sum(axis=1),
        }
        return pl.DataFrame(columns)

    empty = task((0, 0))  # This builds the itemsets' index once, before the threads need it.
    costs = offsets_of(itemsets.supports + len(ledger.labels))
    return pl.concat([empty, *parallel_map(task, chunks(costs, _CELLS_PER_TASK))])
