"""Denoising MFCC or filter-bank features whose audio is gone.

The features are taken back to a smooth spectrum, the denoiser finds gains for that, and the
features move by what those gains would have done to them.
"""

from collections.abc import Iterator
from copy import copy
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from asrdenoise.analysis import BIN_HZ, FRAME_RATE, Bands
from asrdenoise.arrays import Floats
from asrdenoise.backing_off import BackOff, with_noise
from asrdenoise.denoiser import Denoiser
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features import FeatureConfig, postprocess
from asrdenoise.features.extractor import log_bands, tables_of
from asrdenoise.features.shaping import INT16_SCALE
from asrdenoise.gains import GainEstimator

_BLOCK_FRAMES = 1024
# Nothing waits for stored features, so the pause before a word can be judged by that word's level.
_AHEAD_FRAMES = 100
# ENORMALISE forgets the level; the loudest frame of ordinary speech has about this log energy.
_USUAL_PEAK_ENERGY = 22.0
# Log band powers of audio stay far within this, and their exponentials stay finite.
_LOG_LIMIT = 60.0


def denoise_features(
    features: ArrayLike, denoiser: Denoiser, sample_rate: int, config: FeatureConfig | None = None
) -> Floats:
    """Denoise (frames, coefficients) that were computed from audio at ``sample_rate``.

    They must be what ``config``, or else the denoiser's own settings, gives without normalisation.
    The denoiser's deltas and normalisation apply to the result. Its guide is not used.
    """
    config = config or denoiser.feature_config(sample_rate)
    statics = _checked_statics(np.asarray(features, np.float32), config)
    steps = postprocess.stages(config, denoiser.deltas, denoiser.normalize)
    blocks = postprocess.staged(_denoised(statics, denoiser, config), steps)
    finished = postprocess.whole_recording(blocks, config, denoiser.deltas, denoiser.normalize)
    return np.concatenate(list(finished))


def _checked_statics(features: Floats, config: FeatureConfig) -> Floats:
    if config.zero_mean or config.drop_static_energy or config.columns == ("cepstra",):
        raise AsrDenoiseError(
            "features that lack their mean, or both c0 and energy, no longer show the noise; "
            "denoise the audio instead"
        )
    if abs(config.sample_rate / config.frame_shift / FRAME_RATE - 1) > 0.05:
        raise AsrDenoiseError("stored features need a frame every 10 ms; denoise the audio instead")
    if features.ndim == 2 and not len(features):
        return np.empty((0, config.width), np.float32)
    widths = sorted({config.width, config.width * (1 + len(config.delta_windows))})
    if features.ndim != 2 or features.shape[1] not in widths:
        raise AsrDenoiseError(
            f"the features have shape {features.shape}, and the settings give (frames, "
            f"{widths[-1]}); name the settings that made them"
        )
    if not np.isfinite(features).all():
        raise AsrDenoiseError("the features hold NaN or infinite values; compute them again")
    statics = features[:, : config.width].copy()
    if rule := config.energy_normalization:
        is_energy = np.array(config.column_names) == "energy"
        statics[:, is_energy] = _USUAL_PEAK_ENERGY - (1 - statics[:, is_energy]) / rule.scale
    return statics


def _denoised(statics: Floats, denoiser: Denoiser, config: FeatureConfig) -> Iterator[Floats]:
    unguided = copy(denoiser)
    unguided.guide = None  # it listens for harmonics, and takes speech without them for noise
    estimator = unguided.estimator(config.sample_rate, config.high_hz)
    if estimator is None or not len(statics):
        yield statics
        return
    inversion, cuts = _inversion(config), range(_BLOCK_FRAMES, len(statics), _BLOCK_FRAMES)
    blocks = np.split(statics, cuts)
    to_bins = estimator.bands.to_bins(config.sample_rate, config.fft_size)
    gains = np.split(_band_gains(blocks, inversion, estimator), cuts)
    for block, block_gains in zip(blocks, gains, strict=True):
        yield inversion.gained(block, block_gains @ to_bins)


def _band_gains(blocks: list[Floats], inversion: _Inversion, estimator: GainEstimator) -> Floats:
    """The fit's gains for all frames, with faint noise left in."""
    fitted, noisy = [], []
    for block in blocks:
        spectra = inversion.spectra(block, estimator.bands)
        fitted.append(estimator.push(spectra[:, None], last=block is blocks[-1]))
        noisy.append(estimator.scaled_bands(spectra))
    gains, magnitudes = np.concatenate(fitted), np.concatenate(noisy)
    back_off = BackOff(_AHEAD_FRAMES)
    back_off.foresee(magnitudes)
    kept, _ = back_off.shares(gains, magnitudes)
    return with_noise(gains, kept)


class _Inversion:
    """Between features and log spectral densities, which are 0 for white noise of variance 1."""

    def __init__(self, config: FeatureConfig) -> None:
        self._config, self._tables = config, tables_of(config)
        tables = self._tables
        self._exponent = 1.0 if config.power else 0.5  # from a bin's power to what filters sum
        self._inverse = np.linalg.pinv(tables.by_feature.T)
        self._hertz = np.fft.rfftfreq(config.fft_size, 1 / config.sample_rate)
        response = tables.white_power[:, None] ** self._exponent * tables.filters.T
        self._white_bands = np.maximum(response.sum(axis=0), 1e-30)
        self._shares = response / self._white_bands
        self._centres = np.maximum.accumulate(self._hertz @ self._shares)
        self._to_bins = self._interpolation(self._hertz)
        white_energy = tables.white_power * tables.energy_weights
        totals = {
            "raw": config.frame_length,
            "windowed": float(tables.white_power.mean()),
            "spectrum": float(white_energy.sum()),
        }
        self._bin_energies = white_energy / white_energy.sum() * totals[config.energy]

    def spectra(self, statics: Floats, bands: Bands) -> Floats:
        """The magnitudes, (frames, bins), that the analysis would have found."""
        hertz = np.arange(bands.filters.shape[1]) * BIN_HZ
        densities = np.exp(self._densities(statics) @ self._interpolation(hertz))
        # The analysis window, a Hann window of area 1, passes this share of white noise.
        passed = 1.5 * BIN_HZ / self._config.sample_rate
        magnitudes: Floats = np.sqrt(densities * passed) / INT16_SCALE
        return magnitudes.astype(np.float32)

    def gained(self, statics: Floats, gains: Floats) -> Floats:
        """The features after ``gains``, (frames, bins), on the magnitudes."""
        config, densities = self._config, self._densities(statics)
        before = np.exp(densities * self._exponent) * self._white_bands
        kept = gains ** (2 * self._exponent) @ self._shares
        bin_energies = np.exp(densities @ self._to_bins) * self._bin_energies
        change = np.empty((len(statics), config.bands + 1))
        if config.linear_bands:
            change[:, :-1] = (statics @ self._inverse)[:, :-1] * (kept - 1)
        else:
            change[:, :-1] = log_bands(before * kept, config) - log_bands(before, config)
        change[:, -1] = np.log((bin_energies * gains**2).sum(axis=1) / bin_energies.sum(axis=1))
        result: Floats = statics + change @ self._tables.by_feature.T
        return result.astype(np.float32)

    def _densities(self, statics: Floats) -> Floats:
        values = statics @ self._inverse
        if self._config.linear_bands:
            values[:, :-1] = log_bands(np.abs(values[:, :-1]), self._config)
        densities: Floats = (values[:, :-1] - np.log(self._white_bands)) / self._exponent
        densities = densities.clip(-_LOG_LIMIT, _LOG_LIMIT)
        if not {"c0", "bands"} & set(self._config.columns):  # only the energy tells the level
            energy = np.exp(densities @ self._to_bins) @ self._bin_energies
            densities += (values[:, -1] - np.log(energy))[:, None]
        return densities.clip(-_LOG_LIMIT, _LOG_LIMIT)

    def _interpolation(self, hertz: Floats) -> Floats:
        return np.array(
            [np.interp(hertz, self._centres, row) for row in np.eye(len(self._centres))]
        )


_inversion = lru_cache(maxsize=4)(_Inversion)
