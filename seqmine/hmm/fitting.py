"""Fit a model to sequences."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from seqmine.data import Sequences
from seqmine.errors import InputError, unknown, whole_number
from seqmine.hmm import checks
from seqmine.hmm.base import Model, as_labels
from seqmine.hmm.em import most_updates, race
from seqmine.hmm.models import KINDS
from seqmine.hmm.training import PARTS, Training
from seqmine.runtime import progress

_DEFAULT_HIDDEN = 4


def _not_negative(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        raise InputError(f"{name} must be a number of at least 0, not {value!r}.")
    return float(value)


def checked_size(name: str, n_hidden: object) -> int:
    if (n := whole_number(name, n_hidden, 1)) > checks.MOST_HIDDEN:
        raise InputError(f"{name} may be at most {checks.MOST_HIDDEN:,}, not {n:,}.")
    return n


def _check_start(
    init: Any, n_hidden: int | None, kind: str | None, fixed: Any, allowed: Any
) -> None:
    if kind is not None and kind not in KINDS:
        raise unknown("kind of model", kind, KINDS)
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


def fit(
    data: Sequences,
    n_hidden: int | None = None,
    init: Model | None = None,
    max_iter: int = 200,
    tol: float = 1e-4,
    restarts: int = 5,
    seed: int = 0,
    *,
    kind: str | None = None,
    fixed: Iterable[str] = (),
    allowed: Mapping[str, Any] | None = None,
    missing: Any = (),
    smoothing: float = 0.0,
) -> Model:
    """Fit a model by Baum-Welch, until an update gains less than `tol` nats or `max_iter` are made.

    - `kind` is "hmm" (the default), "regimes" or "mixture", and `n_hidden` is 4 by default.
    - `restarts` random starts race with accelerated updates. The commonest hidden state is 0.
    - `init` is a model to start from instead, with plain updates. Its zeros stay zero, its hidden
      states keep their order, and `fixed` names those of "start", "transition" and "emission"
      that stay as they are.
    - `allowed` maps the same names to masks, false at the structural zeros of random starts.
    - `missing` is a label, or a list of them, that stands for an event that wasn't observed.
    - `smoothing` is a number of imagined events per row of emissions, spread as in the data as a
      whole. Above 0, other data over the same states is never impossible.

    >>> fit(Sequences.from_lists(["ababab", "babab", "aba"]), n_hidden=2).names
    ('0: a', '1: b')
    """
    checks.sequences(data)
    fixed, missing = (fixed,) if isinstance(fixed, str) else tuple(fixed), as_labels(missing)
    _check_start(init, n_hidden, kind, fixed, allowed or {})
    size = checked_size("n_hidden", _DEFAULT_HIDDEN if n_hidden is None else n_hidden)
    max_iter, restarts = whole_number("max_iter", max_iter), whole_number("restarts", restarts, 1)
    tol, smoothing = _not_negative("tol", tol), _not_negative("smoothing", smoothing)
    rng = np.random.default_rng(whole_number("seed", seed))

    if init is None:
        training = Training.of(
            data, kind or "hmm", missing, smoothing=smoothing, allowed=allowed or {}
        )
    else:
        training = Training.after(data, init, missing, smoothing=smoothing, fixed=fixed)
    starts = [training.init] if training.init else training.random_starts(size, restarts, rng)
    runs = training.runs(starts, tol, accelerated=init is None and tol > 0)
    with progress("Fitting hidden states", most_updates(len(runs), max_iter)) as tick:
        return training.model(race(runs, max_iter, tick))
