"""The array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from asrdenoise.compiled import callable_from_kernels

type Floats = NDArray[np.floating[Any]]
type Complexes = NDArray[np.complexfloating[Any, Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

_CACHE_LINE = 64


@callable_from_kernels
def aligned_empty(size: int, like: NDArray[Any]) -> NDArray[Any]:
    """Room that starts on a cache line, where wide vector loads are faster."""
    spare = np.empty(size + _CACHE_LINE, like.dtype)
    skip = -np.int64(spare.ctypes.data) % _CACHE_LINE // spare.itemsize
    return spare[skip : skip + size]


@callable_from_kernels
def aligned_zeros(size: int, like: Floats) -> Floats:
    zeros = aligned_empty(size, like)
    zeros.fill(0)
    return zeros


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """A C-contiguous copy that starts on a cache line."""
    copy = aligned_empty(array.size, array).reshape(array.shape)
    copy[...] = array
    return copy
