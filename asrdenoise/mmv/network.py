"""The deep stacking network, with samples as rows and each bias as a last row of weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError


def affine(inputs: Floats, weights: Floats) -> Floats:
    outputs = inputs @ weights[:-1]
    outputs += weights[-1]
    return outputs


def sigmoid(values: Floats) -> Floats:
    """Overwrite ``values`` with their logistic function; tanh is vectorised and cannot overflow."""
    values *= 0.5
    np.tanh(values, out=values)
    values += 1
    values *= 0.5
    return values


def hidden_units(inputs: Floats, lower: Floats | None) -> Floats:
    return inputs if lower is None else sigmoid(affine(inputs, lower))


@dataclass(frozen=True)
class Module:
    """One layer of sigmoids and a linear output.

    Attributes:
        lower: (inputs + 1, hidden), or None for a linear map.
        upper: (hidden + 1, outputs).
    """

    lower: Floats | None
    upper: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return affine(hidden_units(inputs, self.lower), self.upper)


@dataclass(frozen=True)
class Network:
    """Modules that each see the input followed by the outputs of all those before."""

    modules: tuple[Module, ...]

    def __call__(self, inputs: Floats) -> Floats:
        for module in self.modules[:-1]:
            inputs = np.hstack([inputs, module(inputs)])
        return self.modules[-1](inputs)

    def to_arrays(self, dtype: DTypeLike = np.float32) -> dict[str, NDArray[Any]]:
        return {
            f"{layer}{index}": weights.astype(dtype)
            for index, module in enumerate(self.modules)
            for layer, weights in (("lower", module.lower), ("upper", module.upper))
            if weights is not None
        }

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, NDArray[Any]],
        inputs: int,
        outputs: int,
        dtype: DTypeLike = np.float32,
    ) -> Network:
        """Undo ``to_arrays``, checking that the network maps ``inputs`` numbers to ``outputs``."""
        damaged = AsrDenoiseError("the stored network is damaged or misshapen; train it again")
        modules: list[Module] = []
        while (upper := arrays.get(f"upper{len(modules)}")) is not None:
            lower = arrays.get(f"lower{len(modules)}")
            width = inputs + len(modules) * outputs
            for weights in (upper,) if lower is None else (lower, upper):
                if weights.dtype.kind != "f" or weights.ndim != 2 or len(weights) != width + 1:
                    raise damaged
                if not np.isfinite(weights).all():
                    raise damaged
                width = weights.shape[1]
            if width != outputs:
                raise damaged
            lower = None if lower is None else lower.astype(dtype)
            modules.append(Module(lower, upper.astype(dtype)))
        if not modules:
            raise damaged
        return cls(tuple(modules))
