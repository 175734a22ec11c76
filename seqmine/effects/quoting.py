"""Tell the user's labels from the words around them, where a miner gives only a description."""

import re


def masked(words: str) -> str:
    """With a _ for each character of a quoted label, which may have quotation marks of its own.

    >>> masked("“a” or “say “b””"), masked("“„c“” or “27” wide”")
    ('“_” or “_______”', '“___” or “________”')
    """
    shown, opened, start = list(words), list[str](), None
    for found in re.finditer("[“”„]", words):
        mark, at = found[0], found.start()
        if mark == "”" or (mark == "“" and opened[-1:] == ["„"]):
            del opened[-1:]  # With none open, the last label had not ended after all.
            if not opened and start is not None:
                shown[start:at] = "_" * (at - start)
        elif opened or mark == "“":
            start = start if opened else at + 1
            opened.append(mark)
    if opened and start is not None:  # A mark that is never closed: the label ends at the last one.
        stop = max(words.rfind("”"), start)
        shown[start:stop] = "_" * (stop - start)
    return "".join(shown)


def labels_in(words: str) -> list[str]:
    return [words[slice(*found.span(1))] for found in re.finditer("“(_*)”", masked(words))]
