"""A channel is one aspect of a life, such as work or family, with its states and their costs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from pathlib import PurePath
from typing import Any

import numpy as np
import polars as pl
lazy from scipy import sparse

from seqmine.data import Alphabet, Sequences
from seqmine.data.labels import encode_column, text
from seqmine.distances.memory import require_room
from seqmine.errors import InputError, as_list, unknown
from seqmine.evidence.kinds import register
from seqmine.io.layouts.wide import GAP

# With more states, each look into the table of costs misses the processor's cache.
_MOST_CACHED, _FEW_EXCEPTIONS = 1024, 0.1


@register("distances.channel")
@dataclass(frozen=True, eq=False)
class Channel:
    """The states of one channel, and what it costs to change them.

    Attributes
    ----------
    attribute : str or None
        The attribute of events that holds the states, or None for the sequences' own.
    states : tuple of str
        The order of the rows and columns of `costs`.
    default : float
        The cost of a substitution that `costs` doesn't have, such as that of a gap.
    costs : array or None
        States × states, or steps × states × states. None if all cost the `default`.
    indel : float
        The cost of inserting or deleting a step.
    weight : float
        A factor on all these costs.
    is_closed : bool
        Whether other states are refused, as they are with the user's own costs.
    shares : array or None
        For χ², periods × states: each state's share of the time.
    """

    attribute: str | None
    states: tuple[str, ...]
    default: float
    costs: np.ndarray | None = None
    indel: float = 1.0
    weight: float = 1.0
    is_closed: bool = False
    shares: np.ndarray | None = None

    def __post_init__(self) -> None:
        n = len(self.states)
        if self.costs is not None and (self.costs.ndim > 3 or self.costs.shape[-2:] != (n, n)):
            raise InputError("A channel's costs need a row and a column for each state.")
        if self.shares is not None and self.shares.shape[1:] != (n,):
            raise InputError("A channel's shares need a column for each state.")

    def substitution(self, a: np.ndarray, b: np.ndarray, steps: np.ndarray | int = 0) -> np.ndarray:
        """The weighted costs between codes, which broadcast. Codes may lie past `states`."""
        costs: np.ndarray | float = self.default
        if self.costs is not None:
            table = self.costs.reshape(-1, *self.costs.shape[-2:])
            at = (steps if self.costs.ndim == 3 else 0, a, b)
            inside = tuple(np.minimum(x, n - 1) for x, n in zip(at, table.shape, strict=True))
            known = (at[0] == inside[0]) & (a == inside[1]) & (b == inside[2])
            costs = np.where(known, table[inside], costs)
        return np.where(a == b, 0.0, self.weight * costs)

    def between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The weighted costs from each code of `a` to each of `b`, at the first step."""
        if self._exceptions is None or max(a.max(initial=0), b.max(initial=0)) >= len(self.states):
            return self.substitution(a[:, None], b[None])
        i, j = self._exceptions[a][:, b].nonzero()
        costs = np.full((len(a), len(b)), self.weight * self.default)
        costs[i, j] = self.substitution(a[i], b[j])
        return costs

    @property
    def is_mostly_default(self) -> bool:
        return self.costs is None or self._exceptions is not None

    def related(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of two sorted sets of codes, the places of the pairs that may not cost the default.

        They are in the order of `a`. The channel must be mostly default.
        """
        n = 0 if self.costs is None else len(self.states)
        _, i, j = np.intersect1d(a, b, assume_unique=True, return_indices=True)
        if n == 0:
            return i, j
        new = a[i] >= n
        known = self._exceptions[a[a < n]][:, b[b < n]].nonzero()
        return np.append(known[0], i[new]), np.append(known[1], j[new])

    @cached_property
    def _exceptions(self) -> Any:
        """The cells of a large table that differ from the default, as a sparse matrix, if few."""
        if self.costs is None or self.costs.ndim == 3 or len(self.costs) <= _MOST_CACHED:
            return None
        differs = self.costs != self.default
        np.fill_diagonal(differs, True)
        return sparse.csr_array(differs) if differs.mean() < _FEW_EXCEPTIONS else None

    def dearest(self, n_steps: int) -> np.ndarray:
        """At each step, the weighted cost of the dearest substitution."""
        costs = np.full(n_steps, float(self.default))
        if self.costs is not None and self.costs.ndim == 3:
            costs[: len(self.costs)] = self.costs[:n_steps].max(axis=(1, 2))
        elif self.costs is not None:
            costs[:] = self._extremes[1]
        return self.weight * costs

    @property
    def cheapest(self) -> float:
        """The weighted cost of the cheapest substitution that costs anything."""
        return self.weight * (self.default if self.costs is None else self._extremes[0])

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        """The lowest cost above 0 and the highest. A pass over a large table takes a second."""
        costs = np.asarray(self.costs)
        return costs.min(initial=self.default, where=costs > 0), costs.max()

    def table(self) -> pl.DataFrame:
        """A row per ordered pair of states: `source`, `target` and the unweighted `cost`.

        If costs vary by step, the first column is the `step`. For χ²: `period`, `state`, `share`.
        """
        n, names = len(self.states), Alphabet(self.states)
        if self.shares is not None:
            periods, states = np.indices(self.shares.shape).reshape(2, -1)
            cells = {"period": periods, "state": names.column("state", states)}
            return pl.DataFrame({**cells, "share": self.shares.ravel()})
        n_cells = n * n if self.costs is None else self.costs.size
        require_room(64 * n_cells, "A table of all costs", "Merge rare states.")
        costs = self.default * (1 - np.eye(n)) if self.costs is None else self.costs
        *steps, sources, targets = np.indices(costs.shape).reshape(costs.ndim, -1)
        columns = [pl.Series("step", step) for step in steps]
        columns += [names.column("source", sources), names.column("target", targets)]
        return pl.DataFrame([*columns, pl.Series("cost", costs.ravel())])


def substitution(
    channels: Sequence[Channel], a: np.ndarray, b: np.ndarray, steps: np.ndarray | int = 0
) -> np.ndarray:
    """The costs summed over the channels, which lie along the last axis of `a` and `b`."""
    return reduce(
        add, (c.substitution(a[..., i], b[..., i], steps) for i, c in enumerate(channels))
    )


def separate(data: Sequences, channels: Iterable[str] | None = None) -> dict[str, Sequences]:
    """Each channel as sequences of its own, to describe or draw it.

    Parameters
    ----------
    data : Sequences
        As from `join`.
    channels : list of str, optional
        The attributes of events that are further channels. By default those that were joined.

    Returns
    -------
    dict
        By name, with the ids, weights and attributes of `data`. The first is `data` itself, named
        after its column of states or its file, or else "state".

    Examples
    --------
    >>> import seqmine as sm
    >>> work, family = Sequences.from_lists(["sjj"]), Sequences.from_lists(["aab"])
    >>> apart = separate(sm.distances.join(work, {"family": family}))
    >>> list(apart), apart["family"].to_lists()
    (['state', 'family'], [['a', 'a', 'b']])
    """
    origin = data.origin
    joined = [name for name in origin.channels if name in data.attributes]
    names = joined if channels is None else as_list(channels)
    stem = PurePath(origin.name).name.partition(".")[0]
    own = origin.columns.get("columns") if any(":" in name for name in names) else stem
    own = origin.columns.get("state", own)
    found = {own if own and own not in names else "state": data}
    for name in names:
        codes, texts = channel_codes(data, name)
        found[name] = replace(
            data,
            items=codes,
            states=tuple(texts),
            item_offsets=None,
            item_attributes=pl.DataFrame(),
            inherited=None,
            origin=replace(origin, main_states=(), channels=()),
        )
    return found


def channel_codes(data: Sequences, attribute: str | None) -> tuple[np.ndarray, Sequence[str]]:
    """Per event its code in this channel, and the text of each code. A blank is a gap."""
    if attribute is None:
        return data.codes, data.alphabet.texts
    if attribute not in data.attributes:
        raise unknown("attribute for the channel", attribute, data.attributes)
    codes, labels = encode_column(data.event_table(attribute).to_series())
    texts = [GAP if label is None else text(label) for label in labels]
    alphabet = Alphabet(tuple(dict.fromkeys(texts)))
    return alphabet.encode(texts)[codes], alphabet.texts
