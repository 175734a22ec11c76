"""A cache of compiled kernels that is keyed by everything that went into their machine code.

Numba compiles callees and global constants into a kernel, but its own cache watches only the
kernel's file. This one misses when a callee or a constant changes, wherever it is defined, and
survives other edits, also in the kernel's file.
"""

import sys
from enum import EnumMeta
from hashlib import sha256
from importlib import import_module
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import entrypoints
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.core.typing.templates import builtin_registry

from seqmine.runtime.lazy_imports import globals_read

# Numba has its own implementations of these, and its cache checks Numba's version.
_IMPLEMENTED_BY_NUMBA = {"numba", "numpy", *sys.stdlib_module_names}


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache of one kernel, in files that are named by the kernel's digest."""

    def __init__(self, kernel: Any) -> None:
        super().__init__(kernel.py_func)
        self._kernel = kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba calls this before it compiles or saves. When the decorator ran, callees further
        # down in the file did not exist yet.
        digest = sha256(ascii(_describe(self._kernel, {})).encode()).hexdigest()
        name = f"{self._kernel.__name__}-{digest[:16]}.{sys.implementation.cache_tag}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, digest)
        try:
            _register_symbols(target_context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)
        except ImportError, AttributeError:
            # The index pickles the classes of earlier arguments, and one has moved or is gone.
            self.flush()
            return None


def _register_symbols(target_context: Any) -> None:
    """Make known to the linker what cached machine code may call.

    Numba's own `load_overload` also imports all that it can compile, and SciPy's linear algebra.
    That takes longer than most commands, and the compiler does it again if it is needed.
    """
    rtsys.initialize(target_context)
    import_module("numba.cpython.hashing")  # It has the secret with which strings are hashed.
    entrypoints.init_all()


def _describe(value: Any, seen: dict[Any, int]) -> Any:
    """A value as nested lists, whose text is the same in every process."""
    if isinstance(value, tuple | list):
        return [getattr(value, "_fields", None), *(_describe(each, seen) for each in value)]
    if isinstance(value, dict | frozendict):
        return _describe(sorted(value.items()), seen)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return [value.dtype, value.shape, sha256(value.tobytes()).hexdigest()]
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames
        return [value.co_code, value.co_exceptiontable, names, _describe(value.co_consts, seen)]
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, EnumMeta):
        return list(value)
    if isinstance(value, type):
        fields = [getattr(value, name, None) for name in ("_fields", "_field_defaults")]
        return [value.__module__, value.__qualname__, _describe(fields, seen)]
    function = getattr(value, "__wrapped__", value)  # what a kernel or an intrinsic was made from
    if not isinstance(function, FunctionType):
        return value
    name = [function.__module__, function.__qualname__]
    if _is_numbas(function.__module__):
        return name
    if function in seen:
        return seen[function]
    seen[function] = len(seen)
    options = getattr(value, "targetoptions", None)
    return [name, _describe([options, *_ingredients(function)], seen)]


def _ingredients(function: FunctionType) -> list[Any]:
    """A function's code, the values that it reads, and its `numba.extending.overload`s."""
    code = function.__code__
    constants = tuple(None if each is function.__doc__ else each for each in code.co_consts)
    read = list(globals_read(function).values())
    read += [cell.cell_contents for cell in function.__closure__ or ()]
    for value in read:  # The list grows, which follows `package.module.callee` to its end.
        if isinstance(value, ModuleType) and not _is_numbas(value.__name__):
            members = [getattr(value, name, None) for name in _names(code)]
            read += [new for new in members if not any(new is old for old in read)]
    overloads = [
        getattr(template, "_overload_func", None)
        for overloaded, kind in builtin_registry.globals
        if overloaded is function
        for template in kind.templates
    ]
    return [code.replace(co_consts=constants), function.__defaults__, read, overloads]


def _names(code: CodeType) -> list[str]:
    nested = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return sum(nested, list(code.co_names))


def _is_numbas(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _IMPLEMENTED_BY_NUMBA
