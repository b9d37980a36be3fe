"""Phone states for clean speech that has no labels, as the built-in guide hears them.

That guide was trained to tell English phones apart, so one linear layer reads them from its units.
They need not be right, only the same for the same sound, whoever says it.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from asrdenoise.analysis import BUILTIN_FOLDER, FRAME_RATE, NARROW, spectrogram, standard_bands
from asrdenoise.arrays import Floats, Ints
from asrdenoise.guide.inputs import GuideInputs
from asrdenoise.guide.network import LATE_FRAMES, STEP_FRAMES, Guide, builtin_guide
from asrdenoise.guide.trainable import Network
from asrdenoise.io.store import load_store, save_store

_FILE_NAME, _KIND = "phones.npz", "phone readout"
# The guide expects a background, and a pause in which to measure it.
_HISS, _PAUSE_FRAMES = 0.01, 20


class PhoneReader(NamedTuple):
    """A guide, and the layer that reads states from the units of that guide alone."""

    guide: Guide
    weights: Floats
    biases: Floats

    @classmethod
    def builtin(cls) -> PhoneReader:
        return cls(builtin_guide(), **load_store(BUILTIN_FOLDER / _FILE_NAME, _KIND, 1)[1])

    def save_as_builtin(self) -> None:
        self.guide.save(BUILTIN_FOLDER / "guide.npz")
        layer = {"weights": self.weights, "biases": self.biases}
        save_store(BUILTIN_FOLDER / _FILE_NAME, _KIND, 1, {}, layer)

    def states(self, speech: Iterable[Floats], rate: int) -> list[Ints]:
        """Each recording's state every 10 ms."""
        return [
            (units @ self.weights + self.biases).argmax(axis=1)
            for units in late_units(self.guide, speech, rate)
        ]


def late_units(guide: Guide, speech: Iterable[Floats], rate: int) -> Iterator[Floats]:
    """Each recording's (frames, units) in the late head, from the band to 4 kHz."""
    network = Network.from_guide(guide).requires_grad_(False)
    bands, rng = standard_bands(NARROW), np.random.default_rng(0)
    margins = np.array([_PAUSE_FRAMES, LATE_FRAMES + 2 * STEP_FRAMES]) * rate // FRAME_RATE
    for samples in speech:
        padded = np.pad(samples, margins)
        padded += _HISS * padded.std() * rng.standard_normal(len(padded), np.float32)
        spectra = spectrogram(padded, rate, NARROW)
        spectra = spectra[: len(spectra) // STEP_FRAMES * STEP_FRAMES]
        inputs = torch.from_numpy(GuideInputs(bands)(spectra, bands(spectra)))
        units = network(inputs[None]).units[0].numpy().repeat(STEP_FRAMES, axis=0)
        # A frame is centred one frame after its start.
        yield units[_PAUSE_FRAMES - 1 :][: len(samples) * FRAME_RATE // rate + 1]
