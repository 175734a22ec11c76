"""Cut a block of CSV into cells, and turn a column of these into codes or times.

`text` holds the bytes, followed by at least 32 of padding. `words[i]` is the 8 bytes from `text[i]`
on. `marks` has the place of each separator and line end, after a -1 for the start of the block.
"""

import numpy as np

from seqmine.runtime import kernel

_QUOTE, _LINE_FEED, _ZERO = 34, 10, 48
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ONE = np.uint64(1)
_EACH_BYTE, _LOW_BITS = np.uint64(0x0101010101010101), np.uint64(0x7F7F7F7F7F7F7F7F)
_BYTE_PLACES = np.uint64(0x0001020304050607)
_DAYS_TO_1970 = 719_469


@kernel(inline="always")
def _bytes_equal(word: np.uint64, value: int) -> np.uint64:
    """A word whose bytes are 1 where those of `word` have this value, and else 0."""
    differs = word ^ (np.uint64(value) * _EACH_BYTE)
    return ~(((differs & _LOW_BITS) + _LOW_BITS) | differs | _LOW_BITS) >> np.uint64(7)


@kernel
def find_marks(
    text: np.ndarray, words: np.ndarray, size: int, separator: int, width: int, marks: np.ndarray
) -> int:
    """The number of rows, or -1 unless all have this width and quotes only enclose whole cells."""
    marks[0] = -1
    n, lines, quotes = _ONE, 0, 0
    for start in range(0, size, 8):
        word = _word(words, start, size - start)
        found = _bytes_equal(word, separator) | _bytes_equal(word, _LINE_FEED)
        while found:
            # The lowest bit is that of byte k, and the product has k in its top byte.
            lowest = found & (~found + _ONE)
            marks[n] = start + np.int64((lowest * _BYTE_PLACES) >> np.uint64(56))
            n, found = n + _ONE, found ^ lowest
    for i in range(np.uint64(size)):
        lines += text[i] == _LINE_FEED
        quotes += text[i] == _QUOTE
    if np.int64(n) - 1 != lines * width:
        return -1
    for row in range(1, lines + 1):
        if text[marks[row * width]] != _LINE_FEED:
            return -1
    if quotes:
        for cell in range(lines * width):
            start, stop = marks[cell] + 1, marks[cell + 1]
            if stop - start > 1 and text[start] == _QUOTE and text[stop - 1] == _QUOTE:
                quotes -= 2
    return -1 if quotes else lines


@kernel(inline="always")
def _cell(text: np.ndarray, marks: np.ndarray, cell: int) -> tuple[int, int]:
    start, stop = marks[np.uint64(cell)] + 1, marks[np.uint64(cell + 1)]
    quoted = text[np.uint64(start)] == _QUOTE
    return start + quoted, stop - quoted


@kernel(inline="always")
def _word(words: np.ndarray, start: int, length: int) -> np.uint64:
    """The next bytes of a cell, at most 8."""
    word = words[np.uint64(start)]
    return word if length >= 8 else word & ((_ONE << np.uint64(8 * length)) - _ONE)


@kernel
def encode_cells(
    text: np.ndarray,
    words: np.ndarray,
    marks: np.ndarray,
    column: int,
    width: int,
    codes: np.ndarray,
    labels: np.ndarray,
) -> int:
    """Number a column's distinct cells, and write them to `labels` as lines. Returns their size."""
    bits = 1
    while 1 << bits < 2 * len(codes):
        bits += 1
    slots = np.zeros(1 << bits, np.int32)  # a code plus one
    starts, lengths = np.empty(len(codes), np.int32), np.empty(len(codes), np.int32)
    n = size = 0
    for row in range(len(codes)):
        start, stop = _cell(text, marks, row * width + column)
        length = stop - start
        mixed = np.uint64(length)
        for i in range(0, length, 8):
            mixed = (
                mixed ^ (mixed >> np.uint64(29)) ^ _word(words, start + i, length - i)
            ) * _MIXER
        slot = ((mixed ^ (mixed >> np.uint64(32))) * _MIXER) >> np.uint64(64 - bits)
        while slots[slot]:
            code = np.uint64(slots[slot] - 1)
            same, i = lengths[code] == length, 0
            while same and i < length:
                left = length - i
                same = _word(words, start + i, left) == _word(words, starts[code] + i, left)
                i += 8
            if same:
                break
            slot = (slot + _ONE) & np.uint64(len(slots) - 1)
        if not slots[slot]:
            starts[n], lengths[n] = start, length
            n += 1
            slots[slot] = n
            for i in range(length):
                labels[size + i] = text[start + i]
            labels[size + length] = _LINE_FEED
            size += length + 1
        codes[row] = slots[slot] - 1
    return size


@kernel(forceinline=True)
def _two_digits(text: np.ndarray, at: int) -> int:
    """Their value, or a large number if they are not digits."""
    tens, ones = np.int64(text[np.uint64(at)]) - _ZERO, np.int64(text[np.uint64(at + 1)]) - _ZERO
    return int(10 * tens + ones) if (np.uint64(tens) < 10) & (np.uint64(ones) < 10) else 10_000


@kernel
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


@kernel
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
        start, stop = _cell(text, marks, row * width + column)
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
