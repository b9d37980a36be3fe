"""Static features from samples, with an optional gain on each FFT bin."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft

from asrdenoise.arrays import Complexes, Floats
from asrdenoise.compiled import kernel
from asrdenoise.features.cepstra import output_matrix
from asrdenoise.features.config import FeatureConfig, Window
from asrdenoise.features.filters import filter_bank
from asrdenoise.features.framing import Framer
from asrdenoise.features.sphinx_noise import NoiseRemoval
from asrdenoise.resampling import Resampler

INT16_SCALE = 32768.0
_WINDOWS: dict[Window, Callable[[int], Floats]] = {
    "hamming": np.hamming,
    "rectangular": np.ones,
    "hanning": np.hanning,
    "povey": lambda length: np.hanning(length) ** 0.85,
    "sine": lambda length: np.sqrt(np.hanning(length)),
    "blackman": np.blackman,
}


@dataclass(frozen=True)
class Tables:
    """The arrays that a config implies."""

    window: Floats
    filters: Floats  # (bins, bands)
    single_filters: Floats  # the same in float32
    output: Floats  # (bands + 1, width)
    # Each of these has a value for each bin.
    energy_weights: Floats
    white_power: Floats  # what white noise of variance 1 has, after pre-emphasis and the window
    dither_power: Floats


@lru_cache(maxsize=16)
def tables_of(config: FeatureConfig) -> Tables:
    window = _WINDOWS[config.window](config.frame_length)
    response = np.abs(np.fft.rfft([1.0, -config.preemphasis], config.fft_size))
    emphasis = np.maximum(response, 0.03) ** 2
    # Raw energy is taken before pre-emphasis, so each bin counts as it did then.
    weights = 1 / emphasis if config.energy == "raw" else np.ones_like(emphasis)
    white = emphasis * (window @ window)
    filters = np.ascontiguousarray(filter_bank(config).T * config.spectrum_scale)
    return Tables(
        window,
        filters,
        filters.astype(np.float32),
        output_matrix(config),
        weights * config.spectrum_scale,
        white,
        white * config.dither**2,
    )


class FeatureExtractor:
    """Holds samples until the caller, who may be waiting for gains, takes their frames."""

    def __init__(self, config: FeatureConfig, audio_rate: int) -> None:
        config.check_audio_rate(audio_rate)
        self.config = config
        self.rate = config.sample_rate
        self.fft_size = config.fft_size
        # Items are (sample, pre-emphasised sample): pre-emphasis may reach across frames.
        self.framer = Framer(
            config.frame_length,
            config.frame_shift,
            config.frame_count,
            lead=config.frame_lead,
            padding="symmetric" if config.last_frame == "mirror" else "constant",
        )
        self._resampler = Resampler(audio_rate, config.sample_rate)
        self._tables = tables_of(config)
        self._filter_state = np.zeros(2)
        self._random = np.random.default_rng(0) if config.dither else None
        self._noise_removal = NoiseRemoval(config.bands) if config.remove_noise else None

    def push(self, samples: Floats, *, last: bool) -> None:
        """Append mono float32 samples in [-1, 1]."""
        samples = self._resampler.push(samples, last=last)
        pole = self.config.offset_pole
        pairs = _filtered(
            samples, pole is not None, pole or 0.0, self.config.preemphasis, self._filter_state
        )
        self.framer.push(pairs, last=last)

    def take(self, frames: int, gains: Floats | None) -> Floats:
        """The next ``frames`` rows of features; ``gains`` scales magnitudes, (frames, bins)."""
        config, tables = self.config, self._tables
        if self._random is None:
            dither = None
        else:
            dither = self._random.normal(0, config.dither, (frames, config.frame_length))
        # Gains have single precision, so the spectra that they scale need no more.
        filters = tables.filters if gains is None else tables.single_filters
        shaped = np.empty((frames, config.fft_size), filters.dtype)
        energy = _shape(
            shaped,
            self.framer.take(frames),
            dither,
            tables.window,
            float(config.preemphasis),
            config.remove_mean,
            config.isolated_frames,
        )
        if config.energy == "windowed":
            energy = np.square(shaped).sum(axis=1)
        if gains is None:
            gains = np.ones((1, len(tables.filters)), np.float32)
        spectra, before, after = _gained(
            scipy.fft.rfft(shaped), gains, config.power, tables.energy_weights, tables.dither_power
        )
        bands = (spectra @ filters).astype(np.float64)
        if config.energy == "spectrum":
            return self._rows(bands, after)
        return self._rows(bands, energy * ((after + 1e-300) / (before + 1e-300)))

    def _rows(self, bands: Floats, energy: Floats) -> Floats:
        config = self.config
        if self._noise_removal:
            bands = self._noise_removal(bands)
        values = np.empty((len(bands), config.bands + 1))
        values[:, :-1] = bands if config.linear_bands else log_bands(bands, config)
        values[:, -1] = np.log(np.maximum(energy, config.energy_floor or config.floor))
        features: Floats = values @ self._tables.output
        return features.astype(np.float32)


def log_bands(bands: Floats, config: FeatureConfig) -> Floats:
    floored = bands + config.floor if config.add_floor else np.maximum(bands, config.floor)
    logarithms: Floats = np.log(floored)
    return logarithms


@kernel
def _filtered(
    samples: Floats, block_offset: bool, pole: float, preemphasis: float, state: Floats
) -> Floats:
    pairs = np.empty((len(samples), 2))
    last_input, last_output = state[0], state[1]
    for index in range(len(samples)):
        sample = samples[index] * INT16_SCALE
        output = (sample - last_input) + pole * last_output if block_offset else sample
        pairs[index, 0], pairs[index, 1] = output, output - preemphasis * last_output
        last_input, last_output = sample, output
    # Left alone, the filter's tail would decay into slow subnormal numbers.
    state[0], state[1] = last_input, last_output if abs(last_output) > 1e-100 else 0.0
    return pairs


@kernel
def _shape(
    shaped: Floats,
    frames: Floats,
    dither: Floats | None,
    window: Floats,
    preemphasis: float,
    remove_mean: bool,
    isolated: bool,
) -> Floats:
    """Fill ``shaped`` with the FFT's input, and return each frame's energy before pre-emphasis."""
    length = len(window)
    energy = np.empty(len(frames))
    raw, emphasised = np.empty(length), np.empty(length)
    for row in range(len(frames)):
        pairs, output = np.ascontiguousarray(frames[row]).reshape(-1), shaped[row]
        for index in range(length):
            raw[index], emphasised[index] = pairs[2 * index], pairs[2 * index + 1]
        if dither is not None:
            raw += dither[row]
            if not isolated:
                emphasised += _emphasised(dither[row], preemphasis, np.empty(length))
        if remove_mean:
            raw -= raw.mean()
        if isolated:
            _emphasised(raw, preemphasis, emphasised)
        elif remove_mean:
            emphasised -= emphasised.mean()
        total = 0.0
        for index in range(length):
            total += raw[index] * raw[index]
            output[index] = emphasised[index] * window[index]
        output[length:] = 0
        energy[row] = total
    return energy


@kernel
def _emphasised(frame: Floats, preemphasis: float, output: Floats) -> Floats:
    output[0] = frame[0] * (1 - preemphasis)
    for index in range(len(frame) - 1):
        output[index + 1] = frame[index + 1] - preemphasis * frame[index]
    return output


@kernel
def _gained(
    spectra: Complexes, gains: Floats, power: bool, weights: Floats, dither_power: Floats
) -> tuple[Floats, Floats, Floats]:
    """Gained powers or magnitudes, and each frame's weighted energy before and after."""
    frames, bins = spectra.shape
    gained = np.empty((frames, bins), spectra.real.dtype)
    before, after = np.empty(frames), np.empty(frames)
    for row in range(frames):
        gain = gains[min(row, len(gains) - 1)]
        total, gained_total = 0.0, 0.0
        for index in range(bins):
            value = spectra[row, index].real ** 2 + spectra[row, index].imag ** 2
            total += value * weights[index]
            kept = np.float64(gain[index]) ** 2
            # A model trained with dither has never seen less, so the gain leaves that much.
            value = value * kept + min(dither_power[index], value) * max(1 - kept, 0.0)
            gained_total += value * weights[index]
            gained[row, index] = value if power else np.sqrt(value)
        before[row], after[row] = total, gained_total
    return gained, before, after
