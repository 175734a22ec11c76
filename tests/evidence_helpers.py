"""Slow, obvious versions of the evidence, and the numbers that it must reproduce."""

import itertools
import math
from collections import Counter
from decimal import Decimal, localcontext

import numpy as np

import seqmine as sm

SOCCER_BELIEFS = {
    "uniform": [
        [0, 1, 1, 1, 1],
        [1, 0, 1, 1, 1],
        [1, 1, 0, 1, 1],
        [1, 1, 1, 0, 1],
        [1, 1, 1, 1, 0],
    ],
    "data": [
        [0, 20, 20, 0, 0],
        [20, 0, 0, 20, 0],
        [10, 0, 0, 10, 20],
        [0, 10, 10, 0, 20],
        [0, 0, 0, 0, 0],
    ],
    "offense": [
        [0, 0, 3, 1, 0],
        [0, 0, 1, 3, 0],
        [0, 0, 0, 0, 1],
        [0, 0, 0, 0, 1],
        [0, 0, 0, 0, 0],
    ],
    "defense": [
        [0, 1, 0, 0, 0],
        [1, 0, 0, 0, 0],
        [1, 0, 0, 3, 0],
        [0, 1, 3, 0, 0],
        [0, 0, 0, 0, 0],
    ],
}
SOCCER_KAPPAS = [0, 1, 10, 100, 1000, 10000]
SOCCER_EVIDENCE = {
    "uniform": (
        ["uniform"],
        [-174.12552, -175.028251, -183.284031, -207.943549, -219.894137, -221.608007],
    ),
    "data": (
        ["data"],
        [-174.12552, -170.335226, -156.982473, -142.89786, -139.137848, -138.681317],
    ),
    "offense": (
        ["offense"],
        [-174.12552, -172.09868, -178.979214, -260.11158, -421.929289, -603.539124],
    ),
    "defense": (
        ["defense"],
        [-174.12552, -171.698319, -177.159149, -257.689771, -419.622966, -601.255137],
    ),
    "halves: offense, defense": (
        ["offense", "defense"],
        [-98.422055, -89.265721, -64.655434, -48.129712, -45.318331, -45.020127],
    ),
    "halves: defense, offense": (
        ["defense", "offense"],
        [-98.422055, -111.297559, -192.685502, -443.857265, -793.110252, -1159.454916],
    ),
    "halves: uniform, uniform": (
        ["uniform", "uniform"],
        [-98.422055, -103.411392, -133.885318, -195.036362, -218.332301, -221.448398],
    ),
}


def soccer_hypotheses():
    found = []
    for name, (names, _) in SOCCER_EVIDENCE.items():
        beliefs = [sm.beliefs.matrix(SOCCER_BELIEFS[belief]) for belief in names]
        if len(beliefs) == 1:
            found.append(sm.Hypothesis(name, beliefs[0]))
        else:
            halves = dict(zip(["first", "second"], beliefs, strict=True))
            found.append(sm.Hypothesis(name, halves, groups="half"))
    return found


def exact_evidence(transitions, weights, kappa):
    """Predict one (group, source, target) after the other, with 50 digits."""
    with localcontext(prec=50):
        cells, rows, product = Counter(), Counter(), Decimal(1)
        for group, source, target in transitions:
            row = [Decimal(float(weight)) for weight in weights[group][source]]
            firmness = Decimal(float(kappa)) if sum(row) else 0
            prior = firmness * row[target] / (sum(row) or 1) + 1
            product *= prior + cells[group, source, target]
            product /= firmness + len(row) + rows[group, source]
            cells[group, source, target] += 1
            rows[group, source] += 1
        return float(product.ln())


def enumerated_evidence(pairs, gamma, weights, kappa):
    """Sum over every assignment of transitions to groups."""
    terms = []
    for groups in itertools.product(range(len(weights)), repeat=len(pairs)):
        chance = math.prod(row[g] for row, g in zip(gamma, groups, strict=True))
        if chance:
            triples = [(g, *pair) for g, pair in zip(groups, pairs, strict=True)]
            terms.append(math.log(chance) + exact_evidence(triples, weights, kappa))
    return float(np.logaddexp.reduce(terms))


def of_pairs(pairs, n_states, **options):
    return sm.Sequences.from_lists(np.asarray(pairs), states=range(n_states), **options)


def walks(chains, length, rng):
    """A walk on each of these transition matrices."""
    steps = np.empty((len(chains), length), int)
    steps[:, 0] = rng.integers(chains.shape[1], size=len(chains))
    for t in range(1, length):
        bounds = chains[np.arange(len(chains)), steps[:, t - 1]].cumsum(axis=1)[:, :-1]
        steps[:, t] = (rng.random((len(chains), 1)) > bounds).sum(axis=1)
    return steps


def row(result, name):
    return next(r for r in result.table().iter_rows(named=True) if r["hypothesis"] == name)


def confirmed(result):
    return [name for name, finding in result.findings.items() if finding.verdict == "confirmed"]


class Splits:
    """A miner that proposes a split by each attribute that it is offered."""

    name = "splits"

    def mine(self, data, *, rng, budget):
        self.seen = data
        for name in data.attributes:
            yield from sm.mining.propose(data, name, sm.groups.attribute(name))
