"""SPMF's format: items are numbers, -1 closes an itemset, and -2 a sequence.

Utilities stand after their items, as in `1[3] 2[1] -1 -2 SUtility:4`, or in a file of transactions
after the items and their sum, as in `1 2:4:3 1`.
"""

import re

import numpy as np
import polars as pl

from seqmine.data.counting import pack, starts_of_runs, tally
from seqmine.data.sequences import Sequences
from seqmine.errors import InputError
from seqmine.io.layouts.rows import numbered
from seqmine.io.options import Options
from seqmine.io.sources import Source
from seqmine.io.values import sort_labels

_END_ITEMSET, _END_SEQUENCE = -1, -2
# Tokens of our own: the end of a line, and below it the time <t> as _FIRST_TIME - t.
_END_LINE, _FIRST_TIME = -3, -4
_METADATA = re.compile(r"^[#%@].*", re.MULTILINE)
_ITEM_NAME = re.compile(r"^@ITEM=(\d+)=(.*)", re.MULTILINE)
_TIME = re.compile(r"<(\d{1,18})>")
_TOKEN = re.compile(r"-[12]|[0-9]{1,18}|<[0-9]{1,18}>")
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_UTILITY = rf"\[{_NUMBER}\]"
_TOTAL = re.compile(rf"SUtility: ?{_NUMBER}")
_TRANSACTION = re.compile(rf"^([0-9][0-9 ]*):{_NUMBER}:([-0-9. ]+)$", re.MULTILINE)
_ONE_PER_LINE = bytes.maketrans(b" \t", b"\n\n")


def looks_like_spmf(lines: list[str]) -> bool:
    """Whether the first lines of a text, without empty ones and comments, are in this format."""
    if any(line.startswith(("@CONVERTED", "@ITEM=")) for line in lines):
        return True
    numeric = [line for line in lines if not line.startswith(("@", "%"))]
    if any(" " in line for line in numeric) and all(map(_TRANSACTION.match, numeric)):
        return True
    sequence = rf"[\d<].*[ \t]-[12]( +{_TOTAL.pattern})?$|-2$|\d+ -1 \d+ -1 "
    return bool(numeric) and all(re.match(sequence, line) for line in numeric)


def read_spmf(sources: list[Source], options: Options, notes: list[str]) -> Sequences:
    names: dict[int, str] = {}
    utilities: list[pl.Series] = []
    parts = [part for source in sources for part in _read_tokens(source, options, names, utilities)]
    tokens = np.concatenate([np.array([_END_LINE]), *parts])
    is_item = tokens >= 0
    if not is_item.any():
        raise InputError(f"{sources[0].name} has no events.")
    opens = np.flatnonzero(is_item[1:] > is_item[:-1])  # the token before each itemset
    # A line that lacks its -2 ends all the same, as in SPMF's files of transactions.
    unclosed = (tokens[1:] == _END_LINE) & (tokens[:-1] >= _END_ITEMSET)
    closes = np.flatnonzero((tokens[1:] == _END_SEQUENCE) | unclosed)
    offsets = np.append(0, np.searchsorted(opens, closes))
    items, states = _encode(tokens[is_item], names)
    item_offsets, attributes = None, pl.DataFrame()
    if utilities:
        attributes = pl.concat(utilities).to_frame("utility")
        if attributes.height != len(items):
            raise InputError(f"{sources[0].name}: Give each item a utility, as in 1[3], or none.")
    if len(items) > len(opens):
        events = np.cumsum(starts_of_runs(is_item)[is_item]) - 1
        if utilities:  # An item that an itemset repeats is there once, with the sum.
            keyed = attributes.with_columns(key=pack(events, items, len(states)))
            attributes = keyed.group_by("key").sum().sort("key").drop("key")
        items, item_offsets = _itemsets(events, items, len(states))
    ids = numbered(len(closes))
    times = _times(tokens[opens], offsets, sources[0].name)
    return Sequences(
        offsets, items, states, ids, item_offsets, times=times, item_attributes=attributes
    )


def _read_tokens(
    source: Source, options: Options, names: dict[int, str], utilities: list[pl.Series]
) -> list[np.ndarray]:
    parts, line = [], 1
    for block in source.blocks(options.encoding):
        if "@" in block or "#" in block or "%" in block:
            _add_names(block, names, source.name)
            block = _METADATA.sub("", block)
        if ":" in block:
            block = _TRANSACTION.sub(_in_brackets, _TOTAL.sub("", block))
        if "[" in block:
            text = pl.Series([block]).str
            found = text.extract_all(rf"[0-9]{_UTILITY}")[0].str.slice(2).str.strip_suffix("]")
            utilities.append(found.cast(pl.Float64))
            block = text.replace_all(rf"([0-9]){_UTILITY}", "${1} ")[0]
        tokens, n_lines = _tokens(block), block.count("\n")
        own = n_lines + (block.count("<") if "<" in block else 0)
        if tokens is None or np.count_nonzero(tokens < _END_SEQUENCE) != own:
            raise _bad_token(block, line, source.name)
        parts.append(tokens)
        line += n_lines
    return parts


def _in_brackets(transaction: re.Match[str]) -> str:
    """A line with too few or too many utilities stays as it is, and is refused later."""
    items, utilities = transaction[1].split(), transaction[2].split()
    if len(items) != len(utilities):
        return transaction[0]
    return " ".join(map("{}[{}]".format, items, utilities, strict=True))


def _add_names(block: str, names: dict[int, str], source: str) -> None:
    for number, name in _ITEM_NAME.findall(block):
        if names.setdefault(int(number[:19]), name.strip()) != name.strip():
            raise InputError(f"{source}: Item {number} has two names. Give each item one.")


def _tokens(block: str) -> np.ndarray | None:
    if "<" in block:
        block = _TIME.sub(lambda found: f"{_FIRST_TIME - int(found[1])} ", block)
    column = block.encode().replace(b"\n", b" %d " % _END_LINE).translate(_ONE_PER_LINE)
    try:
        table = pl.read_csv(b"token\n" + column, schema={"token": pl.Int64}, quote_char=None)
    except pl.exceptions.PolarsError:
        return None
    return table.to_series().drop_nulls().to_numpy()


def _bad_token(block: str, first_line: int, source: str) -> InputError:
    lines = enumerate(block.split("\n"), first_line)
    tokens = ((number, token) for number, line in lines for token in re.findall("[^ \t]+", line))
    number, token = next(pair for pair in tokens if not _TOKEN.fullmatch(pair[1]))
    return InputError(
        f"{source}, line {number}: {token[:40]!r} is not SPMF, which has numbers for items, -1 "
        'after an itemset and -2 after a sequence. For plain text, give layout="lines".'
    )


def _encode(numbers: np.ndarray, names: dict[int, str]) -> tuple[np.ndarray, tuple]:
    """An item with a name is a state even if it never occurs. Items with one name are one state."""
    used, _, places = tally(numbers, int(numbers.max()) + 1)
    labels = [names.get(number) or str(number) for number in used.tolist()]
    _, states = sort_labels(list({*labels, *filter(None, names.values())}))
    code = {label: place for place, label in enumerate(states)}
    return np.array([code[label] for label in labels], np.int32)[places], states


def _itemsets(
    events: np.ndarray, items: np.ndarray, n_states: int
) -> tuple[np.ndarray, np.ndarray | None]:
    keys = np.sort(pack(events, items, n_states))
    events, items = np.divmod(keys[starts_of_runs(keys)], n_states)
    starts = np.flatnonzero(starts_of_runs(events))
    return items, np.append(starts, len(items)) if len(starts) < len(items) else None


def _times(before_events: np.ndarray, offsets: np.ndarray, source: str) -> pl.Series | None:
    timed = before_events <= _FIRST_TIME
    if not timed.any():
        return None
    times = _FIRST_TIME - before_events
    if not timed.all() or not np.isin(np.flatnonzero(np.diff(times) < 0) + 1, offsets).all():
        raise InputError(f"{source}: Give each itemset a time <t> that doesn't fall, or give none.")
    return pl.Series("time", times)
