"""Jobs of the workbench, for `growth.py`."""

import seqmine as sm

JOBS = {
    "explore": lambda data: lambda: sm.explore(data).table(),
}
