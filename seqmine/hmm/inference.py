"""Inference as functions on arrays, for any kind of emission.

Every function takes `start` (hidden states), `transition` (hidden × hidden) and `likelihoods`
(steps × hidden): the probability or density of each step's observation in each hidden state.

- `lengths` cuts the steps into sequences. By default they are one.
- `log=True` says that `likelihoods` holds logarithms.
- `end`, where it applies, weighs the last hidden state of each sequence.
"""

from typing import Any, NamedTuple

import numpy as np

from seqmine.data.counting import offsets_of
from seqmine.errors import InputError
from seqmine.hmm import checks, logspace
from seqmine.hmm.trellis import Trellis


class Counts(NamedTuple):
    """What a step of EM needs: expected starts and transitions, and each step's posterior."""

    start: np.ndarray
    transition: np.ndarray
    posterior: np.ndarray
    log_likelihood: float


class _Batch(NamedTuple):
    trellis: Trellis  # with each step's likelihoods divided by their largest
    log_largest: np.ndarray
    logs: np.ndarray
    log_end: np.ndarray

    @classmethod
    def of(
        cls, start: Any, transition: Any, likelihoods: Any, lengths: Any, log: bool, end: Any = None
    ) -> _Batch:
        start, transition = checks.hidden_chain(start, transition)
        logs = _logs(likelihoods, len(start), log)
        offsets, log_end = _offsets(lengths, len(logs)), np.zeros(len(start))
        if end is not None:
            log_end = logspace.log(checks.shaped("end", end, start.shape, "one per hidden state"))
            logs[_lasts(offsets)] += log_end
        largest = np.nan_to_num(logs.max(axis=1), neginf=0)
        relative, index = logs - largest[:, None], np.arange(len(logs), dtype=np.int32)
        hidden = np.vstack([transition, start])
        return cls(
            Trellis(hidden, np.exp(relative), index, offsets, relative), largest, logs, log_end
        )

    def in_log_space(self) -> logspace.LogSpace:
        return logspace.LogSpace(self.trellis.hidden, self.logs, self.trellis.offsets)

    def refuse(self, impossible: np.ndarray) -> None:
        """Raise an error if any sequence is marked as impossible."""
        if impossible.any():
            sequence = int(impossible.argmax())
            raise InputError(
                f"Sequence {sequence} is impossible from its step "
                f"{self.trellis.first_impossible(sequence)} on (counting from 0), so it has no "
                "hidden states. Leave it out, or smooth the probabilities that are 0."
            )


def _lasts(offsets: np.ndarray) -> np.ndarray:
    return offsets[1:][np.diff(offsets) > 0] - 1


def _logs(likelihoods: Any, n_hidden: int, log: bool) -> np.ndarray:
    values = checks.numbers("likelihoods", likelihoods)
    if values.ndim != 2 or values.shape[1] != n_hidden:
        raise InputError(
            f"likelihoods has the shape {values.shape}, but needs a row per step and a column for "
            f"each of the {n_hidden} hidden states."
        )
    if not (values < np.inf).all():
        raise InputError("likelihoods has an infinite or missing value. Give a missing step 1s.")
    if not log and (values < 0).any():
        raise InputError("likelihoods has a negative value. For logarithms, pass log=True.")
    return values if log else logspace.log(values)


def _offsets(lengths: Any, n_steps: int) -> np.ndarray:
    sizes = np.asarray([n_steps] if lengths is None else lengths)
    if (
        sizes.ndim != 1
        or sizes.dtype.kind not in "iu"
        or (sizes < 0).any()
        or sizes.sum() != n_steps
    ):
        raise InputError(f"lengths must be whole numbers that sum to the {n_steps:,} steps.")
    return offsets_of(sizes)


def log_likelihoods(
    start: Any,
    transition: Any,
    likelihoods: Any,
    lengths: Any = None,
    *,
    log: bool = False,
    end: Any = None,
) -> np.ndarray:
    """The log-likelihood of each sequence.

    Parameters
    ----------
    start, transition, likelihoods, lengths, log, end
        As in `viterbi`.

    Returns
    -------
    numpy.ndarray
        It is -inf for an impossible sequence.

    Examples
    --------
    >>> np.exp(log_likelihoods([0.5, 0.5], np.eye(2), [[0.8, 0.2], [0.5, 0.5]])).round(2).tolist()
    [0.25]
    """
    batch = _Batch.of(start, transition, likelihoods, lengths, log, end)
    sizes = np.diff(batch.trellis.offsets)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return batch.trellis.log_likelihoods() + np.bincount(owner, batch.log_largest, len(sizes))


def forward(
    start: Any, transition: Any, likelihoods: Any, lengths: Any = None, *, log: bool = False
) -> np.ndarray:
    """ln α: the log probability of the steps up to each one, and of each hidden state there.

    Parameters
    ----------
    start, transition, likelihoods, lengths, log
        As in `viterbi`.

    Returns
    -------
    numpy.ndarray
        Steps × hidden states.

    Examples
    --------
    >>> steps = [[0.8, 0.2], [0.1, 0.9]]
    >>> np.exp(forward([0.5, 0.5], [[0.7, 0.3], [0.6, 0.4]], steps)).round(3).tolist()
    [[0.4, 0.1], [0.034, 0.144]]
    """
    return _Batch.of(start, transition, likelihoods, lengths, log).in_log_space().log_forward()


def backward(
    start: Any,
    transition: Any,
    likelihoods: Any,
    lengths: Any = None,
    *,
    log: bool = False,
    end: Any = None,
) -> np.ndarray:
    """ln β: the log probability of the steps after each one, given each hidden state there.

    Parameters
    ----------
    start, transition, likelihoods, lengths, log, end
        As in `viterbi`.

    Returns
    -------
    numpy.ndarray
        Steps × hidden states.

    Examples
    --------
    >>> np.exp(backward([0.5, 0.5], np.eye(2), [[0.8, 0.2], [0.1, 0.9]])).round(2).tolist()
    [[0.1, 0.9], [1.0, 1.0]]
    """
    batch = _Batch.of(start, transition, likelihoods, lengths, log, end)
    beta = batch.in_log_space().log_backward()
    beta[_lasts(batch.trellis.offsets)] = batch.log_end
    return beta


def _filtered(batch: _Batch, *, ahead: bool) -> np.ndarray:
    shares = batch.trellis.filtered(ahead=ahead)
    if np.isnan(shares[:, 0]).any():
        batch.refuse(np.isneginf(batch.trellis.log_likelihoods()))
    return shares


def filtered(
    start: Any, transition: Any, likelihoods: Any, lengths: Any = None, *, log: bool = False
) -> np.ndarray:
    """The probability of each hidden state at each step, given that step and the earlier ones.

    Parameters
    ----------
    start, transition, likelihoods, lengths, log
        As in `viterbi`.

    Returns
    -------
    numpy.ndarray
        Steps × hidden states, with rows that sum to 1.

    Examples
    --------
    >>> filtered([0.5, 0.5], np.eye(2), [[0.5, 0.5], [0.2, 0.8]]).round(2).tolist()
    [[0.5, 0.5], [0.2, 0.8]]
    """
    return _filtered(_Batch.of(start, transition, likelihoods, lengths, log), ahead=False)


def predicted(
    start: Any, transition: Any, likelihoods: Any, lengths: Any = None, *, log: bool = False
) -> np.ndarray:
    """The probability of each hidden state one step later, given each step and the earlier ones.

    Parameters
    ----------
    start, transition, likelihoods, lengths, log
        As in `viterbi`.

    Returns
    -------
    numpy.ndarray
        Steps × hidden states, with rows that sum to 1.

    Examples
    --------
    >>> predicted([0.5, 0.5], [[0, 1], [1, 0]], [[0.2, 0.8]]).round(2).tolist()
    [[0.8, 0.2]]
    """
    return _filtered(_Batch.of(start, transition, likelihoods, lengths, log), ahead=True)


def expected_counts(
    start: Any,
    transition: Any,
    likelihoods: Any,
    lengths: Any = None,
    *,
    log: bool = False,
    end: Any = None,
) -> Counts:
    """The expectation step of Baum-Welch, summed over the sequences.

    Parameters
    ----------
    start, transition, likelihoods, lengths, log, end
        As in `viterbi`.

    Returns
    -------
    Counts
        The expected starts and transitions, each step's posterior, and the log-likelihood.

    Examples
    --------
    >>> expected_counts([0.5, 0.5], np.eye(2), [[0.5, 0.5], [0.2, 0.8]]).start.round(2).tolist()
    [0.2, 0.8]
    """
    batch = _Batch.of(start, transition, likelihoods, lengths, log, end)
    scores, moves, shares = batch.trellis.smooth()
    batch.refuse(np.isneginf(scores))
    return Counts(moves[-1], moves[:-1], shares, float(scores.sum() + batch.log_largest.sum()))


def posterior(
    start: Any,
    transition: Any,
    likelihoods: Any,
    lengths: Any = None,
    *,
    log: bool = False,
    end: Any = None,
) -> np.ndarray:
    """The probability of each hidden state at each step, given the whole sequence.

    Its `argmax(axis=1)` is the posterior decoding, which gets the most steps right on average.

    Parameters
    ----------
    start, transition, likelihoods, lengths, log, end
        As in `viterbi`.

    Returns
    -------
    numpy.ndarray
        Steps × hidden states, with rows that sum to 1.

    Examples
    --------
    >>> posterior([0.5, 0.5], np.eye(2), [[0.5, 0.5], [0.2, 0.8]]).round(2).tolist()
    [[0.2, 0.8], [0.2, 0.8]]
    """
    return expected_counts(start, transition, likelihoods, lengths, log=log, end=end).posterior


def viterbi(
    start: Any,
    transition: Any,
    likelihoods: Any,
    lengths: Any = None,
    *,
    log: bool = False,
    end: Any = None,
) -> np.ndarray:
    """The hidden state at each step on its sequence's most probable path.

    Parameters
    ----------
    start, transition : array
        The hidden chain.
    likelihoods : array
        Steps × hidden states: the probability or density of each step's observation.
    lengths : list of int, optional
        Cuts the steps into sequences. By default they are one.
    log : bool
        Whether `likelihoods` holds logarithms.
    end : array, optional
        Weighs the last hidden state of each sequence.

    Returns
    -------
    numpy.ndarray
        A hidden state per step. The lowest wins a tie.

    Examples
    --------
    >>> viterbi([0.5, 0.5], [[0.7, 0.3], [0.3, 0.7]], [[0.9, 0.1], [0.1, 0.9]]).tolist()
    [0, 1]
    """
    batch = _Batch.of(start, transition, likelihoods, lengths, log, end)
    scores, path = batch.trellis.viterbi()
    batch.refuse(np.isneginf(scores))
    return path
