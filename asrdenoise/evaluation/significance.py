"""Confidence intervals and a paired test, over source utterances.

A source recurs in every noise and at every SNR, and its copies share their errors. Taking them
as independent would make the intervals several times too narrow.
"""

from typing import NamedTuple

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.evaluation.results import Result, Selection, in_average

DRAWS = 2000
_DRAWS_AT_ONCE = 100


class Comparison(NamedTuple):
    """One accuracy minus another, its 95% interval, and the two-sided p-value of no difference."""

    difference: float
    low: float
    high: float
    p_value: float


class Resampled:
    """A result's average accuracy, under a bootstrap that is the same for every result."""

    def __init__(self, result: Result, selection: Selection = in_average) -> None:
        weights = result.weights(selection)
        if not weights.any():
            raise AsrDenoiseError("no test condition is selected; choose one that the corpus has")
        cells = [cell for cell, weight in zip(result.cells(), weights, strict=True) if weight]
        sources = sorted({each.source for condition, _ in cells for each in condition.utterances})
        rows = {source: row for row, source in enumerate(sources)}
        self._weights = 100 * weights[weights > 0]
        self._words, self._errors = np.zeros((2, len(sources), len(cells)))
        for column, (condition, counts) in enumerate(cells):
            where = [rows[utterance.source] for utterance in condition.utterances], column
            np.add.at(self._words, where, counts[:, 0])
            np.add.at(self._errors, where, counts[:, 1:].sum(axis=1))
        rng = np.random.default_rng(0)
        uniform = np.full(len(sources), 1 / len(sources))
        self._draws = np.concatenate(
            [
                self._accuracies(rng.multinomial(len(sources), uniform, _DRAWS_AT_ONCE))
                for _ in range(DRAWS // _DRAWS_AT_ONCE)
            ]
        )

    def interval(self) -> tuple[float, float]:
        """Return the 95% percentile interval."""
        return _central(self._draws)

    def compare(self, other: Resampled) -> Comparison:
        """Compare with ``other``. The test swaps the two front ends at random for each source."""
        if not np.array_equal(self._words, other._words):
            raise AsrDenoiseError(
                "a paired test needs the same utterances; use one corpus for both"
            )
        gains = (other._errors - self._errors) / self._words.sum(axis=0) @ self._weights
        rng = np.random.default_rng(0)
        swapped = np.concatenate(
            [
                rng.choice([-1.0, 1.0], (_DRAWS_AT_ONCE, len(gains))) @ gains
                for _ in range(DRAWS // _DRAWS_AT_ONCE)
            ]
        )
        as_large = int(np.count_nonzero(np.abs(swapped) >= abs(gains.sum()) - 1e-9))
        low, high = _central(self._draws - other._draws)
        return Comparison(float(gains.sum()), low, high, (as_large + 1) / (DRAWS + 1))

    def _accuracies(self, repeats: np.ndarray) -> Floats:
        rates = (repeats @ self._errors) / np.maximum(repeats @ self._words, 1)
        accuracies: Floats = (1 - rates) @ self._weights
        return accuracies


def _central(draws: Floats) -> tuple[float, float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)
