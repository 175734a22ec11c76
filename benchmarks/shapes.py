"""Sequences of awkward shapes, at any number of events."""

from dataclasses import replace

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import offsets_of


def _walks(lengths, n_states, rng):
    """Most steps go a few states on. A third repeat the last step, and "pro" takes longer ones."""
    n = int(np.sum(lengths))
    steps = np.where(rng.random(n) < 0.8, rng.geometric(0.4, n), rng.integers(n_states, size=n))
    steps += np.repeat(np.arange(len(lengths)) % 3 == 1, lengths)
    steps = steps[np.maximum.accumulate(np.arange(n) * (rng.random(n) > 1 / 3))]
    states = [f"s{code:06}" for code in range(n_states)]
    return sm.Sequences.from_codes(np.cumsum(steps) % n_states, offsets_of(lengths), states)


def _with(data, **changes):
    times = pl.Series(np.arange(data.n_events) * 60_000_000).cast(pl.Datetime("us"))
    return replace(data, times=times, **changes)


def _plans(n, rng, *, true=True):
    plan = pl.Series(["free", "pro", "team"])[np.arange(n) % 3 if true else rng.integers(3, size=n)]
    return pl.DataFrame({"plan": plan, "age": rng.integers(18, 80, n)})


def shop(n, rng):
    """The made-up web shop."""
    return sm.datasets.shop(max(n * 365 // 10_000, 20)).data


def states(n, rng):
    """A state per 100 events: 100,000 states at 10M events."""
    data = _walks(np.full(n // 20, 20), max(n // 100, 10), rng)
    return _with(data, sequence_attributes=_plans(len(data), rng))


def long(n, rng):
    """One sequence."""
    device = pl.Series(["phone", "desk"]).gather(rng.integers(2, size=n))
    return _with(_walks([n], 20, rng), event_attributes=pl.DataFrame({"device": device}))


def pairs(n, rng):
    """Sequences of two events."""
    data = _walks(np.full(n // 2, 2), 20, rng)
    return _with(data, sequence_attributes=_plans(len(data), rng))


def attributes(n, rng):
    """200 attributes of sequences, half of them numbers."""
    data = _walks(np.full(n // 20, 20), 20, rng)
    tables = (
        _plans(len(data), rng, true=i == 0).select(pl.all().name.suffix(f" {i}"))
        for i in range(100)
    )
    return _with(data, sequence_attributes=pl.DataFrame([c for table in tables for c in table]))


def itemsets(n, rng):
    """Itemsets of 50 among 1,000 items. Here `n` counts the items."""
    size, n_events = 50, max(n // 500, 1) * 10
    items = np.arange(size) * 20 + np.minimum(rng.geometric(0.15, (n_events, size)) - 1, 19)
    data = sm.Sequences(
        offsets=np.arange(0, n_events + 1, 10),
        items=items.ravel(),
        states=tuple(f"i{code:03}" for code in range(1000)),
        id_column=pl.Series("sequence", np.arange(n_events // 10)),
        item_offsets=np.arange(n_events + 1) * size,
    )
    return _with(data, sequence_attributes=_plans(len(data), rng))


SHAPES = {shape.__name__: shape for shape in (shop, states, long, pairs, attributes, itemsets)}


def make(shape, n_events):
    return SHAPES[shape](n_events, np.random.default_rng(0))
