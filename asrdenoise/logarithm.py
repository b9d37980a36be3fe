"""Single-precision logarithms, several times faster than NumPy's and as accurate."""

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.compiled import inner_kernel, kernel

_FRACTION_BITS = 23
_ROOT_OF_HALF = np.float32(0.5**0.5).view(np.int32)
_LOG_OF_TWO = np.float32(np.log(2))
# Of 2 artanh(s) / s, in powers of s squared.
_SERIES = tuple(np.float32(2 / order) for order in (9, 7, 5, 3, 1))


@inner_kernel
def log(x: np.float32) -> np.float32:
    """For a positive, finite, normal ``x``. Unlike the C library's, it vectorises."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(bits - _ROOT_OF_HALF) >> _FRACTION_BITS
    near_one = np.int32(bits - (exponent << _FRACTION_BITS)).view(np.float32)
    s = (near_one - np.float32(1)) / (near_one + np.float32(1))
    series = np.float32(0)
    for term in _SERIES:
        series = series * (s * s) + term
    return np.float32(np.float32(np.int32(exponent)) * _LOG_OF_TWO + s * series)


@kernel
def floored_logs(values: Floats, floor: float, additive: bool) -> Floats:
    """The logarithms of C-contiguous values, once those are raised to the ``floor`` or by it."""
    flat, least = values.reshape(-1), values.dtype.type(floor)
    logs = np.empty_like(flat)
    single = values.itemsize == 4 and floor >= np.finfo(np.float32).tiny
    for index in range(len(flat)):
        value = flat[index] + least if additive else (least if flat[index] < least else flat[index])
        if single:
            logs[index] = log(value) if value < np.inf else value
        else:
            logs[index] = np.log(value)
    return logs.reshape(values.shape)
