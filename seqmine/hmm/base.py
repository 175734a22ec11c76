"""What all three models can do."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl

from seqmine.data import Alphabet, Label, Sequences, text
from seqmine.errors import InputError, listing, unknown, whole_number
from seqmine.evidence.beliefs.tables import is_list
from seqmine.hmm import checks, generating, tables
from seqmine.hmm.emissions import Emissions, Observed, with_gaps
from seqmine.hmm.report import Report
from seqmine.hmm.trellis import Trellis
from seqmine.runtime import Tabular

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from seqmine.evidence import Hypothesis
    from seqmine.runtime.files import PathLike


def as_labels(labels: Any) -> tuple[Label, ...]:
    """One label, which may be a frozenset, or several, as a tuple."""
    if isinstance(labels, set):
        return tuple(sorted(labels, key=text))
    return tuple(labels) if is_list(labels) and not isinstance(labels, frozenset) else (labels,)


def encode(data: Sequences, states: Alphabet, missing: tuple[Label, ...] | None) -> np.ndarray:
    """Each event's code in `states`, or `len(states)` if it is missing.

    With `missing=None`, every label that `states` lacks counts as missing.
    """
    codes = states.encode(data.alphabet.labels)
    if np.array_equal(codes, np.arange(len(codes))):
        return data.codes
    if missing is not None:
        strange = (codes < 0) & (Alphabet(missing).encode(data.alphabet.labels) < 0)
        strange &= np.bincount(data.codes, minlength=len(codes)) > 0
        if strange.any():
            labels = listing(data.alphabet.texts[code] for code in np.flatnonzero(strange))
            raise InputError(
                f"The model has never seen {labels}. Its states are {listing(states.texts)}. "
                "Fit it on data with these labels, or declare them as missing observations."
            )
    codes[codes < 0] = len(states)
    return codes.take(data.codes)


@dataclass(frozen=True, eq=False, repr=False)
class Model(Tabular):
    """Hidden states that follow a Markov chain, and emit the events.

    `states` are the events' labels, by default 0, 1, …. An event whose label is among `missing`
    takes a step but tells nothing. `report` says how a fitted model was fitted.
    """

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
        states = () if self.states is None else self.states
        # A tuple stays the same object, so that the data that it came from needs no matching.
        states = tuple(states.tolist() if isinstance(states, np.ndarray) else states)
        vars(self).update(states=states or tuple(range(n)))
        if not n == len(self.states) == len(set(self.alphabet.texts)):
            raise InputError(f"states must give {n} different labels, one per column of emission.")
        if both := set(map(text, self.missing)).intersection(self.alphabet.texts):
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

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each hidden state's number, and what it emits more than the others do."""
        return tables.names(self)

    def observe(self, data: Sequences, *, lenient: bool = False) -> Observed:
        """The events as this model's cells. If `lenient`, unseen labels count as missing."""
        codes = encode(checks.sequences(data), self.alphabet, None if lenient else self.missing)
        return Observed.of(codes, data.offsets, len(self.states), chain=self.is_chain)

    def _trellis(self, data: Sequences) -> Trellis:
        keys, index, offsets = self.observe(data)
        return Trellis(self.hidden, with_gaps(self.cells.at(keys)), index, offsets)

    def log_likelihood(self, data: Sequences) -> float:
        """The log probability of all events. It is -inf if a sequence is impossible."""
        return float(self.log_likelihoods(data).sum())

    def log_likelihoods(self, data: Sequences) -> np.ndarray:
        """The log probability of each sequence."""
        return self._trellis(data).log_likelihoods()

    def posterior(self, data: Sequences) -> np.ndarray:
        """Events × hidden states: the probabilities given the whole sequence."""
        trellis = self._trellis(data)
        scores, _, shares = trellis.smooth()
        refuse_impossible(data, trellis, scores)
        return shares

    def viterbi(self, data: Sequences) -> np.ndarray:
        """Per event, its hidden state on the sequence's most probable path."""
        trellis = self._trellis(data)
        scores, path = trellis.viterbi()
        refuse_impossible(data, trellis, scores)
        return path

    def filtered(self, data: Sequences) -> np.ndarray:
        """Events × hidden states: the probabilities given this event and the earlier ones."""
        trellis = self._trellis(data)
        shares = trellis.filtered()
        if np.isnan(shares[:, 0]).any():
            refuse_impossible(data, trellis, trellis.log_likelihoods())
        return shares

    def predicted(self, data: Sequences) -> np.ndarray:
        """Events × hidden states: the probabilities for the next event, given those so far."""
        return self.filtered(data) @ self.transition

    def next_hidden(self, data: Sequences) -> np.ndarray:
        """Sequences × hidden states: the probabilities for the event after each one's last."""
        shares = np.tile(self.start, (len(checks.sequences(data)), 1))
        begun = data.lengths > 0
        shares[begun] = self.filtered(data)[data.offsets[1:][begun] - 1] @ self.transition
        return shares

    def predict_next(self, data: Sequences, top: int = 3) -> pl.DataFrame:
        """The `top` likeliest next events of each sequence: `sequence`, `state`, `probability`.

        A chain predicts nothing for a sequence whose last event is missing.
        """
        return generating.predict_next(self, data, whole_number("top", top, 1))

    def decode(self, data: Sequences, method: str = "viterbi") -> pl.DataFrame:
        """The events beside their hidden states, by "viterbi" or by "posterior".

        The columns are `sequence`, `position`, `time` if there is one, `state`, `hidden`, `name`
        and `probability`, which is that hidden state's posterior.
        """
        if method not in ("viterbi", "posterior"):
            raise unknown("method", method, ("viterbi", "posterior"))
        shares = self.posterior(data)
        path = self.viterbi(data) if method == "viterbi" else shares.argmax(axis=1)
        columns = ["sequence", "position", *["time"] * (data.times is not None), "state"]
        events = data.without_attributes(data.attributes).event_table(columns)
        return events.with_columns(self._hidden_columns(path, shares))

    def _hidden_columns(self, path: np.ndarray, shares: np.ndarray) -> list[pl.Series]:
        return [
            pl.Series("hidden", path),
            Alphabet(self.names).column("name", path),
            pl.Series("probability", shares[np.arange(len(path)), path]),
        ]

    def sample(self, n_sequences: int, length: Any, *, seed: int = 0) -> Sequences:
        """Random sequences of one `length`, or with a length for each."""
        return self.simulate(n_sequences, length, seed=seed)[0]

    def simulate(
        self, n_sequences: int, length: Any, *, seed: int = 0
    ) -> tuple[Sequences, np.ndarray]:
        """The sequences of `sample`, and the true hidden state of each event."""
        return generating.simulate(self, n_sequences, length, seed)

    def hypothesis(self, name: str | None = None) -> Hypothesis:
        """This model as a hypothesis, for `explore` and `compare` to weigh on other data."""
        from seqmine.hmm.hypotheses import stated

        return stated(self, self.heading if name is None else name)

    @property
    def heading(self) -> str:
        """Such as "3 regimes"."""
        return f"{self.n_hidden} {self.part}{'s' * (self.n_hidden > 1)}"

    def table(self) -> pl.DataFrame:
        """A row per hidden state: `hidden`, `name`, `share`, `start`, `stay` and `emits`."""
        return tables.overview(self)

    def transition_table(self) -> pl.DataFrame:
        """The possible moves between hidden states, by name: `source`, `target`, `probability`."""
        return tables.transitions(self)

    def emission_table(self) -> pl.DataFrame:
        """What each hidden state emits: `hidden`, `name`, `after`, `state` and `probability`.

        `after` is a chain's previous event, and null for the first event and in a plain HMM.
        A null `state` stands for all the states that a chain's row doesn't list.
        """
        return tables.emissions(self)

    def summary(self) -> str:
        opening = f"A {self.title} with {self.heading}, over {len(self.states):,} states."
        return opening if self.report is None else f"{opening} {self.report}"

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `seqmine.hmm.load`."""
        from seqmine.hmm.saving import save

        save(self, path)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The hidden graph."""
        from seqmine.hmm.plots import plot_graph

        return plot_graph(self, ax)

    def plot_emissions(self, *, ax: Axes | None = None) -> Axes:
        """A heat map of the emissions in which the hidden states differ most."""
        from seqmine.hmm.plots import plot_emissions

        return plot_emissions(self, ax)

    def plot_decoded(
        self, data: Sequences, *, n_sequences: int = 40, ax: Axes | None = None
    ) -> Axes:
        """The first sequences as strips, coloured by the hidden states on their best paths."""
        from seqmine.hmm.plots import plot_decoded

        return plot_decoded(self, checks.sequences(data), n_sequences, ax)


def refuse_impossible(data: Sequences, trellis: Trellis, log_likelihoods: np.ndarray) -> None:
    """Raise an error that names the first impossible sequence, if there is one."""
    impossible = np.flatnonzero(np.isneginf(log_likelihoods))
    if len(impossible):
        sequence = int(impossible[0])
        position = trellis.first_impossible(sequence)
        label = data.alphabet.texts[data.codes[data.offsets[sequence] + position]]
        others = f" So are {len(impossible) - 1:,} more." if len(impossible) > 1 else ""
        raise InputError(
            f"The sequence {text(data.id_column[sequence])!r} is impossible under this model: "
            f"{label!r} at position {position} (counting from 0) has the probability 0.{others} "
            "Leave it out, or fit a model with smoothing above 0."
        )
