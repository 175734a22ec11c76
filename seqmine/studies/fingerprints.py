"""Digests that are the same in the next process, unless data, settings or code have changed."""

import copyreg
import sys
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import Alphabet, Sequences
from seqmine.runtime.lazy_imports import globals_read
from seqmine.studies.contents import as_text

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
_SPECIAL_METHODS = ("__init__", "__post_init__", "__call__")


class Fingerprints:
    """Code that can be imported counts by its package's source, and other code by its bytecode.

    A pickle wouldn't do: it names code without holding it, and its bytes vary between processes.
    """

    def __init__(self) -> None:
        self._packages: dict[str, str] = {}
        self._open: list[int] = []

    def of(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) in self._open:
            return f"cycle {self._open.index(id(value))}"
        self._open.append(id(value))
        try:
            parts = [self.of(part) for part in self._parts(value)]
        finally:
            self._open.pop()
        return sha256(ascii(parts).encode()).hexdigest()

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return [type(value).__name__, *value]
        if type(value) in (dict, frozendict):
            return ["dict", *value.items()]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(map(self.of, value))]
        if isinstance(value, Sequences | Alphabet):
            return [getattr(value, field.name) for field in fields(value)]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, sha256(value.tobytes()).hexdigest()]
        if isinstance(value, pl.Series | pl.DataFrame):
            frame = pl.DataFrame(value)
            return [
                str(frame.schema),
                as_text(frame).hash_rows().to_numpy() if frame.width else None,
            ]
        return self._code(value) or _reduced(value)

    def _code(self, value: Any) -> list[Any]:
        """What decides how a piece of code behaves. Nothing, if the value isn't code."""
        if isinstance(value, ModuleType):
            return [value.__name__, self._package(value.__name__)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, property | cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if not isinstance(value, type | FunctionType):
            return []
        module, name = value.__module__ or "__main__", value.__qualname__
        if module != "__main__" and module in sys.modules and "<" not in name:
            return [module, name, self._package(module)]
        if isinstance(value, type):
            return [name, value.__bases__, _members(value)]
        used = globals_read(value)
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used]

    def _package(self, module: str) -> str:
        top = module.partition(".")[0]
        if top not in self._packages:
            digest = sha256()
            for file in _sources(sys.modules.get(top)):
                digest.update(file.read_bytes())
            self._packages[top] = digest.hexdigest()
        return self._packages[top]


def _sources(module: ModuleType | None) -> list[Path]:
    if folders := getattr(module, "__path__", None):
        return sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    file = Path(getattr(module, "__file__", None) or "")
    return [file] if file.is_file() else []


def _members(kind: type) -> Mapping[str, Any]:
    """What the class's author wrote, without the interpreter's own records."""
    return {
        name: member
        for name, member in vars(kind).items()
        if name in _SPECIAL_METHODS or not name.startswith(("__", "_abc_"))
    }


def _reduced(value: Any) -> list[Any]:
    """Any other object, as the recipe from which pickle would rebuild it."""
    reducer = copyreg.dispatch_table.get(type(value))
    recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(recipe, str):
        return [recipe, getattr(value, "__wrapped__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]
