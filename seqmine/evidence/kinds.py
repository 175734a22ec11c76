"""Turn beliefs and groupings into JSON values and back, through a registry of their kinds."""

import base64
import dataclasses
import math
import reprlib
import zlib
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

import numpy as np

from seqmine.data import Alphabet
from seqmine.errors import InputError, UnknownKind
from seqmine.runtime.annotations import check_fields, checked

LONGEST_LIST, _MOST_BYTES = 1000, 2**30  # of one array

_CLASSES: dict[str, type] = {}
_KINDS: dict[type, str] = {}


class NotPlainData(TypeError):
    """A value, such as a user's function, that can't be written as JSON."""


def register[T: type](kind: str) -> Callable[[T], T]:
    """Make a dataclass savable, as a part of a run or as a model.

    Its fields may hold None, booleans, numbers, text, dates, tuples, ranges, frozensets, dicts,
    numeric arrays and other registered dataclasses. A list comes back as a tuple.

    Parameters
    ----------
    kind : str
        Its name in saved files, which must stay the same for them to open.

    Returns
    -------
    callable
        A decorator for the class.

    Examples
    --------
    >>> import seqmine as sm
    >>> from dataclasses import dataclass
    >>> @sm.register("myplugin.weekend")
    ... @dataclass(frozen=True)
    ... class Weekend:
    ...     days: tuple[str, ...] = ("sat", "sun")
    """

    def decorate(cls: T) -> T:
        if not dataclasses.is_dataclass(cls):
            raise TypeError(f"Only a dataclass can be registered, and {cls.__name__} is none.")
        taken = _CLASSES.get(kind, cls)
        if (taken.__module__, taken.__qualname__) != (cls.__module__, cls.__qualname__):
            raise ValueError(f"The kind {kind!r} belongs to {taken.__module__} already.")
        _CLASSES[kind], _KINDS[cls] = cls, kind
        return cls

    return decorate


register("alphabet")(Alphabet)


def dump(value: Any, shared: Callable[[Any], Any] | None = None) -> Any:
    """The value in JSON's own types. Raises `NotPlainData` if it has no such form.

    `shared(part)` may give `{"shared": n}` to write in the place of a part, or else None.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if shared is not None and (reference := shared(value)) is not None:
        return reference
    if isinstance(value, list | tuple):
        return [item if type(item) is str else dump(item, shared) for item in value]
    if type(value) in _KINDS:
        names = [field.name for field in dataclasses.fields(value) if _is_saved(field, value)]
        fields = {name: dump(getattr(value, name), shared) for name in names}
        return {"kind": _KINDS[type(value)], "fields": fields}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {"array": _flat(value), "dtype": value.dtype.name, "shape": list(value.shape)}
    if isinstance(value, Mapping):
        return {"mapping": dump(list(value.items()), shared)}
    if isinstance(value, frozenset | set):
        return {"set": dump(sorted(value, key=str))}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    raise NotPlainData(f"{type(value).__name__} is not plain data, nor a registered kind")


def _is_saved(field: dataclasses.Field, value: Any) -> bool:
    """A field that is `added` to a released kind is left out at its default, as in older files."""
    if field.metadata.get("added"):
        own = getattr(value, field.name)
        return own is not None if field.default is None else bool(own != field.default)
    return bool(field.metadata.get("saved", field.init))


def _flat(array: np.ndarray) -> list[Any] | str:
    """A list of numbers or, for a large array, its little-endian bytes in zlib and Base64."""
    if array.size <= LONGEST_LIST:
        return dump(array.ravel().tolist())
    if array.nbytes > _MOST_BYTES:
        raise NotPlainData("an array of more than 1 GiB can't be saved")
    raw = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return base64.b64encode(zlib.compress(raw, 3)).decode()


def _unpacked(packed: str, dtype: np.dtype) -> np.ndarray:
    unpacker = zlib.decompressobj()
    try:
        raw = unpacker.decompress(base64.b64decode(packed), _MOST_BYTES + 1)
    except zlib.error as error:
        raise InputError(f"A saved array is broken ({error}).") from None
    if not unpacker.eof:
        raise InputError("A saved array is cut short, or larger than 1 GiB.")
    return np.frombuffer(raw, dtype.newbyteorder("<"))


def restore(saved: Any, shared: Callable[[int], Any] | None = None) -> Any:
    """The value that `dump` was given. It builds registered classes only, and imports nothing.

    Each field is checked against its annotation, so a damaged file fails here and not in later use.
    """
    match saved:
        case list():
            return tuple(item if type(item) is str else restore(item, shared) for item in saved)
        case {"shared": number} if shared is not None:
            return shared(checked(number, int, "the number of a shared value"))
        case {"kind": str(kind), "fields": dict(fields)}:
            if kind not in _CLASSES:
                raise UnknownKind(
                    f"The kind {kind!r} is unknown. Install the plugin that made it, or first "
                    "import the module that registers it."
                )
            fields = {name: restore(item, shared) for name, item in fields.items()}
            check_fields(_CLASSES[kind], fields, kind)
            return _CLASSES[kind](**fields)
        case {"array": flat, "dtype": str(dtype), "shape": shape} if np.dtype(dtype).kind in "biuf":
            return _array(flat, np.dtype(dtype)).reshape(checked(shape, list[int], "a shape"))
        case {"float": "inf" | "-inf" | "nan" as word}:
            return float(word)
        case {"mapping": pairs}:
            return dict(checked(restore(pairs, shared), list[tuple[Any, Any]], "a mapping"))
        case {"set": list(items)}:
            return frozenset(restore(items))
        case {"range": bounds}:
            return range(*checked(bounds, tuple[int, int, int], "a range"))
        case {"datetime": str(moment)}:
            return datetime.fromisoformat(moment)
        case {"date": str(day)}:
            return date.fromisoformat(day)
        case dict():
            raise InputError(f"{reprlib.repr(saved)} is no value that seqmine saves")
    return saved


def _array(flat: Any, dtype: np.dtype) -> np.ndarray:
    if isinstance(flat, str):
        return np.array(_unpacked(flat, dtype), dtype)
    kinds = {"b": list[bool], "f": list[float]}
    return np.array(checked(restore(flat), kinds.get(dtype.kind, list[int]), "an array"), dtype)
