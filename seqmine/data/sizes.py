"""What sequences say of their size, in memory and in partitions alike."""

from typing import TYPE_CHECKING, Any

from seqmine.errors import InputError, counted

if TYPE_CHECKING:
    from seqmine.data.partitions import Data

# mypy: disable-error-code="misc"
# `self` is declared as the classes that inherit these methods.

_LISTED = 12


class Sized:
    def __repr__(self: Any) -> str:
        sizes = {"sequence": len(self), "event": self.n_events, "state": len(self.states)}
        words = ", ".join(counted(number, noun) for noun, number in sizes.items())
        if names := self.attributes:
            words += f"; attributes: {', '.join(names[:_LISTED])}{', …' * (len(names) > _LISTED)}"
        return f"<{type(self).__name__}: {words}>"

    def require_transitions(self: "Data", purpose: str) -> None:
        """Raise an `InputError` unless some sequence has two events."""
        if self.n_transitions == 0:
            raise InputError(
                f"{purpose} needs transitions, but no sequence has more than one event. "
                "Check that the sequence column is the one that events share, such as a case id."
            )
