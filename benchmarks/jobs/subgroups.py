"""Jobs of the subgroups, for `growth.py`."""

import numpy as np

import seqmine as sm
from seqmine.subgroups.miner import SubgroupsMiner


def _discover(**options):
    return lambda data: lambda: sm.subgroups.discover(data, **options)


def _miner(data):
    return lambda: list(
        SubgroupsMiner().mine(data, rng=np.random.default_rng(0), budget=sm.Budget())
    )


def _explain(data):
    found = sm.subgroups.discover(data, depth=1, permutations=0)
    return lambda: [subgroup.summary() for subgroup in found]


JOBS = {
    "miner": _miner,
    "defaults": _discover(),
    "evidence": _discover(permutations=0),
    "distance": _discover(permutations=0, quality="distance"),
    "bic": _discover(permutations=0, quality="bic"),
    "exhaustive": _discover(permutations=0, search="exhaustive"),
    "explain": _explain,
}
