"""Operations on 64-bit words, for other kernels to call."""

import numpy as np

from seqmine.runtime.jit import kernel

_ODD, _PAIRS = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
_NIBBLES, _BYTES = np.uint64(0x0F0F0F0F0F0F0F0F), np.uint64(0x0101010101010101)


@kernel(inline="always")
def popcount(x: np.uint64) -> np.uint64:
    """The number of bits that are set. LLVM recognises this sum, and emits one instruction.

    Parameters
    ----------
    x : numpy.uint64
        A word of a bit set. Kernels can call this function too.

    Returns
    -------
    int

    Examples
    --------
    >>> int(popcount(np.uint64(0b1011)))
    3
    """
    x -= x >> np.uint64(1) & _ODD
    x = (x & _PAIRS) + (x >> np.uint64(2) & _PAIRS)
    return (x + (x >> np.uint64(4)) & _NIBBLES) * _BYTES >> np.uint64(56)


@kernel(inline="always")
def scramble(x: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)
