"""Random sequences, and a plain form in which to compare them."""

from datetime import datetime, timedelta
from itertools import accumulate, pairwise

from hypothesis import strategies as st

import seqmine as sm

AWKWARD = [
    "a",
    "NA",
    "null",
    "01",
    "1",
    "-1",
    "<",
    "=1+1",
    "'=x",
    "@b",
    "+c",
    "x,y",
    "p:q",
    "é 日本",
]
AWKWARD += ['say "hi"', "R&D", "#tag", "a;b", "-2"]


@st.composite
def logs(draw, labels="abc", itemsets=False, pauses=(0, 1, 2, 5), ids=None):
    """Sequences with times in minutes, units, and attributes: `step` numbers all events."""
    label = st.sampled_from(labels)
    event = st.frozensets(label, min_size=1, max_size=3) if itemsets else label
    lists = draw(st.lists(st.lists(event, min_size=1, max_size=7), min_size=1, max_size=5))
    minutes = [accumulate(draw(st.sampled_from(pauses)) for _ in events) for events in lists]
    starts = [0, *accumulate(map(len, lists))]
    return sm.Sequences.from_lists(
        lists,
        ids=(ids or ["s0", "s1", "s2", "s3", "s4"])[: len(lists)],
        units=[draw(st.sampled_from(["u", "v"])) for _ in lists],
        times=[[datetime(2024, 1, 1) + timedelta(minutes=m) for m in row] for row in minutes],
        attributes={
            "plan": [draw(st.sampled_from(["free", "=pro"])) for _ in lists],
            "step": [list(range(a, b)) for a, b in pairwise(starts)],
        },
    )


def per_event(data, name):
    """A column of `event_table` as a list per sequence."""
    values = data.event_table([name]).to_series().to_list()
    return [values[a:b] for a, b in pairwise(data.offsets)]


def as_sets(data):
    """Every event as a set of labels, whether or not the data has itemsets."""
    return [[e if data.has_itemsets else frozenset([e]) for e in row] for row in data.to_lists()]


def contents(data):
    """All that is known at each event, by sequence id."""
    names = ["unit", *sorted(data.attributes)]
    columns = [as_sets(data), *(per_event(data, name) for name in names)]
    if data.times is not None:
        columns.append([data.seconds[a:b].tolist() for a, b in pairwise(data.offsets)])
    return names, dict(zip(data.ids, zip(*columns, strict=True), strict=True))
