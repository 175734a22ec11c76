"""A stream of posts with planted stories."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.errors import whole_number
from seqmine_rules.settings import within

_START = datetime(2024, 1, 1)
_N_COMMON = 200  # tags of the background, whose frequencies follow Zipf's law
_HABITS = (("#coffee", "#morning"), ("#gym", "#fitness"), ("#cat", "#photo"))
_HABIT_SHARE, _NEWS_SHARE, _WEEKEND = 0.03, 0.05, 0.6
_STORIES = (
    "storm coast wind power outage",
    "election debate polls results coalition",
    "strike rail union talks deal",
    "final tickets lineup penalty champions",
    "launch rocket countdown orbit landing",
    "festival stage headliner mud refunds",
)
_LEAD, _FACET, _NEWS = 0.95, 0.65, 0.3  # the chances that a story's post has each such tag
_EDGE = 0.5  # a story's share on its first and last day, against its peak
_SHORTEST, _LONGEST = 6, 14  # days


class Story(NamedTuple):
    """A planted story. On the day `turn`, if it has one, the tags `gained` replace those `lost`."""

    tags: tuple[str, ...]
    first: date
    turn: date | None
    last: date
    gained: tuple[str, ...]
    lost: tuple[str, ...]


def planted_posts(
    n_stories: int = 3,
    *,
    n_days: int = 60,
    posts_per_day: int = 500,
    share: float = 0.08,
    seed: int = 0,
) -> tuple[pl.DataFrame, list[Story]]:
    """Posts with hashtags, among which stories rise, turn and end.

    The background has independent tags, three pairs that always go together, quieter weekends, and
    `#news`, which every story uses too. Stories may overlap, and every second one has no turn.

    Parameters
    ----------
    n_stories : int
        With 0, the stream has the background alone.
    n_days : int
        The length of the stream. A story lasts 6 to 14 days.
    posts_per_day : int
        The background's mean on a weekday.
    share : float
        A story's posts at its peak, as a share of the background's.
    seed : int
        The same seed gives the same posts.

    Returns
    -------
    posts : DataFrame
        Columns: time, text.
    stories : list of Story
        What was planted.

    Examples
    --------
    >>> posts, stories = planted_posts(2, n_days=30)
    >>> posts.columns, stories[0].gained, stories[1].turn
    (['time', 'text'], ('#power', '#outage'), None)
    """
    n_stories, share = whole_number("n_stories", n_stories), within("share", share)
    days = np.arange(whole_number("n_days", n_days, _LONGEST + 2))
    rates = whole_number("posts_per_day", posts_per_day, 1) * np.where(days % 7 < 5, 1, _WEEKEND)
    rng = np.random.default_rng(whole_number("seed", seed))
    day = days.repeat(rng.poisson(rates))
    habit = rng.random((len(_HABITS), len(day))) < _HABIT_SHARE
    chances = {tag: 0.8 * has for pair, has in zip(_HABITS, habit, strict=True) for tag in pair}
    parts, stories = [_posts(day, chances | {"#news": _NEWS_SHARE}, rng)], []
    for number in range(n_stories):
        part, story = _story(number, share * rates, rng)
        parts.append(part)
        stories.append(story)
    return pl.concat(parts).sort("time", maintain_order=True), stories


def _story(number: int, peaks: np.ndarray, rng: np.random.Generator) -> tuple[pl.DataFrame, Story]:
    again, theme = divmod(number, len(_STORIES))
    lead, *facets = (f"#{word}{again + 1 if again else ''}" for word in _STORIES[theme].split())
    length = int(rng.integers(_SHORTEST, _LONGEST + 1))
    days = rng.integers(1, len(peaks) - length) + np.arange(length)
    shape = np.interp(np.arange(length), [0, length // 3, length - 1], [_EDGE, 1, _EDGE])
    day, turns = days.repeat(rng.poisson(shape * peaks[days])), number % 2 == 0
    early, late = facets[:2], facets[2:] * turns
    is_late = (day >= days[length // 2]) & turns
    chances = dict.fromkeys(early, _FACET * ~is_late) | dict.fromkeys(late, _FACET * is_late)
    first, turn, last = (_START.date() + timedelta(int(days[i])) for i in (0, length // 2, -1))
    change = tuple(late), tuple(early * turns)
    story = Story((lead, *early, *late), first, turn if turns else None, last, *change)
    return _posts(day, {lead: _LEAD, **chances, "#news": _NEWS}, rng), story


def _posts(
    day: np.ndarray, chances: dict[str, np.ndarray | float], rng: np.random.Generator
) -> pl.DataFrame:
    """A post for each entry of `day`, with each tag by its chance, and up to three common tags."""
    n, zipf = len(day), 1 / np.arange(2, _N_COMMON + 2)
    tags = [pl.when(pl.Series(rng.random(n) < p)).then(pl.lit(tag)) for tag, p in chances.items()]
    for _ in range(3):
        common = "#tag" + pl.Series(rng.choice(_N_COMMON, n, p=zipf / zipf.sum())).cast(pl.String)
        tags.append(pl.when(pl.Series(rng.random(n) < 0.5)).then(common))
    seconds = pl.Series(86_400 * day + rng.integers(86_400, size=n))
    return pl.select(
        time=pl.lit(_START) + pl.duration(seconds=pl.lit(seconds)),
        text=pl.concat_str(pl.lit("A post"), *tags, separator=" ", ignore_nulls=True),
    )
