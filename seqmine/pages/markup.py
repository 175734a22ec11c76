"""HTML from text. Only `Html` passes as it is, and any other text is escaped."""

import re
from collections.abc import Iterable
from html import escape

from seqmine.runtime.display import isolated

QUOTED = re.compile(r"“([^“”]*)”")
# Control characters, lone surrogates, and the marks that would turn the text after them around.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


class Html(str):
    """Markup that is safe to put in a page."""

    __slots__ = ()


type Content = str | Iterable[Content] | None


def escaped(words: str) -> str:
    return escape(_UNSEEN.sub(" ", words))


def _text(words: str) -> str:
    """Each label keeps its direction to itself, or two Arabic ones would swap around an arrow."""
    return "".join(
        f"“<bdi>{piece}</bdi>”" if index % 2 else isolated(piece)
        for index, piece in enumerate(QUOTED.split(escaped(words)))
    )


def joined(*content: Content) -> Html:
    """Text, markup and any nesting of lists of them. None is left out."""
    return Html("".join(_markup(item) for item in content if item is not None))


def _markup(item: str | Iterable[Content]) -> str:
    if isinstance(item, str):
        return item if isinstance(item, Html) else _text(item)
    return joined(*item)


def tag(element: str, *content: Content, **attributes: object) -> Html:
    """An element, with its classes after dots. In an attribute's name, `_` stands for `-`.

    >>> tag("p.note", "a < b", aria_label='"')
    '<p class="note" aria-label="&quot;">a &lt; b</p>'
    """
    name, *classes = element.split(".")
    given = {"class": " ".join(filter(None, classes)) or None, **attributes}
    pairs = "".join(
        f' {key.replace("_", "-")}="{escaped(str(value))}"'
        for key, value in given.items()
        if value is not None
    )
    closing = "" if name == "img" else f"{joined(*content)}</{name}>"
    return Html(f"<{name}{pairs}>{closing}")


def percent_of(share: float) -> str:
    """A length in CSS, within its box."""
    return f"{100 * min(max(share, 0.0), 1.0):.2f}%"
