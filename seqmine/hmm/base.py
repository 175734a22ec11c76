"""What all three models can do."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import polars as pl

from seqmine.data import Alphabet, AnyData, Data, Label, Sequences, text
from seqmine.errors import InputError, listing, unknown, whole_number
from seqmine.evidence.beliefs.tables import is_list
from seqmine.hmm import checks, generating, tables
from seqmine.hmm.emissions import Emissions
from seqmine.hmm.observations import Coding, Observed, observe, refuse_impossible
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

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each hidden state's number, and what it emits more than the others do."""
        return tables.names(self)

    def coding(self, data: Data, *, lenient: bool = False) -> Coding:
        """The data's states as this model's. If `lenient`, unseen labels count as missing."""
        missing = None if lenient else self.missing
        return Coding.of(data, self.alphabet, missing, is_chain=self.is_chain)

    def observe(self, data: Sequences, *, lenient: bool = False) -> Observed:
        """The events as this model's cells. If `lenient`, unseen labels count as missing."""
        return observe(data, self.coding(data, lenient=lenient))

    def _trellis(self, data: Sequences) -> Trellis:
        return self.observe(data).under(self.hidden, self.cells)

    def log_likelihood(self, data: AnyData, *, client: Any = None) -> float:
        """The log probability of all events. It is -inf if a sequence is impossible."""
        data = checks.data(data, client)
        observed = data.parts.map(observe, self.coding(data))
        return observed.map(_log_likelihood, self.hidden, self.cells).total()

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

    def predict_next(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        """The `top` likeliest next events of each sequence: `sequence`, `state`, `probability`.

        A chain predicts nothing for a sequence whose last event is missing.
        """
        return generating.predict_next(self, checks.sequences(data), whole_number("top", top, 1))

    def decode(self, data: AnyData, method: str = "viterbi") -> pl.DataFrame:
        """The events beside their hidden states, by "viterbi" or by "posterior".

        The columns are `sequence`, `position`, `time` if there is one, `state`, `hidden`, `name`
        and `probability`, which is that hidden state's posterior.
        """
        if method not in ("viterbi", "posterior"):
            raise unknown("method", method, ("viterbi", "posterior"))
        shares = self.posterior(data := checks.sequences(data))
        path = self.viterbi(data) if method == "viterbi" else shares.argmax(axis=1)
        columns = ["sequence", "position", *["time"] * data.has_times]
        events = data.without_attributes(data.attributes).event_table(columns)
        states = data.alphabet.column("state", data.codes)
        return events.with_columns(states, *self._hidden_columns(path, shares))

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

    def plot_decoded(self, data: AnyData, *, n_sequences: int = 40, ax: Axes | None = None) -> Axes:
        """The first sequences as strips, coloured by the hidden states on their best paths."""
        from seqmine.hmm.plots import plot_decoded

        return plot_decoded(self, checks.sequences(data), n_sequences, ax)


def _log_likelihood(observed: Observed, hidden: np.ndarray, cells: Emissions) -> float:
    return float(observed.under(hidden, cells).log_likelihoods().sum())
