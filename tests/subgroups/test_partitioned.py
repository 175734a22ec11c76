"""Partitions give the same subgroups as data in memory."""

import numpy as np
import pytest
from subgroup_helpers import two_conditions

import seqmine as sm
from seqmine.evidence.kinds import dump
from seqmine.subgroups.miner import SubgroupsMiner


def mined(data, **budget):
    found = SubgroupsMiner().mine(data, rng=np.random.default_rng(0), budget=sm.Budget(**budget))
    return list(map(dump, found))


@pytest.mark.parametrize("effort", [1, 0.01])
def test_the_miner_proposes_the_same(effort):
    data = two_conditions(0)
    expected = mined(data, effort=effort)
    assert expected
    assert mined(sm.data.partition(data, 5), effort=effort) == expected


def test_the_miner_on_a_cluster(client):
    data = two_conditions(0)
    assert mined(sm.data.placed(data, client), effort=0.01) == mined(data, effort=0.01)
    with pytest.raises(sm.NotApplicable, match="every attribute is set aside"):
        mined(
            sm.data.placed(sm.Sequences.from_lists(["ab"] * 9, attributes={"x": [1] * 9}), client)
        )
