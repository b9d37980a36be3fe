"""Noise atoms from the recording itself, from its past alone.

Each is a steady spectrum: a mean of the quietest recent moments. The weights in that mean are
smooth, so rounding cannot flip a choice, and old moments leave, so the atoms follow the noise.
"""

import numpy as np

from asrdenoise.arrays import Floats, Ints
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.dictionary.partitioned import Dictionary
from asrdenoise.lanes import LANES, filled, if_greater, lane_max, lane_sum, load, store, zeros
from asrdenoise.products import PANEL, FixedMatrix, copy_row, row_times_panel
from asrdenoise.solvers.protocol import OwnAtoms

# What was heard in this very recording is the likeliest noise, and so the cheapest.
_PENALTY = 0.35
_BLOCK_FRAMES = 4
# For each atom: how many blocks it looks back, and how sharply it prefers the quietest.
_HORIZONS = np.array([100, 100, 25])
_SHARPNESS = np.array([3, 1, 2])
_HISTORY = int(_HORIZONS.max())  # a multiple of four
_PADDED_HISTORY = _HISTORY + -_HISTORY % LANES
_ROWS = np.arange(_PADDED_HISTORY, dtype=np.float32)
# Blocks near the quietest level that it takes to trust an atom. Noise stays at its level, whereas
# speech at the first sample passes through many.
_TRUSTED_BLOCKS = 3.0


class NoiseTracker:
    """Follows a recording's frames, and gives each window the atoms known at its last frame."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._atoms, self._frames, bands = dictionary.atoms.shape
        cache = dictionary.basis.cache
        if "steady" not in cache:
            steady = dictionary.atoms.sum(axis=1).T / np.sqrt(self._frames)
            cache["steady"] = FixedMatrix(steady.astype(np.float32)).panels
        self._steady: Floats = cache["steady"]
        # A ring of blocks, and after it the one that is being filled.
        self._blocks = np.zeros((_HISTORY + 1, bands + -bands % LANES), np.float32)
        self._quietness = np.zeros(_PADDED_HISTORY, np.float32)
        self._counters = np.zeros(4, np.int64)

    def push(self, frames: Floats, first_end: int, hop: int, windows: int) -> OwnAtoms:
        """Take in (frames, views, bands) scaled magnitudes, and give these windows their atoms.

        The first window ends before frame ``first_end`` of the recording.
        """
        count = len(_HORIZONS)
        periods = np.zeros((windows, count, frames.shape[2]), np.float32)
        gram = np.empty((windows, count, self._atoms + count), np.float32)
        _track(periods, frames, first_end, hop, self._blocks, self._quietness, self._counters)
        _correlate(gram, periods, self._steady, self._frames**-0.5)
        return OwnAtoms(periods, gram, _PENALTY, self._frames)


@kernel
def _track(
    spectra: Floats,
    frames: Floats,
    first_end: int,
    hop: int,
    blocks: Floats,
    quietness: Floats,
    counters: Ints,
) -> None:
    """Fill the zero ``spectra``, (windows, atoms, bands). Their norm is the trust in them."""
    bands = frames.shape[2]
    weights, total = np.empty_like(quietness), np.empty(blocks.shape[1], np.float32)
    gathered, stored, since_silence, seen = counters[0], counters[1], counters[2], counters[3]
    frame = 0
    for window in range(len(spectra) + 1):
        end = first_end + window * hop - seen if window < len(spectra) else len(frames)
        while frame < min(end, len(frames)):
            loudness = np.float32(0)
            for band in range(bands):
                blocks[_HISTORY, band] += frames[frame, 0, band]
                loudness += frames[frame, 0, band]
            frame += 1
            gathered += 1
            # Frames that overlap digital silence are quieter than any real noise: drop them on
            # both of its sides.
            if loudness < 1e-25:
                quietness[(stored - 1) % _HISTORY] = 0
                since_silence = -_BLOCK_FRAMES
            since_silence += 1
            if since_silence > 0 and gathered == _BLOCK_FRAMES:
                level = np.float32(0)
                block = blocks[stored % _HISTORY]
                for band in range(len(block)):
                    block[band] = blocks[_HISTORY, band]
                    level += np.sqrt(block[band])
                quietness[stored % _HISTORY] = 1 / (level * level)
                stored += 1
            if since_silence <= 0 or gathered == _BLOCK_FRAMES:
                gathered = 0
                for band in range(bands):
                    blocks[_HISTORY, band] = 0
        for atom in range(len(_HORIZONS) if window < len(spectra) else 0):
            evidence = _weigh_quietest(weights, quietness, stored, atom)
            if evidence:
                square = _weighted_sum(total, weights, blocks, stored, _HORIZONS[atom])
                scale = np.float32(min(1.0, evidence / _TRUSTED_BLOCKS) ** 3 / np.sqrt(square))
                for band in range(bands):
                    spectra[window, atom, band] = scale * total[band]
    counters[0], counters[1], counters[2] = gathered, stored, since_silence
    counters[3] = seen + len(frames)


@inner_kernel
def _weigh_quietest(weights: Floats, quietness: Floats, stored: int, atom: int) -> float:
    """Write each block's weight in an atom's mean, and return their evidence."""
    newest, none = (stored - 1) % _HISTORY, zeros(weights)
    horizon, greatest = filled(weights, _HORIZONS[atom]), none
    for start in range(0, len(weights), LANES):
        ages = newest - load(_ROWS, start)
        ages = if_greater(none, ages, _HISTORY + ages, ages)
        recent = if_greater(horizon, ages, load(quietness, start), none)
        greatest = if_greater(recent, greatest, recent, greatest)
        store(weights, start, recent)
    quietest = lane_max(greatest)
    if not quietest:
        return 0.0
    evidence, lowest, least = none, filled(weights, 1e-2), filled(weights, 1e-3)
    for start in range(0, len(weights), LANES):
        weight = (1 / quietest) * load(weights, start)
        weight = if_greater(weight, lowest, weight, lowest)
        for _ in range(1 + _SHARPNESS[atom]):
            weight = weight * weight
        evidence = evidence + if_greater(weight, least, weight, none)
        store(weights, start, if_greater(weight, least, quietest * (weight - least), none))
    return float(lane_sum(evidence))


@inner_kernel
def _weighted_sum(
    total: Floats, weights: Floats, blocks: Floats, stored: int, horizon: int
) -> float:
    """Write the weighted sum of the blocks within the horizon, and return its squared norm."""
    width, squares = len(total), zeros(total)
    oldest = max(0, stored - horizon) // 4 * 4
    for column in range(0, width, LANES):
        # Four sums do not wait for each other.
        a = b = c = d = zeros(total)
        row = oldest % _HISTORY
        for _ in range(oldest, min(stored, oldest + _HISTORY), 4):
            start = row * width + column
            a = a + weights[np.uint64(row)] * load(blocks, start)
            b = b + weights[np.uint64(row + 1)] * load(blocks, start + width)
            c = c + weights[np.uint64(row + 2)] * load(blocks, start + 2 * width)
            d = d + weights[np.uint64(row + 3)] * load(blocks, start + 3 * width)
            row = row + 4 if row + 4 < _HISTORY else 0
        a = (a + b) + (c + d)
        store(total, column, a)
        squares = squares + a * a
    return float(lane_sum(squares))


@kernel
def _correlate(gram: Floats, spectra: Floats, steady: Floats, scale: float) -> None:
    """Fill the Gram rows of these spectra, and then ``scale`` them to one frame of an atom."""
    windows, count, bands = spectra.shape
    sums = np.empty(len(steady) * PANEL, np.float32)
    for window in range(windows):
        own = spectra[window]
        for atom in range(count):
            for panel in range(len(steady)):
                row_times_panel(own[atom], steady, panel, sums, panel * PANEL)
            copy_row(gram[window, atom], sums[: gram.shape[2] - count])
            for other in range(count):
                total = np.float32(0)
                for band in range(bands):
                    total += own[atom, band] * own[other, band]
                gram[window, atom, other - count] = total
        for atom in range(count):
            for band in range(bands):
                own[atom, band] *= np.float32(scale)
