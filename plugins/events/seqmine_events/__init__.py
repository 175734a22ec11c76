"""Patterns in events that have a context, a time or an interval, and a place."""

lazy from seqmine_events.forecasts.interval_backtests import backtest_intervals
lazy from seqmine_events.forecasts.intervals import next_intervals
lazy from seqmine_events.forecasts.occurrences import backtest_occurrences, next_occurrences
lazy from seqmine_events.forecasts.results import Backtest, Forecast
lazy from seqmine_events.groupings import Phase, UnderWay
lazy from seqmine_events.intervals.results import RELATIONS, Arrangement, Arrangements
lazy from seqmine_events.intervals.search import arrangements
lazy from seqmine_events.miner import EventsMiner
lazy from seqmine_events.periods.results import Period, Periods
lazy from seqmine_events.periods.search import periodic
lazy from seqmine_events.places.annotations import Places, annotate
lazy from seqmine_events.places.clusters import Clusters

__all__ = [
    "RELATIONS",
    "Arrangement",
    "Arrangements",
    "Backtest",
    "Clusters",
    "EventsMiner",
    "Forecast",
    "Period",
    "Periods",
    "Phase",
    "Places",
    "UnderWay",
    "annotate",
    "arrangements",
    "backtest_intervals",
    "backtest_occurrences",
    "next_intervals",
    "next_occurrences",
    "periodic",
]
