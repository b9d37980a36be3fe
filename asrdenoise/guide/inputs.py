"""What the guide sees of each frame. All of it is causal, and none depends on the input level."""

from functools import cache

import numpy as np

from asrdenoise.analysis import BAND_COUNTS, BIN_HZ, WIDE, Bands
from asrdenoise.arrays import Floats, Ints
from asrdenoise.compiled import kernel

BANDS = BAND_COUNTS[WIDE]
# 62 Hz to 3 kHz, where a 32 ms frame resolves a voice's harmonics.
_FIRST_BIN, _FINE_BINS = 2, 96
_VOICED_BANDS = 20
_PITCHES = 128
_TRACKED = 3 * BANDS + 1
HARMONICITY = _TRACKED + _FINE_BINS  # the first column of it
WIDTH = HARMONICITY + _VOICED_BANDS

_SILENT = 1e-25
# Frames that overlap digital silence are quieter than any real noise.
_FRAMES_AFTER_SILENCE = 4
_MEAN_FRAMES = 200
_FLOOR_RISE, _FLOOR_FALL = 0.006, 0.2


@cache
def _tables() -> tuple[Floats, Floats, Floats]:
    """A local mean over bins, (bins, bins), and harmonic combs, (bins, pitches), both ways."""
    hertz = (_FIRST_BIN + np.arange(_FINE_BINS)) * BIN_HZ
    nearby = np.maximum(0, 1 - np.abs(hertz[:, None] - hertz) / 350)
    harmonic = hertz[:, None] / np.geomspace(70, 420, _PITCHES)
    combs = np.cos(2 * np.pi * harmonic) * (harmonic > 0.25)
    # High harmonics are blurred by any change of pitch, so they count for less in finding it.
    finder = combs / (1 + (hertz[:, None] / 1200) ** 2)
    tables = (nearby / nearby.sum(axis=0), finder, combs.T)
    local_mean, finder, combs = (np.ascontiguousarray(table, np.float32) for table in tables)
    return local_mean, finder, combs


class GuideInputs:
    """Turns a recording's spectra into rows of ``WIDTH`` numbers.

    A row holds each band's log magnitude relative to its running mean, to its noise floor and to
    the overall level; the fine structure of the spectrum; and how well each band's fine structure
    agrees with the likeliest pitch. Bands above the audio's bandwidth are zero.
    """

    def __init__(self, bands: Bands) -> None:
        fine = bands.filters[:_VOICED_BANDS, _FIRST_BIN : _FIRST_BIN + _FINE_BINS]
        self._band_mean = np.ascontiguousarray((3 * fine / fine.sum(axis=1, keepdims=True)).T)
        self._trackers = np.zeros((2, len(bands)), np.float32)
        self._counters = np.array([0, _FRAMES_AFTER_SILENCE])

    def __call__(self, spectra: Floats, magnitudes: Floats) -> Floats:
        """From (frames, bins) magnitudes and their (frames, bands) band sums."""
        local_mean, finder, combs = _tables()
        peaks = magnitudes.max(axis=1, keepdims=True)
        # 100 dB under the frame's peak is only rounding or a stop band.
        least = peaks * np.float32(1e-5) + np.float32(_SILENT)
        rows = np.zeros((len(spectra), WIDTH), np.float32)
        _track(np.log(magnitudes + least), peaks[:, 0], self._trackers, self._counters, rows)

        fine = spectra[:, _FIRST_BIN : _FIRST_BIN + _FINE_BINS] + least
        fine = np.sqrt(fine / (fine @ local_mean)) - np.float32(0.95)
        salience = fine @ finder
        pitch = np.exp(np.maximum(salience - salience.max(axis=1, keepdims=True), -20))
        pitch /= pitch.sum(axis=1, keepdims=True)
        rows[:, _TRACKED:HARMONICITY] = 2 * fine
        rows[:, HARMONICITY:] = (fine * (pitch @ combs)) @ self._band_mean
        return rows


@kernel
def _track(logs: Floats, peaks: Floats, trackers: Floats, counters: Ints, rows: Floats) -> None:
    bands = logs.shape[1]
    mean, floor = trackers[0], trackers[1]
    for frame in range(len(logs)):
        values, row = logs[frame], rows[frame]
        row[3 * BANDS] = bands == BANDS
        if peaks[frame] <= _SILENT:
            counters[1] = 0
            continue
        counters[1] += 1
        if counters[1] > _FRAMES_AFTER_SILENCE or counters[0] == 0:
            counters[0] = counters[0] + 1 if counters[1] > _FRAMES_AFTER_SILENCE else 0
            share = 1 / min(max(counters[0], 1), _MEAN_FRAMES)
            for band in range(bands):
                mean[band] += share * (values[band] - mean[band])
                gap = values[band] - floor[band]
                if counters[0] <= 5:
                    floor[band] = mean[band]
                else:
                    floor[band] += min(_FLOOR_RISE, _FLOOR_FALL * max(gap + 0.3, -1.5))
        level = np.float32(0)
        for band in range(_VOICED_BANDS):
            level += mean[band] / _VOICED_BANDS
        for band in range(bands):
            row[band] = min(max(values[band] - mean[band], -5), 5)
            row[BANDS + band] = min(max(values[band] - floor[band], -3), 7) * 0.7 - 0.5
            row[2 * BANDS + band] = min(max(values[band] - level, -7), 7) * 0.5
