"""Feed a pattern store from a growing access log."""

import os
import time
import zlib
from collections import Counter, defaultdict
from dataclasses import asdict
from datetime import timedelta
from itertools import takewhile
from math import inf
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, cast

import polars as pl

from seqmine.data import duration, flag
from seqmine.errors import InputError, counted, whole_number
from seqmine.runtime import check_keys
from seqmine_incremental.requests import VERDICTS, VIEW, verdict, visitor
from seqmine_incremental.store import FORMAT, PatternStore
from seqmine_incremental.tailing import Cursor, Opened, Tail, requests_at
from seqmine_incremental.visitors import pseudonym, read_key

# Short paths of consecutive pages, which keep the search small on any site.
_STORE = {"min_count": 5, "max_length": 5, "max_gap": 1}
_GAP = 1800.0  # seconds; the usual timeout of a session in web analytics
_SAVE_EVERY = 10.0  # seconds, while catching up
_MOST_AHEAD = 86_400  # seconds by which a log may lead our clock: more than a wrong time zone does


class _OtherLog(InputError):
    """The state belongs to another log."""


class _Open(NamedTuple):
    """A session that may go on, and where its last line is, which tells whose it is."""

    session: str
    file: int
    at: int


class Follower:
    """Cuts an access log into sessions for `store`, and keeps its place in the file `state`.

    The state holds the sessions together with the place in the log up to which they go, so after
    a kill each line counts exactly once. What is not given stays as it is in the state.

    Parameters
    ----------
    log : path
        An access log in the common or the combined format.
    state : path, optional
        By default the log's name with `.json`, in the working folder. If a log in another folder
        has that state, a checksum of this log's folder joins the name.
    gap : str or timedelta, optional
        A longer pause starts a new session. At first 30 minutes.
    keep : str or timedelta, optional
        Sessions that ended longer ago than this, by the log's clock, are dropped.
    exclude : str, optional
        A regular expression for more pages to leave out.
    olddir : path, optional
        Another folder with rotated files, from the log's folder as in logrotate.
    profile_key : path, optional
        A file with a secret. With it the state links each visitor's sessions under a pseudonym,
        which `visitor` gives. An empty text stops that for later sessions.
    **settings
        Those of `PatternStore`; at first `min_count=5, max_length=5, max_gap=1`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> request = '192.0.2.1 - - [01/Jan/2026:10:00:00 +0000] "GET /shop HTTP/1.1" 200 512'
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "site.log").write_text(request + "\\n")
    ...     follower = Follower(Path(folder, "site.log"), Path(folder, "site.json"))
    ...     follower.poll(), follower.store.data.to_lists()
    (1, [['/shop']])
    """

    store: PatternStore
    gap: float
    keep: float | None
    exclude: str | None
    profile_key: Path | None
    _tail: Tail

    def __init__(
        self,
        log: str | PathLike[str],
        state: str | PathLike[str] | None = None,
        *,
        gap: str | timedelta | None = None,
        keep: str | timedelta | None = None,
        exclude: str | None = None,
        olddir: str | PathLike[str] | None = None,
        profile_key: str | PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        path = Path(log).expanduser()
        self._folder = str(path.parent.resolve())
        own = Path(f"{path.name}.{zlib.crc32(os.fsencode(self._folder)):08x}.json")
        usual = own if own.exists() else Path(f"{path.name}.json")
        try:
            self._start(path, usual if state is None else Path(state).expanduser())
        except _OtherLog:
            if state is not None or usual == own:
                raise
            self._start(path, own)
            self._tail.notes.append(f"{usual} belongs to another log, so this state is {own}.")
        if olddir is not None:
            self._tail.olddir = Path(olddir).expanduser()
        if not self._tail.log.is_file() and (self._tail.log.exists() or not self._tail.started):
            raise InputError(f"There is no file to follow at {log}. Check the path.")
        if settings:
            self.store = self.store.with_settings(**settings)
        self.gap = self.gap if gap is None else _seconds(gap, "the gap")
        self.keep = self.keep if keep is None else _seconds(keep, "keep")
        self.exclude = self.exclude if exclude is None else _checked(exclude)
        if self.keep is not None and self.keep < self.gap:
            raise InputError(
                "keep must be at least the gap, or sessions would go while still open."
            )
        if profile_key is not None:
            self.profile_key = Path(profile_key).expanduser().absolute() if profile_key else None
        self._key = None if self.profile_key is None else read_key(self.profile_key)
        self._unsaved = True

    def _start(self, log: Path, state: Path) -> None:
        self.state = state
        self.store = PatternStore(**_STORE)
        self.counts: Counter[str] = Counter(dict.fromkeys(VERDICTS, 0))
        self.gap = _GAP
        self.keep = None
        self.exclude = None
        self.profile_key = None
        self._tail = Tail(log)
        self._ends: dict[str, int] = {}  # per session, the time of its last page
        self._open: dict[str, _Open] = {}  # by visitor
        self._unclaimed: list[_Open] = []  # open sessions whose visitor is yet to be looked up
        self._n_sessions = 0
        self._last_time: int | None = None  # of the last request that is not from the future
        self._is_new = not state.exists()
        if not self._is_new:
            self._restore()

    def __repr__(self) -> str:
        return f"<Follower of {self._tail.log}: {len(self.store):,} sessions>"

    def poll(self) -> int:
        """Take in the lines that are new, save the state, and return their number."""
        before, saved_at = self.counts.total(), time.monotonic()
        with self._tail.changed_files() as files:
            self._claim(files)
            for opened in files:
                for block in self._tail.blocks(opened):
                    self._take(block, opened.cursor.number)
                    if time.monotonic() - saved_at > _SAVE_EVERY:
                        self._save()
                        saved_at = time.monotonic()
        if self._unsaved:
            self._save()
        return self.counts.total() - before

    def visitor(self, address: str, agent: str = "") -> str:
        """The name under which `store` has the visits of this address and user agent."""
        if self._key is None:
            raise InputError(f"This state links no visits. Follow with {flag('profile_key')}.")
        return pseudonym(self._key, f"{address} {agent}")

    def take_notes(self) -> list[str]:
        """Warnings since the last call, such as of a file that was lost."""
        notes, self._tail.notes = self._tail.notes, []
        return notes

    def summary(self) -> str:
        """What became of the lines so far."""
        parts = ", ".join(f"{n:,} {what}" for what, n in self.counts.items() if n or what == VIEW)
        return f"{self.counts.total():,} lines: {parts}."

    def _claim(self, files: list[Opened]) -> None:
        """After a restart, read from the log whose the open sessions are."""
        for file, cursor, *_ in files if self._unclaimed else ():
            own = sorted(
                (s for s in self._unclaimed if s.file == cursor.number), key=lambda s: s.at
            )
            visitors = requests_at(file, [session.at for session in own]).select(_visitor())
            self._open.update(zip(visitors.to_series(), own, strict=True))
        self._unclaimed = []

    def _take(self, block: pl.DataFrame, file: int) -> None:
        block = block.with_columns(verdict=verdict(self.exclude))
        views = block.filter(verdict=VIEW).select(_visitor(), "time", "page", "at")
        new: dict[str, str] = {}  # whose each new session is
        pages: dict[str, list[str]] = defaultdict(list)
        for who, moment, page, at in views.iter_rows():
            session = self._open[who].session if who in self._open else None
            if session is None or abs(moment - self._ends[session]) > self.gap:
                self._n_sessions += 1
                session = str(self._n_sessions)
                new[session] = who[1:]
            self._ends[session] = max(moment, self._ends.get(session, moment))
            self._open[who] = _Open(session, file, at)
            pages[session].append(page)
        self.store.extend({name: more for name, more in pages.items() if name in self.store})
        names = [pseudonym(self._key, who) for who in new.values()] if self._key else None
        self.store.add({name: pages[name] for name in new}, visitors=names)
        self.counts.update(dict(block["verdict"].value_counts().iter_rows()))
        times = block["time"].drop_nulls()
        possible = times.filter(times <= _latest_possible())
        if n_ahead := len(times) - len(possible):
            self._tail.notes.append(
                f"The log has {counted(n_ahead, 'request')} from the future, by which no session "
                "grows old. Check the clocks of the server and of this machine."
            )
        if (now := self._clock(possible.tail(2).to_list())) is not None:
            self._expire(now)
        self._unsaved = True

    def _clock(self, times: list[int]) -> int | None:
        """The log's time after these requests. A jump counts once a second request confirms it."""
        before, last = [None, self._last_time, *times][-2:]
        self._last_time = last
        if before is None or last is None:
            return None
        return last if last - before <= 2 * self.gap else before

    def _expire(self, now: int) -> None:
        # A server logs a request when it is done, so lines come late. They get one more gap.
        oldest = now - min(2 * self.gap, self.keep or 2 * self.gap)
        if self.keep is not None:
            old = [session for session, end in self._ends.items() if end < now - self.keep]
            # A session from the future goes with the sessions that were logged after it.
            earlier = takewhile(old[-1].__ne__, self._ends) if old else ()
            latest = _latest_possible()
            old += [session for session in earlier if self._ends[session] > latest]
            self.store.drop(old)
            for session in old:
                del self._ends[session]
        self._open = {
            who: own
            for who, own in self._open.items()
            if self._ends.get(own.session, -inf) >= oldest
        }

    def _save(self) -> None:
        if self._is_new and self.state.exists():
            raise InputError(f"Another follower has just made {self.state}. Start this one again.")
        own = {
            "gap": self.gap,
            "keep": self.keep,
            "exclude": self.exclude,
            "counts": self.counts,
            "n_sessions": self._n_sessions,
            "ends": list(self._ends.values()),
            "open": list(self._open.values()),
            "files": [asdict(cursor) for cursor in self._tail.cursors],
            "current": self._tail.current,
            "folder": self._folder,
            "olddir": None if self._tail.olddir is None else str(self._tail.olddir),
            "last_time": self._last_time,
            "profile_key": None if self.profile_key is None else str(self.profile_key),
        }
        FORMAT.write(self.state, {"store": self.store.to_dict(), "follow": own})
        self._unsaved = self._is_new = False

    def _restore(self) -> None:
        with FORMAT.opened(self.state) as saved:
            own = saved.get("follow")
            if own is not None:
                self.store = PatternStore.from_dict(saved["store"])
                self._adopt(own)
        if own is None:
            raise InputError(f"{self.state} is a store that follows no log. Name another file.")
        if not self._is_same_log(own.get("folder")):
            where = f", in {own['folder']}" if own.get("folder") else ""
            raise _OtherLog(
                f"{self.state} is the state of another log{where}. "
                f"Name another file with {flag('state')}."
            )

    def _is_same_log(self, folder: str | None) -> bool:
        """Whether the state, which was made in this folder if it says so, is this log's."""
        tail = self._tail
        if folder not in (None, self._folder):  # It has moved, if it is known here and gone there.
            return not os.access(Path(folder, tail.log.name), os.F_OK) and tail.knows_a_file()
        # What replaces a log begins where that ended, and another log runs beside it.
        start, end = tail.start_time(), self._last_time
        return start is None or end is None or start >= end - 2 * self.gap or tail.knows_a_file()

    def _adopt(self, own: dict[str, Any]) -> None:
        check_keys(own, gap=float, keep=float | None, exclude=str | None, counts=dict[str, int])
        check_keys(own, ends=list[int], open=list[tuple[str, int, int]], current=int | None)
        self.gap = float(own["gap"])
        self.keep = None if own["keep"] is None else float(own["keep"])
        self.exclude = None if own["exclude"] is None else _checked(own["exclude"])
        self.profile_key = None if own.get("profile_key") is None else Path(own["profile_key"])
        self.counts = Counter({what: int(own["counts"][what]) for what in VERDICTS})
        self._n_sessions = whole_number("n_sessions", own["n_sessions"])
        self._ends = dict(zip(map(str, self.store.data.ids), map(int, own["ends"]), strict=True))
        self._unclaimed = [_Open(name, int(file), int(at)) for name, file, at in own["open"]]
        if any(entry.session not in self._ends for entry in self._unclaimed):
            raise ValueError("an open session is not in the store")
        cursors = [Cursor(**file) for file in own["files"]]
        self._tail = Tail(self._tail.log, cursors, own["current"], started=True)
        self._tail.olddir = None if own.get("olddir") is None else Path(own["olddir"])
        if "folder" in own:
            if not isinstance(own["folder"], str):
                raise TypeError("the folder is no text")
            self._last_time = None if own["last_time"] is None else int(own["last_time"])
        else:  # A state of 0.1.0 has no cursors for old files that it didn't take for rotated.
            latest = _latest_possible()
            possible = (end for end in self._ends.values() if end <= latest)
            self._last_time = self._tail.since = max(possible, default=None)


def _latest_possible() -> float:
    return time.time() + _MOST_AHEAD


def _visitor() -> pl.Expr:
    """The visitor after one digit, which is 1 for a request from the future.

    Those have sessions of their own, so that they cut no other in two.
    """
    is_ahead = (pl.col("time") > _latest_possible()).cast(pl.Int8)
    return pl.concat_str(is_ahead, visitor()).alias("visitor")


def _seconds(value: str | timedelta, name: str) -> float:
    seconds = cast(timedelta, duration(value, True, name)).total_seconds()
    if not seconds:
        raise InputError(f"Give {name} as a time above 0, such as 30m.")
    return seconds


def _checked(pattern: str) -> str | None:
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.PolarsError:
        raise InputError(f"exclude must be a regular expression, and {pattern!r} is not.") from None
    return pattern or None
