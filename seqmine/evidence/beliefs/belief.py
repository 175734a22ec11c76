"""What a belief is, and how beliefs compose: mixtures, products and masks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from weakref import WeakKeyDictionary

from seqmine.data import Alphabet
from seqmine.errors import InputError
from seqmine.evidence.beliefs.base import Weights
from seqmine.evidence.beliefs.sums import Complement, Mixed, Multiplied
from seqmine.evidence.beliefs.tables import is_list
from seqmine.evidence.beliefs.weights import checked
from seqmine.evidence.kinds import register
from seqmine.evidence.overlap import Fitted


class Belief(ABC):
    """A statement, in the user's labels, about how likely each target is after each source.

    `0.2 * a + 0.8 * b` is a mixture of two beliefs, `sum([a, b])` an even one, and `a * b` is
    their product.
    """

    @abstractmethod
    def weights(self, alphabet: Alphabet) -> Weights:
        """This belief over the states of some data."""

    @property
    def fitted_on(self) -> tuple[Fitted, ...]:
        """A sketch of each data set that seqmine fitted this belief, or a part of it, on."""
        return ()

    def __add__(self, other: Belief) -> Belief:
        return _added(self, other) if isinstance(other, Belief) else NotImplemented

    def __radd__(self, other: int) -> Belief:
        return self if other == 0 else NotImplemented  # `sum` starts with 0.

    def __mul__(self, other: Belief | float) -> Belief:
        if isinstance(other, Belief):
            return product(self, other)
        return _scaled(self, float(other)) if isinstance(other, Real) else NotImplemented

    __rmul__ = __mul__


class Costly(Belief):
    """A belief that keeps its latest weights, so that hypotheses that share it sum it once."""

    @abstractmethod
    def build(self, alphabet: Alphabet) -> Weights:
        """The weights. They must not refer to the belief, or it would never be freed."""

    def weights(self, alphabet: Alphabet) -> Weights:
        latest = _latest.get(self)
        if latest is None or latest[0] is not alphabet:
            latest = _latest[self] = alphabet, self.build(alphabet)
        return latest[1]


_latest: WeakKeyDictionary[Belief, tuple[Alphabet, Weights]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _Composed(Costly):
    parts: tuple[Belief, ...]

    def __post_init__(self) -> None:
        if not self.parts or not all(isinstance(part, Belief) for part in self.parts):
            raise InputError("Give one or more beliefs to compose, each from seqmine.beliefs.")

    @property
    def fitted_on(self) -> tuple[Fitted, ...]:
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
    """Each step follows one of the beliefs. `0.2 * a + 0.8 * b` is short for a mixture of two.

    The parts are normalised first, so their own scales don't matter. Where a part states nothing,
    the others divide its share.

    Parameters
    ----------
    parts : list of Belief
        The beliefs to mix.
    shares : list of float, optional
        How often each is followed, in proportion. By default evenly.

    Returns
    -------
    Belief

    Examples
    --------
    >>> import seqmine as sm
    >>> parts = [sm.beliefs.self_transitions(), sm.beliefs.uniform()]
    >>> belief = sm.beliefs.mixture(parts, [1, 1])
    >>> data = sm.Sequences.from_lists(["aaaab", "bbbba"] * 20)
    >>> sm.compare(data, [sm.Hypothesis("sticky", belief)]).findings["sticky"].verdict
    'confirmed'
    """
    parts = tuple(parts) if is_list(parts) else ()
    given = [1.0] * len(parts) if shares is None else list(shares) if is_list(shares) else []
    values = checked(given, "shares")
    if parts and (values.shape != (len(parts),) or not values.any()):
        raise InputError(f"shares needs a number for each of the {len(parts)} beliefs, not all 0.")
    return Mixture(parts, tuple((values / values.sum()).tolist()))


def _as_mixture(belief: Belief) -> Mixture:
    return belief if isinstance(belief, Mixture) else Mixture((belief,), (1.0,))


def _added(first: Belief, second: Belief) -> Belief:
    a, b = _as_mixture(first), _as_mixture(second)
    return Mixture(a.parts + b.parts, a.shares + b.shares)


def _scaled(belief: Belief, factor: float) -> Belief:
    whole = _as_mixture(belief)
    return Mixture(whole.parts, tuple((checked([factor], "The share") * whole.shares).tolist()))


@register("belief.product")
@dataclass(frozen=True, eq=False)
class Product(_Composed):
    def build(self, alphabet: Alphabet) -> Weights:
        return Multiplied(len(alphabet), tuple(part.weights(alphabet) for part in self.parts))


def product(*parts: Belief) -> Belief:
    """A step is as likely as all of the beliefs make it together: their weights multiply.

    Parameters
    ----------
    *parts : Belief
        The factors. `a * b` is short for a product of two.

    Returns
    -------
    Belief

    Examples
    --------
    >>> import seqmine as sm
    >>> links = sm.beliefs.links({"a": ["b", "c"]})
    >>> belief = sm.beliefs.product(links, sm.beliefs.targets({"b": 2, "c": 1}))
    >>> data = sm.Sequences.from_lists(["ab", "ab", "ac"] * 20)
    >>> sm.compare(data, [sm.Hypothesis("both", belief)]).findings["both"].verdict
    'confirmed'
    """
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
    """A belief, only at the steps to which another gives weight.

    Parameters
    ----------
    belief : Belief
        Gives the weights.
    where : Belief
        Says which steps keep theirs.
    invert : bool
        Keep the steps to which `where` gives no weight instead.

    Returns
    -------
    Belief

    Examples
    --------
    >>> import seqmine as sm
    >>> anywhere, stay = sm.beliefs.uniform(), sm.beliefs.self_transitions()
    >>> belief = sm.beliefs.mask(anywhere, stay, invert=True)
    >>> data = sm.Sequences.from_lists(["abab"] * 20)
    >>> sm.compare(data, [sm.Hypothesis("move", belief)]).findings["move"].verdict
    'confirmed'
    """
    return Mask((belief, where), invert)
