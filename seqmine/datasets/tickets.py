"""A steady stream of tickets, seen through a window of time, with changes planted on request."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from seqmine.data import Sequences

FIRST_DAY = datetime(2024, 1, 1)
_RUN_IN = 150  # days before the window; hardly a ticket lasts longer


class Planted(NamedTuple):
    """From day `first` to before day `stop`, `what` changes, for one team or for all."""

    what: str  # "step": more escalations; "stop": more are dropped; "wait": triage is slower
    first: float = -np.inf
    stop: float = np.inf
    team: str | None = None


def tickets(
    n: int = 1000,
    days: int = 360,
    *,
    planted: Planted | None = None,
    heavy_units: bool = False,
    cut_start: bool = False,
    seed: int = 0,
) -> Sequences:
    """About `n` tickets that open within `days`, and are cut at its end.

    Hard tickets go slowly and in loops, and customers have habits, so no chain describes them.
    With `heavy_units`, five customers have most tickets. With `cut_start`, the window also shows
    what is left of earlier ones. `team` is drawn per ticket and `arm` per customer, and `period`
    is the half of the window in which a ticket is first seen.
    """
    rng, first = np.random.default_rng(seed), -_RUN_IN * cut_start
    n = n * (days - first) // days
    units = rng.integers(n // 2, size=n)
    if heavy_units:
        units = np.where(rng.random(n) < 0.7, rng.integers(5, size=n), units)
    habits, arms = rng.beta(2, 4, n + 5), rng.choice(["A", "B"], n + 5)
    teams, rows = rng.choice(["north", "south", "west"], n), []
    for unit, team, start in zip(units, teams, rng.uniform(first, days, n), strict=True):
        own = planted if planted and planted.team in (None, team) else None
        events = [e for e in _ticket(start, habits[unit], own, rng) if 0 <= e[1] < days]
        if events:
            period = "early" if events[0][1] < days / 2 else "late"
            times = [FIRST_DAY + timedelta(day) for _, day in events]
            rows.append(([e[0] for e in events], times, int(unit), team, arms[unit], period))
    paths, clocks, owners, *values = zip(*rows, strict=True)
    names = ("team", "arm", "period")
    attributes = {name: list(map(str, own)) for name, own in zip(names, values, strict=True)}
    return Sequences.from_lists(paths, times=clocks, units=owners, attributes=attributes)


def _ticket(
    day: float, habit: float, planted: Planted | None, rng: np.random.Generator
) -> Iterator[tuple[str, float]]:
    def changed(what: str) -> bool:
        return planted is not None and planted.what == what and planted.first <= day < planted.stop

    is_hard = rng.random() < habit
    pace = 6.0 if is_hard else 1.0
    yield "open", day
    day += rng.exponential(pace / 2)
    yield "triage", day
    if rng.random() < (0.7 if changed("stop") else 0.1):
        return
    state = "escalate" if rng.random() < (0.75 if changed("step") else 0.15) else "work"
    day += rng.exponential(pace * (8 if changed("wait") else 1))
    while state != "close":
        yield state, day
        if state == "work" and rng.random() < 0.1:
            return
        day += rng.exponential(pace * (2 if state == "ask" else 1))
        asks = rng.random() < (0.6 if is_hard else 0.1)
        state = "work" if state != "work" else "ask" if asks else "close"
    yield "close", day
