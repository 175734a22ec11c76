"""Jobs of the workbench, for `growth.py`."""

import seqmine as sm

JOBS = {
    "explore": lambda data: lambda: sm.explore(data).table(),
    "estimate": lambda data: lambda: sm.estimate(data),
    "split": lambda data: lambda: data.split(by="time" if len(data) == 1 else "unit"),
}
