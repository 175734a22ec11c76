"""Fit a model to sequences."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqmine.data import AnyData, Data
from seqmine.errors import InputError, positive, unknown, whole_number
from seqmine.hmm import checks
from seqmine.hmm.base import Model
from seqmine.hmm.decoding import as_labels
from seqmine.hmm.em import most_updates
from seqmine.hmm.emissions import Parameters
from seqmine.hmm.models import KINDS
from seqmine.hmm.observations import Observations
from seqmine.hmm.rehearsal import Heat, has_many_states, rehearsal, rehearsed_start
from seqmine.hmm.training import PARTS, Training
from seqmine.runtime import progress
lazy from seqmine.hmm.mixture_search import mixture_starts

_DEFAULT_HIDDEN = 4
# Nats. On many events, the finer tolerance takes three times the updates, for about one nat.
_TOLERANCE, _TOLERANCE_OF_MANY, _MANY_EVENTS = 1e-4, 0.01, 300_000
# Among thousands of states EM creeps on, by far less than its optima differ.
_TOLERANCE_PER_STATE = 1e-3
# Models of several sizes share their round trips, while they have no more parameters than this.
_NUMBERS_AT_ONCE = 2**20


def checked_size(name: str, n_hidden: object) -> int:
    if (n := whole_number(name, n_hidden, 1)) > checks.MOST_HIDDEN:
        raise InputError(f"{name} may be at most {checks.MOST_HIDDEN:,}, not {n:,}.")
    return n


def _check_start(
    init: Any, n_hidden: int | None, kind: str | None, fixed: Any, allowed: Any
) -> None:
    for name in fixed:
        if name not in PARTS:
            raise unknown("parameter", name, PARTS, where="fixed")
    maskable = {"regimes": PARTS[:2], "mixture": PARTS[:1]}.get(kind or "", PARTS)
    for name in allowed:
        if name not in maskable:
            raise unknown("parameter", name, maskable, where="allowed")
    if init is None:
        if fixed:
            raise InputError("fixed keeps parameters as they are in init, so give a model as init.")
    elif not isinstance(init, Model):
        raise InputError("init must be a model, such as seqmine.hmm.HMM(start, transition, …).")
    elif n_hidden not in (None, init.n_hidden) or kind not in (None, init.kind):
        raise InputError(
            f"init is a {init.title} with {init.heading}. Leave out n_hidden and kind."
        )
    elif allowed:
        raise InputError("allowed is for random starts. With init, its zeros stay zero.")


@dataclass(frozen=True)
class Settings:
    """The options that `fit` and `select` share, checked."""

    kind: str
    missing: Any
    smoothing: float
    max_iter: int
    tol: float | None
    restarts: int
    seed: int

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind of model", self.kind, KINDS)
        vars(self).update(
            missing=as_labels(self.missing),
            smoothing=positive("smoothing", self.smoothing, may_be_zero=True),
            max_iter=whole_number("max_iter", self.max_iter),
            tol=None if self.tol is None else positive("tol", self.tol, may_be_zero=True),
            restarts=whole_number("restarts", self.restarts, 1),
            seed=whole_number("seed", self.seed),
        )

    def fit_each(self, data: Data, sizes: Sequence[int], allowed: Mapping[str, Any]) -> list[Model]:
        """A model for each number of hidden states, from random starts."""
        training = Training.of(
            data, self.kind, self.missing, smoothing=self.smoothing, allowed=allowed
        )
        largest = self.restarts * max(sizes) * (max(sizes) + len(training.counts))
        at_once = max(_NUMBERS_AT_ONCE // largest, 1)
        models: list[Model] = []
        tol = self._tolerance(data)
        is_race = min(self.restarts, max(sizes)) > 1 and self.kind != "mixture"
        heats = rehearsal(training, max(sizes), self.seed) if is_race and tol else []
        if heats and self.tol is None and has_many_states(training):
            tol = _TOLERANCE_PER_STATE * np.count_nonzero(training.counts)
        for first in range(0, len(sizes), at_once):
            some = sizes[first : first + at_once]
            starts, found = zip(*(self._starts(training, heats, n) for n in some), strict=True)
            fitted = self._models(training, list(starts), tol, accelerated=tol > 0)
            models += map(_reporting, fitted, found, strict=True)
        return models

    def _tolerance(self, data: Data) -> float:
        by_default = _TOLERANCE if data.n_events < _MANY_EVENTS else _TOLERANCE_OF_MANY
        return by_default if self.tol is None else self.tol

    def _starts(
        self, training: Training, heats: list[Heat], n_hidden: int
    ) -> tuple[list[Parameters], dict[str, Any]]:
        """Where EM starts, and what the report is to say of the search for that."""
        if heats and n_hidden > 1:
            race = n_hidden, self.restarts, self.max_iter, self.seed
            return [rehearsed_start(training, heats, *race)], {}
        if self.kind == "mixture" and min(n_hidden, self.restarts) > 1 and not training.allowed:
            with progress(f"Searching for {n_hidden} clusters"):
                starts, margin = mixture_starts(training, n_hidden, self.restarts, self.seed)
            return starts, {"searched": True, "margin": margin}
        rng = np.random.default_rng(self.seed)
        return training.random_starts(n_hidden, self.restarts, rng), {}

    def refit(self, data: Data, init: Model, fixed: tuple[str, ...]) -> Model:
        missing = tuple(dict.fromkeys((*init.missing, *self.missing)))
        observations = Observations.of(
            data, init.alphabet, missing, is_chain=init.is_chain, known=init.cells.layout
        )
        training = Training.after(observations, init, smoothing=self.smoothing, fixed=fixed)
        assert training.init is not None
        tol = self._tolerance(data)
        return self._models(training, [[training.init]], tol, accelerated=False)[0]

    def _models(
        self, training: Training, starts: list[list[Parameters]], tol: float, *, accelerated: bool
    ) -> list[Model]:
        n_updates = sum(most_updates(len(some), self.max_iter) for some in starts)
        with progress("Fitting hidden states", n_updates) as tick:
            runs = training.best(starts, self.max_iter, tol, accelerated=accelerated, tick=tick)
        return list(map(training.model, runs))


def _reporting(model: Model, fields: Mapping[str, Any]) -> Model:
    if not fields or model.report is None:
        return model
    return replace(model, report=replace(model.report, **fields))


def fit(
    data: AnyData,
    n_hidden: int | None = None,
    init: Model | None = None,
    max_iter: int = 200,
    tol: float | None = None,
    restarts: int = 5,
    seed: int = 0,
    *,
    kind: str | None = None,
    fixed: Iterable[str] = (),
    allowed: Mapping[str, Any] | None = None,
    missing: Any = (),
    smoothing: float = 0.0,
    client: Any = None,
) -> Model:
    """Fit a model by Baum-Welch, until an update gains less than `tol` nats or `max_iter` are made.

    Parameters
    ----------
    data : Sequences or a scan
    n_hidden : int, optional
        The number of hidden states, 4 by default. The commonest becomes 0.
    init : Model, optional
        A model to start from, with plain updates. Its zeros stay zero, and its hidden states keep
        their order.
    max_iter : int
        The most updates.
    tol : float, optional
        The gain in nats below which EM has converged: 0.0001, or 0.01 from 300,000 events on.
        A plain HMM of as many events and over 1,000 states stops at 0.001 per state.
    restarts : int
        How many random starts race, with accelerated updates. On large data, three times as many
        race on a sample. For a mixture, more than 1 sets the effort of a search among the optima.
    seed : int
        Fixes those starts.
    kind : {"hmm", "regimes", "mixture"}, optional
        A plain HMM (the default), a regime-switching chain, or a mixture of chains.
    fixed : list of str
        Those of "start", "transition" and "emission" that stay as in `init`.
    allowed : dict, optional
        Masks by the same names, false at the structural zeros of random starts.
    missing : label or list of labels
        What stands for an event that wasn't observed.
    smoothing : float
        Imagined events per row of emissions, spread as in the data as a whole. Above 0, other data
        over the same states is never impossible.
    client : dask.distributed.Client, optional
        Its workers sum the expected counts of their partitions.

    Returns
    -------
    Model
        Its `report` says how the fit went.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> fit(Sequences.from_lists(["ababab", "babab", "aba"]), n_hidden=2).names
    ('0: a', '1: b')
    """
    fixed = (fixed,) if isinstance(fixed, str) else tuple(fixed)
    _check_start(init, n_hidden, kind, fixed, allowed or {})
    size = checked_size("n_hidden", _DEFAULT_HIDDEN if n_hidden is None else n_hidden)
    settings = Settings(kind or "hmm", missing, smoothing, max_iter, tol, restarts, seed)
    data = checks.data(data, client)
    if init is None:
        return settings.fit_each(data, [size], allowed or {})[0]
    return settings.refit(data, init, fixed)
