"""The one decorator for Numba kernels."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, overload

import numba
from numba.core import event
from numba.extending import is_jitted

from seqmine.runtime.kernel_cache import KernelCache
from seqmine.runtime.progress_bars import notify_once


@overload
def kernel[F: Callable[..., Any]](function: F, /) -> F: ...
@overload
def kernel[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function on first use, release the GIL in it, and cache the machine code.

    It is compiled again when its code, a callee or a constant that it reads changes, in any file.
    Keyword arguments, such as `inline="always"` or `fastmath={"reassoc"}`, go to `numba.njit`.
    """
    if function is None:
        return partial(kernel, **options)
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    compiled = jit(function)
    if is_jitted(compiled):  # It isn't under NUMBA_DISABLE_JIT.
        # RuntimeError: neither the package's folder nor the user's cache can be written.
        with suppress(RuntimeError):
            compiled._cache = KernelCache(compiled)
    return compiled


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        notify_once("Compiling a method for this machine. Each is slow only when first used.")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())
