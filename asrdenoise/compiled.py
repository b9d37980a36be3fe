"""The numba settings that every inner loop shares."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import config
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_jitable

# Sums may be reordered, which lets them vectorise; infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
# numba can be told to compile for another processor than this one.
_CHOSEN_FEATURES = getattr(config, "CPU_FEATURES", None)
PROCESSOR_FEATURES: str = get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile ``function`` at its first call and cache the machine code on disk."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def callable_from_kernels[Function: Callable[..., Any]](function: Function) -> Function:
    """Leave ``function`` as plain Python, and compile it into any kernel that calls it."""
    return register_jitable(function)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing, and so need not count references."""
    options: dict[str, Any] = {**_OPTIONS, "_nrt": False, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))
