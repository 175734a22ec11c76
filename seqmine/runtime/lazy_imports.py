"""The globals of a function, among which a `lazy import` leaves a proxy until its first use."""

import copyreg
import dis
from collections.abc import Iterator
from types import CodeType, FunctionType, LazyImportType
from typing import Any


def globals_read(function: FunctionType) -> dict[str, Any]:
    """The globals that a function reads, by name, whether or not they were imported yet."""
    found = {name: function.__globals__.get(name) for name in _global_names(function.__code__)}
    return {
        name: value.resolve() if isinstance(value, LazyImportType) else value
        for name, value in found.items()
    }


def _global_names(code: CodeType) -> Iterator[str]:
    """The global names that the code reads, also in the functions nested in it."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def pickle_lazy_imports() -> None:
    """Let a script's functions go to workers: cloudpickle sends their globals, proxies too."""
    copyreg.pickle(LazyImportType, lambda proxy: (_same, (proxy.resolve(),)))


def _same(value: Any) -> Any:
    return value
