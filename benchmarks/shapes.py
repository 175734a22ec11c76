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


def skewed(n, rng):
    """A year of traffic. A few of its 2,000 pages, its users and its sessions have most events.

    Sessions overlap and their times tie. Attributes have gaps, and one has thousands of values.
    """
    lengths = np.minimum(rng.pareto(1.3, n) * 3 + 1, 5_000).astype(int)
    lengths = lengths[: np.searchsorted(np.cumsum(lengths), n)]
    offsets, n_events, n_sessions = offsets_of(lengths), int(lengths.sum()), len(lengths)
    pages = (rng.zipf(1.3, n_events) - 1) % 2_000
    pages = np.where(rng.random(n_events) < 0.4, (np.roll(pages, 1) * 2 + 1) % 2_000, pages)
    clock = np.cumsum(rng.lognormal(2.5, 1.5, n_events).astype(int))
    starts = np.sort(rng.integers(365 * 86_400, size=n_sessions)) + 1_700_000_000
    seconds = clock + np.repeat(starts - clock[offsets[:-1]], lengths)
    referrer = "site " + pl.Series(rng.zipf(1.5, n_sessions) % 5_000).cast(pl.String)
    amount = np.where(rng.random(n_events) < 0.7, np.nan, rng.lognormal(3, 1, n_events))
    return replace(
        sm.Sequences.from_codes(pages, offsets, [f"/page/{code:04}" for code in range(2_000)]),
        times=pl.Series(seconds * 1_000_000).cast(pl.Datetime("us")),
        units=pl.Series("user", (rng.random(n_sessions) ** 4 * n_sessions / 3).astype(int)),
        sequence_attributes=_plans(n_sessions, rng, true=False).with_columns(referrer=referrer),
        event_attributes=pl.DataFrame({"amount": amount}, nan_to_null=True),
    )


SHAPES = {
    shape.__name__: shape for shape in (shop, states, long, pairs, attributes, itemsets, skewed)
}


def make(shape, n_events):
    return SHAPES[shape](n_events, np.random.default_rng(0))
