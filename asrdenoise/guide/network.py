"""The guide's weights, and running them on a stream without PyTorch.

A step is two frames. Two dense layers encode it for two LSTM layers. The early head reads their
output two steps later, beside the encodings of the step itself and of the next. The late head also
reads it up to nine steps later, which costs no delay, since the fit's window takes that long. For
each cell, a head gives an offset, and slopes on the cell's own inputs and on the differences to its
four neighbours, so that detail need not pass through the narrow layers.
"""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asrdenoise.analysis import BUILTIN_FOLDER, Bands
from asrdenoise.arrays import Floats
from asrdenoise.compiled import kernel
from asrdenoise.errors import AsrDenoiseError, named_errors
from asrdenoise.features.framing import Framer
from asrdenoise.guide.inputs import BANDS, HARMONICITY, WIDTH, GuideInputs
from asrdenoise.io.store import load_store, save_store
from asrdenoise.products import PANEL, FixedMatrix, row_times_panel

FORMAT_VERSION = 2
STEP_FRAMES = 2
EARLY_STEPS, LATE_STEPS = 2, (0, 5, 9)
EARLY_FRAMES, LATE_FRAMES = STEP_FRAMES * EARLY_STEPS, STEP_FRAMES * LATE_STEPS[-1]
_OUTPUTS = ("output", "late_output")
LAYERS = 2
TERMS = 8
_VERSION_1_TERMS = 3


def weight_shapes(units: int) -> dict[str, tuple[int, ...]]:
    """Each matrix is (inputs + 1, outputs), with its bias as the last row."""
    shapes: dict[str, tuple[int, ...]] = {
        "encoder": (STEP_FRAMES * WIDTH + 1, units),
        "refiner": (units + 1, units),
    }
    for layer in range(LAYERS):
        shapes |= {f"input{layer}": (units + 1, 4 * units), f"recurrent{layer}": (units, 4 * units)}
    shapes |= {"head": (3 * units + 1, units), "late_head": (len(LATE_STEPS) * units + 1, units)}
    return shapes | dict.fromkeys(_OUTPUTS, (units + 1, STEP_FRAMES * TERMS * BANDS))


def _upgraded(arrays: Mapping[str, NDArray[Any]], units: int) -> Mapping[str, NDArray[Any]]:
    """Format 1 had no refiner and fewer slopes. With zeros in their place, it computes the same."""
    old_shape = (units + 1, STEP_FRAMES * _VERSION_1_TERMS * BANDS)
    if "refiner" in arrays or any(np.shape(arrays.get(name, 0)) != old_shape for name in _OUTPUTS):
        return arrays
    added = {"refiner": np.zeros((units + 1, units), np.float16)}
    for name in _OUTPUTS:
        by_frame = arrays[name].reshape(units + 1, STEP_FRAMES, -1)
        missing = (TERMS - _VERSION_1_TERMS) * BANDS
        added[name] = np.pad(by_frame, ((0, 0), (0, 0), (0, missing))).reshape(units + 1, -1)
    return {**arrays, **added}


class Guide:
    """Trained weights. One guide serves both bandwidths."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.units = int(np.shape(arrays.get("encoder", [0]))[-1])
        arrays = _upgraded(arrays, self.units)
        shapes = {name: array.shape for name, array in arrays.items()}
        if shapes != weight_shapes(self.units) or not all(
            array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays.values()
        ):
            raise AsrDenoiseError("the guide's weights are damaged; copy or build the file again")
        self.weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        affine = dict(self.weights)
        self.recurrent = [FixedMatrix(affine.pop(f"recurrent{layer}")) for layer in range(LAYERS)]
        self.layers = {name: FixedMatrix(each[:-1], each[-1]) for name, each in affine.items()}

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The weights as they are stored."""
        return {name: array.astype(np.float16) for name, array in self.weights.items()}

    def save(self, path: str | Path) -> None:
        save_store(path, "guide", FORMAT_VERSION, {}, self.arrays())

    @classmethod
    def load(cls, path: str | Path) -> Guide:
        arrays = load_store(path, "guide", FORMAT_VERSION)[1]
        with named_errors(path):
            return cls(arrays)


@lru_cache
def builtin_guide() -> Guide:
    return Guide.load(BUILTIN_FOLDER / "guide.npz")


class GuideStream:
    """One recording's gains: an early estimate for the fit, and a late, better one."""

    def __init__(self, guide: Guide, bands: Bands) -> None:
        self._guide, self._bands = guide, len(bands)
        self._inputs = GuideInputs(bands)
        self._steps = Framer(
            STEP_FRAMES,
            STEP_FRAMES,
            lambda frames: -(-frames // STEP_FRAMES) + LATE_STEPS[-1],
            padding="edge",
        )
        self._states = np.zeros((LAYERS, 2, guide.units), np.float32)
        # For the steps that still wait for their early and their late gains.
        self._encoded = self._hidden = self._heads = np.empty((0, guide.units), np.float32)
        self._rows = np.empty((0, WIDTH), np.float32)
        self._next_row = dict.fromkeys(_OUTPUTS, 0)

    def push(self, spectra: Floats, magnitudes: Floats, *, last: bool) -> tuple[Floats, Floats]:
        """From (frames, bins) spectra and their band sums to the (frames, bands) gains now ready.

        The early gains are ``EARLY_FRAMES`` behind the input, and the late ones ``LATE_FRAMES``.
        """
        inputs = self._inputs(spectra, magnitudes)
        self._steps.push(inputs, last=last)
        rows = self._steps.take(self._steps.ready).reshape(-1, STEP_FRAMES * WIDTH)
        encoded = np.maximum(self._affine(rows, "encoder"), 0)
        encoded = hidden = encoded + np.maximum(self._affine(encoded, "refiner"), 0)
        for layer, state in enumerate(self._states):
            gates = self._affine(hidden, f"input{layer}")
            panels = self._guide.recurrent[layer].panels_for(len(gates))
            hidden = hidden + _lstm(gates, panels, state)
        encoded = np.concatenate([self._encoded, encoded])
        hidden = np.concatenate([self._hidden, hidden])

        ready = max(0, len(encoded) - EARLY_STEPS)
        near = [encoded[:ready], encoded[1 : ready + 1], hidden[len(hidden) - ready :]]
        early = self._affine(np.concatenate(near, axis=1), "head")
        self._encoded = encoded[ready:]

        heads = np.concatenate([self._heads, early])
        ready = max(0, len(hidden) - LATE_STEPS[-1])
        far = [hidden[ahead : ready + ahead] for ahead in LATE_STEPS]
        late = heads[:ready] + self._affine(np.concatenate(far, axis=1), "late_head")
        self._hidden, self._heads = hidden[ready:], heads[ready:]

        # A gain also reads the frame before its own.
        spent = max(0, self._next_row["late_output"] - 1)
        self._rows = np.concatenate([self._rows[spent:], inputs])
        self._next_row = {name: row - spent for name, row in self._next_row.items()}
        return self._gains(early, "output"), self._gains(late, "late_output")

    def _gains(self, head: Floats, output: str) -> Floats:
        first = self._next_row[output]
        terms = self._affine(np.maximum(head, 0), output).reshape(-1, TERMS, BANDS)
        terms = terms[: len(self._rows) - first]
        self._next_row[output] += len(terms)
        return _band_gains(terms, self._rows, first, self._bands)

    def _affine(self, rows: Floats, name: str) -> Floats:
        return self._guide.layers[name].applied_to(rows)


@kernel
def _tanh(x: Any) -> Any:
    # Lambert's continued fraction, within 1e-4. Unlike the C library's tanh, it vectorises.
    x = min(max(x, np.float32(-4.97)), np.float32(4.97))
    square = x * x
    odd = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    even = np.float32(62370) + square * (np.float32(3150) + square * np.float32(28))
    return x * odd / (np.float32(135135) + square * even)


@kernel
def _sigmoid(x: Any) -> Any:
    half = np.float32(0.5)
    return half + half * _tanh(half * x)


@kernel
def _band_gains(terms: Floats, rows: Floats, first: int, bands: int) -> Floats:
    gains = np.empty((len(terms), bands), np.float32)
    logits = np.empty(BANDS, np.float32)
    for frame in range(len(terms)):
        at, slopes = first + frame, terms[frame]
        row, before, after = rows[at], rows[max(at - 1, 0)], rows[min(at + 1, len(rows) - 1)]
        for band in range(BANDS):
            logits[band] = (
                slopes[0, band]
                + slopes[1, band] * row[band]
                + slopes[2, band] * row[BANDS + band]
                + slopes[3, band] * (before[band] - row[band])
                + slopes[4, band] * (after[band] - row[band])
            )
        for band in range(BANDS - 1):
            rise = row[band + 1] - row[band]
            logits[band] += slopes[5, band] * rise
            logits[band + 1] -= slopes[6, band + 1] * rise
        for band in range(WIDTH - HARMONICITY):
            logits[band] += slopes[7, band] * row[HARMONICITY + band]
        for band in range(bands):
            gains[frame, band] = _sigmoid(logits[band])
    return gains


@kernel
def _lstm(gates: Floats, recurrent: Floats, state: Floats) -> Floats:
    """``gates`` holds the inputs' share, in PyTorch's order: input, forget, cell, output."""
    units = state.shape[1]
    outputs = np.empty((len(gates), units), np.float32)
    hidden, cell = state[0], state[1]
    sums = np.empty(len(recurrent) * PANEL, np.float32)
    gate = sums[: 4 * units].reshape(4, units)
    for step in range(len(gates)):
        for turn in range(len(recurrent)):
            # The weights barely fit the cache. Going back and forth meets the freshest first.
            panel = turn if step % 2 else len(recurrent) - 1 - turn
            row_times_panel(hidden, recurrent, panel, sums, panel * PANEL)
        for column in range(4 * units):
            sums[column] += gates[step, column]
        for unit in range(units):
            written = _sigmoid(gate[0, unit]) * _tanh(gate[2, unit])
            cell[unit] = _sigmoid(gate[1, unit]) * cell[unit] + written
        for unit in range(units):
            hidden[unit] = outputs[step, unit] = _sigmoid(gate[3, unit]) * _tanh(cell[unit])
    return outputs
