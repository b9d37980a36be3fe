"""Noise atoms from the recording itself, from its past alone.

Each is a steady spectrum: a mean of the quietest recent moments. The weights in that mean are
smooth, so rounding cannot flip a choice, and old moments leave, so the atoms follow the noise.
"""

import numpy as np

from asrdenoise.arrays import Floats, Ints
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.dictionary.partitioned import Dictionary
from asrdenoise.lanes import LANES
from asrdenoise.products import FixedMatrix, add_rows
from asrdenoise.solvers.protocol import OwnAtoms

# What was heard in this very recording is the likeliest noise, and so the cheapest.
_PENALTY = 0.35
_BLOCK_FRAMES = 4
# For each atom: how many blocks it looks back, and how sharply it prefers the quietest.
_HORIZONS = np.array([100, 100, 25])
_SHARPNESS = np.array([3, 1, 2])
_HISTORY = int(_HORIZONS.max())
# Blocks near the quietest level that it takes to trust an atom. Noise stays at its level, whereas
# speech at the first sample passes through many.
_TRUSTED_BLOCKS = 3.0


class NoiseTracker:
    """Follows a recording's frames, and gives each window the atoms known at its last frame."""

    def __init__(self, dictionary: Dictionary) -> None:
        bands = len(dictionary.bands)
        self._frames = dictionary.window_frames
        cache = dictionary.basis.cache
        if "steady" not in cache:
            steady = dictionary.atoms.sum(axis=1).T / np.sqrt(self._frames)
            cache["steady"] = FixedMatrix(steady.astype(np.float32))
        self._steady_correlation: FixedMatrix = cache["steady"]
        # A ring of blocks, and after it the one that is being filled.
        self._blocks = np.zeros((_HISTORY + 1, bands + -bands % LANES), np.float32)
        self._levels = np.full(_HISTORY, np.inf, np.float32)
        self._counters = np.zeros(3, np.int64)
        self._waiting = np.empty((0, bands), np.float32)
        self._consumed = 0

    def push(self, frames: Floats) -> None:
        """Append (frames, bands) scaled magnitudes."""
        self._waiting = np.concatenate([self._waiting, frames])

    def atoms(self, ends: Ints) -> OwnAtoms:
        """The atoms for windows that end before these frames, which must not decrease."""
        stops = np.minimum(ends - self._consumed, len(self._waiting))
        spectra = _track(self._waiting, stops, self._blocks, self._levels, self._counters)
        self._waiting = self._waiting[stops[-1] :]
        self._consumed += int(stops[-1])
        shared = self._steady_correlation.applied_to(spectra.reshape(-1, spectra.shape[2]))
        atoms, gram = _steady_atoms(spectra, shared, self._frames)
        return OwnAtoms(atoms, gram, _PENALTY)


@kernel
def _track(frames: Floats, stops: Ints, blocks: Floats, levels: Floats, counters: Ints) -> Floats:
    """Spectra, (windows, atoms, bands), whose norm is the trust in them."""
    bands = frames.shape[1]
    spectra = np.zeros((len(stops), len(_HORIZONS), bands), np.float32)
    weights, total = np.empty(_HISTORY, np.float32), np.empty(blocks.shape[1], np.float32)
    rows = np.empty(_HISTORY, np.int32)
    filled, stored, since_silence = counters[0], counters[1], counters[2]
    frame = 0
    for window in range(len(stops)):
        while frame < stops[window]:
            loudness = np.float32(0)
            for band in range(bands):
                blocks[_HISTORY, band] += frames[frame, band]
                loudness += frames[frame, band]
            frame += 1
            filled += 1
            # Frames that overlap digital silence are quieter than any real noise: drop them on
            # both of its sides.
            if loudness < 1e-25:
                levels[(stored - 1) % _HISTORY] = np.inf
                since_silence = -_BLOCK_FRAMES
            since_silence += 1
            if since_silence > 0 and filled == _BLOCK_FRAMES:
                level = np.float32(0)
                block = blocks[stored % _HISTORY]
                for band in range(len(block)):
                    block[band] = blocks[_HISTORY, band]
                    level += np.sqrt(block[band])
                levels[stored % _HISTORY] = level * level
                stored += 1
            if since_silence <= 0 or filled == _BLOCK_FRAMES:
                filled = 0
                for band in range(bands):
                    blocks[_HISTORY, band] = 0
        for atom in range(len(_HORIZONS)):
            count, evidence = _quietest(levels, stored, atom, weights, rows)
            if count:
                total[:] = 0
                add_rows(total, blocks, rows, weights, count, np.float32(1))
                square = np.float32(0)
                for band in range(len(total)):
                    square += total[band] ** 2
                scale = np.float32(min(1.0, evidence / _TRUSTED_BLOCKS) ** 3 / np.sqrt(square))
                for band in range(bands):
                    spectra[window, atom, band] = scale * total[band]
    counters[0], counters[1], counters[2] = filled, stored, since_silence
    return spectra


@inner_kernel
def _quietest(
    levels: Floats, stored: int, atom: int, weights: Floats, rows: Ints
) -> tuple[int, float]:
    """List the blocks of an atom's mean and their weights; return their count and evidence."""
    newest, quietest = (stored - 1) % _HISTORY, np.float32(np.inf)
    for row in range(_HISTORY):
        age = newest - row if row <= newest else newest - row + _HISTORY
        weights[row] = levels[row] if age < _HORIZONS[atom] else np.float32(np.inf)
    for row in range(_HISTORY):
        quietest = min(quietest, weights[row])
    if quietest == np.inf:
        return 0, 0.0
    for row in range(_HISTORY):
        weights[row] = max(quietest / weights[row], np.float32(1e-2)) ** 2
    for _ in range(_SHARPNESS[atom]):
        for row in range(_HISTORY):
            weights[row] *= weights[row]
    count, evidence, least = np.uint64(0), np.float32(0), np.float32(1e-3)
    for row in range(_HISTORY):
        weight = weights[row]
        rows[count], weights[count] = row, (weight - least) / quietest
        count += np.uint64(weight > least)
        evidence += weight * np.float32(weight > least)
    return int(count), float(evidence)


@kernel
def _steady_atoms(spectra: Floats, shared: Floats, frames: int) -> tuple[Floats, Floats]:
    windows, count, bands = spectra.shape
    stored = shared.shape[1]
    atoms = np.empty((windows, count, frames * bands), np.float32)
    gram = np.zeros((windows, count, stored + count), np.float32)
    height = np.float32(1 / np.sqrt(frames))
    for window in range(windows):
        for atom in range(count):
            spectrum, row = spectra[window, atom], atoms[window, atom]
            for frame in range(frames):
                for band in range(bands):
                    row[np.uint64(frame * bands + band)] = height * spectrum[band]
            for other in range(stored):
                gram[window, atom, other] = shared[window * count + atom, other]
            for other in range(count):
                for band in range(bands):
                    product = spectrum[band] * spectra[window, other, band]
                    gram[window, atom, stored + other] += product
    return atoms, gram
