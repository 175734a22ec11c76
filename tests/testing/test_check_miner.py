from dataclasses import dataclass

import numpy as np
import pytest

import seqmine as sm
from seqmine.mining.registry import miner_names


@pytest.mark.parametrize("name", miner_names())
def test_every_installed_miner_passes(name):
    sm.testing.check_miner(name)


@sm.register("test.groups")
@dataclass(frozen=True)
class Groups:
    rule: str
    labels: tuple = ()

    def assign(self, data):
        event, source, target = data.transitions
        return {
            "position": lambda: data.positions[event] % 2,
            "target": lambda: np.array(data.alphabet.texts)[target],
            "length": lambda: np.repeat(data.lengths, data.lengths)[event] > 8,
            "wait": lambda: np.diff(data.seconds)[event] > 30,
            "known": lambda: [self.labels.index(data.alphabet.labels[code]) for code in source],
            "codes": lambda: data.codes[event - np.minimum(data.positions[event], 1)],
            "short": lambda: np.zeros(3),
        }[self.rule]()


class Unregistered(Groups):
    pass


@dataclass
class Miner:
    find: object
    name = "test"

    def mine(self, data, *, rng, budget):
        return self.find(data, rng, budget)


def split(make):
    def find(data, rng, budget):
        return sm.mining.propose(data, "split", make(data))[: budget.max_hypotheses]

    return find


def random_matrix(data, rng, budget):
    return [sm.Hypothesis("h", sm.beliefs.matrix(rng.random((len(data.alphabet),) * 2)))]


@pytest.mark.parametrize("find", [split(lambda _: Groups("position")), random_matrix])
def test_a_sound_miner_passes(find):
    sm.testing.check_miner(Miner(find))


UNIFORM = sm.beliefs.uniform()
BROKEN = [
    ("runs without failing.*ZeroDivisionError", lambda *_: 1 / 0),
    ("yields hypotheses", lambda *_: ["text"]),
    ("same seed", lambda data, _, budget: random_matrix(data, np.random.default_rng(), budget)),
    ("max_hypotheses", lambda *_: [sm.Hypothesis(name, UNIFORM) for name in "abc"]),
    ("distinct names", lambda *_: [sm.Hypothesis("a", UNIFORM)] * 2),
    ("are valid", lambda *_: [sm.Hypothesis("a", UNIFORM, Groups("short"))]),
    ("unseen sequences", split(lambda data: sm.groups.limited(data.transitions.source, "a"))),
    ("unseen states", split(lambda data: Groups("known", data.alphabet.labels))),
    ("labels and not codes", split(lambda _: Groups("codes"))),
    ("future", split(lambda _: Groups("target"))),
    ("future", split(lambda _: Groups("length"))),
    ("future", split(lambda _: Groups("wait"))),
    ("saving and loading", split(lambda _: Unregistered("position"))),
]


@pytest.mark.parametrize(("rule", "find"), BROKEN)
def test_a_broken_miner_is_told_the_rule(rule, find):
    with pytest.raises(AssertionError, match=rule):
        sm.testing.check_miner(Miner(find))


def test_a_miner_that_never_applies_gets_a_warning():
    def never(*_):
        raise sm.NotApplicable("it needs prices")

    with pytest.warns(UserWarning, match="proposed nothing"):
        sm.testing.check_miner(Miner(never))


class Scaling(Miner):
    takes_partitions = True


def first_partition_only(data, rng, budget):
    return [sm.Hypothesis("h", sm.estimate(data.parts.collect()[0]))]


def only_in_memory(data, rng, budget):
    if isinstance(data, sm.data.Partitioned):
        raise sm.NotApplicable("too large")
    return [sm.Hypothesis("h", UNIFORM)]


def test_a_sound_miner_of_partitions_passes():
    sm.testing.check_miner(Scaling(split(lambda _: Groups("position"))))


@pytest.mark.parametrize(
    ("cause", "find"),
    [
        ("'h' differs", first_partition_only),
        ("only in memory", only_in_memory),
        (r"give \['3'\]", lambda data, *_: [sm.Hypothesis(str(len(data.parts)), UNIFORM)]),
        ("AttributeError", lambda data, *_: [sm.Hypothesis(str(data.codes[0]), UNIFORM)]),
    ],
)
def test_partitions_must_give_the_same_hypotheses(cause, find):
    data = sm.datasets.shop(50).data
    sm.testing.check_miner(Miner(find), data)
    with pytest.raises(AssertionError, match=f"partitions give the same.*{cause}"):
        sm.testing.check_miner(Scaling(find), data)
