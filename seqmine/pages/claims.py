"""A tested sentence: in brief for the first screen, and as a card with all that supports it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from seqmine.errors import capitalised
from seqmine.pages.markup import QUOTED, Content, Html, joined, tag
from seqmine.pages.parts import Bar, bars, folded

_TONES = dict.fromkeys(["confirmed", "still so"], "good")
_TONES |= dict.fromkeys(["rejected", "gone", "changed"], "bad")
_MOST_ZEROS = 4  # The tests' approximations don't bear out smaller p-values.


class Claim(NamedTuple):
    """What is said, the counts behind it, and how sure it is.

    In brief, `caveats` stand for all but the first sentence of `figures`. `anchor` names its card,
    and is unique in the page.
    """

    words: str
    figures: str
    verdict: str
    sureness: str = ""
    bars: Sequence[Bar] = ()
    anchor: str = ""
    caveats: str = ""


def chance(p_value: float) -> str:
    """A p-value in words.

    >>> chance(0.004)
    'chance alone gives such a gap less than 1 time in 100'
    """
    zeros = min(math.floor(-math.log10(max(p_value, 1e-300))), _MOST_ZEROS)
    if zeros < 2:
        return "it could be chance"
    return f"chance alone gives such a gap less than 1 time in {10**zeros:,}"


def divided(words: str, at: str) -> tuple[str, str]:
    """Before and after the first `at` that is not inside a quoted label.

    >>> divided("after “a: b”: 5%", ": ")
    ('after “a: b”', '5%')
    """
    place = QUOTED.sub(lambda found: "_" * len(found[0]), words).find(at)
    return (words, "") if place < 0 else (words[:place], words[place + len(at) :])


def badge(verdict: str) -> Html:
    return tag(f"span.badge.{_TONES.get(verdict, 'plain')}", verdict)


def _sentence(words: str) -> str:
    return words and capitalised(words).removesuffix(".") + "."


def _sureness(claim: Claim, *more: Content) -> Html:
    return tag("p.note", badge(claim.verdict), " ", _sentence(claim.sureness), " ", more)


def _opening(claim: Claim) -> str:
    """What doesn't hold says so before its words."""
    holds = _TONES.get(claim.verdict) == "good"
    return _sentence(claim.words if holds else f"{claim.verdict}: {claim.words}")


def brief(claims: Sequence[Claim], top: int | None = None) -> Html:
    """A list of sentences with their counts and bars, each linked to its card.

    Those after the first `top` are folded.
    """

    def item(claim: Claim) -> Html:
        link = tag("a", "Details", href=f"#{claim.anchor}") if claim.anchor else None
        words = [
            tag("p.claim", _opening(claim)),
            tag("p.figures", _sentence(divided(claim.figures, ". ")[0])),
            _sureness(claim, claim.caveats, " ", link),
        ]
        back = f"{claim.anchor}-brief" if claim.anchor else None
        return tag("li", tag("div", words), bars(claim.bars) if claim.bars else None, id=back)

    items = list(map(item, claims))
    first, rest = items[:top], items[len(items[:top]) :]
    more = rest and folded(f"{len(rest)} more", tag("ul.brief", rest))
    return joined(first and tag("ul.brief", first), more)


def card(claim: Claim, *support: Content) -> Html:
    """The whole sentence, and then its `support`. It links back to its line of `brief`."""
    return tag(
        "article.card",
        tag("h3.claim", _opening(claim)),
        tag("p.figures", _sentence(claim.figures)),
        _sureness(claim),
        bars(claim.bars) if claim.bars else None,
        *support,
        tag("p.back", tag("a", "↑ Back", href=f"#{claim.anchor}-brief")),
        id=claim.anchor,
    )
