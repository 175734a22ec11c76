"""Random tables, cut into random files, give the partitions that `read` gives in one piece."""

from datetime import UTC, date, datetime
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from scanning_helpers import assert_like_read

IDS = [*"abcdefghij", "a#2", None]
USERS = [["u", "v", "w", "x", "y"], ["u", "v", None], [None]]
STATES = ["p", "q", "r", "10", "9", "p", "q", None]
TIMES = [
    ["1", "2", "3", "2", "5", None],
    ["1", "2", "3", "2.5"],
    ["1700000000", "1700000060", "1700000120", "1700000060", "7"],
    ["01/02/2024", "03/02/2024", "02/03/2024", "13/02/2024"],
    ["01/01/2024", "02/02/2024", "13/02/2024", "02/14/2024", "03/03/2024", "04/04/2024"],
    ["2024-01-01T10:00Z", "2024-01-01T11:00Z", "2024-01-01T11:30+01:00"],
    ["10:00", "10:05", "09:59"],
    [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3)],
    [1_700_000_000_000, 1_700_000_000_500, 1_700_000_001_000],
]
VALUES = [
    ["x", "y", None],
    ["x", None, None, None, None],
    ["1", "2", "3", "2.5", None],
    ["1", "2", "3", "4", "5", "many", "007"],
    ["1,500", "2,500", "1,5", "3", None],
    ["1.500", "1.200,5", "7", "8"],
    ["true", "false", "true", "maybe", None],
    ["01/02/2024", "13/02/2024", "05/05/2024", None, "02/13/2024"],
    [1, 2, None],
    [0.5, float("nan"), 1.0],
    [date(2024, 1, 1), None],
]
PATHS = ["p;q", "q;r;p", "p;;q", "r", "p;q;", None]
LAYOUTS = {
    "events": ({"case": [IDS], "event": [STATES]}, {"time": TIMES, "user": USERS}, {}),
    "sessions": ({"session": [IDS], "event": [STATES], "user": USERS}, {"time": TIMES}, {}),
    "lifecycle": (
        {
            "case": [IDS],
            "event": [STATES],
            "lifecycle": [["complete", "start", None], ["plan", "assign", "Plan"]],
        },
        {"time": TIMES[:1]},
        {},
    ),
    "intervals": (
        {
            "case": [IDS],
            "event": [STATES],
            "start": [["1", "2", "3", None]],
            "end": [["3", "4", "4.5", None], [None], ["3", "4", "5", "6", "2"]],
        },
        {},
        {"layout": "intervals"},
    ),
    "baskets": (
        {"customer": [IDS], "basket": [["1", "2", "3"]], "item": [STATES]},
        {"time": TIMES, "quantity": [["1", "2", None]]},
        {"layout": "baskets", "anonymous": True},
    ),
    "trips": (
        {
            "origin": [STATES],
            "destination": [STATES],
            "start_time": TIMES[:2],
            "end_time": TIMES[:2],
        },
        {"id": [IDS], "user": USERS},
        {"layout": "trips"},
    ),
    "wide": (
        {"t1": [STATES], "t2": [STATES], "t3": [STATES]},
        {"id": [IDS], "user": USERS},
        {"layout": "wide"},
    ),
    "paths": (
        {"path": [PATHS]},
        {"id": [IDS], "user": USERS, "time": TIMES[:4]},
        {"layout": "paths", "path_separator": ";"},
    ),
    "counts": (
        {"path": [PATHS[:4], PATHS], "n": [["1", "2", "0"]]},
        {"id": [IDS]},
        {"layout": "paths", "path_separator": ";", "count": "n"},
    ),
}


def tables(rng, layout):
    """The frames of some files, which may lack attributes."""
    required, optional, _ = LAYOUTS[layout]
    kinds = required | {name: pools for name, pools in optional.items() if rng.random() < 0.7}
    kinds |= {name: VALUES for name in ("note", "size") if rng.random() < 0.7}
    n = rng.randint(1, 24)
    frame = pl.DataFrame()
    for name, pools in kinds.items():
        pool = rng.choice(pools)
        values = rng.choices(pool, k=n)
        owners = frame.to_series(0) if frame.width else range(n)
        if name in ("user", "note") and rng.random() < 0.7:  # mostly the same within a sequence
            own = {owner: rng.choice(pool) for owner in owners}
            values = [
                own[o] if rng.random() < 0.95 else v for o, v in zip(owners, values, strict=True)
            ]
        frame = pl.DataFrame([*frame, pl.Series(name, values)])
    cuts = [0, *sorted(rng.choices(range(1, n + 1), k=rng.randint(0, 3))), n]
    lacking = [[name for name in ("note", "size") if rng.random() < 0.15] for _ in cuts]
    return [frame[a:b].drop(lacking[i], strict=False) for i, (a, b) in enumerate(pairwise(cuts))]


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=20)
@given(
    rng=st.randoms(use_true_random=True),
    ending=st.sampled_from(["csv", "parquet"]),
    n=st.integers(2, 5),
)
def test_partitions_equal_read(layout, rng, ending, n):
    with TemporaryDirectory() as folder:
        for number, frame in enumerate(tables(rng, layout)):
            getattr(frame, f"write_{ending}")(Path(folder, f"part-{number}.{ending}"))
        event(type(assert_like_read(folder, n, **LAYOUTS[layout][2])).__name__)
