"""Check that a miner keeps the rules that `explore` and saved runs rely on."""

import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import cast

import numpy as np

from seqmine.data import AnyData, Data, Partitioned, Sequences, in_memory, text
from seqmine.data.alignment import state_counts
from seqmine.datasets import generators
from seqmine.datasets.shop import shop
from seqmine.errors import NotApplicable
from seqmine.evidence import Hypothesis
from seqmine.evidence.kinds import dump, restore
from seqmine.evidence.matrix_labels import with_labels
from seqmine.evidence.scoring import Scoring
from seqmine.mining import Budget, Miner, load_miner
from seqmine.mining.causality import FutureProbe
from seqmine.runtime import Parts

_PROBES = 3
_PARTITIONS = 3


def check_miner(miner: Miner | str, data: AnyData | Iterable[AnyData] | None = None) -> None:
    """Raise an `AssertionError` that names the rule, if the miner breaks one.

    - `mine()` runs, or raises `NotApplicable`, and yields hypotheses with distinct names.
    - The same seed gives the same result.
    - `max_hypotheses` is kept.
    - The hypotheses are valid, and apply to unseen sequences and to unseen states.
    - Changing a sequence's future doesn't change an earlier group.
    - The findings survive saving and loading.
    - With `takes_partitions`, partitions give the same hypotheses as sequences in memory.

    Parameters
    ----------
    miner : Miner or str
        An object, or the name of an installed miner.
    data : Sequences or a list of them, optional
        Pass it if the miner needs something that the generated data lacks. That is sessions with
        times and attributes, bare sequences, one long sequence and itemsets.

    Examples
    --------
    >>> import seqmine as sm
    >>> sm.testing.check_miner("markov", sm.datasets.shop(100).data)
    """
    miner = load_miner(miner) if isinstance(miner, str) else miner
    with _rule(miner, "a miner is an object with a name and a mine() method"):
        _require(isinstance(miner, Miner) and not isinstance(miner, type), f"{miner!r} is not")
        _require(isinstance(miner.name, str) and miner.name.strip(), "its name is not text")
    cases = _cases() if data is None else [data] if isinstance(data, AnyData) else data
    checked = [_Check(miner, *_halves(case)).run() for case in cases]
    if not any(checked):
        message = f"The miner {miner.name} proposed nothing, so little was checked. Pass data=."
        warnings.warn(message, stacklevel=2)


def _cases() -> Iterator[Sequences]:
    yield shop(500).data
    plain = generators.gapped(400, effect=0.8).data.to_lists()
    yield Sequences.from_lists([*plain, *([["s0"], []] * 3)])
    yield generators.memory(1, length=2000, effect=0.8).data.without_attributes(["colour"])
    yield Sequences.from_lists([[{s, "s7"} if s == "s4" else s for s in row] for row in plain])


def _halves(given: AnyData) -> tuple[Sequences, Sequences]:
    data = in_memory(given, "Checking a miner")
    return data.split(by="unit" if data.n_units > 1 else "time")


@contextmanager
def _rule(miner: object, rule: str) -> Iterator[None]:
    try:
        yield
    except NotApplicable:
        raise
    except Exception as error:
        cause = str(error) if type(error) is _Broken else f"{type(error).__name__}: {error}"
        name = getattr(miner, "name", miner)
        raise AssertionError(f"The miner {name} breaks the rule that {rule}: {cause}") from error


class _Broken(Exception):
    pass


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise _Broken(otherwise)


@dataclass
class _Check:
    miner: Miner
    mining: Sequences
    unseen: Sequences

    def run(self) -> bool:
        """Whether there was a hypothesis to check."""
        try:
            found = self._mine(Budget())
        except NotApplicable:
            return False
        with _rule(self.miner, "hypotheses are valid and apply to unseen sequences"):
            expected = [_behaviour(hypothesis, self.unseen) for hypothesis in found]
        again = self._mine(Budget())
        with _rule(self.miner, "the same seed gives the same result"):
            same = [_behaviour(hypothesis, self.unseen) for hypothesis in again] == expected
            _require(same, "two runs differ. Draw all random numbers from rng, and keep no state")
        for most in (1, 2):
            self._mine(Budget(max_hypotheses=most))
        for hypothesis, behaviour in zip(found, expected, strict=True):
            self._check(hypothesis, behaviour)
        if getattr(self.miner, "takes_partitions", False):
            self._check_partitions(expected)
        return bool(found)

    def _proposed(self, data: Data, budget: Budget) -> list[Hypothesis]:
        rng = np.random.default_rng(0)
        proposed = self.miner.mine(cast(Sequences, data), rng=rng, budget=budget)
        return list(islice(proposed, budget.max_hypotheses + 1))

    def _mine(self, budget: Budget) -> list[Hypothesis]:
        most = budget.max_hypotheses
        with _rule(self.miner, "mine() runs without failing, and yields hypotheses"):
            found = self._proposed(self.mining, budget)
            _require(all(isinstance(h, Hypothesis) for h in found), "it yields something else")
        with _rule(self.miner, "the budget's max_hypotheses is kept"):
            _require(len(found) <= most, f"it proposed more than {most}")
        with _rule(self.miner, "hypotheses have distinct names"):
            _require(len({h.name for h in found}) == len(found), "a name occurs twice")
        return [with_labels(hypothesis, self.mining.alphabet) for hypothesis in found]

    def _check_partitions(self, expected: list[_Behaviour]) -> None:
        with _rule(self.miner, "with takes_partitions, partitions give the same hypotheses"):
            try:
                found = self._proposed(_in_partitions(self.mining), Budget())
            except NotApplicable as error:
                raise _Broken(f"it applies only in memory ({error})") from error
            names, wanted = [h.name for h in found], [behaviour.name for behaviour in expected]
            _require(names == wanted, f"they give {names}, and sequences in memory give {wanted}")
            for hypothesis, behaviour in zip(found, expected, strict=True):
                same = _behaviour(with_labels(hypothesis, self.mining.alphabet), self.unseen)
                _require(same == behaviour, f"{hypothesis.name!r} differs")

    def _check(self, hypothesis: Hypothesis, behaviour: object) -> None:
        name = repr(hypothesis.name)
        with _rule(self.miner, "hypotheses apply to unseen states"):
            _behaviour(hypothesis, _with_a_new_state(self.unseen))
        with _rule(self.miner, "changing a sequence's future doesn't change an earlier group"):
            for seed in range(_PROBES if hypothesis.groups else 0):
                probe = FutureProbe(self.unseen, np.random.default_rng(seed))
                _require(not probe.is_seen_by(hypothesis.groups), f"{name} sees later events")
        with _rule(self.miner, "hypotheses hold labels and not codes, so as to apply to new data"):
            same = _behaviour(hypothesis, _renumbered(self.unseen)) == behaviour
            _require(same, f"{name} changes when the unseen states are listed in another order")
        with _rule(self.miner, "findings survive saving and loading (see seqmine.register)"):
            loaded = restore(json.loads(json.dumps(dump(hypothesis), allow_nan=False)))
            _require(_behaviour(loaded, self.unseen) == behaviour, f"{name} comes back changed")


@dataclass(frozen=True, eq=False)
class _Behaviour:
    name: str
    description: str
    predictions: np.ndarray

    def __eq__(self, other: object) -> bool:
        assert isinstance(other, _Behaviour)
        same_words = (self.name, self.description) == (other.name, other.description)
        return same_words and np.allclose(self.predictions, other.predictions, rtol=0, atol=1e-7)


def _behaviour(hypothesis: Hypothesis, data: Sequences) -> _Behaviour:
    predictions = Scoring.of(hypothesis, data).log_predictions().only()
    _require(np.isfinite(predictions).all(), f"{hypothesis.name!r} has weights that aren't numbers")
    _require(predictions.max() <= 1e-9, f"{hypothesis.name!r} has a probability above 1")
    hypothesis.assignments(data)
    return _Behaviour(hypothesis.name, hypothesis.description, predictions)


def _in_partitions(data: Sequences) -> Partitioned:
    """Units go to the partitions in turn, so that no partition is a run of the sequences."""
    keyed = replace(data, order_keys=np.arange(len(data), dtype=np.uint64))
    homes = (data.unit_index % _PARTITIONS == home for home in range(_PARTITIONS))
    return Partitioned.of(Parts.of(keyed.take(np.flatnonzero(home)) for home in homes))


def _with_a_new_state(data: Sequences) -> Sequences:
    """The rarest state under a label that the miner never saw."""
    counts = state_counts(data)
    rarest = int(np.where(counts > 0, counts, np.inf).argmin())
    states = tuple(f"unseen {text(s)}" if i == rarest else s for i, s in enumerate(data.states))
    return replace(data, states=states, inherited=None)


def _renumbered(data: Sequences) -> Sequences:
    """The same sequences with other codes. Itemsets keep theirs, which must rise."""
    if data.has_itemsets:
        return data
    items = len(data.states) - 1 - data.items
    return replace(data, items=items, states=data.states[::-1], inherited=None)
