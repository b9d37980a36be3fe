"""Giving speech back the spectral contrast that its estimate lacks.

Where noise hides the speech, the guide predicts a mean of all that might be there, which has lower
peaks and shallower valleys than any real spectrum. A recognizer trained on clean speech expects
the real contrast.
"""

from functools import cache

import numpy as np

from asrdenoise.arrays import Floats

_SPREAD_BANDS = 2
_DEEPEST_VALLEY = 1e-3
# Frames that keep this share of their level are sharpened in full, and pauses hardly at all.
_SPEECH_SHARE = 0.5
_SILENT = 1e-30


@cache
def _over_neighbours(bands: int) -> Floats:
    """The map, (bands, bands), that takes a local mean from a spectrum."""
    distances = np.arange(bands)[:, None] - np.arange(bands)
    nearby = np.exp(-0.5 * (distances / _SPREAD_BANDS) ** 2)
    contrast: Floats = np.eye(bands) - nearby / nearby.sum(axis=0)
    return contrast.astype(np.float32)


def sharpened(gains: Floats, magnitudes: Floats, strength: float | Floats) -> Floats:
    """(frames, bands) gains that raise peaks and deepen valleys, the more the lower they were."""
    speech = gains * magnitudes
    share = speech.sum(axis=1, keepdims=True) / (magnitudes.sum(axis=1, keepdims=True) + _SILENT)
    relative = speech / (speech.max(axis=1, keepdims=True) + _SILENT)
    contrast = np.log(relative + _DEEPEST_VALLEY) @ _over_neighbours(gains.shape[1])
    doubt = np.maximum(1 - gains, 0) * np.minimum(share / _SPEECH_SHARE, 1)
    # A peak stops at the noisy level, since speech is no louder than speech and noise.
    result: Floats = np.minimum(gains * np.exp(strength * doubt * contrast), np.maximum(gains, 1))
    return result
