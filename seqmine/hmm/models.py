"""The three models. They differ only in what a hidden state emits."""

from collections.abc import Callable
from dataclasses import KW_ONLY, InitVar, dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from seqmine.data import AnyData
from seqmine.errors import InputError, unknown, whole_number
from seqmine.evidence import register
from seqmine.hmm import checks
from seqmine.hmm.base import Model
from seqmine.hmm.emissions import Emissions

_MOST_DENSE_STATES = 5000  # 200 MB


@register("hmm.categorical")
@dataclass(frozen=True, eq=False, repr=False)
class HMM(Model):
    """A categorical hidden Markov model.

    Parameters
    ----------
    start : array
        The probability of each hidden state at a sequence's first event.
    transition : array
        Hidden states × hidden states, with rows that sum to 1.
    emission : array
        Hidden states × `states`, with rows that sum to 1.
    states : list of labels, optional
        The events' labels, by default 0, 1, ….
    missing : label or list of labels
        What stands for an event that wasn't observed.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> model = HMM([1, 0], [[0.5, 0.5], [0, 1]], [[1, 0], [0.2, 0.8]], states=["a", "b"])
    >>> model.viterbi(Sequences.from_lists([["a", "a", "b"]])).tolist()
    [0, 0, 1]
    """

    kind: ClassVar[str] = "hmm"
    title: ClassVar[str] = "hidden Markov model"
    part: ClassVar[str] = "hidden state"
    is_chain: ClassVar[bool] = False

    def _checked_emission(self) -> np.ndarray:
        emission = checks.numbers("emission", self.emission)
        shape = (self.n_hidden, emission.shape[-1] if emission.ndim else 1)
        return checks.distributions("emission", emission, shape, "hidden states × states")

    @cached_property
    def cells(self) -> Emissions:
        return Emissions.categorical(self.emission)


@register("hmm.regimes")
@dataclass(frozen=True, eq=False, repr=False)
class RegimeChain(Model):
    """A chain whose transition matrix switches with a hidden regime.

    An event's regime is the one that led to it.

    Parameters
    ----------
    start, transition, states, missing
        As in `HMM`.
    emission : list of arrays
        A states × states matrix per regime, dense or SciPy-sparse. It is kept as sparse cells: see
        `matrix` and `emission_table`.
    first : array, optional
        Regimes × states, for a sequence's first event. By default it is even.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> stay, switch = np.eye(2), 1 - np.eye(2)
    >>> model = RegimeChain([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [stay, switch], states="ab")
    >>> model.viterbi(Sequences.from_lists(["aaaba"])).tolist()
    [0, 0, 0, 1, 1]
    """

    kind: ClassVar[str] = "regimes"
    title: ClassVar[str] = "regime-switching chain"
    part: ClassVar[str] = "regime"
    is_chain: ClassVar[bool] = True

    _: KW_ONLY
    first: InitVar[Any] = None

    def __post_init__(self, first: Any) -> None:
        if not isinstance(self.emission, Emissions):
            n_hidden = checks.numbers("start", self.start).size
            object.__setattr__(
                self, "emission", Emissions.of_chains(self.emission, first, n_hidden)
            )
        super().__post_init__()

    def _checked_emission(self) -> Emissions:
        return self.emission.checked(self.n_hidden)

    @property
    def cells(self) -> Emissions:
        return self.emission

    def matrix(self, hidden: int) -> np.ndarray:
        """The transition matrix between `states` in one hidden state."""
        n = len(self.states)
        if whole_number("hidden", hidden) >= self.n_hidden:
            raise unknown(self.part, hidden, range(self.n_hidden))
        if n > _MOST_DENSE_STATES:
            raise InputError(f"A dense matrix of {n:,} states is too large. Use emission_table().")
        layout, values = self.cells.layout, self.cells.probabilities[:, hidden]
        each = values / layout.widths
        dense = np.repeat(each[layout.offsets[1:] - 1, None], n + 1, axis=1)
        dense.flat[layout.keys] = each
        return dense[:n, :n]


@register("hmm.mixture")
@dataclass(frozen=True, eq=False, repr=False)
class ChainMixture(RegimeChain):
    """A mixture of chains: `ChainMixture(weights, matrices)`. A sequence stays in its cluster.

    Parameters
    ----------
    start : array
        The clusters' weights, which sum to 1.
    emission, first, states, missing
        As in `RegimeChain`.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> model = ChainMixture([0.5, 0.5], [np.eye(2), 1 - np.eye(2)], states="ab")
    >>> model.clusters(Sequences.from_lists(["aaa", "aba"]))["hidden"].to_list()
    [0, 1]
    """

    kind: ClassVar[str] = "mixture"
    title: ClassVar[str] = "mixture of chains"
    part: ClassVar[str] = "cluster"

    transition: np.ndarray = field(init=False)

    def __post_init__(self, first: Any) -> None:
        object.__setattr__(self, "transition", np.eye(checks.numbers("start", self.start).size))
        super().__post_init__(first)

    def clusters(self, data: AnyData) -> pl.DataFrame:
        """A row per `sequence`: its most probable cluster as `hidden` and `name`, and how sure."""
        shares = self.next_hidden(data := checks.sequences(data))
        ids = data.id_column.alias("sequence").to_frame()
        return ids.with_columns(self._hidden_columns(shares.argmax(axis=1), shares))


KINDS: dict[str, type[Model]] = {model.kind: model for model in (HMM, RegimeChain, ChainMixture)}


def assemble(kind: str, hidden: np.ndarray, cells: Emissions, **rest: Any) -> Model:
    """A model from the transition matrix with the start as a last row, and its cells."""
    moves = () if kind == "mixture" else (hidden[:-1],)
    emission = cells.probabilities.T if kind == "hmm" else cells
    build: Callable[..., Model] = KINDS[kind]
    return build(hidden[-1], *moves, emission, **rest)
