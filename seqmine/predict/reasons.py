"""The effects behind a prediction: the features that move its log odds most, and other parts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit

from seqmine.data import END, Sequences, listed, quoted
from seqmine.effects.model import Covers, EffectModel, Source
from seqmine.evidence.groups.base import describe
from seqmine.mining.features import MISSING
from seqmine.predict import _kernels
from seqmine.predict.forecasts import Forecaster, told_labels
from seqmine.predict.heads import Head
from seqmine.predict.scenes import Scene
from seqmine.predict.waits import WaitClasses
from seqmine.targets.stepwise import Stop
from seqmine.workbench.finding_models import FindingModel

_LEAST_MOVE = 0.05  # in log odds: about one point, at most
_SLOW = "slower than usual"
_SCHEMA = {"case": pl.Int64, "reason": pl.String, "move": pl.Float64}


def table(model: Forecaster, data: Sequences, top: int) -> pl.DataFrame:
    return model.per_case(data, lambda scene: _of_scene(model, scene, top))


def _of_scene(model: Forecaster, scene: Scene, top: int) -> pl.DataFrame:
    head, n = model.main, len(scene.events)
    if head.target is None:
        best = model.next_states(scene, 1)
        names, p = best["state"], best["probability"].to_numpy()
        ends = (names == END).to_numpy()
        parts = [(head, ~ends, head.labels.encode(names)[:, None])]
        if Stop.key in model.heads:
            parts.append((model.heads[Stop.key], ends, np.ones((n, 1), np.int64)))
    else:
        rows, known = model.chances(head, scene), head.target.settled(scene.data, scene.events)
        labels = told_labels(rows)[:, None]
        names = head.labels.column("", labels[:, 0])
        if isinstance(head.target, WaitClasses):
            slower = np.arange(rows.shape[1] // 2, rows.shape[1])
            labels, names = np.tile(slower, (n, 1)), pl.Series([_SLOW] * n)
        p = np.take_along_axis(rows, labels, axis=1).sum(axis=1)
        parts = [(head, np.ones(n, bool) if known is None else np.isnan(known[:, 0]), labels)]
    frames = [pl.DataFrame(schema=_SCHEMA)]
    for own, chosen, labels in parts:
        if len(cases := np.flatnonzero(chosen)):
            some = replace(scene, events=scene.events[cases], known={})
            for places, words, moves in _moves(own, some, labels[cases], top):
                frames.append(pl.DataFrame([cases[places], words, moves], _SCHEMA, orient="col"))
    size = pl.col("move").abs()
    found = pl.concat(frames).filter(size >= _LEAST_MOVE).sort("case", -size, maintain_order=True)
    found = found.filter(pl.int_range(pl.len()).over("case") < top)
    case = found["case"].to_numpy()
    return pl.DataFrame(
        {
            "sequence": scene.data.id_column.gather(case),
            "prediction": names.gather(case),
            "probability": p[case],
            "reason": found["reason"],
            "direction": pl.Series(["against", "for"]).gather((found["move"] > 0).cast(pl.UInt8)),
            "without": expit(_log_odds(p[case]) - found["move"].to_numpy()),
        }
    )


def _log_odds(p: np.ndarray) -> np.ndarray:
    return np.asarray(logit(p.clip(1e-9, 1 - 1e-9)))


def _moves(
    head: Head, scene: Scene, labels: np.ndarray, top: int
) -> Iterator[tuple[np.ndarray, list[str], np.ndarray]]:
    """Places among the events, with a reason and how far it moves the log odds of `labels`."""

    def log_odds(one: Head) -> np.ndarray:
        return _log_odds(one.of_any(scene, labels))

    if len(head.forest):
        places, words, moves = _of_forest(head, scene, labels, top)
        yield places, words, moves * (1 - sum(guest.share for guest in head.guests))
    if not (head.counted or head.guests):
        return
    everything, whole = np.arange(len(labels)), log_odds(head)
    for one in head.counted:
        counted = tuple(other for other in head.counted if other is not one)
        found = scene.timeline.groups(one.grouping)
        groups = (found.labels[code] for code in found.values[scene.events].tolist())
        words = [describe(one.grouping, group) for group in groups]
        yield everything, words, whole - log_odds(replace(head, counted=counted))
    for guest in head.guests:
        rest = [other for other in head.guests if other is not guest]
        if isinstance(model := guest.model, FindingModel):
            for clause, holds, fewer in _without_each_effect(model, scene):
                others = replace(head, guests=(*rest, replace(guest, model=fewer)))
                yield holds, [clause] * len(holds), (whole - log_odds(others))[holds]
        else:
            others = replace(head, guests=tuple(rest))
            words = [f"the plugin {quoted(guest.name)} is mixed in"] * len(labels)
            yield everything, words, whole - log_odds(others)


def _without_each_effect(
    model: FindingModel, scene: Scene
) -> Iterator[tuple[str, np.ndarray, FindingModel]]:
    """Of an explanation: each condition, the events where it holds, and the model without it."""
    effects, covers = model.hypothesis.beliefs, Covers(scene.timeline, scene.events)
    assert isinstance(effects, EffectModel)
    stage = effects.stage
    sizes = [len(effect.outcomes) + len(effect.opposite) for effect in stage.effects]
    owners = np.repeat(np.arange(len(sizes)), sizes)
    for place, effect in enumerate(stage.effects):
        if effect.conditions and len(holds := np.flatnonzero(covers.mask(effect.terms))):
            fewer = replace(stage, weights=stage.weights * (owners != place))
            hypothesis = replace(model.hypothesis, beliefs=replace(effects, stage=fewer))
            clause = listed(map(str, effect.conditions))
            yield clause, holds, replace(model, hypothesis=hypothesis)


def _of_forest(
    head: Head, scene: Scene, labels: np.ndarray, top: int
) -> tuple[np.ndarray, list[str], np.ndarray]:
    """A split is credited with the change in the mean weights below it, as in Saabas' method."""
    forest, options = head.forest, head.options(placed := head.placed(scene), scene.events)
    bins = scene.bins(forest.columns)[0]
    # Halfway from the chain to the prediction, the log odds' slope stands for the whole way.
    p = np.sqrt(forest.tilted(options, bins).astype(float) * options.base) + 1e-30
    is_told = (options.labels[:, :, None] == labels[:, None, :]).any(axis=2)
    if len(rest := np.flatnonzero(~is_told.any(axis=1))):  # One of the last two columns has it.
        is_seen = placed.relate(scene.events[rest], labels[rest, :1])[1][:, 0] & options.bits[0, -2]
        is_told[rest, -1 - (is_seen > 0)] = True
    inside, outside = (p * side for side in (is_told, ~is_told))
    slopes = inside / inside.sum(axis=1)[:, None] - outside / outside.sum(axis=1)[:, None]
    related = [(slopes * (options.bits & bit > 0)).sum(axis=1) for bit in forest.relations]
    directions = np.column_stack([slopes[:, : forest.n_slots], *related])
    moves, ranges = _kernels.attribute(bins, forest.splits, forest.means, directions)
    columns = [scene.columns[place] for place in forest.columns]
    moves[:, [isinstance(column.feature, Source) for column in columns]] = 0

    @cache
    def words(place: int, own: int, low: int, high: int) -> str:
        column = columns[place]
        if column.feature.labels or own == MISSING:
            return column.between(own, own)
        return column.between(low, high) if own >= low else column.between(1, low - 1)

    place = np.argsort(-np.abs(moves), axis=1, kind="stable")[:, :top]
    case = np.broadcast_to(np.arange(len(bins))[:, None], place.shape)
    moved = moves[case, place] != 0
    case, place = case[moved], place[moved]
    keys = np.column_stack([place, bins[case, place], ranges[case, place]]).tolist()
    return case, [words(*key) for key in keys], moves[case, place]
