"""One pass of the method: windows, their sparse fit, and the recombination."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from asrdenoise.arrays import Bools, Floats
from asrdenoise.compiled import kernel
from asrdenoise.dictionary.partitioned import Dictionary
from asrdenoise.dictionary.recording import NoiseTracker
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features.framing import mirrored
from asrdenoise.logarithm import log
from asrdenoise.products import add_rows, copy_row, list_nonzeros, peak
from asrdenoise.recombine import Recombiner, combination_weights
from asrdenoise.settings import FitSettings
from asrdenoise.solvers.protocol import OwnAtoms, Problem, Solver
from asrdenoise.windows import Windows

# Is shown each batch's coefficients, and its speech and noise parts in scaled magnitudes.
Observer = Callable[[Floats, Floats, Floats], None]

_SILENT = np.float32(1e-30)


class FitPass:
    """Turns a stream of scaled band magnitudes into log gains, a window behind them."""

    def __init__(
        self,
        dictionary: Dictionary,
        solver: Solver,
        settings: FitSettings,
        observer: Observer | None = None,
    ) -> None:
        _, frames, self._bands = dictionary.atoms.shape
        self.windows, taper, anchor = _windowing(
            frames, settings.hop, settings.combine, settings.coupling
        )
        self._dictionary, self._solver, self._settings = dictionary, solver, settings
        self._observer = observer
        self._framer = self.windows.framer()
        self._tracker = NoiseTracker(dictionary)
        self._recombiner = Recombiner(self.windows, taper, anchor, self._bands)
        self._solver_state: Any = None

    def push(self, magnitudes: Floats, *, last: bool) -> Floats:
        """From (frames, views, bands): the mix, then any channels. Returns (frames, bands)."""
        framer, bands = self._framer, self._bands
        framer.push(magnitudes, last=last)
        count, length, hop = framer.ready, framer.length, framer.shift
        own = self._tracker.push(magnitudes, framer.taken * hop - framer.lead + length, hop, count)
        if not count:
            return np.empty((0, bands), np.float32)
        views = np.empty((magnitudes.shape[1], count, length * bands), np.float32)
        norms = np.empty(count, np.float32)
        _unit_windows(views, norms, *framer.take_unpadded(count), hop)
        predictions = self._predict(views, norms, own).reshape(count, length, bands)
        return self._recombiner.push(predictions, framer.received, last=last)

    def _predict(self, views: Floats, norms: Floats, own: OwnAtoms) -> Floats:
        signals = views[0]
        channels = views[1:].transpose(1, 0, 2) if len(views) > 1 else None
        problem = Problem(
            self._dictionary.basis, signals, True, own, channels, True, self._solver_state
        )
        basis, settings, floor = problem.basis, self._settings, self._settings.floor
        if settings.fit == "mfcc":
            from asrdenoise.cepstral_fit import fit_cepstra

            coefficients, speech, noise = fit_cepstra(problem, self._bands, self._solve)
        else:
            coefficients = self._solve(problem)
            speech, noise = np.empty(signals.shape, np.float32), np.empty(signals.shape, np.float32)
            _parts(speech, noise, coefficients, basis.atoms, basis.background, own.periods)
        if self._observer:
            self._observer(coefficients, speech * norms[:, None], noise * norms[:, None])
        if settings.prediction == "plain":
            # The cap only matters in cells that are all but empty, as beside digital silence.
            logs: Floats = np.log(np.clip(speech / (signals + _SILENT), floor, 10))
            return logs
        _to_log_mask(speech, noise, float(floor))
        return speech

    def _solve(self, problem: Problem) -> Floats:
        solution = self._solver.solve(problem)
        self._solver_state = solution.state
        coefficients = np.ascontiguousarray(solution.coefficients, np.float32)
        expected = (len(problem.signals), problem.own_gram.shape[2])
        if coefficients.shape != expected or not peak(coefficients) < np.inf:
            raise AsrDenoiseError(f"the solver must return finite coefficients of shape {expected}")
        return coefficients


@lru_cache
def _windowing(
    frames: int, hop: int, combine: str, coupling: float
) -> tuple[Windows, Floats, float]:
    windows = Windows(frames, hop)
    return windows, *combination_weights(combine, windows, coupling)


@kernel
def _unit_windows(unit: Floats, norms: Floats, held: Floats, start: int, hop: int) -> None:
    """Fill ``unit``, (views, windows, frames * bands), with windows of ``held`` from ``start`` on.

    Each is divided by its first view's norm, which goes to ``norms``.
    """
    views, count, size = unit.shape
    bands = held.shape[2]
    for window in range(count):
        for view in range(views):
            row = unit[view, window]
            for frame in range(size // bands):
                source = mirrored(start + window * hop + frame, len(held))
                copy_row(row[frame * bands :], held[source, view])
            if view == 0:
                square = 0.0
                for cell in range(size):
                    square += np.float64(row[cell]) ** 2
                norms[window] = np.sqrt(square)
            scale = np.float32(1) / max(norms[window], _SILENT)
            for cell in range(size):
                row[cell] *= scale


@kernel
def _parts(
    speech: Floats,
    noise: Floats,
    coefficients: Floats,
    atoms: Floats,
    background: Bools,
    periods: Floats,
) -> None:
    """Fill in each window's speech and noise, at the cost of its few active atoms."""
    stored, (_, own, bands), one = len(atoms), periods.shape, np.float32(1)
    steady = np.empty(bands, np.float32)
    chosen, factors = np.empty((2, stored), np.int32), np.empty((2, stored), np.float32)
    for window, row in enumerate(coefficients):
        steady.fill(0)
        speech[window].fill(0)
        for atom in range(own):
            for band in range(bands):
                steady[band] += row[stored + atom] * periods[window, atom, band]
        for start in range(0, noise.shape[1], bands):
            copy_row(noise[window, start:], steady)
        spoken = noisy = 0
        for slot in range(list_nonzeros(row[:stored], chosen[0], factors[0])):
            atom, factor = chosen[0, slot], factors[0, slot]
            chosen[0, spoken] = chosen[1, noisy] = atom
            factors[0, spoken] = factors[1, noisy] = factor
            spoken, noisy = spoken + (not background[atom]), noisy + background[atom]
        add_rows(speech[window], atoms, chosen[0], factors[0], spoken, one)
        add_rows(noise[window], atoms, chosen[1], factors[1], noisy, one)


@kernel
def _to_log_mask(speech: Floats, noise: Floats, floor: float) -> None:
    """Overwrite ``speech`` with the logarithm of its share."""
    least = max(np.float32(floor), _SILENT)
    shares, rest = speech.reshape(-1), noise.reshape(-1)
    for cell in range(len(shares)):
        part = max(shares[cell], _SILENT)
        shares[cell] = log(max(part / (part + max(rest[cell], _SILENT)), least))
