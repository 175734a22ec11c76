"""The one interface of everything that is fitted: chains, trees, hidden states and findings."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import END as END
from seqmine.data import Alphabet, AnyData, Sequences, placed, starts_of_runs
from seqmine.data.weighting import effective_weights, weighted_sum
from seqmine.errors import InputError
from seqmine.evidence.kinds import NotPlainData, dump, restore
from seqmine.runtime import Format
from seqmine.runtime.files import PathLike

MODEL_FILE = Format("seqmine.model", 1, "a saved model")
HMM_FILE = Format("seqmine.hmm", 1, "a saved hidden Markov model")  # the same keys; only read


class Model(ABC):
    """Something that predicts and generates sequences.

    A subclass is a frozen dataclass under `seqmine.register`, so that it saves and pickles.
    """

    @abstractmethod
    def log_probabilities(self, data: AnyData) -> np.ndarray:
        """How well each transition is predicted from the events before it.

        Parameters
        ----------
        data : Sequences
            Any sequences. Labels match by their text.

        Returns
        -------
        numpy.ndarray
            ln p of each of `data.transitions`, given that the sequence goes on.

        Examples
        --------
        >>> import seqmine as sm
        >>> data = sm.Sequences.from_lists(["abab", "abb"])
        >>> sm.markov.fit(data).log_probabilities(data).shape
        (5,)
        """

    @abstractmethod
    def predict_next(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        """What comes after each sequence's last event.

        Parameters
        ----------
        data : Sequences
            The sequences so far.
        top : int
            How many states to list for each.

        Returns
        -------
        polars.DataFrame
            `sequence`, `state` and `probability`, the likeliest first. Where the model knows how
            sequences end, the end competes as the state `⟨end⟩`.

        Examples
        --------
        >>> import seqmine as sm
        >>> model = sm.markov.fit(sm.Sequences.from_lists(["abc", "abc"]))
        >>> model.predict_next(sm.Sequences.from_lists(["ab"]), top=1)["state"].to_list()
        ['c']
        """

    @abstractmethod
    def sample(self, n: int = 1, length: Any = None, *, seed: int = 0) -> Sequences:
        """Draw new sequences.

        Parameters
        ----------
        n : int
            How many.
        length : int, optional
            The most events in one. By default they end as the fitted sequences do.
        seed : int
            Fixes the draws.

        Returns
        -------
        Sequences

        Examples
        --------
        >>> import seqmine as sm
        >>> len(sm.markov.fit(sm.Sequences.from_lists(["abc", "ab"])).sample(100, seed=0))
        100
        """

    def log_likelihood(self, data: AnyData, *, client: Any = None) -> float:
        """The logarithm of the probability of all that the model predicts of `data`.

        Parameters
        ----------
        data : Sequences or a scan
        client : dask.distributed.Client, optional
            Its workers then hold the data.

        Returns
        -------
        float
            The sum of `log_probabilities`. Chains and hidden Markov models add the first states
            and the ends, where they model these. Weights are scaled to the effective sample size.

        Examples
        --------
        >>> import seqmine as sm
        >>> data = sm.Sequences.from_lists(["abab", "abb"])
        >>> sm.markov.fit(data).log_likelihood(data) < 0
        True
        """
        found = placed(data, client)
        return float(found.parts.map(self._summed, effective_weights(found)).total())

    def _summed(self, part: Sequences, weights: np.ndarray | None) -> float:
        nats = self.log_probabilities(part)
        if weights is None:
            return float(nats.sum())
        return weighted_sum(nats, weights[part.sequence_index[part.transitions.event]])

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `seqmine.load`.

        Parameters
        ----------
        path : str or Path
            The file. It is written whole or not at all.

        Examples
        --------
        >>> import seqmine as sm
        >>> from tempfile import TemporaryDirectory
        >>> model = sm.hmm.fit(sm.Sequences.from_lists(["abab"] * 5), n_hidden=2)
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.json")
        ...     sm.load(f"{folder}/model.json").n_hidden
        2
        """
        try:
            MODEL_FILE.write(path, {"model": dump(self)})
        except NotPlainData as error:
            raise InputError(f"The model can't be saved: {error}.") from None


def saved_model(content: dict[str, Any]) -> Model:
    """The model in the content of a file that `Model.save` wrote."""
    model = restore(content["model"])
    if not isinstance(model, Model):
        raise TypeError("it holds no model")
    return model


def best_of_each(
    sequence: np.ndarray, target: np.ndarray, probability: np.ndarray, top: int
) -> np.ndarray:
    """The places of each sequence's `top` likeliest candidates. Ties go by `target`."""
    order = np.lexsort((target, -probability, sequence))
    order = order[probability[order] > 0]
    places = np.arange(len(order))
    firsts = np.maximum.accumulate(places * starts_of_runs(sequence[order]))
    return np.asarray(order[places - firsts < top])


def likeliest_next(
    data: Sequences,
    targets: Alphabet,
    sequence: np.ndarray,
    target: np.ndarray,
    probability: np.ndarray,
    top: int,
) -> pl.DataFrame:
    """The table of `predict_next`, from candidates that index `data` and `targets`.

    `sequence`, `target` and `probability` have an entry per candidate. Each sequence keeps its
    `top` likeliest.
    """
    order = best_of_each(sequence, target, probability, top)
    return pl.DataFrame(
        [
            data.id_column.gather(sequence[order]).alias("sequence"),
            targets.column("state", target[order]),
            pl.Series("probability", probability[order]),
        ]
    )


def likeliest_of_rows(
    data: Sequences,
    states: Alphabet,
    rows: Iterable[tuple[np.ndarray, np.ndarray]],
    stops: np.ndarray,
    top: int,
) -> pl.DataFrame:
    """The table of `predict_next`, from dense rows and each sequence's chance of ending.

    `rows` yields blocks: the indices of some sequences, and for each the chance of each of `states`
    coming next, given that one comes.
    """
    return likeliest_next(data, states.extended([END]), *best_of_rows(rows, stops, top), top)


def best_of_rows(
    rows: Iterable[tuple[np.ndarray, np.ndarray]], stops: np.ndarray, top: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sequence, column and probability of each row's best. The end is one more column."""
    pieces = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for chosen, p in rows:
        p = np.column_stack([p * (1 - stops[chosen, None]), stops[chosen]])
        least = np.partition(p, -min(top, p.shape[1]), axis=1)[:, -min(top, p.shape[1])]
        above, tied = p > least[:, None], p == least[:, None]
        row, target = np.nonzero(above | (tied & (tied.cumsum(axis=1) <= top)))
        pieces.append((chosen[row], target, p[row, target]))
    sequence, target, probability = map(np.concatenate, zip(*pieces, strict=True))
    return sequence, target, probability
