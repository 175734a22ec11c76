"""Check values from a saved file against type annotations."""

import dataclasses
import reprlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, TypeAliasType, Union, get_args, get_origin, get_type_hints

# JSON has one kind of list, so any of these may come back as another.
_LISTS = (list, tuple, set, frozenset, Sequence, Collection, Iterable)


def checked[T](value: T, annotation: Any, name: str) -> T:
    """The value, or a `TypeError` that names it, which `Format.opened` reports as damage.

    >>> checked([1, 2.5], list[float], "shares")
    [1, 2.5]
    """
    if not _fits(value, annotation):
        wanted = annotation.__name__ if isinstance(annotation, type) else annotation
        raise TypeError(f"{name} must be {wanted}, not {reprlib.repr(value)}")
    return value


def check_keys(saved: Mapping[str, Any], **annotations: Any) -> None:
    """Check the values of these keys, which must all be there."""
    for name, annotation in annotations.items():
        checked(saved[name], annotation, repr(name))


def check_fields(cls: type, fields: Mapping[str, Any], owner: str) -> None:
    """Check the arguments for a dataclass against its annotations."""
    for name, annotation in _annotations(cls).items():
        if name in fields:
            checked(fields[name], annotation, f"{name!r} of {owner}")


@cache
def _annotations(cls: type) -> dict[str, Any]:
    """Those that can be evaluated: a name may be imported only for a type checker."""
    found = {}
    bases = [base for base in reversed(cls.__mro__) if dataclasses.is_dataclass(base)]
    for field in dataclasses.fields(cls):
        owner = next(base for base in bases if field in dataclasses.fields(base))
        alone = type(
            "_", (), {"__annotations__": {"_": field.type}, "__module__": owner.__module__}
        )
        try:
            annotation = get_type_hints(alone)["_"]
            found[field.name] = annotation | None if field.default is None else annotation
        except AttributeError, NameError, SyntaxError, TypeError:
            continue
    return found


def _fits(value: Any, annotation: Any) -> bool:
    if isinstance(annotation, TypeAliasType):
        with suppress(NameError):  # It may name what is imported only for a type checker.
            return _fits(value, annotation.__value__)
    origin, inner = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Union:
        return any(_fits(value, each) for each in inner)
    if origin is Literal:
        return any(type(value) is type(each) and value == each for each in inner)
    if origin in (None, NoneType):
        return value is None
    if origin is bool:  # Users pass 0 and 1 for flags, and these are saved as they are.
        return isinstance(value, int) and value in (0, 1)
    if origin in (int, float):
        return type(value) is not bool and isinstance(value, Integral if origin is int else Real)
    if origin in (dict, Mapping):
        return isinstance(value, Mapping) and (
            not inner or (_all_fit(value, inner[0]) and _all_fit(value.values(), inner[1]))
        )
    if origin in _LISTS:
        if isinstance(value, str | Mapping) or not isinstance(value, Collection):
            return False
        if origin is tuple and inner and inner[-1] is not ...:
            return len(value) == len(inner) and all(map(_fits, value, inner, strict=True))
        return not inner or _all_fit(value, inner[0])
    try:  # A named tuple is saved as a plain one.
        return isinstance(value, tuple if issubclass(origin, tuple) else origin)
    except TypeError:  # `Any`, a type variable, or a protocol that can't be checked
        return True


def _all_fit(values: Iterable[Any], annotation: Any) -> bool:
    if annotation is not bool and isinstance(annotation, type) and not get_args(annotation):
        # Checking one item of each type is enough.
        values = {type(value): value for value in values}.values()
    return all(_fits(value, annotation) for value in values)
