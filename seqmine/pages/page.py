"""A page of sections, as one file or as a notebook's output."""

import re
from abc import abstractmethod
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from seqmine.pages.markup import Content, Html, escaped, joined, tag
from seqmine.pages.parts import folded
from seqmine.runtime import Tabular
from seqmine.runtime.files import PathLike, replacing

_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>body {{ margin: 0 }} @page {{ size: A4; margin: 14mm }}
{style}</style>
</head>
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_FEWEST_LINKED = 3  # sections, for a list of them


@cache
def _style() -> str:
    return files("seqmine.pages").joinpath("style.css").read_text("utf-8")


class Section(NamedTuple):
    title: str
    content: Content


class Page:
    """A title, what the data is, what a reader needs first, and the sections that have content."""

    def __init__(
        self, title: str, about: str, first: Content, sections: Iterable[Section] = ()
    ) -> None:
        self.title = title
        self.top = joined(tag("p.about", about) if about else None, first)
        self.sections = {name: html for name, content in sections if (html := joined(content))}

    def write(self, path: PathLike) -> None:
        """As one file, which has no script and fetches nothing."""
        anchors = {name: re.sub(r"\W+", "-", name.lower()) for name in self.sections}
        links = ([tag("a", name, href=f"#{anchor}"), " "] for name, anchor in anchors.items())
        body = tag(
            "main.seqmine",
            tag("h1", self.title, id="top"),
            tag("nav", links, aria_label="Sections") if len(anchors) >= _FEWEST_LINKED else None,
            self.top,
            (tag("section", tag("h2", n), c, id=anchors[n]) for n, c in self.sections.items()),
        )
        head = _HEAD.format(policy=_POLICY, title=escaped(self.title), style=_style())
        with replacing(path) as scratch:
            scratch.write_text(f"{head}<body>{body}</body>\n</html>\n", "utf-8")

    def for_notebook(self) -> str:
        """With the sections folded, and without links, since several outputs would share ids."""
        sections = (folded(name, content) for name, content in self.sections.items())
        # Users' text has its quotes escaped, so this finds attributes only.
        inside = re.sub(r' (?:id="|href="#)[^"]*"', "", joined(self.top, sections))
        # The classes keep MathJax from reading the text between two dollar signs as a formula.
        body = tag("div.seqmine.notebook.tex2jax_ignore.mathjax_ignore", Html(inside))
        return f"<style>{_style()}</style>{body}"


class Reported(Tabular):
    """A result with a page, which it writes to a file and shows in a notebook."""

    @abstractmethod
    def _page(self) -> Page:
        """The result in the parts of `seqmine.pages`."""

    def report(self, path: PathLike) -> None:
        """Write the result as one HTML page, which works offline."""
        self._page().write(path)

    def _repr_html_(self) -> str:
        return self._page().for_notebook()
