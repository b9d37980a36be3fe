"""From log-mel values to a row of features."""

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.features.config import FeatureConfig


def cosine_transform(bands: int, rows: int, *, orthonormal: bool) -> Floats:
    """The first ``rows`` rows of the DCT-II, (rows, bands)."""
    basis: Floats = np.cos(np.pi * np.outer(np.arange(rows), np.arange(bands) + 0.5) / bands)
    if orthonormal:
        basis *= np.sqrt(2 / bands)
        basis[0] /= np.sqrt(2)
    return basis


def output_matrix(config: FeatureConfig) -> Floats:
    """The linear map from [log-mel values, log energy] to the features, (width, bands + 1)."""
    orthonormal = config.dct == "orthonormal"
    cosines = cosine_transform(config.bands, config.cepstra + 1, orthonormal=orthonormal)
    if config.dct == "htk":
        cosines *= np.sqrt(2 / config.bands)
    elif config.dct == "legacy":
        cosines /= config.bands
        cosines[:, 0] /= 2
    if config.lifter:
        order = np.arange(config.cepstra + 1)[:, None]
        cosines *= 1 + config.lifter / 2 * np.sin(np.pi * order / config.lifter)
    cosines = np.pad(cosines, ((0, 0), (0, 1)))
    unchanged = np.eye(config.bands + 1)
    parts = {
        "c0": cosines[:1],
        "cepstra": cosines[1:],
        "bands": unchanged[:-1],
        "energy": unchanged[-1:],
    }
    return np.concatenate([parts[name] for name in config.columns])
