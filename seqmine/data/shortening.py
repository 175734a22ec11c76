"""Users' labels, made to fit a picture or a table."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from unicodedata import category, east_asian_width

from seqmine.data.labels import Label, text
from seqmine.runtime.display import RTL

_FILLER = "\0"  # follows each wide letter while a label is measured and cut
_PRIVATE = 0x100000  # Unicode's last plane has no letters of its own.
_LEAST_SHARED = 8  # letters at one end of several addresses, for it to be left out


def in_order(words: str) -> str:
    """With marks that keep two Arabic or Hebrew labels from swapping around an arrow."""
    if not re.search(f"[{RTL}]", words):
        return words
    return re.sub("[^→\n]+", "\N{LRM}\\g<0>\N{LRM}", words)


def _padded(words: str) -> tuple[str, dict[int, str]]:
    """The words with a character for each narrow letter's room, and the table that restores them.

    Chinese, Japanese and Korean letters take the room of two. A letter with its marks, such as a
    Thai vowel, gets one stand-in, so that no cut parts them.
    """
    if words.isascii():
        return words, {}
    letters: list[str] = []
    for c in words:
        letters.append(letters.pop() + c if letters and category(c)[0] == "M" else c)
    marked = dict.fromkeys(letter for letter in letters if len(letter) > 1)
    stand_ins = {letter: chr(code) for code, letter in enumerate(marked, _PRIVATE)}
    padded = "".join(stand_ins.get(letter, letter) + _FILLER * _extra(letter) for letter in letters)
    return padded, {ord(c): letter for letter, c in stand_ins.items()} | {ord(_FILLER): ""}


def _extra(letter: str) -> int:
    return (east_asian_width(letter[0]) in "WF") + sum(category(c) == "Mc" for c in letter[1:])


def breadth(words: str) -> int:
    """Of the longest line, in narrow letters."""
    return max(len(_padded(line)[0]) for line in words.split("\n"))


def _fitted(words: str, width: int, lines: int) -> str:
    """Words that are too long lose their end. An address or a code loses its middle."""
    words, restored = _padded(words)
    rows = textwrap.wrap(words, width) if lines > 1 else [words]
    if len(rows) > lines or (rows and len(rows[-1]) > width):
        rest = words[words.find(rows[lines - 1], len("".join(rows[: lines - 1]))) :]
        head = width - 1 if " " in words else (width - 1) // (2 if lines == 1 else 4)
        rows[lines - 1 :] = [f"{rest[:head]}…{rest[len(rest) - (width - 1 - head) :]}"]
    return "\n".join(rows).translate(restored)


def shortened(labels: Iterable[Label], width: int = 28, lines: int = 1) -> list[str]:
    """Each label in so many lines of this width. Labels that differ still do.

    >>> shortened([f"https://shop.example/{page}/index.html" for page in ("cart", "help")], 16)
    ['…cart/index.html', '…help/index.html']
    """
    texts = [re.sub(r"[\x00-\x1f]", " ", text(label)) for label in labels]
    own = _without_shared_ends(list(dict.fromkeys(texts)), width)
    short = _distinct(list(own.values()), width, lines)
    return [short[own[words]] for words in texts]


def _shared_start(texts: Iterable[str]) -> str:
    """As far as a word ends."""
    return re.sub(r"[^\W_]+$", "", _shared_letters(list(texts)))


def _shared_letters(texts: list[str]) -> str:
    """What the first and the last in the alphabet start with, all others do."""
    pairs = zip(min(texts, default=""), max(texts, default=""), strict=False)
    return "".join(letter for letter, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _without_shared_ends(texts: list[str], width: int) -> dict[str, str]:
    """Addresses that don't fit a line lose the start that they share, and if need be the end."""
    same = {words: words for words in texts}
    own = {words: words for words in texts if " " not in words and breadth(words) > width}
    if len(own) < 2:
        return same
    start = _shared_start(own)
    if len(start) >= _LEAST_SHARED and start not in own:
        own = {words: f"…{words[len(start) :]}" for words in own}
    end = _shared_start(words[::-1] for words in own.values())
    sizes = list(map(breadth, own.values()))
    if _LEAST_SHARED <= len(end) < min(map(len, own.values())) - 1 and max(sizes) > width:
        own = {words: f"{rest[: -len(end)]}…" for words, rest in own.items()}
    return same | own if len(set((same | own).values())) == len(same) else same


def _distinct(texts: list[str], width: int, lines: int) -> dict[str, str]:
    alike = defaultdict(list)
    for words in texts:
        alike[_fitted(words, width, lines)].append(words)
    short, taken = {}, set(alike)
    for fitted, group in alike.items():
        if len(group) == 1:
            short[group[0]] = fitted
            continue
        shared = _shared_letters(group)
        # A few shared letters stay, so that what differs doesn't begin inside a word.
        start = len(re.sub(rf"\w{{1,{max(width // 4, 1)}}}$", "", shared))
        for number, words in enumerate(group, 1):
            own = _fitted("…" * bool(start) + words[start:], width, lines)
            while own in taken:
                ending = f" ({number})"  # It is added after the cut, which would take it off.
                own = _fitted(words[start:], max(width - len(ending), 8), lines) + ending
                number += len(group)
            short[words] = own
            taken.add(own)
    return short
