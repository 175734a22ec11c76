"""What open cases have that a predictor never saw, which is often only another spelling."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqmine.data import Sequences, listed, quoted, text
from seqmine.data.columns import LATEST
from seqmine.errors import counted
from seqmine.history.attributes import MOST_LABELS, Attribute
from seqmine.predict.forecasts import Forecaster
from seqmine.predict.scenes import last_events

_MOST_NAMED = 3


def notes(model: Forecaster, data: Sequences) -> Iterator[str]:
    states, texts = model.boundaries.states, data.alphabet.texts
    is_new = (states.encode(data.alphabet.labels) < 0)[data.codes]
    if is_new.any():
        new = _named([texts[code] for code in np.unique(data.codes[is_new])], states.texts)
        n, verbs = int(is_new[last_events(data)].sum()), ("ends in", "end in")
        if not n:
            n, verbs = len(np.unique(data.sequence_index[is_new])), ("has had", "have had")
        share = f"{n:,} of {counted(len(data), 'sequence')} {verbs[n > 1]}"
        yield f"{share} a state that the model never saw: {new}."
    features = (column.feature for column in model.columns)
    # A feature with the most labels has left out the rare ones, so it can't tell what is new.
    known = {
        one.attribute.removeprefix(LATEST): one.labels
        for one in features
        if isinstance(one, Attribute) and 0 < len(one.labels) < MOST_LABELS
    }
    for column in data.event_table([name for name in known if name in data.attributes]):
        labels = known[column.name]
        if values := sorted({*map(text, column.drop_nulls().unique())}.difference(labels)):
            kind = "a value" if len(values) == 1 else "values"
            new = _named(values, labels)
            yield f"{quoted(column.name)} has {kind} that the model never saw: {new}."


def _named(new: Sequence[str], known: Sequence[str]) -> str:
    alike = {label.strip().casefold(): label for label in known}

    def words(label: str) -> str:
        other = alike.get(label.strip().casefold())
        return quoted(label) + (f" (it knows {quoted(other)})" if other else "")

    rest = [f"{len(new) - _MOST_NAMED:,} more"] * (len(new) > _MOST_NAMED)
    return listed([*map(words, new[:_MOST_NAMED]), *rest])
