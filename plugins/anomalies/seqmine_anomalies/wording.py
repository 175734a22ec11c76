"""A path and its counts, in the user's labels."""

from dataclasses import dataclass

import seqmine as sm

ARROW = " → "


@sm.register("anomalies.finding")
@dataclass(frozen=True)
class Finding:
    path: tuple[str, ...]
    observed: int
    expected: float

    def sentence(self) -> str:
        """The path's counts in words.

        >>> Finding(("a", "b", "c"), 1200, 400.2).sentence()
        'a → b → c occurs 1,200 times, where 400 are expected'
        """
        often = {0: "never occurs", 1: "occurs once"}.get(
            self.observed, f"occurs {self.observed:,} times"
        )
        expected = f"{self.expected:,.0f}" if self.expected >= 10 else f"{self.expected:.2g}"
        return f"{ARROW.join(self.path)} {often}, where {expected} are expected"
