"""What sequences say of their size, in memory and in partitions alike."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from seqmine.data import stops
from seqmine.errors import InputError, counted

if TYPE_CHECKING:
    from seqmine.data.partitions import Data

# mypy: disable-error-code="misc"
# `self` is declared as the classes that inherit these methods.

_LISTED = 12
# The arrays and helpers that miners work with. docs/plugins.md lists them.
_FOR_PLUGINS = frozenset(
    """active_units alphabet blank clock codes event_table has_clock id_column id_hashes inherited
    item_events item_offsets items local_times n_active_units of offsets order_keys parts positions
    rearranged require_times require_transitions seconds sequence_index take_events transitions
    unit_column unit_hashes unit_index given phases steps weight_column""".split()  # noqa: SIM905
)


class Sized:
    def __repr__(self: Any) -> str:
        sizes = {"sequence": len(self), "event": self.n_events, "state": len(self.states)}
        words = ", ".join(counted(number, noun) for noun, number in sizes.items())
        if self.weight is not None:
            words += f"; weighted by {self.weight}"
        if names := self.attributes:
            words += f"; attributes: {', '.join(names[:_LISTED])}{', …' * (len(names) > _LISTED)}"
        return f"<{type(self).__name__}: {words}>"

    @cached_property
    def has_stops(self) -> bool:
        """Whether the end of a sequence is an event, and not only the end of its observation.

        It is False for a panel, whose sequences fill a fixed window. Preparing and splitting keep
        the answer. Ask the whole data, and not one of its partitions.

        >>> from seqmine import Sequences
        >>> Sequences.from_lists(["aab", "ab", "b"]).has_stops
        True
        >>> Sequences.from_lists(["aab", "aba", "bbb"]).collapse_repeats().has_stops
        False
        """
        return stops.has_stops(self)

    def with_stops(self, has_stops: bool) -> Self:
        """The same sequences, with `has_stops` stated."""
        return stops.with_stops(self, bool(has_stops))

    def __dir__(self) -> list[str]:
        """Tab completion offers what an analyst needs. The rest works all the same."""
        return [name for name in super().__dir__() if name not in _FOR_PLUGINS]

    def require_transitions(self: Data, purpose: str) -> None:
        """Raise an `InputError` unless some sequence has two events."""
        if self.n_transitions == 0:
            raise InputError(
                f"{purpose} needs transitions, but no sequence has more than one event. "
                "Check that the sequence column is the one that events share, such as a case id."
            )
