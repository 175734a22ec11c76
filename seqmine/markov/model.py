"""What chains and context trees share: smoothed rows, likelihood, prediction and sampling."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import Any, Literal

import numpy as np
import polars as pl

from seqmine.data import END, Alphabet, AnyData, Data, Label, Sequences, in_memory, placed, text
from seqmine.data.counting import pack, take_segments, tally
from seqmine.data.labels import quoted
from seqmine.data.lists import from_event_codes
from seqmine.data.weighting import effective_weights, weighing_something
from seqmine.errors import InputError, as_list, whole_number
from seqmine.evidence import register
from seqmine.evidence.models import Model, likeliest_next
from seqmine.markov._kernels import draw
from seqmine.markov.counts import Counts
from seqmine.markov.steps import Steps, as_nats, fixed_sum, steps_per_sequence
from seqmine.markov.trie import START, Trie
from seqmine.runtime import Tabular

Smoothing = float | Literal["backoff"]

MAX_ORDER = 1000  # each order costs a pass over the data, so a mistyped one is refused
_MAX_DENSE_CELLS = 20_000_000  # about 1 GB of working arrays
_BLOCK = 2**20  # symbols drawn between two chances for Ctrl-C


def checked_order(name: str, order: int, least: int = 0) -> int:
    if (order := whole_number(name, order, least)) > MAX_ORDER:
        raise InputError(f"{name} is {order:,}, and can be at most {MAX_ORDER:,}.")
    return order


def check_data(data: Data, order: int, reset: bool | None) -> None:
    """Raise an `InputError` unless `data` has something for a chain of this order to predict."""
    if order:
        data.require_transitions("A Markov chain")
    if reset is not None and not reset and (longest := data.max_length) <= order:
        raise InputError(
            f"Without reset states, order {order} needs a sequence of {order + 1} events, and the "
            f"longest has {longest}. Lower the order, or keep the reset states."
        )


def as_labels(given: Label | Iterable[Label]) -> list[Label]:
    """One state, which may be an itemset, or several, as a list."""
    return [frozenset(given)] if isinstance(given, set | frozenset) else as_list(given)


@register("markov.rows")
@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """A node's row is `trust` times its own frequencies, and for the rest its fallback's row.

    The fallback is the parent with `backs_off`. Otherwise, and for the root, it is uniform.
    """

    counts: Counts
    n_targets: int
    trust: np.ndarray
    backs_off: bool

    @classmethod
    def smoothed(cls, counts: Counts, n_targets: int, smoothing: Smoothing) -> Rows:
        if smoothing == "backoff":
            return cls(counts, n_targets, counts.shrinkage(n_targets)[0], True)
        trust = counts.totals / (counts.totals + float(smoothing) * n_targets)
        return cls(counts, n_targets, trust, False)

    def _mixed(self, nodes: np.ndarray, targets: np.ndarray, rest: np.ndarray) -> np.ndarray:
        cell, trust = self.counts.cell(nodes, targets), self.trust[nodes]
        own = np.where(cell < 0, 0, self.counts.count[cell]) / self.counts.totals[nodes]
        return trust * own + (1 - trust) * rest

    def at(self, nodes: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The probability of each target after its node."""
        p = np.full(len(targets), 1 / self.n_targets)
        paths = [(np.arange(len(nodes)), nodes)]
        while self.backs_off and (inner := np.flatnonzero(nodes)).size:
            nodes = self.counts.trie.parents[nodes[inner]]
            paths.append((paths[-1][0][inner], nodes))
        for here, ancestors in reversed(paths):
            p[here] = self._mixed(ancestors, targets[here], p[here])
        return p

    def possible(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells of these nodes that have a probability: index into `nodes`, target and that."""
        counts = self.counts
        if (self.trust[nodes] == 1).all():
            cells, offsets = take_segments(counts.first_cell, nodes)
            index = np.repeat(np.arange(len(nodes)), np.diff(offsets))
            return index, counts.target[cells], counts.count[cells] / counts.totals[nodes[index]]
        if (size := len(nodes) * self.n_targets) > _MAX_DENSE_CELLS:
            raise InputError(
                f"Smoothing makes all {size:,} transitions possible, and this needs them all at "
                f"once. The limit is {_MAX_DENSE_CELLS:,}: fit with smoothing=0, or a lower order."
            )
        index, targets = np.divmod(np.arange(size), self.n_targets)
        return index, targets, self.at(nodes[index], targets)

    def likeliest(self, nodes: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Per node, a row of its `top` likeliest targets, and a row of their probabilities.

        A target that a node never had keeps its rank in the fallback's row. So the candidates are
        the node's own targets and the fallback's `top` likeliest, and no row is made whole.
        """
        top, counts, trie = min(top, self.n_targets), self.counts, self.counts.trie
        needed = np.bincount(nodes, minlength=len(trie)) > 0
        if self.backs_off:
            needed = trie.with_ancestors(needed)
        row = np.cumsum(needed) - 1
        best, p = np.tile(np.arange(top), (row[-1] + 1, 1)), np.zeros((row[-1] + 1, top))
        for level in trie.levels:
            here = np.flatnonzero(needed[level]) + level.start
            inherited = best[row[np.maximum(trie.parents[here], 0) if self.backs_off else here]]
            cells = take_segments(counts.first_cell, here)[0]
            own = pack(counts.node[cells], counts.target[cells], self.n_targets)
            keys = np.union1d(own, pack(np.repeat(here, top), inherited.ravel(), self.n_targets))
            node, target = np.divmod(keys, self.n_targets)
            chances = self.at(node, target)
            first = node.searchsorted(here)[:, None] + np.arange(top)
            chosen = np.lexsort((-chances, node))[first]
            best[row[here]], p[row[here]] = target[chosen], chances[chosen]
        return best[row[nodes]], p[row[nodes]]


def checked_ends(
    data: Data, order: int, reset: bool | None, smoothing: Smoothing
) -> tuple[bool, bool]:
    """Check the arguments of a fit, and say whether it models starts and whether it models ends."""
    check_data(data, order, reset)
    if smoothing != "backoff" and not (isinstance(smoothing, Real) and 0 <= smoothing < np.inf):
        raise InputError(f'smoothing must be a number from 0 up, or "backoff", not {smoothing!r}.')
    starts, stops = (True, data.has_stops) if reset is None else (bool(reset), bool(reset))
    if starts and (data.alphabet.encode([START, END]) >= 0).any():
        raise InputError(f"{START} and {END} name the reset state. Give reset=False to use yours.")
    return starts, stops


def _log_probabilities(
    data: Sequences, rows: Rows, states: Alphabet, skip: int | None, going_on: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """ln p of each distinct pair of context and target, and each step's index among them.

    With `going_on`, p is given that the sequence doesn't end there.
    """
    steps, width = Steps.of(data, skip, states), len(states) + 2
    nodes = rows.counts.trie.locate(steps.stream, steps.positions)
    keys, _, index = tally(pack(nodes, steps.targets + 1, width), len(rows.trust) * width)
    nodes, targets = np.divmod(keys, width)
    p = rows.at(nodes, targets - 1) * (targets > 0)
    if going_on and rows.n_targets > len(states):
        left = 1 - rows.at(nodes, np.full(len(nodes), len(states)))
        p = np.minimum(p / np.where(left > 0, left, 1), 1)
    with np.errstate(divide="ignore"):
        return np.log(p), index


def _log_likelihood(
    data: Sequences, rows: Rows, states: Alphabet, skip: int | None, weights: np.ndarray | None
) -> np.ndarray:
    """The `fixed_sum` of ln p, and whether some step is impossible."""
    nats, index = _log_probabilities(data, rows, states, skip)
    own = None if weights is None else weights.repeat(steps_per_sequence(data, skip))
    impossible = bool(np.isinf(nats).any())
    return np.array(
        [0 if impossible else fixed_sum(nats, np.bincount(index, own)), impossible], object
    )


@dataclass(frozen=True, eq=False, repr=False)
class ContextModel(Model, Tabular):
    """Predicts each step from the longest context that it knows, of at most `order` states.

    With `reset` it knows how sequences start, and with `has_stops` how they end. `lengths` has a
    row of the fitted sequences' distinct lengths, and a row of their counts.
    """

    alphabet: Alphabet
    order: int
    reset: bool
    rows: Rows
    lengths: np.ndarray
    weight: str = field(default="", kw_only=True, metadata={"added": True})

    @property
    def _weighting(self) -> str:
        words = f" Its counts are sums of {quoted(self.weight)}, scaled to the effective size."
        return words if self.weight else ""

    @property
    def has_stops(self) -> bool:
        """Whether the end of a sequence is one of the `targets`."""
        return self.rows.n_targets > len(self.alphabet)

    @property
    def _skip(self) -> int | None:
        return None if self.has_stops else 0 if self.reset else self.order

    @property
    def states(self) -> tuple[Label, ...]:
        return tuple(self.alphabet.labels)

    @property
    def trie(self) -> Trie:
        return self.rows.counts.trie

    @cached_property
    def targets(self) -> Alphabet:
        """What can follow a context: the states and, with stops, the end."""
        return self.alphabet.extended([END] if self.has_stops else [])

    def contexts(self, nodes: np.ndarray) -> pl.Series:
        """The contexts of these nodes as a column of lists, earliest state first."""
        names = pl.Series("context", [*self.alphabet.texts, START], pl.String)
        used, _, place = tally(nodes, len(self.trie))
        lists = [pl.Series("context", [[]] * int(0 in used[:1]), pl.List(pl.String))]
        ends = used.searchsorted([level.stop for level in self.trie.levels])
        for depth, (first, stop) in enumerate(pairwise(ends), 1):
            if first < stop:
                symbols = self.trie.histories(used[first:stop])[:, :depth]
                lists.append(names.gather(symbols.ravel()).reshape((-1, depth)).arr.to_list())
        return pl.concat(lists, rechunk=True).gather(place)

    def log_probabilities(self, data: AnyData) -> np.ndarray:
        """ln p of each of `data.transitions`, given that the sequence goes on."""
        data = in_memory(data, "A probability per transition")
        nats, index = _log_probabilities(data, self.rows, self.alphabet, 1, going_on=True)
        return nats[index]

    def predict_next(self, data: AnyData, top: int = 3) -> pl.DataFrame:
        """Per `sequence`, the `top` likeliest next `state`s, or `END`, with their `probability`."""
        data, top = in_memory(data, "A prediction per sequence"), whole_number("top", top, 1)
        ends = data.offsets[1:] + np.arange(1, len(data) + 1)
        stream = Steps.of(data, None, self.alphabet).stream
        best, p = self.rows.likeliest(self.trie.locate(stream, ends), top)
        sequence = np.repeat(np.arange(len(data)), best.shape[1])
        return likeliest_next(data, self.targets, sequence, best.ravel(), p.ravel(), top)

    def log_likelihoods(self, data: AnyData) -> np.ndarray:
        """How likely each sequence is. With `reset=False`, given its first `order` events.

        Parameters
        ----------
        data : Sequences

        Returns
        -------
        numpy.ndarray
            Per sequence, ln p. It is −∞ with an unknown state or, unsmoothed, an unseen step.

        Examples
        --------
        >>> import seqmine as sm
        >>> chain = sm.markov.fit(sm.Sequences.from_lists(["abc", "abc", "abc", "a"]))
        >>> np.exp(chain.log_likelihoods(sm.Sequences.from_lists(["a", "ca"]))).round(2)
        array([0.25, 0.  ])
        """
        data = in_memory(data, "A log-likelihood per sequence")
        skip = self._skip
        nats, index = _log_probabilities(data, self.rows, self.alphabet, skip)
        sequence = np.repeat(np.arange(len(data)), steps_per_sequence(data, skip))
        return np.bincount(sequence, nats[index], len(data))

    def log_likelihood(self, data: AnyData, *, client: Any = None) -> float:
        """The sum of `log_likelihoods`, by any weights. A Dask `client` holds the data."""
        found = weighing_something(placed(data, client))
        arguments = self.rows, self.alphabet, self._skip, effective_weights(found)
        total, impossible = found.parts.map(_log_likelihood, *arguments).total()
        return -np.inf if impossible else as_nats(total)

    def _node(self, history: Label | Iterable[Label]) -> np.ndarray:
        """The context of the latest states. An empty history is the start of a sequence."""
        labels = as_labels(history)
        opening = not labels or (self.reset and text(labels[0]) == START)
        codes = [self.alphabet.code(label) for label in labels[opening:]]
        stream = np.array([len(self.alphabet) if opening else -1, *codes], np.int32)
        return self.trie.locate(stream, np.array([len(stream)]))

    def _distribution(self, probabilities: np.ndarray) -> pl.DataFrame:
        """A table of the targets that have a probability, the likeliest first."""
        codes = np.argsort(-probabilities, kind="stable")[: np.count_nonzero(probabilities)]
        shares = pl.Series("probability", probabilities[codes])
        return pl.DataFrame([self.targets.column("state", codes), shares])

    def predict(self, history: Label | Iterable[Label] = ()) -> pl.DataFrame:
        """What comes next after the latest states.

        Parameters
        ----------
        history : label or list of labels
            The latest states. Open it with `START` to say that it is the whole sequence so far.

        Returns
        -------
        polars.DataFrame
            `state` and `probability`, the likeliest first.

        Examples
        --------
        >>> import seqmine as sm
        >>> tree = sm.markov.context_tree(sm.Sequences.from_lists(["axb", "cxd"] * 20))
        >>> tree.predict(["a", "x"])["state"][0]
        'b'
        """
        _, targets, p = self.rows.possible(self._node(history))
        return self._distribution(np.bincount(targets, p))

    def sample(self, n: int = 1, length: int | None = None, *, seed: int = 0) -> Sequences:
        """Draw `n` sequences. With stops, each goes on until it ends or has `length` events.

        Without stops each has `length` events, or by default the length of a fitted sequence.
        """
        n, rng = whole_number("n", n, 1), np.random.default_rng(whole_number("seed", seed))
        if length is not None or self.has_stops:
            longest = np.full(n, 2**62 if length is None else whole_number("length", length, 1))
        else:
            longest = rng.choice(
                self.lengths[0].astype(np.int64), n, p=self.lengths[1] / self.lengths[1].sum()
            )
        cursor = np.array([1, 0, n], np.int64)
        rows, trie, reset = self.rows, self.trie, len(self.alphabet)
        fallback = trie.parents if rows.backs_off else np.full_like(trie.parents, -1)
        tree = (trie.first_child, trie.symbols, fallback)
        cells = (
            rows.counts.first_cell,
            rows.counts.target,
            np.append(0.0, rows.counts.count).cumsum(),
        )
        stream = np.full(1024, reset, np.int32)
        while cursor[2]:
            if cursor[0] == len(stream):
                stream = np.concatenate([stream, np.empty_like(stream)])
            block = stream[: cursor[0] + _BLOCK]
            draw(block, cursor, longest, (reset, rows.n_targets), tree, cells, rows.trust, rng)
        stream = stream[: cursor[0]]
        codes, offsets = stream[stream != reset], np.flatnonzero(stream == reset) - np.arange(n + 1)
        return from_event_codes(codes, offsets, self.states)
