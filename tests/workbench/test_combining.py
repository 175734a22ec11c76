from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from evidence_helpers import Splits, confirmed

import seqmine as sm
from seqmine.datasets import generators
from seqmine.evidence.nesting import Nested, Stack


def test_on_shop_the_combination_beats_every_single_finding(shop_run):
    best = shop_run.table().row(0, named=True)
    assert (best["miner"], best["verdict"]) == ("combined", "confirmed")
    parts = shop_run.run.parts
    assert len({shop_run.hypotheses[part.hypothesis].miner for part in parts}) == len(parts) >= 4
    assert sum(part.gain.bits for part in parts) == pytest.approx(best["gain_bits"])
    assert all(part.gain.p_value(1) < 0.05 for part in parts)


def test_on_shop_each_planted_truth_stands_on_its_own_and_no_noise_is_confirmed(shop_run):
    leaders = [name for name in confirmed(shop_run) if name not in shop_run.details.folded]
    assert {shop_run.hypotheses[name].miner for name in leaders} == {
        *("combined", "markov", "hmm", "closed", "orders", "subgroups")
    }
    assert len(leaders) <= 8
    noise = sm.datasets.shop(1).truth["noise"]
    assert not [name for name in confirmed(shop_run) if any(word in name for word in noise)]


def test_a_proxy_is_folded_and_another_effect_is_not():
    data, truth = generators.subgroup(3000, effect=0.6)
    rng = np.random.default_rng(0)
    other = rng.random(3000) < 0.3
    steps = data.codes.reshape(3000, -1).copy()
    steps[other, -1] = 7
    attributes = pl.DataFrame(
        {
            "true": truth["members"],
            "proxy": truth["members"] ^ (rng.random(3000) < 0.1),
            "other": other,
        }
    )
    result = sm.explore(
        replace(data, items=steps.ravel(), sequence_attributes=attributes), [Splits()]
    )
    folded = result.details.folded
    leaders = [name.partition(",")[0] for name in confirmed(result) if name not in folded]
    assert sorted(leaders) == ["other", "true"]
    assert {folded[name][:4] for name in confirmed(result) if name.startswith("proxy")} == {"true"}


def test_the_product_has_a_group_for_each_pair_and_backs_off_for_new_ones():
    def of(first, second):
        return sm.Sequences.from_lists(["ab"] * len(first), attributes={"x": first, "y": second})

    data = of([*"ppqq"], [1, 2, 1, 1])
    tree, cells = Nested.of([sm.groups.attribute("x"), sm.groups.attribute("y")], data)
    assert sorted(tree.assign(data)) == np.repeat(cells.group, cells.count).tolist()
    found = tree.assign(of([*"qpqr"], [1, 2, 2, 1])).tolist()
    assert list(map(tree.describe, found)) == [
        *("x = q; y = 1", "x = p; y = 2", "x = q", "nothing else applies")
    ]


def test_refining_step_by_step_equals_the_estimate_of_the_product():
    mining, test = generators.subgroup(2000, effect=0.8).data.split()
    tree, _ = Nested.of(
        [sm.groups.attribute("flag"), sm.groups.expression(pl.col("score") > 50)], mining
    )
    stack = Stack.start(sm.estimate(mining), mining, test)
    for part in tree.parts:
        both = zip(part.columns(mining), part.columns(test), strict=True)
        stack = stack.refined(list(map(np.concatenate, both)), part.width)
    fitted, groups = sm.estimate(mining, tree), tree.encode(test)
    expected = fitted.probabilities(
        test.alphabet, groups.labels, groups.values, *test.transitions[1:]
    )
    assert stack.phi[mining.n_transitions :] == pytest.approx(expected)
    assert stack.evidence == pytest.approx(fitted.evidence_gain)
