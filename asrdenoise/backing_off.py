"""Leaving faint noise alone.

A recognizer's clean training speech has a faint background too. Taking that away only makes pauses
unnaturally deep, and risks the weakest speech. Nor does speech above faint noise lack contrast.
"""

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.compiled import kernel

# Noise this far under the recent peak of the speech stays.
_FAINT = 10 ** (-36 / 20)
# Noise this far under it hides too little of the speech for sharpening to help.
_HARMLESS = 10 ** (-20 / 20)
# 3.5 dB a second, so that a loud moment does not shield the noise around quieter speech for long.
_PEAK_DECAY = 0.996
# Before any speech, nothing tells how faint the noise is. This much of it stays, since a recognizer
# hears a word in a pause that is far deeper than the rest.
_KEPT_AT_FIRST = 0.06


class BackOff:
    """Follows one recording's speech level.

    The level of the next ``ahead`` frames counts too. Otherwise the background would drop just
    before the first word, and a recognizer would take the step for part of that word.
    """

    def __init__(self, ahead: int) -> None:
        self._ahead = ahead
        self._levels: Floats = np.empty(0, np.float32)
        self._peak, self._least_kept = 0.0, _KEPT_AT_FIRST

    def foresee(self, magnitudes: Floats) -> None:
        """Show the next noisy (frames, bands), ``ahead`` frames or more before their gains."""
        self._levels = np.concatenate([self._levels, magnitudes.sum(axis=1)])

    def shares(self, gains: Floats, magnitudes: Floats) -> Floats:
        """For the next gains, (2, frames, 1): how much noise to keep, and how far to sharpen."""
        shares, self._peak, self._least_kept = _back_off(
            gains, magnitudes, self._levels, self._ahead, self._peak, self._least_kept
        )
        self._levels = self._levels[len(gains) :]
        return shares


def with_noise(gains: Floats, kept: Floats) -> Floats:
    """Gains that leave the share ``kept`` of what ``gains`` would remove."""
    raised: Floats = gains + kept * (1 - gains)
    return raised


@kernel
def _back_off(
    gains: Floats, magnitudes: Floats, levels: Floats, ahead: int, peak: float, least_kept: float
) -> tuple[Floats, float, float]:
    shares = np.empty((2, len(gains), 1), np.float32)
    for frame in range(len(gains)):
        speech, noise = 0.0, 1e-30
        for band in range(gains.shape[1]):
            speech += gains[frame, band] * magnitudes[frame, band]
            noise += abs(1 - gains[frame, band]) * magnitudes[frame, band]
        peak = max(speech, peak * _PEAK_DECAY, 1e-30)
        coming = float(levels[frame : frame + ahead + 1].max())
        least_kept = min(least_kept, _KEPT_AT_FIRST * (noise - speech) / (noise + speech))
        margin = max(peak, coming) / noise
        shares[0, frame, 0] = max(min(1.0, _FAINT * margin) ** 2, least_kept)
        shares[1, frame, 0] = 1 - min(1.0, _HARMLESS * margin) ** 2
    return shares, peak, least_kept
