"""Fit the best model that seqmine can make."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import Alphabet, AnyData, Data, Sequences, placed, quoted
from seqmine.data.blanks import changes
from seqmine.data.splits import held_out
from seqmine.data.weighting import weighing_something
from seqmine.errors import InputError, counted, flag, whole_number
from seqmine.evidence import Boundaries, Hypothesis, Target
from seqmine.evidence.steps import NextState, as_target
from seqmine.history.miner import ByFeature
from seqmine.mining import Budget, Miner, sample
from seqmine.mining.features import Feature, Timeline
from seqmine.mining.hindsight import may_be_outcome
from seqmine.predict.explainer import Explainer, hindsight, mined_features
from seqmine.predict.forecasts import NEXT
from seqmine.predict.heads import NEW, Head
from seqmine.predict.learners import Learner, chosen_learners
from seqmine.predict.memberships import of_groups
from seqmine.predict.predictor import Predictor
from seqmine.predict.scenes import Scene, varying
from seqmine.predict.trial import Material, Trial
from seqmine.predict.waits import WaitClasses
from seqmine.runtime import parallel_map, progress
from seqmine.targets.stepwise import Stop, Wait
from seqmine.workbench.mining import chosen_miners
from seqmine.workbench.trial import generator

MOST_EVENTS = 2_000_000  # Beyond these, a forest of bounded size gains next to nothing.
_HELD_SHARE, _HELD_EVENTS = 0.2, 40_000


def fit(
    data: AnyData,
    target: Target | NextState | None = None,
    seed: int = 0,
    *,
    known: str | Iterable[str] = (),
    miners: Iterable[str | Miner] | None = None,
    learners: Iterable[str | Learner] | None = None,
    budget: Budget | None = None,
    client: Any = None,
) -> Predictor:
    """Fit the best model that seqmine can make, to score open cases.

    A fifth of the units chooses its size and its parts, and then it is fitted on all. Attributes
    that are hindsight are left out.

    Parameters
    ----------
    data : Sequences or a scan
        What to learn from. Of more than 2 million events, a sample is used.
    target : optional
        One of `seqmine.targets`. By default the next state, and the end and the time to the next
        event where the data has them.
    seed : int
        Fixes every random choice.
    known : str or list of str
        Attributes that look like hindsight, but that you know from a sequence's start.
    miners : list of str or Miner, optional
        Whose groups it may use besides the plain past, times and attributes. By default, all.
    learners : list of str or Learner, optional
        The plugins' learners to mix in where they gain. By default, all that are installed.
    budget : Budget, optional
        Its `effort` scales the miners' searches and the sample.
    client : dask.distributed.Client, optional
        Its workers then hold the data, and send the sample.

    Returns
    -------
    Predictor

    Examples
    --------
    >>> import seqmine as sm
    >>> model = fit(sm.Sequences.from_lists(["abx", "cby"] * 40), miners=[], learners=[])
    >>> model.predict_next(sm.Sequences.from_lists(["cb"]), top=1)["state"].to_list()
    ['y']
    """
    seed, budget = whole_number("seed", seed), budget or Budget()
    miners, learners, whole = chosen_miners(miners), chosen_learners(learners), placed(data, client)
    whole = weighing_something(whole)
    if as_target(target) is None:
        whole.require_transitions("Predicting")
    found = sample(whole, MOST_EVENTS * max(budget.effort, 1), generator(seed, "sample"))
    targets = dict(_targets(target, whole, found))
    asked = next(iter(targets.values()))
    forbidden = {} if asked is None else asked.forbidden(whole)
    set_aside = hindsight(found, known) | forbidden
    states = (boundaries := Boundaries.of(found)).states
    is_held, shown = (
        held_out(found, min(_HELD_SHARE, _HELD_EVENTS / found.n_events), seed),
        found.without_attributes(list(set_aside)),
    )
    train = shown.take_events(np.flatnonzero(~is_held))
    hypotheses, features, remarks = mined_features(train, shown, miners, budget, seed)
    closed = replace(found, inherited=Alphabet((*states.labels, NEW)))
    scene, n_plain = _scene(closed, features, hypotheses)
    others = closed.take_events(np.flatnonzero(~is_held))
    # An outcome's column gives a learner its labels.
    labelled = found.without_attributes([name for name in set_aside if name not in forbidden])
    lessons = labelled.take_events(np.flatnonzero(~is_held)), labelled
    explainer = Explainer(miners, budget)
    material = Material(
        scene, is_held, others, n_plain, hypotheses, learners, explainer, lessons, seed
    )
    with progress("Fitting the predictor"):
        trials = [Trial(material, one, generator(seed, key)) for key, one in targets.items()]
        heads = dict(zip(targets, parallel_map(Trial.head, trials), strict=True))
    remarks += [remark for trial in trials for remark in trial.remarks]
    told = {name: why for name, why in set_aside.items() if name not in found.origin.latest}
    remarks += [f"{quoted(name)} is left out: {why}." for name, why in told.items()]
    if any(may_be_outcome(why) for name, why in told.items() if name not in forbidden):
        remarks.append(f"If one is known from a case's start, put it back with {flag('known')}.")
    if found.n_events < whole.n_events:
        remarks.append(f"It learned from {found.n_events:,} of the {whole.n_events:,} events.")
    columns, heads = _only_used(scene, heads)
    lines = (line for one in targets.values() if one for line in _basis(one, whole, found))
    basis = " ".join(dict.fromkeys(lines))
    notes = tuple(dict.fromkeys(remarks)), basis and f"In the data that it was fitted on: {basis}"
    return Predictor(boundaries, columns, heads, _lasting(shown), *notes)


def _basis(target: Target, whole: Data, found: Sequences) -> Iterator[str]:
    """How many sequences taught an outcome, and what the target left out."""
    if target.per_sequence:
        codes, labels = target.codes(found), np.full(len(found), -1)
        labels[found.sequence_index[codes >= 0]] = codes[codes >= 0]
        sizes = np.bincount(labels[labels >= 0], minlength=len(target.labels))
        rarest = int(np.where(sizes > 0, sizes, len(found)).argmin())
        yield (
            f"{sizes.sum():,} of {counted(len(whole), 'sequence')} taught it the outcome, "
            f"{sizes[rarest]:,} of them with {quoted(target.labels.texts[rarest])}."
        )
    yield from target.remarks(whole)


def _targets(
    target: Target | NextState | None, whole: Data, found: Sequences
) -> Iterator[tuple[str, Target | None]]:
    """By their keys, fitted and watching the log."""

    def ready(one: Target) -> tuple[str, Target]:
        one = WaitClasses() if type(one) is Wait else one
        return one.key, one.unwatched().watching(whole).fitted(found)

    if (asked := as_target(target)) is not None:
        yield ready(asked)
        return
    yield NEXT, None
    for unasked in (Stop(), Wait()) if target is None else ():
        with suppress(InputError):
            key, one = ready(unasked)
            if (one.codes(found) >= 0).any():
                yield key, one


def _scene(
    data: Sequences, features: list[Feature], hypotheses: list[Hypothesis]
) -> tuple[Scene, int]:
    """All events with the features that vary, and how many of those are no miner's groups."""
    timeline = Timeline(data)
    plain = varying(timeline, features)
    found = plain + varying(timeline, of_groups(hypotheses, timeline), with_source=False)
    columns = [ByFeature(one.feature, one.cuts) for one in found]
    known: dict[int, np.ndarray | None] = dict(enumerate(one.bins for one in found))
    return Scene(columns, timeline, np.arange(data.n_events), known=known), len(plain)


def _only_used(
    scene: Scene, heads: dict[str, Head]
) -> tuple[tuple[ByFeature, ...], dict[str, Head]]:
    used = np.unique(np.concatenate([head.forest.columns for head in heads.values()]))
    renumbered = {
        key: replace(h, forest=replace(h.forest, columns=used.searchsorted(h.forest.columns)))
        for key, h in heads.items()
    }
    return tuple(scene.columns[place] for place in used.tolist()), renumbered


def _lasting(data: Sequences) -> tuple[str, ...]:
    """The attributes that keep their value within a sequence, once they have one."""
    starts, changing = pl.Series(data.positions == 0), data.origin.latest.values()
    columns = (c for c in data.event_attributes if c.name not in changing)
    lasting = (c.name for c in columns if not c.dtype.is_nested() and not changes(c, starts))
    return *data.sequence_attributes.columns, *lasting
