"""The one decorator for Numba kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import numba
from numba.core import event

from seqmine.runtime.reporting import notify_once

F = TypeVar("F", bound=Callable[..., Any])


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function on first use, release the GIL in it, and cache the machine code.

    Keyword arguments, such as `inline="always"` or `fastmath={"reassoc"}`, go to `numba.njit`.
    """
    if function is None:
        return partial(kernel, **options)
    jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return jit()(function)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        notify_once("Compiling for this machine. That slows the first run only.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
