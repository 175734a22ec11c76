"""Mixtures, products and masks of beliefs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from seqmine.data import Alphabet
from seqmine.errors import InputError
from seqmine.evidence.beliefs.base import Belief, Costly, Weights
from seqmine.evidence.beliefs.sums import Complement, Mixed, Multiplied
from seqmine.evidence.beliefs.tables import is_list
from seqmine.evidence.beliefs.weights import checked
from seqmine.evidence.kinds import register


@dataclass(frozen=True, eq=False)
class _Composed(Costly):
    parts: tuple[Belief, ...]

    def __post_init__(self) -> None:
        if not self.parts or not all(isinstance(part, Belief) for part in self.parts):
            raise InputError("Give one or more beliefs to compose, each from seqmine.beliefs.")

    @property
    def fitted_on(self) -> tuple[np.ndarray, ...]:
        return tuple(sketch for part in self.parts for sketch in part.fitted_on)


@register("belief.mixture")
@dataclass(frozen=True, eq=False)
class Mixture(_Composed):
    shares: tuple[float, ...]

    def build(self, alphabet: Alphabet) -> Weights:
        used = [index for index, share in enumerate(self.shares) if share > 0]
        if not used:
            raise InputError("Every share of the mixture is 0. Give some belief a share above 0.")
        parts = tuple(self.parts[index].weights(alphabet) for index in used)
        return Mixed(len(alphabet), parts, tuple(self.shares[index] for index in used))


def mixture(parts: Iterable[Belief], shares: Iterable[float] | None = None) -> Belief:
    """Each step follows one of the beliefs, chosen in proportion to `shares`, or else evenly.

    The parts are normalised first, so their own scales don't matter. Where a part states nothing,
    the others divide its share.
    """
    parts = tuple(parts) if is_list(parts) else ()
    given = [1.0] * len(parts) if shares is None else list(shares) if is_list(shares) else []
    values = checked(given, "shares")
    if parts and (values.shape != (len(parts),) or not values.any()):
        raise InputError(f"shares needs a number for each of the {len(parts)} beliefs, not all 0.")
    return Mixture(parts, tuple((values / values.sum()).tolist()))


def _as_mixture(belief: Belief) -> Mixture:
    return belief if isinstance(belief, Mixture) else Mixture((belief,), (1.0,))


def added(first: Belief, second: Belief) -> Belief:
    a, b = _as_mixture(first), _as_mixture(second)
    return Mixture(a.parts + b.parts, a.shares + b.shares)


def scaled(belief: Belief, factor: float) -> Belief:
    whole = _as_mixture(belief)
    return Mixture(whole.parts, tuple((checked([factor], "The share") * whole.shares).tolist()))


@register("belief.product")
@dataclass(frozen=True, eq=False)
class Product(_Composed):
    def build(self, alphabet: Alphabet) -> Weights:
        return Multiplied(len(alphabet), tuple(part.weights(alphabet) for part in self.parts))


def product(*parts: Belief) -> Belief:
    """A step is as likely as all of the beliefs make it together: their weights multiply."""
    return Product(parts)


@register("belief.mask")
@dataclass(frozen=True, eq=False)
class Mask(_Composed):
    invert: bool

    def build(self, alphabet: Alphabet) -> Weights:
        whole, where = (part.weights(alphabet) for part in self.parts)
        kept = Complement(len(alphabet), where.support()) if self.invert else where.support()
        return Multiplied(len(alphabet), (whole, kept))


def mask(belief: Belief, where: Belief, *, invert: bool = False) -> Belief:
    """A belief, only at the steps to which `where` gives weight, or with `invert` at the others."""
    return Mask((belief, where), invert)
