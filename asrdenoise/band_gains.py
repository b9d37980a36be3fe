"""Gains on the denoiser's mel bands, as they apply to the bins of any FFT."""

from typing import Any, NamedTuple

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.compiled import inner_kernel, kernel


class BandGains(NamedTuple):
    """A bin's gain is linear between those of the two bands around it."""

    by_band: Floats  # (bands, frames), float32
    positions: Floats  # (bins,), from ``Bands.positions``

    def by_bin(self) -> Floats:
        """(bins, frames)."""
        gains = np.empty((len(self.positions), self.by_band.shape[1]), np.float32)
        _interpolate_all(gains, self.by_band, self.positions)
        return gains


@inner_kernel
def interpolated(by_band: Floats, position: float, frame: int) -> Any:
    """One frame's gain on the bin at ``position``."""
    band = np.uint64(min(int(position), len(by_band) - 2))
    share = np.float32(position - band)
    below, above = by_band[band, frame], by_band[band + np.uint64(1), frame]
    return (np.float32(1) - share) * below + share * above


@kernel
def _interpolate_all(gains: Floats, by_band: Floats, positions: Floats) -> None:
    for index, position in enumerate(positions):
        for frame in range(gains.shape[1]):
            gains[index, frame] = interpolated(by_band, position, frame)
