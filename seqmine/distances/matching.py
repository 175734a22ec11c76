"""Optimal matching: the cheapest edits that turn one sequence into another, by step or by spell."""

from collections.abc import Sequence
from copy import copy
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cdist

from seqmine.data import offsets_of
from seqmine.data._kernels import shared_prefixes
from seqmine.distances import _kernels
from seqmine.distances.channels import Channel
from seqmine.distances.coded import Coded, tokens_of
from seqmine.distances.memory import require_room
from seqmine.distances.normalising import normalised
from seqmine.distances.tiles import Block, Method, blocks
from seqmine.errors import InputError, flag
from seqmine.runtime import parallel_map

LONGEST = 50_000  # steps. Time grows with the square, and one such pair takes seconds.
_MOST_TOKENS = 1024  # in a block, so that the table of savings between two blocks stays small
_FEW_RELATED = 0.02  # of a block's pairs of steps. It may then have any number of tokens.
_FEW_TOKENS = 64  # With more, their savings don't stay in the cache.
# Costs are rounded to a unit that is this share of the smallest, so a distance is off by at most
# half of it. The unit is a power of 2, which keeps costs such as 1 and 0.5 exact.
_PRECISION = 2.0**-19
_FINEST = 2.0**-35  # of an indel; with a finer unit, sums would outgrow a float's 53 bits


class _Block(NamedTuple):
    lengths: np.ndarray  # in steps
    tokens: np.ndarray  # per step or spell, its row in `kinds`
    offsets: np.ndarray
    kinds: np.ndarray  # the codes of the channels and, for a spell, its steps after the first
    totals: np.ndarray  # per sequence, the sum of its indels in units
    shared: np.ndarray
    is_sparse: bool  # whether it has too many tokens for a table, of which few are related


class Matching(Method):
    """With a `duration_cost`, the tokens are spells (Studer and Ritschard's OMspell)."""

    def __init__(
        self, channels: Sequence[Channel], normalise: str | None, duration_cost: float | None
    ) -> None:
        self.channels, self.normalise, self.duration_cost = channels, normalise, duration_cost
        self.met: list[np.ndarray] = []  # per channel, the codes to tell apart, if not all
        self.indel = sum(channel.weight * channel.indel for channel in channels)
        self.dearest = sum(float(channel.dearest(1)[0]) for channel in channels)
        self.scorer = _counting_scorer(channels) if duration_cost is None else None
        # Whether most substitutions save nothing, so that only related states need a look.
        self.may_be_sparse = (
            duration_cost is None
            and len(channels) == 1
            and channels[0].default >= 2 * channels[0].indel
            and channels[0].is_mostly_default
        )
        amounts = [self.indel, duration_cost or self.indel]
        finest = max(amounts) * _FINEST
        amounts += [channel.cheapest for channel in channels]
        smallest = min(amount for amount in amounts if amount > 0)
        self.unit = 2.0 ** np.floor(np.log2(max(smallest * _PRECISION, finest)))

    def against(self, references: Coded) -> Method:
        """Under one cost for all substitutions, the states that the references lack are alike."""
        if any(channel.costs is not None for channel in self.channels):
            return self
        narrowed = copy(self)
        narrowed.met = [np.unique(codes) for codes in references.codes.T]
        return narrowed

    def prepare(self, coded: Coded) -> _Block | None:
        _refuse_long(coded)
        rows, offsets = coded.codes, coded.offsets
        if self.duration_cost is not None:
            rows, offsets = _spells(coded)
        if self.met:
            rows = rows.copy()
            for codes, met in zip(rows.T, self.met, strict=False):  # A spell's length stays.
                codes[~np.isin(codes, met)] = met.max(initial=0) + 1
        kinds, tokens = tokens_of(rows)
        is_sparse = len(kinds) > _MOST_TOKENS and self._has_few_related(kinds, tokens)
        if len(kinds) > _MOST_TOKENS and len(coded) > 1 and not is_sparse:
            return None
        totals = self._units(self.indel) * np.diff(offsets)
        if self.duration_cost is not None:
            totals += self._units(self.duration_cost) * (coded.lengths - np.diff(offsets))
        shared = shared_prefixes(tokens, offsets)
        return _Block(coded.lengths, tokens, offsets, kinds, totals, shared, is_sparse)

    def _has_few_related(self, kinds: np.ndarray, tokens: np.ndarray) -> bool:
        if not self.may_be_sparse:
            return False
        i, j = self.channels[0].related(kinds[:, 0], kinds[:, 0])
        shares = np.bincount(tokens) / len(tokens)
        return bool(np.sum(shares[i] * shares[j]) < _FEW_RELATED)

    def tile(self, rows: _Block, columns: _Block) -> np.ndarray:
        is_sparse = rows.is_sparse or columns.is_sparse
        if self.scorer is not None and not (is_sparse or (_is_panel(rows) and _is_panel(columns))):
            own = _as_lists(rows)
            counts = cdist(own, own if rows is columns else _as_lists(columns), scorer=self.scorer)
            found = counts * (self._units(self.indel) * self.unit)
        else:
            mode = _kernels.SAME if rows is columns else _kernels.PAIRS
            found = self._chained(rows, columns) if is_sparse else self._saved(rows, columns, mode)
            np.subtract(columns.totals * self.unit, found, out=found)
            found += rows.totals[:, None] * self.unit
        return self._normalised(found, rows.lengths[:, None], columns.lengths)

    def prefixes(self, coded: Coded, references: Coded) -> np.ndarray:
        if self.duration_cost is not None:  # A spell under way is another token at each step.
            return super().prefixes(coded, references)
        found = np.empty((len(coded.codes), len(references)), np.float32)
        dense = copy(self)
        dense.may_be_sparse = False
        theirs = blocks(dense, references)

        def fill(block: Block) -> None:
            span, own = block
            steps = slice(coded.offsets[span.start], coded.offsets[span.stop])
            own = own._replace(shared=np.zeros_like(own.shared))
            a = coded.span(span.start, span.stop).positions[:, None] + 1
            for columns, other in theirs:
                b = np.minimum(a, other.lengths)
                saved = self._saved(own, other, _kernels.PREFIXES)
                indels = (a + b) * (self._units(self.indel) * self.unit)
                found[steps, columns] = self._normalised(indels - saved, a, b)

        list(parallel_map(fill, blocks(dense.against(references), coded)))
        return found

    def _normalised(self, found: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if self.normalise is None:
            return found
        return normalised(found, self.normalise, a, b, self.indel, self.dearest)

    def _units(self, cost: Any) -> Any:
        return np.rint(cost / self.unit).astype(np.int64)

    def _saved(self, rows: _Block, columns: _Block, mode: int) -> np.ndarray:
        """What the best alignment of each pair saves."""
        savings = self._savings(rows.kinds, columns.kinds)
        # Round costs have a large common factor. Without it, the sums fit narrower numbers.
        factor = 1
        if savings.size <= _FEW_TOKENS**2:
            factor = max(int(np.gcd.reduce(savings, axis=None)), 1)
            savings //= factor
        most = 2 * int(min(rows.totals.max(), columns.totals.max())) // factor
        savings = savings.astype(np.min_scalar_type(most))
        n = len(rows.tokens if mode == _kernels.PREFIXES else rows.lengths)
        saved = np.empty((n, len(columns.lengths)), savings.dtype)
        sequences = rows.tokens, rows.offsets, rows.shared
        _kernels.align(*sequences, columns.tokens, columns.offsets, savings, mode, saved)
        return saved * (factor * self.unit)

    def _chained(self, rows: _Block, columns: _Block) -> np.ndarray:
        """As `_saved`, from the pairs of steps with related states alone."""
        [channel], a, b = self.channels, rows.kinds[:, 0], columns.kinds[:, 0]
        i, j = channel.related(a, b)
        savings = self._below_two_indels(channel.substitution(a[i], b[j]))
        related = offsets_of(np.bincount(i, minlength=len(a))), j.astype(np.int32), savings
        places = np.argsort(columns.tokens, kind="stable").astype(np.int32)
        owners = np.repeat(np.arange(len(columns.lengths), dtype=np.int32), columns.lengths)
        index = offsets_of(np.bincount(columns.tokens)), places, owners[places], columns.offsets
        return _kernels.chain(rows.tokens, rows.offsets, *related, *index) * self.unit

    def _below_two_indels(self, costs: np.ndarray) -> np.ndarray:
        """What substitutions at these costs save, in units. It overwrites the costs."""
        both = 2 * self._units(self.indel)
        savings = self._units(np.minimum(costs, both * self.unit, out=costs))
        return np.subtract(both, savings, out=savings)

    def _savings(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        require_room(40 * len(a) * len(b), "Matching so many states", "Merge rare states.")
        costs = reduce(add, (c.between(a[:, i], b[:, i]) for i, c in enumerate(self.channels)))
        a, b, savings = a[:, None], b[None], self._below_two_indels(costs)
        if self.duration_cost is not None:
            # Spells of one state pay for the steps that only one has, and others for all steps.
            i, j = np.nonzero((a[..., :-1] == b[..., :-1]).all(axis=-1))
            common = np.minimum(a[i, 0, -1], b[0, j, -1])
            savings[i, j] += 2 * self._units(self.duration_cost) * common
        return savings


def _counting_scorer(channels: Sequence[Channel]) -> Any:
    """RapidFuzz's count of the edits, if all that pay off cost the same, or else None."""
    first, *others = channels
    if others or first.costs is not None:
        return None
    if first.default == first.indel:
        return Levenshtein.distance
    return Indel.distance if first.default >= 2 * first.indel else None


def _is_panel(block: _Block) -> bool:
    """Whether a block fills lanes of one byte, which outrun RapidFuzz about three times."""
    is_full = len(block.lengths) >= _kernels.VECTOR // 2
    return is_full and block.lengths.max() < 256 and len(block.kinds) <= _FEW_TOKENS


def _as_lists(block: _Block) -> list[Any]:
    codes = block.kinds[block.tokens, 0]
    # RapidFuzz reads bytes fastest, and takes them for the same as a list of their numbers.
    steps = codes.astype(np.uint8).tobytes() if codes.max(initial=0) < 256 else codes.tolist()
    return [steps[a:b] for a, b in pairwise(block.offsets.tolist())]


def _spells(coded: Coded) -> tuple[np.ndarray, np.ndarray]:
    """A row per spell, in which no channel changes: its codes, and its steps after the first."""
    first = coded.positions == 0
    first[1:] |= (coded.codes[1:] != coded.codes[:-1]).any(axis=1)
    starts = np.flatnonzero(first)
    rest = np.diff(starts, append=len(first)) - 1
    return np.column_stack([coded.codes[starts], rest]), offsets_of(first)[coded.offsets]


def _refuse_long(coded: Coded) -> None:
    if (longest := coded.lengths.max()) > LONGEST:
        raise InputError(
            f"Optimal matching takes sequences of up to {LONGEST:,} steps, and one has "
            f"{longest:,}. Cut them into sessions, or give {flag('method', 'chi2')}."
        )
