"""The commands `seqmine rule-topics` and `planted-posts`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy import polars as pl

import seqmine as sm
import seqmine_rules
from seqmine.cli import TABLE, Json, Output, Plot, Seed, Top, draw, emit, tabulate
from seqmine_rules.cli import (
    MOST_DRAWN,
    Hashtags,
    MinConfidence,
    MinCount,
    MinFraction,
    Per,
    Quantity,
    Returns,
    Window,
    baskets_of,
    reads_baskets,
)


@reads_baskets
def rule_topics(
    data: sm.Sequences,
    *,
    window: Window = None,
    min_count: MinCount = None,
    min_fraction: MinFraction = None,
    min_confidence: MinConfidence = 0.3,
    alpha: Annotated[float, Option(help="The chance of any topic in a steady stream.")] = 0.01,
    singles: Annotated[
        bool, Option("--singles", help="Also tell the single items that rise or end.")
    ] = False,
    per: Per = None,
    quantity: Quantity = None,
    returns: Returns = "drop",
    hashtags: Hashtags = None,
    top: Top = 10,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Join related rules into topics, and tell each topic's rise, turns and end."""
    found = seqmine_rules.topics(
        baskets_of(data, hashtags, per=per, quantity=quantity, returns=returns),
        min_count,
        window=window,
        min_fraction=min_fraction,
        min_confidence=min_confidence,
        alpha=alpha,
        singles=singles,
    )
    draw(plot, lambda: found.plot(min(top, MOST_DRAWN)))
    table = found.table()
    stories = [] if json else [f"{topic}\n" for topic in found.topics[:top]]
    emit(
        table,
        json=json,
        summary=found.summary(),
        notes=[*stories, *found.notes],
        extra={"moments": found.moments().to_dicts()} if json else None,
        shown=table.drop("items", "story"),
        top=top,
        output=output,
    )


def planted_posts(
    file: Annotated[Path, Argument(help="The table to write, such as posts.csv."), TABLE],
    n_stories: Annotated[int, Option(min=0, help="How many stories to plant.")] = 3,
    n_days: Annotated[int, Option(help="The length of the stream.")] = 60,
    posts_per_day: Annotated[int, Option(min=1, help="On a weekday, without stories.")] = 500,
    share: Annotated[float, Option(help="A story's posts at its peak, against the rest.")] = 0.08,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write a stream of posts with planted stories, and list those."""
    posts, stories = seqmine_rules.planted_posts(
        n_stories, n_days=n_days, posts_per_day=posts_per_day, share=share, seed=seed
    )
    tabulate(file, lambda: posts)
    table = pl.DataFrame([story._asdict() for story in stories])
    emit(table, json=json, summary=f"{file} has {posts.height:,} posts.")
