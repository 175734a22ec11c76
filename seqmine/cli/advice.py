"""Word the library's messages for a command, so that they advise only options that it has."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from seqmine.errors import InputError, capitalised

# `min_count (--min-count)`, `--min-count`, or a keyword such as `min_count` or `min_count=5`
_MENTION = re.compile(
    r"""(?P<quoted>(?<!\w)'[^']*')
    | (?:(?<![\w/.-])[a-z_]+(?:=(?:"[\w:]+"|\w*))?[ ])?
      \((?P<both>--[a-z][a-z-]*)(?P<value>[ ][\w:]+)?\)
    | (?<![\w/.-])(?P<flag>--[a-z][a-z-]*)
    | (?<![\w/.-])(?P<keyword>(?:min|max)_[a-z_]+|top_k|[a-z_]+(?=="))\b(?!\.\w|/)(?P<equals>=?)""",
    re.VERBOSE,
)
_SENTENCES = re.compile(r"(?<=[.?]) (?=[A-Z])")
_ALTERNATIVES = re.compile(r", or |, (?!which)| or ")


def for_command(message: str, options: Collection[str]) -> str:
    """The message with options in place of keywords, and without advice that can't be taken.

    The first sentence names the cause, so it always stays.

    >>> for_command("Too many. Raise min_count, or raise max_work.", ["--min-count"])
    'Too many. Raise --min-count.'
    """
    cause, *advice = _SENTENCES.split(message)
    kept = [cause, *filter(None, (_possible(sentence, options) for sentence in advice))]
    return _MENTION.sub(lambda found: _as_option(found, options), " ".join(kept))


def _option(found: re.Match[str]) -> str | None:
    if found["keyword"]:
        return "--" + found["keyword"].replace("_", "-")
    return found["both"] or found["flag"]


def _as_option(found: re.Match[str], options: Collection[str]) -> str:
    if (option := _option(found)) is None or option not in options:
        return found[0]
    return found[0] if found["both"] else option + " " * bool(found["equals"])


def _possible(sentence: str, options: Collection[str]) -> str:
    """The alternatives in a sentence that need no other options than these."""

    def named(words: str) -> set[str]:
        return set(filter(None, map(_option, _MENTION.finditer(words))))

    if named(sentence) <= set(options):
        return sentence
    alternatives = _ALTERNATIVES.split(sentence.removesuffix("."))
    kept = [words for words in alternatives if named(words) and named(words) <= set(options)]
    words = ", or ".join(kept)
    return f"{capitalised(words)}." if kept else ""


@contextmanager
def options_as_keys() -> Iterator[None]:
    """Where a TOML file has the settings, let errors name its keys in place of options."""

    def as_key(found: re.Match[str]) -> str:
        if (option := _option(found)) is None:
            return found[0]
        value = (
            f" = {found['value'].strip()!r}" if found["value"] else " = " * bool(found["equals"])
        )
        return repr(option[2:].replace("-", "_")) + value

    try:
        yield
    except InputError as error:
        cause, *advice = _SENTENCES.split(str(error))
        # A keyword in the cause is the key already. In advice, quotes keep it from `for_command`.
        cause = _MENTION.sub(lambda found: found[0] if found["keyword"] else as_key(found), cause)
        raise InputError(" ".join([cause, *(_MENTION.sub(as_key, a) for a in advice)])) from None
