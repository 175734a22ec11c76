"""A model's parameters, and the hidden states that they imply for some sequences."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from seqmine.data import Alphabet, AnyData, Data, Label, Sequences, text
from seqmine.errors import InputError, listing
from seqmine.evidence.beliefs.tables import is_list
from seqmine.hmm import checks
from seqmine.hmm.emissions import Emissions
from seqmine.hmm.observations import Coding, Observed, observe, refuse_impossible
from seqmine.hmm.report import Report
from seqmine.hmm.trellis import Trellis


def as_labels(labels: Any) -> tuple[Label, ...]:
    """One label, which may be a frozenset, or several, as a tuple."""
    if isinstance(labels, set):
        return tuple(sorted(labels, key=text))
    return tuple(labels) if is_list(labels) and not isinstance(labels, frozenset) else (labels,)


@dataclass(frozen=True, eq=False, repr=False)
class Decoder:
    """The part of `Model` on which its tables, plots and samples build."""

    kind: ClassVar[str]
    title: ClassVar[str]
    part: ClassVar[str]  # what its hidden states are called
    is_chain: ClassVar[bool]

    start: np.ndarray
    transition: np.ndarray
    emission: Any
    _: KW_ONLY
    states: tuple[Label, ...] = ()
    missing: tuple[Label, ...] = ()
    report: Report | None = None

    def __post_init__(self) -> None:
        start, transition = checks.hidden_chain(self.start, self.transition)
        vars(self).update(start=start, transition=transition, missing=as_labels(self.missing))
        vars(self).update(emission=self._checked_emission())
        n = self.cells.layout.n_states
        states: Any = () if self.states is None else self.states
        if isinstance(states, Alphabet):  # It has spelt out its labels already.
            vars(self).update(alphabet=states)
            states = states.labels
        # A tuple stays the same object, so that the data that it came from needs no matching.
        states = tuple(states.tolist() if isinstance(states, np.ndarray) else states)
        vars(self).update(states=states or tuple(range(n)))
        if not n == len(self.states) == len(texts := set(self.alphabet.texts)):
            raise InputError(f"states must give {n} different labels, one per column of emission.")
        if both := texts.intersection(map(text, self.missing)):
            raise InputError(f"{listing(sorted(both))} can't be both a state and missing.")

    @abstractmethod
    def _checked_emission(self) -> Any: ...

    @property
    @abstractmethod
    def cells(self) -> Emissions:
        """The emissions as sparse rows."""

    @property
    def n_hidden(self) -> int:
        return len(self.start)

    @property
    def hidden(self) -> np.ndarray:
        """The transition matrix, with the start as a last row."""
        return np.vstack([self.transition, self.start])

    @cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.states)

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """Each hidden state in words."""

    @property
    def heading(self) -> str:
        """Such as "3 regimes"."""
        return f"{self.n_hidden} {self.part}{'s' * (self.n_hidden > 1)}"

    def coding(self, data: Data, *, lenient: bool = False) -> Coding:
        """The data's states as this model's. If `lenient`, unseen labels count as missing."""
        missing = None if lenient else self.missing
        return Coding.of(data, self.alphabet, missing, is_chain=self.is_chain)

    def observe(self, data: Sequences, *, lenient: bool = False) -> Observed:
        """The events as this model's cells. If `lenient`, unseen labels count as missing."""
        return observe(data, self.coding(data, lenient=lenient))

    def _trellis(self, data: Sequences) -> Trellis:
        return self.observe(data).under(self.hidden, self.cells)

    def log_likelihoods(self, data: AnyData) -> np.ndarray:
        """The log probability of each sequence."""
        return self._trellis(checks.sequences(data)).log_likelihoods()

    def posterior(self, data: AnyData) -> np.ndarray:
        """Events × hidden states: the probabilities given the whole sequence."""
        trellis = self._trellis(data := checks.sequences(data))
        scores, _, shares = trellis.smooth()
        refuse_impossible(data, trellis, scores)
        return shares

    def viterbi(self, data: AnyData) -> np.ndarray:
        """Per event, its hidden state on the sequence's most probable path."""
        trellis = self._trellis(data := checks.sequences(data))
        scores, path = trellis.viterbi()
        refuse_impossible(data, trellis, scores)
        return path

    def filtered(self, data: AnyData) -> np.ndarray:
        """Events × hidden states: the probabilities given this event and the earlier ones."""
        return self._filtered(checks.sequences(data), ahead=False)

    def predicted(self, data: AnyData) -> np.ndarray:
        """Events × hidden states: the probabilities for the next event, given those so far."""
        return self._filtered(checks.sequences(data), ahead=True)

    def _filtered(self, data: Sequences, *, ahead: bool) -> np.ndarray:
        trellis = self._trellis(data)
        shares = trellis.filtered(ahead=ahead)
        if np.isnan(shares[:, 0]).any():
            refuse_impossible(data, trellis, trellis.log_likelihoods())
        return shares

    def next_hidden(self, data: AnyData) -> np.ndarray:
        """Sequences × hidden states: the probabilities for the event after each one's last."""
        data = checks.sequences(data)
        shares, begun = np.tile(self.start, (len(data), 1)), data.lengths > 0
        shares[begun] = self.predicted(data)[data.offsets[1:][begun] - 1]
        return shares
