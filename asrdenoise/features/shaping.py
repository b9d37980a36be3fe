"""What happens to samples before the FFT: offset removal, pre-emphasis and dither."""

from functools import lru_cache
from typing import Any

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.features.config import FeatureConfig
from asrdenoise.features.framing import Framer
from asrdenoise.lanes import LANES, load, store, zeros

INT16_SCALE = 32768.0
# So many samples in float64 stay in the fastest cache between the passes over them.
_STRETCH = 2048


class Shaper:
    """Turns one recording's samples into frames that lack only their window."""

    def __init__(self, config: FeatureConfig, precision: type[np.floating[Any]]) -> None:
        self._config, self._precision = config, precision
        # Items are (sample, pre-emphasised sample): pre-emphasis may reach across frames.
        self.framer = Framer(
            config.frame_length,
            config.frame_shift,
            config.frame_count,
            lead=config.frame_lead,
            padding="symmetric" if config.last_frame == "mirror" else "constant",
        )
        self._decays = None if config.offset_pole is None else _decays(config.offset_pole)
        self._filter_state = np.zeros(2)
        self._random = np.random.default_rng(0) if config.dither else None

    def push(self, samples: Floats, *, last: bool) -> None:
        """Append mono float32 samples in [-1, 1]."""
        pairs = np.empty(2 * len(samples), self._precision)
        _filter(pairs, samples, self._decays, float(self._config.preemphasis), self._filter_state)
        self.framer.push(pairs.reshape(-1, 2), last=last)

    def take(self, frames: int) -> tuple[Floats, Floats]:
        """The next frames, padded to the FFT's size, and their energies before pre-emphasis."""
        config = self._config
        if self._random is None:
            dither = None
        else:
            dither = self._random.normal(0, config.dither, (frames, config.frame_length))
        shaped = np.zeros((frames, config.fft_size), self._precision)
        energy = _shape(
            shaped,
            self.framer.take_span(frames).reshape(-1),
            config.frame_length,
            config.frame_shift,
            dither,
            self._precision(config.preemphasis),
            config.remove_mean,
            config.isolated_frames,
        )
        return shaped, energy


@lru_cache
def _decays(pole: float) -> Floats:
    """What is left in each of a block's outputs of the one before it, and of each of its inputs."""
    lags = np.arange(LANES) - np.arange(-1, LANES)[:, None]
    decays: Floats = np.where(lags >= 0, float(pole) ** np.abs(lags), 0)
    return decays


@kernel
def _filter(
    pairs: Floats, samples: Floats, decays: Floats | None, preemphasis: float, state: Floats
) -> None:
    """Fill ``pairs`` with each sample, less any offset, and its pre-emphasised value."""
    levels = np.zeros(1 + min(len(samples), _STRETCH) + LANES)
    for start in range(0, len(samples), _STRETCH):
        stretch, target = samples[start : start + _STRETCH], pairs[2 * start :]
        _levels(levels, stretch, decays, state)
        for index in range(len(stretch)):
            target[2 * index] = levels[index + 1]
            target[2 * index + 1] = levels[index + 1] - preemphasis * levels[index]


@inner_kernel
def _levels(levels: Floats, samples: Floats, decays: Floats | None, state: Floats) -> None:
    """Write the level before ``samples``, then theirs. ``state`` is the last input and output."""
    count, levels[0] = len(samples), state[1]
    if decays is None:
        for index in range(count):
            levels[index + 1] = samples[index] * INT16_SCALE
    else:
        levels[1] = (samples[0] - state[0]) * INT16_SCALE
        for index in range(count - 1):
            levels[index + 2] = (np.float64(samples[index + 1]) - samples[index]) * INT16_SCALE
        state[0] = samples[-1]
        # One output after the other would wait for each, so a block of them is one product.
        for start in range(0, count, LANES):
            block = zeros(levels)
            for row in range(LANES, -1, -1):
                block = block + levels[np.uint64(start + row)] * load(decays, row * LANES)
            store(levels, start + 1, block)
    # Left alone, the filter's tail would decay into slow subnormal numbers.
    state[1] = levels[count] if abs(levels[count]) > 1e-100 else 0.0


@kernel
def _shape(
    shaped: Floats,
    pairs: Floats,
    length: int,
    shift: int,
    dither: Floats | None,
    preemphasis: Any,
    remove_mean: bool,
    isolated: bool,
) -> Floats:
    energy = np.empty(len(shaped), shaped.dtype)
    raw, noise = np.empty(length, shaped.dtype), np.empty(length, shaped.dtype)
    for row in range(len(shaped)):
        frame, emphasised = pairs[2 * row * shift :], shaped[row, :length]
        for index in range(length):
            raw[index], emphasised[index] = frame[2 * index], frame[2 * index + 1]
        if dither is not None:
            raw += dither[row]
            if not isolated:
                _emphasise(noise, dither[row], preemphasis)
                emphasised += noise
        if remove_mean:
            _centre(raw)
        if isolated:
            _emphasise(emphasised, raw, preemphasis)
        elif remove_mean:
            _centre(emphasised)
        total = shaped.dtype.type(0)
        for index in range(length):
            total += raw[index] * raw[index]
        energy[row] = total
    return energy


@inner_kernel
def _centre(frame: Floats) -> None:
    total = 0.0
    for index in range(len(frame)):
        total += frame[index]
    for index in range(len(frame)):
        frame[index] -= total / len(frame)


@inner_kernel
def _emphasise(output: Floats, frame: Floats, preemphasis: float) -> None:
    output[0] = frame[0] * (1 - preemphasis)
    for index in range(len(frame) - 1):
        output[index + 1] = frame[index + 1] - preemphasis * frame[index]
