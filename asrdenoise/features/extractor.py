"""Static features from samples, with an optional gain on each FFT bin."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import DTypeLike

from asrdenoise.arrays import Floats
from asrdenoise.band_gains import BandGains, interpolated
from asrdenoise.compiled import kernel
from asrdenoise.features.cepstra import output_matrix
from asrdenoise.features.config import FeatureConfig, Window
from asrdenoise.features.filters import filter_bank
from asrdenoise.features.shaping import Shaper
from asrdenoise.features.sphinx_noise import NoiseRemoval
from asrdenoise.logarithm import floored_logs
from asrdenoise.products import sparse_product
from asrdenoise.resampling import Resampler
from asrdenoise.spectra import magnitude_spectra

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

    by_feature: Floats  # (width, bands + 1), always in float64, where a constant stays constant
    window: Floats
    filters: Floats  # (bands, bins)
    # Each of these has a value for each bin.
    energy_weights: Floats
    white_power: Floats  # what white noise of variance 1 has, after pre-emphasis and the window
    dither_power: Floats


@lru_cache(maxsize=16)
def tables_of(config: FeatureConfig, precision: DTypeLike = np.float64) -> Tables:
    window = _WINDOWS[config.window](config.frame_length)
    response = np.abs(np.fft.rfft([1.0, -config.preemphasis], config.fft_size))
    emphasis = np.maximum(response, 0.03) ** 2
    # Raw energy is taken before pre-emphasis, so each bin counts as it did then.
    weights = 1 / emphasis if config.energy == "raw" else np.ones_like(emphasis)
    white = emphasis * (window @ window)
    arrays = (
        window,
        filter_bank(config) * config.spectrum_scale,
        weights * config.spectrum_scale,
        white,
        white * config.dither**2,
    )
    return Tables(output_matrix(config), *(each.astype(precision, order="C") for each in arrays))


class FeatureExtractor:
    """Holds samples until the caller, who may be waiting for gains, takes their frames."""

    def __init__(self, config: FeatureConfig, audio_rate: int, *, denoised: bool = False) -> None:
        config.check_audio_rate(audio_rate)
        self.config = config
        self.rate = config.sample_rate
        self.fft_size = config.fft_size
        self._resampler = Resampler(audio_rate, config.sample_rate)
        # Gains have single precision, so the spectra that they scale need no more.
        precision = np.float32 if denoised else np.float64
        self._tables = tables_of(config, precision)
        self._shaper = Shaper(config, precision)
        self.framer = self._shaper.framer
        self._noise_removal = NoiseRemoval(config.bands) if config.remove_noise else None

    def push(self, samples: Floats, *, last: bool) -> None:
        """Append mono float32 samples in [-1, 1]."""
        self._shaper.push(self._resampler.push(samples, last=last), last=last)

    def take(self, frames: int, gains: BandGains | None) -> Floats:
        """The next ``frames`` rows of features; ``gains`` scales their magnitudes."""
        config, tables = self.config, self._tables
        shaped, energy = self._shaper.take(frames)
        if config.energy == "windowed":
            energy = np.square(shaped * tables.window).sum(axis=1)
        by_band, positions = gains or (None, None)
        bands = _gained_bands(
            magnitude_spectra(shaped, tables.window, config.fft_size),
            energy,
            config.energy == "spectrum",
            by_band,
            positions,
            config.power,
            tables.filters,
            tables.energy_weights,
            tables.dither_power if config.dither else None,
        )
        if self._noise_removal:
            bands = np.ascontiguousarray(self._noise_removal(bands.T).T)
        features = np.empty((frames, len(tables.by_feature)), np.float32)
        _transform(
            features,
            bands,
            energy,
            tables.by_feature,
            config.linear_bands,
            float(config.floor),
            config.add_floor,
            float(config.energy_floor or config.floor),
        )
        return features


def log_bands(bands: Floats, config: FeatureConfig) -> Floats:
    return floored_logs(np.ascontiguousarray(bands), float(config.floor), config.add_floor)


@kernel
def _gained_bands(
    spectra: Floats,
    energy: Floats,
    from_spectrum: bool,
    gains: Floats | None,
    positions: Floats | None,
    power: bool,
    filters: Floats,
    weights: Floats,
    dither_power: Floats | None,
) -> Floats:
    """The filters' sums, (bands, frames), of the gained (bins, frames) magnitudes or powers.

    Overwrites ``spectra``, and leaves in ``energy`` what the gains keep of it or of the spectrum's.
    """
    bins, frames = spectra.shape
    one, zero = spectra.dtype.type(1), spectra.dtype.type(0)
    before, after = np.zeros(frames, spectra.dtype), np.zeros(frames, spectra.dtype)
    for index in range(bins):
        row, weight = spectra[index], weights[index]
        position = 0.0 if positions is None else positions[index]
        dither = zero if dither_power is None else dither_power[index]
        for frame in range(frames):
            value = row[frame]
            square = value * value
            before[frame] += square * weight
            if gains is not None:
                gain = interpolated(gains, position, frame)
                value *= gain
                if dither_power is not None:
                    # A model trained with dither has never seen less, so the gain leaves that much.
                    left = min(dither, square) * max(one - gain * gain, zero)
                    value = np.sqrt(value * value + left)
            after[frame] += value * value * weight
            row[frame] = value * value if power else value
    for frame in range(frames):
        share = after[frame] / before[frame] if before[frame] else one
        energy[frame] = after[frame] if from_spectrum else energy[frame] * share
    return sparse_product(filters, spectra)


@kernel
def _transform(
    features: Floats,
    bands: Floats,
    energy: Floats,
    by_feature: Floats,
    linear: bool,
    floor: float,
    add_floor: bool,
    energy_floor: float,
) -> None:
    """Fill (frames, width) ``features`` from (bands, frames) sums and the frames' energies."""
    count, frames = bands.shape
    values = np.empty((count + 1, frames))
    logs = bands if linear else floored_logs(bands, floor, add_floor)
    for band in range(count):
        for frame in range(frames):
            values[band, frame] = logs[band, frame]
    log_energy = floored_logs(energy.reshape(1, frames), energy_floor, False)
    for frame in range(frames):
        values[count, frame] = log_energy[0, frame]
    columns = sparse_product(by_feature, values)
    for column in range(len(columns)):
        for frame in range(frames):
            features[frame, column] = columns[column, frame]
