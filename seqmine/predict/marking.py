"""Score a predictor and its chain on unseen steps, for a report card."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from seqmine.data import Sequences, quoted
from seqmine.errors import InputError, counted
from seqmine.evidence.gains import Clusters
from seqmine.evidence.measures import TOP, Tally
from seqmine.evidence.overlap import seen_events
from seqmine.evidence.steps import Question, Steps
from seqmine.pages import Intro
from seqmine.predict import intervals
from seqmine.predict.cards import Marks, ReportCard
from seqmine.predict.forecasts import Forecaster
from seqmine.predict.heads import Head
from seqmine.predict.scenes import Scene, over_pieces
from seqmine.predict.waits import WaitClasses
from seqmine.targets.stepwise import waits

UNSEEN = "that it was not fitted on"
# Steps × labels that are ranked. Among 4,000 states, that gives the accuracy to half a point.
_MOST_CELLS = 2**25
_TIE = 1e-12  # Probabilities that are relatively closer differ by rounding alone.


def on_unseen(model: Forecaster, data: Sequences) -> ReportCard:
    seen = seen_events(model.main.layout.chain.sketch, data)
    is_new = np.ones(data.n_events, bool) if seen is None else ~seen.only()
    if data.n_events and not is_new.any():
        raise InputError(
            "The model was fitted on these sequences, so they can't test it. Give others, or let "
            "seqmine.predict.evaluate hold some out."
        )
    card = marked(model, data, data, is_new, UNSEEN)
    left_out = f"Left out: {counted(int((~is_new).sum()), 'event')} that the model was fitted on."
    remarks = *card.remarks, model.basis, left_out * (not is_new.all())
    return replace(card, remarks=tuple(filter(None, remarks)))


def marked(
    model: Forecaster, data: Sequences, log: Sequences, is_tested: np.ndarray, basis: str
) -> ReportCard:
    """At the events of `data` that are tested. The `log` has them all, and says where it ends."""
    marks: dict[str, Marks] = {}
    remarks = list(model.remarks)
    for key, head in model.heads.items():
        with suppress(*[InputError] * bool(marks)):  # Only the first must have steps to test.
            target = head.target and head.target.watching(log)
            left_out = target.remarks(log) if target else []
            if target and not (target.codes(data)[is_tested] >= 0).any():
                raise InputError(_untold(head, left_out))
            steps = Question.of(data, target).steps.only()
            if not len(steps := steps.take(is_tested[steps.event])):
                raise InputError(_untold(head, left_out))
            marks[key] = _marks(model, head, steps)
            remarks += left_out
    return ReportCard(marks, Intro.of(log), basis, tuple(dict.fromkeys(remarks)))


def _untold(head: Head, remarks: list[str]) -> str:
    remedy = "Test on data that was watched for longer" if remarks else "Test on more data"
    return " ".join([f"The test data has no step that tells {head.topic}.", *remarks, f"{remedy}."])


def _marks(model: Forecaster, head: Head, steps: Steps) -> Marks:
    weights = steps.weighted(np.ones(len(steps)))
    ranked = steps.take(steps.keys(0) / 2**64 < _MOST_CELLS / (len(steps) * len(head.labels)))
    both, per_sequence = (head, head.chain), head.target is not None and head.target.per_sequence
    logs = [np.log(model.of_labels(one, steps)) for one in both]
    tallies, hits = zip(*(_tally(model, one, ranked) for one in both), strict=True)
    each = [
        {"bits": -np.average(log, weights=weights) / np.log(2), **tally.measures()}
        for log, tally in zip(logs, tallies, strict=True)
    ]
    claim, interval = "the first guess is right", intervals.of_share(hits[0], ranked, per_sequence)
    for measures, one, log in zip(each, both, logs, strict=True):
        if len(head.labels) <= TOP + (head.target is None) or isinstance(one.target, WaitClasses):
            del measures[f"top_{TOP}"], measures["reciprocal_rank"]
        if isinstance(one.target, WaitClasses):
            del measures["accuracy"]
            errors, are_inside = _of_waits(model, one, steps)
            measures["wait_error"] = np.average(errors, weights=weights)
            measures["wait_coverage"] = np.average(are_inside, weights=weights)
            claim = "a wait is in its likeliest eighth"
            interval = intervals.of_mean(errors, steps) if one is head else interval
        elif head.target is not None and len(head.labels) == 2:
            p = np.where(steps.label == 1, np.exp(log), -np.expm1(log))
            claim = f"the answer is {quoted(head.labels.texts[1])}"
            if (auc := intervals.auc(p, steps)) is not None:
                measures["auc"] = auc
                interval = intervals.of_auc(p, steps, per_sequence) if one is head else interval
    pairs = {name: (float(value), float(each[1][name])) for name, value in each[0].items()}
    n_units, gain = steps.n_units(np.arange(len(steps))), Clusters.of(steps).gain(logs[0] - logs[1])
    marks = len(steps), n_units, gain, (tallies[0], tallies[1]), pairs, interval
    return Marks(head.topic, claim, *marks, steps.data.has_clock)


def _tally(model: Forecaster, head: Head, steps: Steps) -> tuple[Tally, np.ndarray]:
    """With it comes, per step, the chance that a first guess is right."""
    weights, hits = steps.weighted(np.ones(len(steps))), np.empty(len(steps))

    def of_scene(scene: Scene, places: np.ndarray) -> Tally:
        came, tallies = head.codes(scene, steps.label[places]), []
        for among, p in head.rows(scene):
            tallies.append(Tally.of(p, came[among], weights[places[among]]))
            is_top = p >= p.max(axis=1, keepdims=True) * (1 - _TIE)
            hits[places[among]] = is_top[np.arange(len(p)), came[among]] / is_top.sum(axis=1)
        return Tally.total(tallies)

    pieces = over_pieces(model.columns, steps.data, steps.event, of_scene)
    return Tally.total(tally for _, tally in pieces), hits


def _of_waits(model: Forecaster, head: Head, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
    """Per step, how far the predicted wait is off, and whether the real one is in its range."""
    actual, predicted = waits(steps.data, steps.event), np.empty((len(steps), 3))
    pieces = over_pieces(model.columns, steps.data, steps.event, lambda s, _: model.waits(head, s))
    for places, some in pieces:
        predicted[places] = some
    median, low, high = predicted.T
    return np.abs(median - actual), (low <= actual) & (actual <= high)
