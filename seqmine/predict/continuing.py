"""Sequences that go on beyond their last event: the likeliest ways, and drawn ones."""

from dataclasses import replace

import numpy as np
import polars as pl

from seqmine.data import Sequences, offsets_of
from seqmine.data.counting import ranges
from seqmine.data.lists import from_event_codes
from seqmine.data.sequences import rows
from seqmine.errors import InputError, whole_number
from seqmine.evidence.models import best_of_each
from seqmine.mining.features import Timeline
from seqmine.predict.forecasts import Forecaster
from seqmine.predict.scenes import Scene, last_events
from seqmine.workbench.finding_models import LONGEST_SAMPLE

LONGEST_PATH = 100
_SPARE_PATHS = 3  # in the beam, besides those that are asked for


def likeliest(model: Forecaster, data: Sequences, length: int, top: int) -> pl.DataFrame:
    if length > LONGEST_PATH:
        raise InputError(f"length can be at most {LONGEST_PATH}, not {length:,}.")
    width = top + _SPARE_PATHS
    return model.per_case(data, lambda scene: _beam(model, scene, length, top, width), width)


def _beam(model: Forecaster, scene: Scene, length: int, top: int, width: int) -> pl.DataFrame:
    """A path has a case, codes and a probability. Once it has ended, its codes are `end`."""
    data, states = scene.data, model.boundaries.states
    case, p, end = np.arange(len(data)), np.ones(len(data)), len(states)
    paths, going = np.empty((len(data), 0), np.int64), case
    for step in range(length):
        if step:
            if not len(going := np.flatnonzero(paths[:, -1] != end)):
                break
            scene = _imagined(model, _extended(model, data, case[going], paths[going]))
        path, code, chance = model.best_next(scene, model.stops(scene), width)
        ended = np.setdiff1d(np.arange(len(p)), going)
        path, code = np.append(going[path], ended), np.append(code, np.full(len(ended), end))
        p = p[path] * np.append(chance, np.ones(len(ended)))
        kept = best_of_each(case[path], code, p, width)
        case, p = case[path[kept]], p[kept]
        paths = np.column_stack([paths[path[kept]], code[kept]])
    kept = best_of_each(case, np.arange(len(p)), p, top)
    texts = states.texts
    labels = [[texts[code] for code in path if code != end] for path in paths[kept].tolist()]
    return pl.DataFrame(
        {
            "sequence": data.id_column.gather(case[kept]),
            "path": pl.Series(labels, dtype=pl.List(pl.String)),
            "ends": paths[kept, -1] == end,
            "probability": p[kept],
        }
    )


def _imagined(model: Forecaster, data: Sequences) -> Scene:
    return Scene(model.columns, Timeline(data), last_events(data), imagined=True)


def _extended(model: Forecaster, data: Sequences, case: np.ndarray, paths: np.ndarray) -> Sequences:
    """These cases followed by these codes, with only what is known of events still to come."""
    events, offsets = ranges(data.offsets[case], data.lengths[case] + paths.shape[1])
    last = np.repeat(data.offsets[case + 1] - 1, np.diff(offsets))
    ahead, events = np.maximum(events - last, 0), np.minimum(events, last)
    states = model.boundaries.states.extended(data.alphabet.labels)
    codes = states.encode(data.alphabet.labels)[data.codes[events]]
    codes[ahead > 0] = paths.ravel()
    lasting = data.without_attributes([a for a in data.attributes if a not in model.lasting])
    longer = replace(
        from_event_codes(codes, offsets, states.labels),
        sequence_attributes=rows(lasting.sequence_attributes, case),
        event_attributes=rows(lasting.event_attributes, events),
    )
    if not data.origin.step_names or data.times is None:
        return longer
    return replace(longer, times=data.times.gather(events) + pl.Series(ahead), origin=data.origin)


def drawn(model: Forecaster, n: int, length: int | None, rng: np.random.Generator) -> Sequences:
    bounds = model.boundaries
    longest = LONGEST_SAMPLE if length is None else whole_number("length", length, 1)
    longest = bounds.length if length is None and bounds.ends is None else longest
    if longest > LONGEST_SAMPLE:
        raise InputError(f"Give length=, of at most {LONGEST_SAMPLE:,} events.")
    paths = rng.choice(len(bounds.states), (n, 1), p=bounds.starts / bounds.starts.sum())
    going, lengths, steps = np.arange(n), np.ones(n, np.int64), [(np.arange(n), paths[:, 0])]
    while len(going) and paths.shape[1] < longest:
        offsets = np.arange(len(going) + 1) * paths.shape[1]
        scene = _imagined(model, from_event_codes(paths.ravel(), offsets, bounds.states.labels))
        goes_on, codes = rng.random(len(going)) >= model.stops(scene), []
        for _, p in model.next_rows(scene):
            running = p.cumsum(axis=1)
            codes.append((running < rng.random((len(p), 1)) * running[:, -1:]).sum(axis=1))
        going, paths = going[goes_on], np.column_stack([paths, np.concatenate(codes)])[goes_on]
        lengths[going] += 1
        steps.append((going, paths[:, -1].copy()))
    sequence, code = map(np.concatenate, zip(*steps, strict=True))
    order = np.argsort(sequence, kind="stable")
    return from_event_codes(code[order], offsets_of(lengths), bounds.states.labels)
