"""Cut a block of CSV into cells, and turn a column of these into codes or times.

`text` holds the bytes, followed by at least 64 of padding. `words[i]` is the 8 bytes from `text[i]`
on. `marks` has the place of each separator and line end, after a -1 for the start of the block.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from seqmine.runtime import kernel

_QUOTE, _LINE_FEED, _ZERO = 34, 10, 48
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)
_EACH_BYTE, _LOW_BITS = np.uint64(0x0101010101010101), np.uint64(0x7F7F7F7F7F7F7F7F)
_BYTES_TO_BITS = np.uint64(0x0102040810204080)  # Times this, byte k of 0 or 1 lands on bit 56 + k.
_HASHED = np.uint64(2**63)
_DAYS_TO_1970 = 719_469

_lean = kernel(_nrt=False)  # They allocate nothing, so they need not count references.


class Known(NamedTuple):
    """A hash table of a column's distinct cells, numbered in order of appearance."""

    slots: np.ndarray  # a cell's number plus one, or zero; the length is a power of two
    keys: np.ndarray
    starts: np.ndarray  # of each cell in `lines`, and of the next to come
    lines: np.ndarray  # the cells' bytes, each followed by a line feed
    words: np.ndarray  # of `lines`


@kernel(inline="always")
def _bytes_equal(word: np.uint64, value: int) -> np.uint64:
    """A word whose bytes are 1 where those of `word` have this value, and else 0."""
    differs = word ^ (np.uint64(value) * _EACH_BYTE)
    return ~(((differs & _LOW_BITS) + _LOW_BITS) | differs | _LOW_BITS) >> np.uint64(7)


@_lean
def find_marks(
    text: np.ndarray, words: np.ndarray, size: int, separator: int, width: int, marks: np.ndarray
) -> int:
    """The number of rows, or -1 unless all have this width."""
    marks[0] = -1
    n = _ONE
    for start in range(0, size, 64):
        found = np.uint64(0)  # a bit per byte
        for i in range(0, 64, 8):
            word = words[np.uint64(start + i)]
            both = _bytes_equal(word, separator) | _bytes_equal(word, _LINE_FEED)
            found |= (both * _BYTES_TO_BITS) >> np.uint64(56) << np.uint64(i)
        while found:
            marks[n] = start + np.int64(trailing_zeros(found))
            n, found = n + _ONE, found & (found - _ONE)
    while marks[n - _ONE] >= size:  # in the padding
        n -= _ONE
    n_cells, n_rows, left = np.int64(n) - 1, 0, width
    for cell in range(n_cells):
        left -= 1
        if (text[np.uint64(marks[cell + 1])] == _LINE_FEED) != (left == 0):
            return -1
        if not left:
            n_rows, left = n_rows + 1, width
    return n_rows


@_lean
def count_quoted(text: np.ndarray, marks: np.ndarray, n_cells: int) -> int:
    """The number of cells that start and end with a quote."""
    n = 0
    for cell in range(n_cells):
        start, length = _cell(marks, cell)
        n += length > 1 and text[start] == _QUOTE and text[start + length - 1] == _QUOTE
    return n


@kernel(inline="always")
def _cell(marks: np.ndarray, cell: int) -> tuple[int, int]:
    """Its start and its length, with any quotes."""
    start = marks[np.uint64(cell)] + 1
    return start, marks[np.uint64(cell + 1)] - start


@kernel(inline="always")
def _word(words: np.ndarray, start: int, length: int) -> np.uint64:
    """The next bytes of a cell, at most 8."""
    word = words[np.uint64(start)]
    return word if length >= 8 else word & ((_ONE << np.uint64(8 * length)) - _ONE)


@_lean
def key_cells(
    words: np.ndarray, marks: np.ndarray, column: int, width: int, keys: np.ndarray
) -> None:
    """A key per cell: its length and bytes if it has up to 7, and else a hash above `_HASHED`."""
    for row in range(len(keys)):
        start, length = _cell(marks, row * width + column)
        key = _word(words, start, length) ^ (np.uint64(length) << np.uint64(56))
        if length >= 8:
            i = 8
            while i < length:
                key, i = _mixed(key) ^ _word(words, start + i, length - i), i + 8
            key = _mixed(key) | _HASHED
        keys[row] = key


@kernel(inline="always")
def _mixed(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(32))) * _MIXER
    return key ^ (key >> np.uint64(29))


@_lean
def fill_slots(known: Known, n: int) -> None:
    """Enter the first `n` keys into empty slots."""
    mask = np.uint64(len(known.slots) - 1)
    for code in range(n):
        slot = _mixed(known.keys[code]) & mask
        while known.slots[slot]:
            slot = (slot + _ONE) & mask
        known.slots[slot] = code + 1


@_lean
def encode_cells(
    words: np.ndarray,
    marks: np.ndarray,
    column: int,
    width: int,
    keys: np.ndarray,
    known: Known,
    n: int,
    codes: np.ndarray,
) -> int:
    """Number a column's cells. New ones join the `n` known, for which there must be room."""
    slots, known_keys, starts, lines, line_words = known
    mask = np.uint64(len(slots) - 1)
    # In a loop with no branches, the processor waits for many slots at once.
    for row in range(len(codes)):
        codes[row] = slots[_mixed(keys[row]) & mask]
    for row in range(len(codes)):
        key, found = keys[row], np.uint64(codes[row])
        start, length = _cell(marks, row * width + column)
        slot = _mixed(key) & mask
        found = found or np.uint64(slots[slot])
        while found:
            same = known_keys[found - _ONE] == key
            if same and key >= _HASHED:
                at, i = starts[found - _ONE], 0
                same = starts[found] - at == length + 1
                while same and i < length - 8:
                    same, i = words[np.uint64(start + i)] == line_words[np.uint64(at + i)], i + 8
                last = length - 8
                same = same and words[np.uint64(start + last)] == line_words[np.uint64(at + last)]
            if same:
                break
            slot = (slot + _ONE) & mask
            found = np.uint64(slots[slot])
        if not found:
            for i in range(0, length, 8):
                line_words[starts[n] + i] = words[start + i]
            lines[starts[n] + length] = _LINE_FEED
            known_keys[n], starts[n + 1] = key, starts[n] + length + 1
            n += 1
            slots[slot] = found = np.uint64(n)
        codes[row] = found - _ONE
    return n


@kernel(forceinline=True)
def _two_digits(text: np.ndarray, at: int) -> int:
    """Their value, or a large number if they are not digits."""
    tens, ones = np.int64(text[np.uint64(at)]) - _ZERO, np.int64(text[np.uint64(at + 1)]) - _ZERO
    return int(10 * tens + ones) if (np.uint64(tens) < 10) & (np.uint64(ones) < 10) else 10_000


@_lean
def _days(text: np.ndarray, at: int) -> int:
    """The days from the year 0 to a date written as 2024-01-31, or -1."""
    year = 100 * _two_digits(text, at) + _two_digits(text, at + 2)
    month, day = _two_digits(text, at + 5), _two_digits(text, at + 8)
    last = 30 + ((month + (month >> 3)) & 1)
    if month == 2:
        last = 29 if year % 4 == 0 and (year % 100 != 0 or year % 400 == 0) else 28
    if not (100 <= year <= 9999 and 1 <= month <= 12 and 1 <= day <= last):
        return -1
    if text[at + 4] != ord("-") or text[at + 7] != ord("-"):
        return -1
    if month <= 2:  # In years that begin in March, the leap day comes last.
        year, month = year - 1, month + 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * (month - 3) + 2) // 5 + day


@_lean
def parse_times(
    text: np.ndarray,
    words: np.ndarray,
    marks: np.ndarray,
    column: int,
    width: int,
    zoned: bool,
    walls: np.ndarray,
    offsets: np.ndarray,
) -> bool:
    """Read ISO times as local microseconds and minutes from UTC. False if one has another form."""
    days, before = -1, 0
    for row in range(len(walls)):
        start, length = _cell(marks, row * width + column)
        quoted = text[np.uint64(start)] == _QUOTE
        start, stop = start + quoted, start + length - quoted
        at = start + 16
        if days < 0 or words[start] != words[before] or words[start + 2] != words[before + 2]:
            days, before = _days(text, start), start
        hour, minute, second = _two_digits(text, start + 11), _two_digits(text, start + 14), 0
        gap = text[start + 10]
        if days < 0 or (gap != ord("T") and gap != ord(" ")) or text[start + 13] != ord(":"):
            return False
        micro, scale = 0, 100_000
        if at < stop and text[at] == ord(":"):
            second, at = _two_digits(text, at + 1), at + 3
            if at + 1 < stop and text[at] == ord(".") and _ZERO <= text[at + 1] <= _ZERO + 9:
                at += 1
                while at < stop and _ZERO <= text[at] <= _ZERO + 9:
                    micro, scale, at = micro + scale * (text[at] - _ZERO), scale // 10, at + 1
        offsets[row] = 0
        if zoned and text[at] == ord("Z"):
            at += 1
        elif zoned:
            hours, minutes = _two_digits(text, at + 1), _two_digits(text, at + 4)
            sign = (text[at] == ord("+")) - np.int64(text[at] == ord("-"))
            if not sign or text[at + 3] != ord(":") or hours > 19 or minutes > 59:
                return False
            offsets[row], at = sign * (60 * hours + minutes), at + 6
        if at != stop or hour > 23 or minute > 59 or second > 59:
            return False
        seconds = (((days - _DAYS_TO_1970) * 24 + hour) * 60 + minute) * 60 + second
        walls[row] = seconds * 1_000_000 + micro
    return True
