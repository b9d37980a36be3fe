"""A stand-in for the user's recognizer, by whose mistakes the guide is trained.

The squared error of a spectrum counts every cell alike, but a recognizer only needs each frame to
be nearer to its own state than to the others. So Gaussian mixtures are fitted to the cepstra of
clean speech, one for each state of the labels, and are asked to recognise the denoised frames.
"""

import warnings
from collections.abc import Iterable

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from asrdenoise.features.cepstra import cosine_transform
from asrdenoise.features.postprocess import add_deltas

_CEPSTRA = 13
# Mixtures have digital silence where a clean recording has a background, about this far down.
_BACKGROUND = 0.02
_GAUSSIANS, _MOST_FRAMES, _LEAST_FRAMES = 3, 3000, 30
_VARIANCE_FLOOR = 0.3
# Frames are far from independent, so their likelihoods are overconfident.
_ACOUSTIC_SCALE, _PRIOR_SCALE = 0.25, 0.5
_UNHEARD = -30.0


class Listener:
    """Scores the states of (examples, frames, bands) magnitudes, relative to the speech level."""

    def __init__(self, clean: torch.Tensor, states: torch.Tensor, count: int) -> None:
        _, frames, bands = clean.shape
        self._cosines = torch.tensor(cosine_transform(bands, _CEPSTRA, orthonormal=True).T).float()
        # Mean removal and deltas are linear, so what they make of the identity is their matrix.
        over_time = add_deltas(np.eye(frames, dtype=np.float32) - 1 / frames)
        self._over_time = torch.from_numpy(over_time).reshape(frames, -1, frames)
        features, states = self._features(clean).flatten(0, 1), states.flatten()
        spread = features.std(dim=0) + 1e-6
        by_state = [(features[states == state] / spread).numpy() for state in range(count)]
        weights, means, variances = _fitted(by_state)
        self._slopes = torch.cat([means / variances / spread, -0.5 / variances / spread**2], dim=2)
        self._offsets = weights - 0.5 * (means**2 / variances + variances.log()).sum(dim=2)
        self._priors = torch.tensor([len(rows) + 1.0 for rows in by_state]).log()

    def __call__(self, magnitudes: torch.Tensor) -> torch.Tensor:
        """(examples, frames, states) logits."""
        features = self._features(magnitudes)
        powers = torch.cat([features, features.square()], dim=2)
        by_gaussian = torch.einsum("efd,gsd->efgs", powers, self._slopes) + self._offsets
        return _ACOUSTIC_SCALE * by_gaussian.logsumexp(dim=2) + _PRIOR_SCALE * self._priors

    def _features(self, magnitudes: torch.Tensor) -> torch.Tensor:
        """Cepstra less their mean, with deltas and accelerations."""
        cepstra = (magnitudes + _BACKGROUND).log() @ self._cosines
        return torch.einsum("fdg,egc->efdc", self._over_time, cepstra).flatten(2)


def _fitted(by_state: list[np.ndarray]) -> Iterable[torch.Tensor]:
    """Log weights, (Gaussians, states), and means and variances, (Gaussians, states, features)."""
    shape = (_GAUSSIANS, len(by_state), by_state[0].shape[1])
    weights, means, variances = np.full(shape[:2], _UNHEARD), np.zeros(shape), np.ones(shape)
    for state, rows in enumerate(by_state):
        if len(rows) < _LEAST_FRAMES:
            continue
        model = GaussianMixture(
            _GAUSSIANS, covariance_type="diag", max_iter=10, reg_covar=1e-3, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(rows[:_MOST_FRAMES].astype(float))
        weights[:, state], means[:, state] = np.log(model.weights_), model.means_
        variances[:, state] = np.maximum(model.covariances_, _VARIANCE_FLOOR)
    return (torch.from_numpy(each).float() for each in (weights, means, variances))
