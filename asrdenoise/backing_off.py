"""Leaving faint noise alone.

A recognizer's clean training speech has a faint background too. Taking that away only makes pauses
unnaturally deep, and risks the weakest speech.
"""

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.compiled import kernel

# Noise this far under the recent peak of the speech stays.
_FAINT = 10 ** (-36 / 20)
# 3.5 dB a second, so that a loud moment does not shield the noise around quieter speech for long.
_PEAK_DECAY = 0.996


class BackOff:
    """Follows one recording's speech level."""

    def __init__(self) -> None:
        self._peak = 0.0

    def __call__(self, gains: Floats, magnitudes: Floats) -> Floats:
        """(frames, bands) gains, raised in the frames from which they would remove little."""
        raised, self._peak = _back_off(gains, magnitudes, self._peak)
        return raised


@kernel
def _back_off(gains: Floats, magnitudes: Floats, peak: float) -> tuple[Floats, float]:
    raised = np.empty_like(gains)
    for frame in range(len(gains)):
        speech, noise = 0.0, 1e-30
        for band in range(gains.shape[1]):
            speech += gains[frame, band] * magnitudes[frame, band]
            noise += abs(1 - gains[frame, band]) * magnitudes[frame, band]
        peak = max(speech, peak * _PEAK_DECAY, 1e-30)
        kept = min(1.0, _FAINT * peak / noise) ** 2
        for band in range(gains.shape[1]):
            raised[frame, band] = gains[frame, band] + kept * (1 - gains[frame, band])
    return raised, peak
