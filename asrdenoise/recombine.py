"""Merging the predictions of overlapping windows.

With Y the noisy band magnitudes and P_i window i's prediction of their logarithm, this solves

    min over Z of  c |log Y - Z|^2 + sum_i |w o (P_i - Z R_i)|^2.

Each R_i only picks frames, so the normal equations are diagonal and the exact solution is an
overlap-add. Everything is held relative to log Y: predictions and result are log gains.
"""

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.compiled import kernel
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features.framing import mirrored
from asrdenoise.windows import Windows

COMBINATIONS = ("coupled", "average")


def combination_weights(combine: str, windows: Windows, coupling: float) -> tuple[Floats, float]:
    """w^2 and c, where c is the share ``coupling`` of the weight on a frame."""
    if combine not in COMBINATIONS:
        raise AsrDenoiseError(f"unknown combination {combine!r}; use {' or '.join(COMBINATIONS)}")
    if combine == "average":
        return np.ones(windows.length, np.float32), 0.0
    taper = np.sqrt(np.hanning(windows.length + 2)[1:-1]).astype(np.float32)
    return taper, float(taper.sum()) / windows.hop * coupling / (1 - coupling)


class Recombiner:
    """Takes windows in order, and returns the frames that no later window covers."""

    def __init__(self, windows: Windows, taper: Floats, anchor: float, bands: int) -> None:
        self._windows, self._taper, self._anchor = windows, taper, anchor
        self._bands = bands
        self._sums: Floats | None = None  # the last column sums the weights
        self._windows_seen = 0
        self._frames_sent = 0

    def push(self, predictions: Floats, frames: int, *, last: bool) -> Floats:
        """Add (windows, length, bands) log gains of a recording with ``frames`` frames so far."""
        geometry, sent = self._windows, self._frames_sent
        first = self._windows_seen * geometry.hop - geometry.lead
        self._windows_seen += len(predictions)
        settled = frames if last else max(0, self._windows_seen * geometry.hop - geometry.lead)
        gains = np.empty((settled - sent, self._bands), np.float32)
        sums = np.zeros((frames - sent, self._bands + 1), np.float32)
        if self._sums is not None:
            sums[: len(self._sums)] = self._sums
        _overlap_add(gains, sums, predictions, self._taper, self._anchor, first, geometry.hop, sent)
        self._sums, self._frames_sent = sums[len(gains) :], settled
        return gains


@kernel
def _overlap_add(
    gains: Floats,
    sums: Floats,
    predictions: Floats,
    taper: Floats,
    anchor: float,
    first: int,
    hop: int,
    sent: int,
) -> None:
    """Add to the ``sums`` of all frames from ``sent`` on, and fill the first ones' ``gains``."""
    frames, bands = sent + len(sums), gains.shape[1]
    for window in range(len(predictions)):
        for position in range(len(taper)):
            frame, weight = first + window * hop + position, taper[position]
            row = mirrored(frame, frames) - sent
            for band in range(bands):
                sums[row, band] += weight * predictions[window, position, band]
            sums[row, bands] += weight
    for row in range(len(gains)):
        share = np.float32(1 / (anchor + sums[row, bands]))
        for band in range(bands):
            gains[row, band] = share * sums[row, band]
