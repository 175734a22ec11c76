"""What all three models can do."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine import evidence
from seqmine.data import Alphabet, AnyData, Sequences
from seqmine.data.weighting import effective_weights, weighted_sum
from seqmine.errors import InputError, unknown, whole_number
from seqmine.evidence import Hypothesis, register
from seqmine.evidence.models import HMM_FILE, MODEL_FILE, saved_model
from seqmine.hmm import checks, generating, page, plots, tables, wording
from seqmine.hmm.beliefs import emitted
from seqmine.hmm.decoding import Decoder
from seqmine.hmm.emissions import Emissions
from seqmine.hmm.logspace import log
from seqmine.hmm.observations import Observed, observe
from seqmine.runtime import Tabular

if TYPE_CHECKING:
    from seqmine.pages import Content
    from seqmine.runtime.files import PathLike

# In other data, an event that the model rules out must not end its predictions.
_LEAST_LIKELIHOOD = 1e-30


@dataclass(frozen=True, eq=False, repr=False)
class Model(Decoder, Tabular, evidence.Model):
    """Hidden states that follow a Markov chain, and emit the events.

    `states` are the events' labels, by default 0, 1, …. An event whose label is among `missing`
    takes a step but tells nothing. `report` says how a fitted model was fitted.
    """

    @cached_property
    def names(self) -> tuple[str, ...]:
        """Each hidden state's number, and what it emits more than the others do."""
        return tables.names(self)

    def log_likelihood(self, data: AnyData, *, client: Any = None) -> float:
        """The log probability of all events. It is -inf if a sequence is impossible."""
        data = checks.data(data, client)
        observed = data.parts.map(observe, self.coding(data))
        weights = effective_weights(data)
        return observed.map(_log_likelihood, self.hidden, self.cells, weights).total()

    def log_probabilities(self, data: AnyData) -> np.ndarray:
        """ln p of each transition, given the events before it.

        An event that tells nothing has 0. From an impossible event on, a sequence has -inf.
        """
        trellis = self._trellis(data := checks.sequences(data))
        events = data.transitions.event
        shares = trellis.filtered(ahead=True).take(events, axis=0)
        likelihoods = trellis.table.take(trellis.index[events + 1], axis=0)
        return log(np.nan_to_num(np.einsum("ij,ij->i", shares, likelihoods)))

    def predict_next(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        """The `top` likeliest next events of each sequence: `sequence`, `state`, `probability`.

        They are conditional on there being one. A chain predicts nothing for a sequence whose last
        event is missing.
        """
        return generating.predict_next(self, checks.sequences(data), whole_number("top", top, 1))

    def decode(self, data: AnyData, method: str = "viterbi") -> pl.DataFrame:
        """The events beside their hidden states, by "viterbi" or by "posterior".

        Parameters
        ----------
        data : Sequences
        method : {"viterbi", "posterior"}
            The most probable path, or the most probable hidden state at each step.

        Returns
        -------
        polars.DataFrame
            `sequence`, `position`, `time` if there is one, `state`, `hidden`, `name` and
            `probability`, which is that hidden state's posterior.

        Examples
        --------
        >>> import seqmine as sm
        >>> model = sm.hmm.HMM([1, 0], [[0.5, 0.5], [0, 1]], [[1, 0], [0, 1]], states="ab")
        >>> model.decode(sm.Sequences.from_lists(["aab"]))["hidden"].to_list()
        [0, 0, 1]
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

    def sample(self, n_sequences: int = 1, length: Any = None, *, seed: int = 0) -> Sequences:
        """Draw new sequences.

        Parameters
        ----------
        n_sequences : int
            How many.
        length : int or list of int, optional
            The events in all or in each. By default, lengths are drawn from those that the model
            was fitted on.
        seed : int
            Fixes the draws.

        Returns
        -------
        Sequences

        Examples
        --------
        >>> import seqmine as sm
        >>> model = sm.hmm.fit(sm.Sequences.from_lists(["abab", "baba"]), n_hidden=2)
        >>> model.sample(3, seed=0).lengths.tolist()
        [4, 4, 4]
        """
        return self.simulate(n_sequences, length, seed=seed)[0]

    def simulate(
        self, n_sequences: int = 1, length: Any = None, *, seed: int = 0
    ) -> tuple[Sequences, np.ndarray]:
        """The sequences of `sample`, and the true hidden state of each event."""
        return generating.simulate(self, n_sequences, length, seed)

    def hypothesis(self, name: str | None = None) -> Hypothesis:
        """This model as a hypothesis, for `explore` and `compare` to weigh on other data."""
        name, parts = (
            self.heading if name is None else name,
            emitted(self, self.cells.probabilities),
        )
        return Hypothesis(name, parts, PredictedHidden(self), description=wording.description(self))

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

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The hidden graph."""
        return plots.plot_graph(self, ax)

    def plot_emissions(self, *, ax: Axes | None = None) -> Axes:
        """A heat map of the emissions in which the hidden states differ most."""
        return plots.plot_emissions(self, ax)

    def plot_decoded(self, data: AnyData, *, n_sequences: int = 40, ax: Axes | None = None) -> Axes:
        """The first sequences as strips, coloured by the hidden states on their best paths."""
        return plots.plot_decoded(self, checks.sequences(data), n_sequences, ax)


def _log_likelihood(
    observed: Observed, hidden: np.ndarray, cells: Emissions, weights: np.ndarray | None
) -> float:
    return weighted_sum(observed.under(hidden, cells).log_likelihoods(), weights)


@register("hmm.predicted")
@dataclass(frozen=True, eq=False)
class PredictedHidden:
    """The hidden state of a transition's target, as its source and the earlier events predict it.

    A label that the model never saw counts as a missing observation.
    """

    model: Model

    def assign(self, data: Sequences) -> np.ndarray:
        model = self.model
        observed = model.observe(data, lenient=True)
        shares = observed.under(model.hidden, model.cells, _LEAST_LIKELIHOOD).filtered(ahead=True)
        return shares.take(data.transitions.event, axis=0)

    @cached_property
    def _favoured(self) -> list[str]:
        return wording.favoured(self.model)

    def describe(self, group: Any) -> str:
        return wording.clause(self.model, self._favoured[int(group)])

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The hidden graph. A mixture has none, and shows how its clusters differ."""
        if self.model.kind == "mixture":
            return self.model.plot_emissions(ax=ax)
        return self.model.plot(ax=ax)

    def page_parts(self) -> Content:
        """What sets each hidden state apart."""
        return page.parts(self.model)


def load(path: PathLike) -> Model:
    """Read a hidden Markov model. `seqmine.load` reads any model.

    Parameters
    ----------
    path : str or Path
        A file that the model's `save` wrote.

    Returns
    -------
    Model

    Examples
    --------
    >>> import seqmine as sm
    >>> from tempfile import TemporaryDirectory
    >>> model = sm.hmm.fit(sm.Sequences.from_lists(["abab"] * 5), n_hidden=2)
    >>> with TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.json")
    ...     sm.hmm.load(f"{folder}/model.json").n_hidden
    2
    """
    with HMM_FILE.opened(path, MODEL_FILE) as content:
        model = saved_model(content)
    if not isinstance(model, Model):
        raise InputError(f"{path} holds another kind of model. Open it with seqmine.load.")
    return model
