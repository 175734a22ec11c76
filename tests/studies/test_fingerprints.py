import sys
from dataclasses import replace

import polars as pl
import pytest
from study_helpers import small

import seqmine as sm
from seqmine.studies.fingerprints import Fingerprints

NOTEBOOK = """
from dataclasses import dataclass
LIMIT = 3
def helper(n):
    return n < LIMIT and helper(n + 1)
@dataclass
class Mine:
    depth: int = 2
    def mine(self, data):
        return [helper(n) for n in range(self.depth)]
miner = Mine()
"""


def digest(value):
    return Fingerprints().of(value)


def defined(code):
    exec(code, names := {"__name__": "__main__"})
    return names["miner"]


def test_every_part_of_the_data_counts_and_caches_do_not():
    data, other = small(), small()
    assert other.transitions.event.size
    assert digest(data) == digest(other)
    items = data.items.copy()
    items[700] = (items[700] + 1) % 5
    table = data.sequence_attributes
    changed = [
        replace(data, items=items),
        replace(data, states=("x", *data.states[1:])),
        replace(data, units=pl.Series([0, 1] * 100)),
        replace(data, id_column=data.id_column.reverse()),
        replace(data, sequence_attributes=table.with_columns(pl.col("score").reverse())),
        replace(data, sequence_attributes=table.rename({"flag": "mark"})),
    ]
    assert len({digest(each) for each in [data, *changed]}) == len(changed) + 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 3", "LIMIT = 4"),
        ("n < LIMIT", "n > LIMIT"),
        ("Mine()", "Mine(3)"),
        ("(n) f", "(0) f"),
    ],
)
def test_a_change_to_a_miner_in_a_notebook_counts(old, new):
    assert digest(defined(NOTEBOOK)) == digest(defined("\n\n" + NOTEBOOK))
    assert digest(defined(NOTEBOOK)) != digest(defined(NOTEBOOK.replace(old, new)))


def test_a_change_to_the_source_of_an_imported_miner_counts(tmp_path, monkeypatch):
    (tmp_path / "own_miner.py").write_text(NOTEBOOK)
    monkeypatch.syspath_prepend(tmp_path)
    miner = __import__("own_miner").miner
    before = digest(miner)
    (tmp_path / "own_miner.py").write_text(NOTEBOOK.replace("3", "4"))
    after = digest(miner)
    del sys.modules["own_miner"]
    assert before != after


def test_settings_that_cannot_reach_a_worker_are_refused():
    miner = defined(NOTEBOOK)
    miner.name, miner.rows = "own", (n for n in range(3))
    with pytest.raises(sm.InputError, match="can't be sent to a worker"):
        sm.study("soccer", miner)
