"""A waveform from samples and a gain on each FFT bin."""

import numpy as np
import scipy  # its subpackages load at their first use

from asrdenoise.analysis import FRAME_RATE, hann
from asrdenoise.arrays import Floats
from asrdenoise.band_gains import BandGains
from asrdenoise.features.framing import Framer

_OVERLAP = 3


class Synthesizer:
    """Weighted overlap-add. With a gain of 1 it returns its input, sample for sample."""

    def __init__(self, rate: int) -> None:
        shift = round(rate / FRAME_RATE)
        length = _OVERLAP * shift
        self.rate = rate
        # The spare points take the tails of the gain's impulse response.
        self.fft_size: int = scipy.fft.next_fast_len(length + shift, real=True)
        self.framer = Framer(
            length,
            shift,
            lambda samples: -(-samples // shift) + _OVERLAP - 1,
            lead=length - shift,
            padding="symmetric",
        )
        self._window = hann(length)
        coverage = np.square(self._window).reshape(_OVERLAP, shift).sum(axis=0)
        self._inverse_window = self._window.reshape(_OVERLAP, shift) / coverage
        self._tail = np.zeros((_OVERLAP - 1, shift), np.float32)

    def push(self, samples: Floats, *, last: bool) -> None:
        self.framer.push(samples, last=last)

    def take(self, frames: int, gains: BandGains | None) -> Floats:
        """The samples that the next ``frames`` frames complete."""
        framer = self.framer
        position = framer.taken * framer.shift - framer.lead
        shaped = framer.take(frames) * self._window
        if gains is not None:
            spectra = scipy.fft.rfft(shaped, self.fft_size) * gains.by_bin().T
            shaped = scipy.fft.irfft(spectra, self.fft_size)[:, : framer.length]
        parts = shaped.reshape(frames, _OVERLAP, framer.shift) * self._inverse_window
        sums = np.concatenate([self._tail, np.zeros((frames, framer.shift), np.float32)])
        for part in range(_OVERLAP):
            sums[part : part + frames] += parts[:, part]
        self._tail = sums[frames:]
        return sums[:frames].ravel()[max(0, -position) : max(0, framer.received - position)]
