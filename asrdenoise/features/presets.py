"""Named feature settings."""

import math
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache

from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features.config import FeatureConfig, next_power_of_two
from asrdenoise.features.tools import ToolConfig, htk, kaldi, sphinx

# ETSI ES 201 108 defines three rates: frame length, frame shift and FFT size for each.
_ETSI_FRAMES = {8000: (200, 80, 256), 11000: (256, 110, 256), 16000: (400, 160, 512)}


@cache
def _aurora(audio_rate: int) -> FeatureConfig:
    rate = max((rate for rate in _ETSI_FRAMES if rate <= audio_rate), default=8000)
    length, shift, fft_size = _ETSI_FRAMES[rate]
    return FeatureConfig(
        sample_rate=rate,
        frame_length=length,
        frame_shift=shift,
        fft_size=fft_size,
        last_frame="drop",
        offset_pole=0.999,
        preemphasis=0.97,
        window="hamming",
        power=False,
        spectrum_scale=1.0,
        filter_shape="etsi",
        bands=23,
        low_hz=64.0,
        high_hz=rate / 2,
        floor=math.exp(-50),
        energy="raw",
        cepstra=12,
        dct="unscaled",
        lifter=0.0,
        columns=("cepstra", "c0", "energy"),
    )


@cache
def _psf(audio_rate: int) -> FeatureConfig:
    length = math.floor(0.025 * audio_rate + 0.5)
    # python_speech_features cuts frames to its default of 512 points, and warns to raise that.
    fft_size = max(512, next_power_of_two(length))
    return FeatureConfig(
        sample_rate=audio_rate,
        frame_length=length,
        frame_shift=math.floor(0.01 * audio_rate + 0.5),
        fft_size=fft_size,
        last_frame="pad",
        offset_pole=None,
        preemphasis=0.97,
        window="rectangular",
        power=True,
        spectrum_scale=1 / fft_size,
        filter_shape="psf",
        bands=26,
        low_hz=0.0,
        high_hz=audio_rate / 2,
        floor=sys.float_info.epsilon,
        energy="spectrum",
        cepstra=12,
        dct="orthonormal",
        lifter=22.0,
        columns=("energy", "cepstra"),
    )


@cache
def _kaldi(audio_rate: int) -> FeatureConfig:
    """Kaldi's defaults, at 8 kHz where the audio does not reach their 16 kHz."""
    return kaldi.configure({} if audio_rate >= 16000 else {"--sample-frequency": "8000"})(
        audio_rate
    )


_HTK_TUTORIAL = {
    "TARGETKIND": "MFCC_0",
    "TARGETRATE": "100000",
    "WINDOWSIZE": "250000",
    "NUMCHANS": "26",
    "ENORMALISE": "F",
    "SAVEWITHCRC": "F",
}
_SPHINX_EN_US = {
    "-lowerf": "130",
    "-upperf": "6800",
    "-nfilt": "25",
    "-transform": "dct",
    "-lifter": "22",
    "-remove_noise": "yes",
}

# A preset's name, fixed settings, or a function from the audio's rate to the settings.
Features = str | FeatureConfig | Callable[[int], FeatureConfig] | None

PRESETS: dict[str, Callable[[int], FeatureConfig]] = {
    "aurora": _aurora,
    "psf": _psf,
    "htk": htk.configure(_HTK_TUTORIAL),
    "kaldi": ToolConfig("kaldi", _kaldi),
    "sphinx": replace(sphinx.configure(_SPHINX_EN_US), raw_rate=None),
}


def feature_config(features: Features, audio_rate: int, *, log_mel: bool = False) -> FeatureConfig:
    """The settings for audio at ``audio_rate``; ``None`` is ``aurora`` at 8 kHz, else ``psf``."""
    if features is None:
        features = "aurora" if audio_rate == 8000 else "psf"
    if isinstance(features, str):
        if features not in PRESETS:
            raise AsrDenoiseError(f"unknown features {features!r}; use {', '.join(PRESETS)}")
        features = PRESETS[features]
    config = features if isinstance(features, FeatureConfig) else features(audio_rate)
    return _as_log_mel(config) if log_mel else config


@lru_cache(maxsize=16)
def _as_log_mel(config: FeatureConfig) -> FeatureConfig:
    return replace(config, columns=("bands",), linear_bands=False, drop_static_energy=False)
