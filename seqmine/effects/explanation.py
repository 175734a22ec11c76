"""An explanation: its rows with their verdicts, and the model that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import AnyData, Data, Label, Sequences, placed
from seqmine.data.labels import quoted
from seqmine.data.wording import percent
from seqmine.effects import sentences
from seqmine.effects.clauses import condition
from seqmine.effects.model import Covers, Effect, EffectModel
from seqmine.effects.outcomes import Outlook
from seqmine.effects.page import page_of
from seqmine.effects.testing import Measured, as_told
from seqmine.errors import InputError, capitalised, counted, whole_number
from seqmine.evidence import Hypothesis, Target, register
from seqmine.evidence.gains import Gain
from seqmine.evidence.quotes import FATES, fate_of
from seqmine.evidence.steps import Steps
from seqmine.evidence.verdicts import holm
from seqmine.mining.features import Timeline
from seqmine.pages import Intro, Page, Reported
from seqmine.runtime.files import PathLike

# The error rate over one list. A run has up to three lists and a ranking, and stays within 5%.
LIST_ALPHA = 0.01
_NAMED_RISKS, _NAMED_STEPS = 3, (1, 2, 3, 5, 10, 20, 50)  # in the notes; the tables have all
_REFINEMENT = 0.5  # of a row's gain. With more, a second cut tells a story of its own.
_SLIGHT = 1.05  # a ratio of odds, as of 26% to 25%; below it, a reader sees no difference
_COMMON = 30  # sequences, for a state's risk to be named there
_CLEARLY = 2  # standard errors, by which that risk must exceed the rate among all

_COLUMNS = {
    "sentence": pl.String,
    "condition": pl.String,
    "observed": pl.Float64,
    "expected": pl.Float64,
    "steps": pl.Int64,
    "units": pl.Int64,
    "gain_bits": pl.Float64,
    "gain_se": pl.Float64,
    "verdict": pl.String,
    "miner": pl.String,
}


@register("effects.row")
@dataclass(frozen=True)
class Row:
    """One effect, tested. In a retest, `fate` says what became of it since `before`."""

    claim: str
    figures: str
    condition: str
    miner: str
    verdict: str
    measured: Measured
    before: Measured | None = None
    fate: str = ""

    @property
    def sentence(self) -> str:
        doubt = "not the best condition" if self.measured.better_rival else "not confirmed"
        opening = FATES.get(self.fate) or ("" if self.verdict == "confirmed" else doubt)
        words = f"{opening}: " * bool(opening) + f"{self.claim}: {self.figures}."
        if self.before is not None:
            words += f" Before, it was {sentences.earlier_figures(self.before)}."
        return capitalised(words)

    def without_examples(self) -> Row:
        shown = self.measured.illustration
        shown = shown and replace(shown, examples=())
        return replace(self, measured=replace(self.measured, illustration=shown))

    @property
    def is_slight(self) -> bool:
        """Whether its rates hardly differ, and in a retest never did.

        A row of many small effects has no rates, but mean probabilities, and is never slight.
        """
        both = [self.measured] if self.before is None else [self.measured, self.before]
        odds = [
            (r.observed * (1 - r.expected), r.expected * (1 - r.observed))
            for r in (measured.rates for measured in both)
        ]
        is_spread = self.condition == "always" and self.measured.illustration is None
        return not is_spread and all(max(pair) < _SLIGHT * min(pair) for pair in odds)

    @property
    def why_untold(self) -> str:
        if self.measured.is_time_left:
            return "only the time that is left"
        if self.verdict != "confirmed":
            return "not confirmed"
        return "a very small difference" if self.is_slight else "a refinement"

    def refines(self, above: Row) -> bool:
        """Whether both tell of stops by the step alone, and this gains far less."""
        own, first = self.measured, above.measured
        is_small = own.gain.bits < _REFINEMENT * first.gain.bits
        return own.is_step_alone and first.is_step_alone and is_small


def judged(
    model: EffectModel,
    measures: Sequence[Measured],
    noun: str,
    target: Target | None,
    *,
    in_sample: bool,
) -> tuple[Row, ...]:
    """The rows of a model, with Holm's correction over them."""
    holds = holm([m.rates.p_value for m in measures], LIST_ALPHA)
    fails = holm([m.rates.p_reversed for m in measures], LIST_ALPHA)
    rows = []
    for index, measured in enumerate(measures):
        if index < len(model.stage.effects):
            effect, layout = as_told(model.stage.effects[index], model), model.layout
            miners = dict.fromkeys(term.feature.miner for term in effect.conditions)
            words = (
                sentences.claim(effect, layout, target),
                sentences.figures(effect, layout, measured, noun),
                condition(effect.terms),
                ", ".join(miners) or "history",
            )
        else:
            assert model.spread is not None
            claim = sentences.spread_claim(model.spread, is_first=not index)
            figures = sentences.spread_figures(measured, noun)
            miners = dict.fromkeys(h.miner or "user" for h in model.spread.hypotheses)
            words = claim, figures, "always", ", ".join(miners)
        is_confirmed = holds[index] and not (in_sample or measured.better_rival)
        verdict = "confirmed" if is_confirmed else "rejected" if fails[index] else "inconclusive"
        rows.append(Row(*words, verdict, measured))
    return tuple(rows)


def beside(rows: Sequence[Row], earlier: Sequence[Row]) -> tuple[Row, ...]:
    """The rows of a retest, each with what became of it if it had been confirmed."""

    def size(measured: Measured) -> tuple[float, float]:
        return measured.rates.observed - measured.rates.expected, measured.rates.std_error

    def compared(row: Row, old: Row) -> Row:
        fate = fate_of(size(row.measured), size(old.measured), holds=row.verdict == "confirmed")
        shown = row.measured.illustration
        if fate == "gone" and shown and shown.course.has_no_other_time:
            fate = "unclear"  # A change can't be seen in data that all comes after it.
        return replace(row, before=replace(old.measured, illustration=None), fate=fate)

    pairs = zip(rows, earlier, strict=True)
    return tuple(compared(row, old) if old.verdict == "confirmed" else row for row, old in pairs)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Reported):
    """A few effects, each chosen for what it adds to those above it, and tested on unseen units.

    Attributes
    ----------
    rows : tuple of Row
        All that is known of each row.
    gain : Gain
        Of all rows together over the first-order chain, on the test part.
    hypothesis : Hypothesis
        The whole list, for `compare`.
    remarks : tuple of str
        How it was made.
    target : Target or None
        What it explains, as fitted on the mining part; None for the next state.
    """

    rows: tuple[Row, ...]
    gain: Gain
    hypothesis: Hypothesis
    remarks: tuple[str, ...] = ()
    target: Target | None = None
    outlook: Outlook | None = None
    _cases: Data | tuple[pl.Series, ...] | None = field(default=None)
    intro: Intro = field(default_factory=Intro)

    @property
    def gain_bits(self) -> float:
        """Of all rows together, in bits a step on the test part."""
        return self.gain.bits

    def table(self) -> pl.DataFrame:
        """A row per effect, in the order in which they were chosen.

        `observed` and `expected` are rates among the test part's `steps` at which the condition
        holds, in so many `units`. `gain_bits` is what the row adds to those above it. For
        waits, they are the shares of slow steps. For an outcome, they are the rates among the
        sequences in which the condition comes to hold, and among comparable ones.
        """
        rows = [
            (
                *(
                    row.sentence,
                    row.condition,
                    m.rates.observed,
                    m.rates.expected,
                    m.steps,
                    m.units,
                ),
                *(m.gain.bits, m.gain.std_error, row.verdict, row.miner),
            )
            for row in self.rows
            for m in [row.measured]
        ]
        return pl.DataFrame(rows, _COLUMNS, orient="row").fill_nan(None)

    @property
    def told(self) -> dict[int, Row]:
        """The rows that hold up and, in a retest, those that did, by their number from 1.

        A row that fails only by a better rival is told too, since it names that rival. One that
        only refines how stops depend on the step, which a row above has told, is left to the table.
        So is a slight one.
        """
        told: dict[int, Row] = {}
        for number, row in enumerate(self.rows, 1):
            is_clear = row.measured.rates.p_value * len(self.rows) <= LIST_ALPHA
            holds = (
                row.verdict == "confirmed" or row.fate or (row.measured.better_rival and is_clear)
            )
            if (
                holds
                and not row.is_slight
                and not any(row.refines(above) for above in told.values())
            ):
                told[number] = row
        return told

    @property
    def heading(self) -> str:
        has_slight = any(row.is_slight and row.verdict == "confirmed" for row in self.rows)
        return sentences.heading(self.target, is_empty=not self.told, has_slight=has_slight)

    def without_examples(self) -> Explanation:
        """The same, less the stretches of real sequences that its page shows."""
        return replace(self, rows=tuple(row.without_examples() for row in self.rows))

    def _outlook(self) -> Outlook:
        if self.outlook is None:
            raise InputError(
                "Only an outcome has this. Explain seqmine.targets.reaches(state) or "
                "seqmine.targets.outcome(attribute)."
            )
        return self.outlook

    def risks(self) -> pl.DataFrame:
        """Of an outcome: its rate among all sequences that have had each state before it.

        Returns
        -------
        polars.DataFrame
            `state`, `outcome`, `sequences` and `rate`, the highest rate first.

        Examples
        --------
        >>> import seqmine as sm
        >>> data = sm.Sequences.from_lists(["abx", "ab", "ac", "ac"] * 10)
        >>> sm.explain(data, sm.targets.reaches("x"), miners=["history"]).risks().row(0)
        ('b', 'yes', 20, 0.5)
        """
        return self._outlook().risks()

    def auc_by_step(self) -> pl.DataFrame:
        """Of an outcome: how early the current state and the effects tell it, in the test part.

        Returns
        -------
        polars.DataFrame
            `step` (from 1), `outcome`, the `sequences` whose outcome is still to come after that
            many events, and the `auc` among them: 0.5 is chance, and 1 a perfect ranking.

        Examples
        --------
        >>> import seqmine as sm
        >>> data = sm.Sequences.from_lists(["abx", "ac"] * 40)
        >>> found = sm.explain(data, sm.targets.reaches("x"), miners=["history"])
        >>> found.auc_by_step()["auc"].to_list()
        [0.5, 1.0]
        """
        return self._outlook().aucs()

    @property
    def prospects(self) -> list[str]:
        """Of an outcome with two values: its rate, the highest risks and some AUCs, in words."""
        if self.target is None or self.outlook is None or len(self.outlook.labels) > 2:
            return []
        rate, lines = "rate" if self.outlook.weighed is None else "weighted rate", []
        risks = self.risks().filter(pl.col("sequences") >= _COMMON)
        if self.outlook.overall is not None:
            overall = float(self.outlook.overall[-1])
            error = (overall * (1 - overall) / pl.col("sequences")).sqrt()
            risks = risks.filter(pl.col("rate") > overall + _CLEARLY * error)
            lines.append(f"{self.target.overall(rate)} is {percent(overall)}.")
        risks = risks.head(_NAMED_RISKS)
        after = [f"{quoted(s)} ({percent(rate)} of {n:,})" for s, _, n, rate in risks.iter_rows()]
        aucs = self.auc_by_step().filter(pl.col("step").is_in(_NAMED_STEPS))
        areas = [f"{auc:.2f} at step {step}" for step, _, _, auc in aucs.iter_rows()]
        opening = f"The {rate} is highest in sequences that have had"
        lines += [f"{opening} {', '.join(after)}."] * bool(after)
        return lines + [f"How early one can tell (held-out AUC): {', '.join(areas)}."] * bool(areas)

    def summary(self) -> str:
        """The sentences that hold up, a line each."""
        told = self.told
        lines = [f"{n}. {row.sentence}" for n, row in told.items()]
        skipped = (n for n in range(1, max(told, default=0)) if n not in told)
        lines += sentences.left_out({n: self.rows[n - 1].why_untold for n in skipped})
        return "\n".join([self.heading, *lines, *self.prospects])

    def notes(self) -> list[str]:
        """How it was made, and how to read it."""
        return list(self.remarks)

    def cases(self, row: int, data: AnyData | None = None) -> list[Label]:
        """The ids of the sequences in which a row's condition holds at some step.

        Parameters
        ----------
        row : int
            The row of the table, from 0.
        data : Sequences, optional
            By default all that was explained. A saved run holds no ids, and needs it.

        Returns
        -------
        list
            For `data.take(ids=...)`.

        Examples
        --------
        >>> import seqmine as sm
        >>> data = sm.Sequences.from_lists(["abx", "cby"] * 40)
        >>> len(sm.explain(data, miners=["history"]).cases(0))
        40
        """
        if whole_number("row", row) >= len(self.rows):
            raise InputError(
                f"The explanation has {counted(len(self.rows), 'row')}, counted from 0."
            )
        source = self._cases if data is None else placed(data)
        if isinstance(source, tuple):
            return source[row].to_list()
        if source is None:
            raise InputError("A saved run holds no ids. Give the sequences, as in cases(0, data).")
        if not isinstance(model := self.hypothesis.beliefs, EffectModel):
            raise InputError("Only the results of this explanation were saved, not its conditions.")
        effect = next(iter(model.stage.effects[row:]), None)
        target = self.target and self.target.watching(source)
        found = pl.concat(source.parts.map(_cases, effect, target).collect())
        return found.sort("key", maintain_order=True)["id"].to_list()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the ids of each row's cases, and not the data."""
        cases = self._cases
        if isinstance(cases, Sequences):
            cases = tuple(pl.Series(self.cases(row)) for row in range(len(self.rows)))
        return vars(self) | {"_cases": cases if isinstance(cases, tuple) else None}

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *self.notes()])

    def _page(self) -> Page:
        return page_of(self)

    def report(self, path: PathLike, *, examples: bool = True) -> None:
        """Write one HTML page that works offline. `examples` shows a few example sequences."""
        page_of(self if examples else self.without_examples()).write(path)


def _cases(part: Sequences, effect: Effect | None, target: Target | None) -> pl.DataFrame:
    events = Steps.labelled(part, target).event
    holds = Covers(Timeline(part), events).mask(effect.terms if effect else ())
    chosen = np.unique(part.sequence_index[events[holds]])
    keys = chosen if part.order_keys is None else part.order_keys[chosen]
    return pl.DataFrame({"id": part.id_column.gather(chosen), "key": keys})
