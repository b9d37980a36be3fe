"""The windowing matrices R_i, which pick overlapping runs of frames from a feature matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features.framing import Framer

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Windows:
    """Windows of ``length`` frames, every ``hop`` frames, with both edges reflected."""

    length: int = 20
    hop: int = 6

    def __post_init__(self) -> None:
        # With less overlap, a reflected edge would reach frames that a stream has already sent.
        if not 1 <= self.hop <= self.length // 3:
            raise AsrDenoiseError(f"hop is {self.hop}; use 1 to {self.length // 3} frames")

    @cached_property
    def lead(self) -> int:
        """How many frames before the recording the first window starts."""
        # An even number, so that windows end where the guide's steps of two frames do.
        return (self.length - self.hop + 2) // 4 * 2

    def count(self, frames: int) -> int:
        return -(-frames // self.hop)

    def framer(self) -> Framer:
        """The operator for a stream: it returns windows as strided views."""
        return Framer(self.length, self.hop, self.count, lead=self.lead, padding="symmetric")

    def extract(self, features: Floats) -> Floats:
        """All windows, (windows, length, bands), of a (frames, bands) matrix."""
        framer = self.framer()
        framer.push(features, last=True)
        return framer.take(framer.ready)

    # Quoted, since inspect.signature would look the name up, and SciPy is imported late.
    def matrices(self, frames: int) -> list["csr_array"]:  # noqa: UP037
        """Each R_i, (frames, length): for Y of (bands, frames), ``Y @ R_i`` is window i."""
        from scipy.sparse import csr_array

        ones, columns = np.ones(self.length), np.arange(self.length)
        return [
            csr_array((ones, (rows, columns)), shape=(frames, self.length))
            for rows in self.extract(np.arange(frames, dtype=float)).astype(int)
        ]
