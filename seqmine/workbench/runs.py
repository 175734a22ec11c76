"""The record of how a result was made."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version

from seqmine.data import Data
from seqmine.evidence import register
from seqmine.evidence.gains import Gain


@cache
def _versions() -> dict[str, str]:
    packages = ("seqmine", "numpy", "scipy", "numba", "polars")
    return {"Python": platform.python_version(), **{name: version(name) for name in packages}}


@register("run.size")
@dataclass(frozen=True)
class Size:
    units: int
    sequences: int
    transitions: int

    @classmethod
    def of(cls, data: Data) -> Size:
        return cls(data.n_units, len(data), data.n_transitions)


@register("run.miner")
@dataclass(frozen=True)
class MinerReport:
    """How a miner fared. `status` is "ok", "not applicable" or "failed"."""

    name: str
    status: str
    n_hypotheses: int
    message: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)
    without_weights: bool = field(default=False, metadata={"added": True})  # though there were some


@register("run.part")
@dataclass(frozen=True)
class Part:
    """In runs saved in format 1 and 2, a part of the combination, and what it added."""

    hypothesis: str
    gain: Gain


@register("run")
@dataclass(frozen=True)
class Run:
    """How a result was made. `split` is "units", "halves" (of each unit), "given" or "none"."""

    job: str
    seed: int
    test: Size
    mining: Size | None = None
    split: str = "none"
    set_aside: tuple[str, ...] = ()
    miners: tuple[MinerReport, ...] = ()
    parts: tuple[Part, ...] = ()
    options: Mapping[str, float] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=_versions)
    reasons: Mapping[str, str] = field(default_factory=dict)  # for each attribute set aside
    seen_transitions: int = 0  # left out of the test, because something was fitted on them
    # The attributes that were set aside, and could be explained as outcomes.
    outcomes: tuple[str, ...] = field(default=(), metadata={"added": True})
    # Of a comparison: what it predicts, if not the next state.
    topic: str = field(default="", metadata={"added": True})
    weight: str = field(default="", metadata={"added": True})  # the name of the test's weights
