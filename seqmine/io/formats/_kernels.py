"""Find the traces, events and attributes in the bytes of an XES log, in UTF-8.

Expat judges whether the XML is well formed, but a call into Python for each of its elements takes
five times as long as that. Malformed XML gives meaningless rows here, and no access out of bounds.
"""

import numpy as np

from seqmine.runtime import kernel

# What a row stands for.
OF_LOG, OF_TRACE, OF_EVENT, CLASSIFIER, TRACE, EVENT, LOOSE_EVENT = range(7)
# The entries of the state that passes from block to block.
DEPTH, LINE, _IN_TRACE, _IN_EVENT = range(4)

_SLOTS = 65_521  # a prime, well above the most columns
_OPEN, _CLOSE, _SLASH, _BANG, _QUERY, _DASH, _COLON, _EQUALS = b"<>/!?-:="
_SQUARE_OPEN, _SQUARE_CLOSE, _QUOTE, _APOSTROPHE, _SPACE, _FEED, _RETURN = b"[]\"' \n\r"
_AMPERSAND, _TILDE, _A, _Z = b"&~az"
_WHITE = tuple(b" \t\n\r")
_BEFORE_KEY, _BEFORE_VALUE, _TIGHT_END, _LOOSE_END = (
    np.frombuffer(text, np.uint8) for text in (b' key="', b'" value="', b'"/>', b'" />')
)


def packed(name: str) -> np.uint64:
    """A name's last eight bytes as one number, which is how the kernel compares names."""
    return np.uint64(int.from_bytes(name.encode()[-8:]))


_TRACE, _EVENT, _CLASSIFIER = packed("trace"), packed("event"), packed("classifier")
_KEY, _VALUE, _NAME, _KEYS = map(packed, ("key", "value", "name", "keys"))


@kernel(inline="always")
def _appended(name: np.uint64, byte: np.uint8) -> np.uint64:
    return (name << np.uint64(8)) | np.uint64(byte)


@kernel
def _past(xml: np.ndarray, at: int, mark: int, repeats: int) -> int:
    """The place after the next `>` that follows so many of the mark, or -1."""
    run = 0
    for place in range(at, len(xml)):
        if xml[place] == _CLOSE and run >= repeats:
            return place + 1
        run = run + 1 if xml[place] == mark else 0
    return -1


@kernel
def _past_other(xml: np.ndarray, at: int) -> int:
    """The place after the instruction, comment, CDATA section or declaration at `at`, or -1."""
    if xml[at + 1] == _QUERY:
        return _past(xml, at + 2, _QUERY, 1)
    if xml[at + 2] == _DASH:
        return _past(xml, at + 4, _DASH, 2)
    return _past(xml, at + 2, _SQUARE_CLOSE, 2 if xml[at + 2] == _SQUARE_OPEN else 0)


@kernel(inline="always")
def _tag(xml: np.ndarray, at: int) -> tuple[int, np.uint64, int, int, int, int]:
    """The place after the tag or -1, its local name, and the ranges of its key and its value.

    Those of a classifier are its name and its keys. A range that is missing starts at 0.
    """
    end, tag = len(xml), np.uint64(0)
    at += 1
    while at < end:
        byte = xml[np.uint64(at)]
        if byte <= _SPACE or byte == _SLASH or byte == _CLOSE:  # noqa: SIM109 - a tuple is slower
            break
        tag = np.uint64(0) if byte == _COLON else _appended(tag, byte)
        at += 1
    key_name, value_name = (_NAME, _KEYS) if tag == _CLASSIFIER else (_KEY, _VALUE)
    key = key_stop = value = value_stop = 0
    name, past = np.uint64(0), -1
    while at < end:
        byte = xml[np.uint64(at)]
        at += 1
        if byte == _CLOSE:
            past = at
            break
        if byte == _QUOTE or byte == _APOSTROPHE:  # noqa: SIM109
            first = at
            while at < end and xml[np.uint64(at)] != byte:
                at += 1
            if name == key_name:
                key, key_stop = first, at
            elif name == value_name:
                value, value_stop = first, at
            name = np.uint64(0)
            at += 1
        elif byte > _SPACE and byte != _EQUALS:
            name = _appended(name, byte)
    return past, tag, key, key_stop, value, value_stop


@kernel
def _line_ends(xml: np.ndarray, first: int, stop: int) -> int:
    """How many lines end in a range that is followed by another byte."""
    total = 0
    for at in range(np.uint64(first), np.uint64(stop)):
        total += (xml[at] == _FEED) | ((xml[at] == _RETURN) & (xml[at + np.uint64(1)] != _FEED))
    return total


@kernel
def elements(
    xml: np.ndarray,
    state: np.ndarray,
    max_depth: int,
    kinds: np.ndarray,
    details: np.ndarray,
    ranges: np.ndarray,
) -> tuple[int, int]:
    """Write a row for each element that counts, and return their number and the bytes used up.

    A row's detail is the line of a trace or an event, or else the packed tag. Its ranges are those
    of its key and its value, and its tag's start. It stops before markup that is cut off, and after
    a tag that leaves the state deeper than `max_depth`.
    """
    depth, line, in_trace, in_event = state[DEPTH], state[LINE], state[_IN_TRACE], state[_IN_EVENT]
    at = counted = n = 0
    while depth <= max_depth:
        while at < len(xml) - 1 and xml[np.uint64(at)] != _OPEN:
            at += 1
        if at + 2 >= len(xml):
            break
        second = xml[at + 1]
        if second == _SLASH or second == _BANG or second == _QUERY:  # noqa: SIM109
            past = _past(xml, at + 2, 0, 0) if second == _SLASH else _past_other(xml, at)
            if past < 0:
                break
            at, depth = past, depth - (second == _SLASH)
            continue
        past, tag, key, key_stop, value, value_stop = _tag(xml, at)
        if past < 0:
            break
        depth += 1
        kind, is_attribute = -1, key > 0 and value > 0 and tag != _CLASSIFIER
        if depth == 2:
            in_trace = tag == _TRACE
            kind = TRACE if in_trace else CLASSIFIER if tag == _CLASSIFIER else OF_LOG
        elif depth == 3:
            in_event = in_trace and tag == _EVENT and not is_attribute
            kind = EVENT if in_event else OF_TRACE if in_trace and is_attribute else -1
        elif depth == 4 and in_event and is_attribute:
            kind = OF_EVENT
        if tag == _EVENT and kind <= OF_LOG:
            kind = LOOSE_EVENT
        if kind >= 0:
            kinds[n], details[n] = kind, tag
            if kind >= TRACE:
                line, counted = line + _line_ends(xml, counted, at), at
                details[n] = line
            ranges[0, n], ranges[1, n] = key, key_stop
            ranges[2, n], ranges[3, n] = value, value_stop
            ranges[4, n] = at
            n += 1
        at, depth = past, depth - (xml[past - 2] == _SLASH and depth <= max_depth)
    stop = at - (at == len(xml) and at > 0)  # A last byte is the `>` of some markup.
    state[DEPTH], state[LINE] = depth, line + _line_ends(xml, counted, stop)
    state[_IN_TRACE], state[_IN_EVENT] = in_trace, in_event
    return n, at


@kernel(inline="always")
def _stands_at(xml: np.ndarray, at: int, text: np.ndarray) -> bool:
    if at < 0 or at + len(text) > len(xml):
        return False
    same = True
    for step in range(len(text)):
        same &= xml[np.uint64(at + step)] == text[step]
    return same


@kernel(inline="always")
def _is_plain(xml: np.ndarray, ranges: np.ndarray, row: int) -> bool:
    """Whether a row's tag is `<name key="…" value="…"/>`, in ASCII with no entity."""
    key, key_stop, value_stop = ranges[0, row], ranges[1, row], ranges[3, row]
    first = ranges[4, row]
    name_stop = key - len(_BEFORE_KEY)
    is_plain = (
        name_stop > first + 1
        and ranges[2, row] == key_stop + len(_BEFORE_VALUE)
        and _stands_at(xml, name_stop, _BEFORE_KEY)
        and _stands_at(xml, key_stop, _BEFORE_VALUE)
        and (_stands_at(xml, value_stop, _TIGHT_END) or _stands_at(xml, value_stop, _LOOSE_END))
    )
    if is_plain:
        for at in range(np.uint64(first + 1), np.uint64(name_stop)):
            is_plain &= (xml[at] >= _A) & (xml[at] <= _Z)
        for at in range(np.uint64(key), np.uint64(value_stop)):
            byte = xml[at]
            is_plain &= (byte >= _SPACE) & (byte <= _TILDE) & (byte != _OPEN) & (byte != _AMPERSAND)
    return is_plain


@kernel(_nrt=False)
def without_plain_tags(
    xml: np.ndarray, start: int, ranges: np.ndarray, n: int, out: np.ndarray
) -> int:
    """Copy `xml[start:]` with a space for each plain tag and its indent, and return the size.

    The `n` rows lie within the root, so the copy is well formed exactly if the original is.
    """
    size, done = np.uint64(0), start
    for row in range(n + 1):
        is_end = row == n
        stop = len(xml) if is_end else ranges[4, row]
        if not (is_end or (stop >= start and _is_plain(xml, ranges, row))):
            continue
        while not is_end and stop > done and xml[np.uint64(stop - 1)] in _WHITE:
            stop -= 1
        for at in range(np.uint64(done), np.uint64(stop)):
            out[size] = xml[at]
            size += np.uint64(1)
        if not is_end:
            out[size], done = _SPACE, _past(xml, ranges[3, row], 0, 0)
            size += np.uint64(1)
    return int(size)


@kernel
def first_equals(xml: np.ndarray, firsts: np.ndarray, stops: np.ndarray, out: np.ndarray) -> None:
    """For each range, the number of an earlier one with the same bytes, or else its own.

    That is the first such range, unless another has taken its slot in a small table since.
    """
    slots = np.full(_SLOTS, -1, np.int32)
    for row in range(len(firsts)):
        first, size = np.uint64(firsts[row]), np.uint64(stops[row] - firsts[row])
        hashed = np.uint64(0)
        for at in range(first, first + size):
            hashed = hashed * np.uint64(33) + np.uint64(xml[at])
        other = slots[hashed % np.uint64(_SLOTS)]
        differs = other < 0 or stops[other] - firsts[other] != stops[row] - firsts[row]
        if not differs:
            for step in range(size):
                differs |= xml[first + step] != xml[np.uint64(firsts[other]) + step]
        if differs:
            other = slots[hashed % np.uint64(_SLOTS)] = row
        out[row] = other


@kernel
def texts(xml: np.ndarray, firsts: np.ndarray, stops: np.ndarray, out: np.ndarray) -> None:
    """Copy each range, and a zero after it. As in XML, a tab or a line end becomes a space.

    What is left over of `out`, as a line end may have two bytes, stays zero.
    """
    size = np.uint64(0)
    for row in range(len(firsts)):
        for at in range(np.uint64(firsts[row]), np.uint64(stops[row])):
            byte = xml[at]
            if byte != _RETURN or xml[at + np.uint64(1)] != _FEED:
                out[size] = max(byte, _SPACE)
                size += np.uint64(1)
        size += np.uint64(1)
