"""Diagonal Gaussian mixtures, one for each HMM state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asrdenoise.arrays import Floats, Ints

_SPLIT_DEVIATIONS = 0.2
_MIN_OCCUPANCY = 2.0
_MIN_WEIGHT = 1e-4
# exp() of less is lost in a float32 sum, and is slow once it turns subnormal.
_NEGLIGIBLE = np.float32(-30.0)


def moments(frames: Floats) -> Floats:
    """Return [1, x, x^2] for each frame: a log density is linear in it, and EM sums it."""
    return np.hstack([np.ones((len(frames), 1)), frames, frames**2], dtype=np.float32)


@dataclass(frozen=True)
class Mixtures:
    """``weights`` is (components, states); ``means`` and ``variances`` add an axis of features."""

    weights: Floats
    means: Floats
    variances: Floats

    @classmethod
    def flat(cls, states: int, dimension: int) -> Mixtures:
        shape = (1, states, dimension)
        return cls(np.ones(shape[:2]), np.zeros(shape), np.ones(shape))

    @cached_property
    def coefficients(self) -> Floats:
        """Each weighted component's log density, as a linear form in :func:`moments`."""
        spread = np.log(2 * np.pi * self.variances) + self.means**2 / self.variances
        constant = np.log(self.weights) - spread.sum(axis=2) / 2
        parts = [constant[..., None], self.means / self.variances, -0.5 / self.variances]
        return np.concatenate(parts, axis=2, dtype=np.float32)

    def log_likelihoods(self, frame_moments: Floats, states: Ints | slice = slice(None)) -> Floats:
        """Return the (states, frames) log densities."""
        forms = self.coefficients[:, states]
        flat = forms.reshape(-1, forms.shape[2]) @ frame_moments.T
        scores = flat.reshape(*forms.shape[:2], len(frame_moments))
        best: Floats = scores.max(axis=0)
        if len(scores) > 1:
            scores -= best
            np.maximum(scores, _NEGLIGIBLE, out=scores)
            best += np.log(np.exp(scores, out=scores).sum(axis=0))
        return best

    def reestimated(self, sums: Floats, variance_floor: float) -> Mixtures:
        """Apply EM's update to summed moments; a component that saw too little keeps its shape."""
        occupancy = sums[..., :1]
        means, squares = np.split(sums[..., 1:] / np.maximum(occupancy, _MIN_OCCUPANCY), 2, axis=2)
        seen = occupancy >= _MIN_OCCUPANCY
        weights = occupancy[..., 0] + _MIN_WEIGHT * (1 + occupancy[..., 0].sum(axis=0))
        return Mixtures(
            weights / weights.sum(axis=0),
            np.where(seen, means, self.means),
            np.where(seen, np.maximum(squares - means**2, variance_floor), self.variances),
        )

    def grown(self, components: int) -> Mixtures:
        """Split each state's heaviest component until it has ``components``."""
        if len(self.weights) >= components:
            return self
        heaviest = self.weights.argmax(axis=0), np.arange(self.weights.shape[1])
        step = _SPLIT_DEVIATIONS * np.sqrt(self.variances[heaviest])
        weights, means = self.weights.copy(), self.means.copy()
        weights[heaviest] /= 2
        means[heaviest] -= step
        return Mixtures(
            np.vstack([weights, weights[heaviest][None]]),
            np.vstack([means, (self.means[heaviest] + step)[None]]),
            np.vstack([self.variances, self.variances[heaviest][None]]),
        ).grown(components)
