"""The options with which every command prepares its data."""

from __future__ import annotations

from typing import Any

import seqmine as sm

OPTIONS: dict[str, tuple[Any, Any]] = {}


def prepare(data: sm.Sequences, **given: Any) -> sm.Sequences:
    """Apply the steps that the options ask for."""
    return data
