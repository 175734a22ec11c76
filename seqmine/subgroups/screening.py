"""Choose the features to describe by, and say why the others are set aside."""

from collections.abc import Iterable

from seqmine.data import Data
from seqmine.errors import unknown
from seqmine.mining.hindsight import is_plain, screen_attributes
from seqmine.subgroups.features import (
    PROGRESS,
    Feature,
    attribute_types,
    derived_names,
    features_of,
)
from seqmine.subgroups.value_counts import Profile, ValueCounts

ONE_VALUE = "it has only one value"


def screen(
    data: Data,
    attributes: Iterable[str] | None,
    ignore: Iterable[str],
    n_listed: int,
    *,
    at_start: bool,
) -> tuple[ValueCounts, list[Feature], dict[str, str]]:
    """The values of features, the usable ones, and the reason for each name that is set aside.

    What `attributes` names is set aside only if no condition can be made of it.
    """
    types, derived = attribute_types(data), derived_names(data)
    ignored = data.origin.with_latest(_checked(ignore, [*types, *derived]))
    ignored += [name for name in derived if at_start and name in PROGRESS]
    asked = _checked([*types, *derived] if attributes is None else attributes, [*types, *derived])
    names = [name for name in asked if name not in ignored]

    reasons = {
        n: "it holds no plain values" for n in names if n in types and not is_plain(types[n])
    }
    features = {n: features_of(n, types.get(n), at_start) for n in names if n not in reasons}
    whole = [Feature(name, at_start=at_start) for name in features if name in types]
    parts = (feature for some in features.values() for feature in some)
    counts = ValueCounts.of(data, list(dict.fromkeys([*whole, *parts])), n_listed)
    reasons |= {f.name: why for f in whole if (why := _unusable(counts.profiles[f]))}
    if attributes is None:
        reasons = screen_attributes(data) | reasons
    usable = [feature for name in names if name not in reasons for feature in features[name]]
    return counts, usable, {name: reasons[name] for name in names if name in reasons}


def _checked(names: Iterable[str], available: list[str]) -> list[str]:
    given = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    for name in given:
        if name not in available:
            raise unknown("attribute", name, available)
    return given


def _unusable(profile: Profile) -> str | None:
    if profile.values.is_empty():
        return "it is always missing"
    return ONE_VALUE if len(profile.values) == 1 and not profile.has_missing else None
