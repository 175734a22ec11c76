"""The globals of a function, among which a `lazy import` leaves a proxy until its first use."""

import copyreg
import dis
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any


def globals_read(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads, by name. What is not installed stays a proxy."""
    found = {name: function.__globals__.get(name) for name in _global_names(function.__code__)}
    for name, value in found.items():
        if isinstance(value, LazyImportType):
            with suppress(ModuleNotFoundError):
                found[name] = value.resolve()
    return found


def _global_names(code: CodeType) -> Iterator[str]:
    """The global names that the code reads, also in the functions nested in it."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def pickle_lazy_imports() -> None:
    """Let a script's functions go to workers: cloudpickle sends their globals, proxies too."""
    copyreg.pickle(LazyImportType, _reduce)


def _reduce(proxy: LazyImportType) -> Any:
    try:
        value = proxy.resolve()
    except ModuleNotFoundError as error:  # It fails on the worker too, but only if it is used.
        return _import_lazily, (error.name,)
    # After `lazy import package.module`, the package loads the module when it is first asked for.
    prefix = f"{value.__name__}." if isinstance(value, ModuleType) else ()
    return _with_pending, (value, [name for name in sys.lazy_modules if name.startswith(prefix)])


def _with_pending(value: Any, submodules: list[str]) -> Any:
    for name in submodules:
        _import_lazily(name)
    return value


def _import_lazily(name: str) -> Any:
    """Python takes a lazy import at the level of a module only, which `eval` counts as."""
    return eval("__lazy_import__(name)", {"name": name})
