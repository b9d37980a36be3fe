"""What happens to samples before the FFT: offset removal, pre-emphasis and dither."""

from typing import Any

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.features.config import FeatureConfig
from asrdenoise.features.framing import Framer
from asrdenoise.lanes import LANES, decaying_sums, load, store, with_lane, zeros

INT16_SCALE = 32768.0
_BLOCK = 32 * LANES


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
        self._pole = None if config.offset_pole is None else float(config.offset_pole)
        self._filter_state = np.zeros(2)
        self._random = np.random.default_rng(0) if config.dither else None

    def push(self, samples: Floats, *, last: bool) -> None:
        """Append mono float32 samples in [-1, 1]."""
        pairs = np.empty(2 * len(samples), self._precision)
        _filter(pairs, samples, self._pole, float(self._config.preemphasis), self._filter_state)
        self.framer.push(pairs.reshape(-1, 2), last=last)

    def take(self, frames: int) -> tuple[Floats, Floats]:
        """The next frames, and their energies before pre-emphasis."""
        config = self._config
        if self._random is None:
            dither = None
        else:
            dither = self._random.normal(0, config.dither, (frames, config.frame_length))
        shaped = np.empty((frames, config.frame_length), self._precision)
        energy = np.empty(frames, self._precision)
        _shape(
            shaped,
            energy,
            self.framer.take_span(frames).reshape(-1),
            config.frame_shift,
            dither,
            self._precision(config.preemphasis),
            config.remove_mean,
            config.isolated_frames,
        )
        return shaped, energy


@kernel
def _filter(
    pairs: Floats, samples: Floats, pole: float | None, preemphasis: float, state: Floats
) -> None:
    """Fill ``pairs`` with each sample, less any offset, and its pre-emphasised value.

    ``state`` is the last sample and the last level.
    """
    # Item 0 is the level before the block.
    levels = np.zeros(1 + _BLOCK)
    for start in range(0, len(samples), _BLOCK):
        block, target = samples[start : start + _BLOCK], pairs[2 * start :]
        levels[0] = state[1]
        if pole is None:
            for index in range(len(block)):
                levels[index + 1] = block[index]
        else:
            _remove_offset(levels, block, state[0], pole)
        for index in range(len(block)):
            level = levels[index + 1]
            target[2 * index] = INT16_SCALE * level
            target[2 * index + 1] = INT16_SCALE * (level - preemphasis * levels[index])
        # Left alone, the filter's tail would decay into slow subnormal numbers.
        level = levels[len(block)]
        state[0], state[1] = block[-1], level if abs(level) > 1e-100 else 0.0


@inner_kernel
def _remove_offset(levels: Floats, samples: Floats, before: float, pole: float) -> None:
    """``levels[i + 1] = samples[i] - samples[i - 1] + pole * levels[i]``, sixteen at a time."""
    levels[1] = samples[0] - before
    for index in range(len(samples) - 1):
        levels[index + 2] = np.float64(samples[index + 1]) - samples[index]
    powers = decaying_sums(with_lane(zeros(levels), 0, pole), pole)
    for start in range(0, len(samples), LANES):
        sums = decaying_sums(load(levels, start + 1), pole)
        store(levels, start + 1, sums + levels[start] * powers)


@kernel
def _shape(
    shaped: Floats,
    energy: Floats,
    pairs: Floats,
    shift: int,
    dither: Floats | None,
    preemphasis: Any,
    remove_mean: bool,
    isolated: bool,
) -> None:
    length = shaped.shape[1]
    raw, noise = np.empty(length, shaped.dtype), np.empty(length, shaped.dtype)
    for row in range(len(shaped)):
        frame, emphasised = pairs[2 * row * shift :], shaped[row]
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
