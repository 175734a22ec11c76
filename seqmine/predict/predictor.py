"""The model that `seqmine.predict.fit` returns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import AnyData, Sequences, in_memory, listed, quoted
from seqmine.errors import counted, whole_number
from seqmine.evidence import Model, register
from seqmine.evidence.steps import Steps
from seqmine.predict import continuing, marking, novelty, reasons
from seqmine.predict.cards import ReportCard
from seqmine.predict.forecasts import Forecaster


@register("predict.model")
@dataclass(frozen=True, eq=False, repr=False)
class Predictor(Forecaster, Model):
    """Scores open cases, each from its own past and its unit's.

    New states and new values of attributes are fine. A column that it uses must be there.
    """

    def __repr__(self) -> str:
        return "\n".join(filter(None, [self.summary(), *self.remarks, self.basis]))

    def summary(self) -> str:
        """What it predicts, and from what."""
        lines = []
        for head in self.heads.values():
            parts = [counted(n, "small effect")] if (n := head.forest.n_effects) else []
            parts += [f"the counts of {quoted(one.name)}" for one in head.counted]
            parts += [
                f"the model {quoted(guest.name)} ({guest.share:.0%})" for guest in head.guests
            ]
            sources = listed(["the current state", *parts]) if parts else "the current state alone"
            lines.append(f"It predicts {head.topic} from {sources}.")
        return " ".join(lines)

    def log_probabilities(self, data: AnyData) -> np.ndarray:
        """ln p of each transition or, for a target, of the label of each step that has one."""
        found, head = in_memory(data, "A prediction"), self.main
        target = head.target and head.target.watching(found)
        steps = Steps.labelled(found.with_weights(None) if found.weight else found, target)
        return np.log(self.of_labels(head, steps))

    def predict_next(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        """As `Model.predict_next`. For a target, the column `state` has its labels."""
        top = whole_number("top", top, 1)
        return self.per_case(_cases(data), lambda scene: self.next_states(scene, top))

    def predict(self, data: AnyData) -> pl.DataFrame:
        """All that the model says of each sequence, as of its last event.

        Parameters
        ----------
        data : Sequences
            The open cases.

        Returns
        -------
        polars.DataFrame
            A row per `sequence`, with the columns of what was fitted: `next_state` and its
            `probability`, where the end competes as `⟨end⟩`; the chance that it `ends` here; the
            median `wait` for the next event, if one comes, which lies from `wait_low` to
            `wait_high` 8 times in 10. For an outcome, they are `outcome` and `probability`: of
            two labels the second, such as "yes", however unlikely, with the `likeliest` beside
            it, and of more the likeliest. `settled` marks a case that has reached the state, or
            can no longer do so in time.

        Examples
        --------
        >>> import seqmine as sm
        >>> data = sm.Sequences.from_lists(["abx", "cby"] * 40)
        >>> model = sm.predict.fit(data, sm.targets.reaches("x"), miners=[], learners=[])
        >>> model.predict(sm.Sequences.from_lists(["ab", "cb"]))["probability"].round(0).to_list()
        [1.0, 0.0]
        """
        return self.per_case(_cases(data), self.forecast)

    def notes(self, data: AnyData) -> list[str]:
        """Which states and values of attributes in this data the model has never seen.

        Parameters
        ----------
        data : Sequences
            The open cases.

        Returns
        -------
        list of str
            A sentence for the states and for each attribute, where there are new ones.

        Examples
        --------
        >>> import seqmine as sm
        >>> model = sm.predict.fit(sm.Sequences.from_lists(["ab"] * 40), miners=[], learners=[])
        >>> model.notes(sm.Sequences.from_lists(["A", "a"]))
        ['1 of 2 sequences ends in a state that the model never saw: “A” (it knows “a”).']
        """
        return list(novelty.notes(self, _cases(data)))

    def reasons(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        """The effects behind each sequence's prediction.

        Parameters
        ----------
        data : Sequences
            The open cases.
        top : int
            The most reasons for each.

        Returns
        -------
        polars.DataFrame
            `sequence`, its `prediction` as in `predict`, the `probability`, a `reason` such as
            "“plan” is “pro”", its `direction` ("for" or "against"), and the probability `without`
            its share of the log odds. The strongest come first. The current state alone has no row.

        Examples
        --------
        >>> import seqmine as sm
        >>> model = sm.predict.fit(sm.Sequences.from_lists(["abx", "cby"] * 40), learners=[])
        >>> model.reasons(sm.Sequences.from_lists(["ab"]), top=1)["prediction"].to_list()
        ['x']
        """
        return reasons.table(self, _cases(data), whole_number("top", top, 1))

    def continuations(self, data: AnyData, length: int = 5, top: int = 3) -> pl.DataFrame:
        """The likeliest ways in which each sequence goes on, by a beam search.

        Parameters
        ----------
        data : Sequences
            The open cases.
        length : int
            The most further events, up to 100.
        top : int
            How many paths to list for each.

        Returns
        -------
        polars.DataFrame
            `sequence`, `path` (a list of labels), whether it `ends` there, and the `probability`
            that the sequence goes on with just these events.

        Examples
        --------
        >>> import seqmine as sm
        >>> model = sm.predict.fit(sm.Sequences.from_lists(["abx", "cby"] * 40), learners=[])
        >>> model.continuations(sm.Sequences.from_lists(["c"]), top=1).row(0)[1:3]
        (['b', 'y'], True)
        """
        self.require_next("continuations")
        length, top = whole_number("length", length, 1), whole_number("top", top, 1)
        return continuing.likeliest(self, _cases(data), length, top)

    def sample(self, n: int = 1, length: Any = None, *, seed: int = 0) -> Sequences:
        """Draw sequences, as `Model.sample` describes. They have no times and no attributes."""
        self.require_next("sample")
        rng = np.random.default_rng(whole_number("seed", seed))
        return continuing.drawn(self, whole_number("n", n, 1), length, rng)

    def report_card(self, test: AnyData) -> ReportCard:
        """How well it predicts other data, beside a first-order chain.

        Parameters
        ----------
        test : Sequences
            Data that it was not fitted on. Events that it was fitted on are left out.

        Returns
        -------
        ReportCard

        Examples
        --------
        >>> import seqmine as sm
        >>> train, test = sm.Sequences.from_lists(["abx", "cby"] * 40).split()
        >>> sm.predict.fit(train, learners=[]).report_card(test).measure("accuracy")
        1.0
        """
        return marking.on_unseen(self, in_memory(test, "A report card"))


def _cases(data: AnyData) -> Sequences:
    found = in_memory(data, "A prediction")
    found = found if found.lengths.all() else found.take(found.lengths > 0)
    if len(found.items) >= len(found.inherited or found.states):
        return found
    # A few cases from a large log: matching all of its labels would take most of the time.
    used, items = np.unique(found.items, return_inverse=True)
    states = tuple(found.states[code] for code in used.tolist())
    return replace(found, items=items, states=states, inherited=None)
