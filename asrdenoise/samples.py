"""Checks on the audio that callers pass in."""

import numpy as np
from numpy.typing import ArrayLike

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.products import peak

MIN_RATE, MAX_RATE = 1000, 768_000
MAX_CHANNELS = 64
# Mixing and decoding can overshoot full scale, though not by 40 dB.
_MAX_PEAK = 100.0


def checked_rate(rate: float) -> int:
    if not (MIN_RATE <= rate <= MAX_RATE and rate == int(rate)):
        raise AsrDenoiseError(
            f"the sample rate is {rate}; give a whole number of Hz from {MIN_RATE} to {MAX_RATE}"
        )
    return int(rate)


def checked_samples(samples: ArrayLike, *, channels_last: bool = False) -> Floats:
    """A float32 (samples, channels) copy. ``channels_last`` trusts the order of the axes."""
    array = np.asarray(samples)
    if array.ndim == 1:
        array = array[:, None]
    elif array.ndim != 2 or not array.shape[1]:
        raise AsrDenoiseError(f"the audio has shape {array.shape}; give (samples, channels) or 1-D")
    elif array.shape[1] > MAX_CHANNELS or (not channels_last and 0 < len(array) < array.shape[1]):
        raise AsrDenoiseError(
            f"the audio has shape {array.shape}, which reads as {array.shape[1]} channels; give "
            f"(samples, channels), with at most {MAX_CHANNELS} channels, by transposing it"
        )
    if array.dtype.kind == "i" and array.dtype.itemsize == 2:
        scaled: Floats = np.multiply(array, np.float32(1 / 32768), dtype=np.float32)
        return scaled
    if array.dtype.kind != "f":
        raise AsrDenoiseError(f"the samples are {array.dtype}; give int16, or floats in [-1, 1]")
    scaled = _single_precision(array)
    if not peak(scaled) <= _MAX_PEAK:
        if not np.isfinite(highest := np.abs(array).max()):
            raise AsrDenoiseError("the audio holds NaN or infinite samples; repair or remove them")
        raise AsrDenoiseError(
            f"the samples reach {highest:.0f}, but floats must be in [-1, 1]; "
            "divide them by 32768 or give int16"
        )
    return scaled


def _single_precision(array: Floats) -> Floats:
    if array.itemsize <= 4:
        return array.astype(np.float32, order="C")
    with np.errstate(over="ignore"):
        return array.astype(np.float32, order="C")
