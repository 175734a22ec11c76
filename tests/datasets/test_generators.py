import numpy as np
import pytest

import seqmine as sm
from seqmine.datasets import generators


def contains(sequence, path):
    rest = iter(sequence)
    return all(step in rest for step in path)


def shares(data, source, target, holds):
    """How often source leads to target where `holds(index, sequence so far)`, and elsewhere."""
    found = {True: [], False: []}
    for index, sequence in enumerate(data.to_lists()):
        for t, state in enumerate(sequence[:-1]):
            if state == source:
                found[bool(holds(index, sequence[: t + 1]))].append(sequence[t + 1] == target)
    return np.mean(found[True]), np.mean(found[False])


def check(data, truth, share, tolerance):
    def holds(index, past):
        if "members" in truth:
            return truth["members"][index]
        if "context" in truth:
            return tuple(past[-2:]) == truth["context"]
        return all(contains(past, path) for path in truth.get("paths") or [truth["pattern"]])

    source = truth.get("source") or truth["context"][-1]
    inside, outside = shares(data, source, truth["target"], holds)
    assert inside == pytest.approx(share + (1 - share) * outside, abs=tolerance)


@pytest.mark.parametrize("name", ["memory", "gapped", "free_order", "subgroup"])
@pytest.mark.parametrize("effect", [0, 0.5])
def test_a_generator_plants_what_it_says(name, effect):
    check(*generators.GENERATORS[name](6000, effect=effect), effect, 0.04)


@pytest.mark.parametrize("name", ["memory", "gapped", "free_order", "subgroup"])
def test_shop_holds_its_truth(name):
    data, truth = sm.datasets.shop()
    check(data, truth[name], truth[name]["share"], 0.06)


def test_the_plain_chain_follows_its_matrix_and_the_seed_fixes_it():
    data, truth = generators.chain(20_000, n_states=5, seed=1)
    counts = np.zeros((5, 5))
    np.add.at(counts, data.transitions[1:], 1)
    assert counts / counts.sum(axis=1, keepdims=True) == pytest.approx(truth["chain"], abs=0.015)
    assert data.to_lists() == generators.chain(20_000, n_states=5, seed=1).data.to_lists()


def test_a_regime_lasts():
    data, truth = generators.regime(2000, effect=1)
    parity = data.codes.reshape(len(data), -1)[:, 1:] % 2
    assert (parity[:, 1:] == parity[:, :-1]).mean() == pytest.approx(truth["stay"], abs=0.01)
