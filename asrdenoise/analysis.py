"""The spectra and mel bands that the denoiser works on, whatever the recognizer's features.

A 32 ms Hann frame has bins 31.25 Hz apart at every sample rate. So audio is never resampled for
analysis, and the narrow band (to 4 kHz) is simply the lower part of the wide one (to 8 kHz).
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.band_gains import BandGains
from asrdenoise.compiled import kernel
from asrdenoise.features.filters import mel_spaced
from asrdenoise.features.framing import Framer
from asrdenoise.products import sparse_product
from asrdenoise.spectra import magnitude_spectra

BIN_HZ = 31.25
FRAME_RATE = 100
NARROW, WIDE = 8000, 16000
BAND_COUNTS = {NARROW: 23, WIDE: 31}
BUILTIN_FOLDER = Path(__file__).parent / "builtin"
_LOW_HZ = 64.0
# Frames are centred where a recognizer's 25 ms frames are.
_NOMINAL_SECONDS = 0.025


def bandwidth_of(highest_hz: float) -> int:
    """The bandwidth, named by its sample rate, that suits content up to ``highest_hz``."""
    return WIDE if highest_hz >= 6000.5 else NARROW


@dataclass(frozen=True, eq=False)
class Bands:
    """A mel filter bank over the analysis bins, (bands, bins)."""

    filters: Floats

    @cached_property
    def sample_rate(self) -> int:
        return round((int(self.filters.shape[1]) - 1) * BIN_HZ * 2)

    @cached_property
    def centres(self) -> Floats:
        """Each band's centre of gravity in Hz."""
        hertz: Floats = self.filters @ np.arange(self.filters.shape[1]) / self.filters.sum(1)
        return hertz * BIN_HZ

    def __len__(self) -> int:
        return len(self.filters)

    def __call__(self, spectra: Floats) -> Floats:
        """Band magnitudes, (..., bands), from bin magnitudes."""
        sums = np.empty((*spectra.shape[:-1], len(self.filters)), spectra.dtype)
        by_bin = np.ascontiguousarray(spectra.reshape(-1, spectra.shape[-1]).T)
        _sum_by_band(sums.reshape(-1), np.ascontiguousarray(self.filters, spectra.dtype), by_bin)
        return sums

    @lru_cache(maxsize=32)  # noqa: B019  (a few small banks may outlive their dictionaries)
    def positions(self, rate: int, fft_size: int) -> Floats:
        """Where each bin of another FFT lies among the bands: 2.5 is midway from 2 to 3."""
        hertz = np.fft.rfftfreq(fft_size, 1 / rate)
        return np.interp(hertz, self.centres, np.arange(len(self)))

    def to_bins(self, rate: int, fft_size: int) -> Floats:
        """The map, (bands, bins), that interpolates a gain to another FFT's bins."""
        bands = np.eye(len(self), dtype=np.float32)
        return BandGains(bands, self.positions(rate, fft_size)).by_bin().T


@kernel
def _sum_by_band(sums: Floats, filters: Floats, spectra: Floats) -> None:
    """``sums = (filters @ spectra).T.ravel()``."""
    by_band = sparse_product(filters, spectra)
    for band in range(len(filters)):
        for frame in range(spectra.shape[1]):
            sums[np.uint64(frame * len(filters) + band)] = by_band[band, frame]


@lru_cache
def standard_bands(bandwidth: int) -> Bands:
    """ETSI's 23 bands from 64 Hz to 4 kHz, continued at their spacing for the wide band."""
    import librosa

    count = BAND_COUNTS[bandwidth]
    narrow_edges = np.log1p(mel_spaced(_LOW_HZ, NARROW / 2, BAND_COUNTS[NARROW] + 2) / 700)
    top = narrow_edges[0] + (count + 1) * (narrow_edges[1] - narrow_edges[0])
    filters = librosa.filters.mel(
        sr=bandwidth,
        n_fft=round(bandwidth / BIN_HZ),
        n_mels=count,
        fmin=_LOW_HZ,
        fmax=700 * np.expm1(top),
        htk=True,
        norm=None,
    )
    return Bands(filters.astype(np.float32))


@lru_cache(maxsize=16)
def hann(length: int, height: float = 1.0) -> Floats:
    """The periodic Hann window, which keeps a DC offset out of every band."""
    return np.hanning(length + 1)[:-1].astype(np.float32) * np.float32(height)


class Analyzer:
    """Magnitude spectra, (frames, channels, bins), of (samples, channels) audio."""

    def __init__(self, rate: int, bandwidth: int) -> None:
        length, shift = round(rate / BIN_HZ), round(rate / FRAME_RATE)
        nominal = round(rate * _NOMINAL_SECONDS)
        self.rate = rate
        self.framer = Framer(
            length,
            shift,
            lambda samples: max(1, 1 + (samples - nominal) // shift),
            lead=(length - nominal) // 2,
            padding="symmetric",
        )
        self._window = hann(length, 2 / length)
        self._bins = round(bandwidth / 2 / BIN_HZ) + 1

    def take(self) -> Floats:
        """The spectra of all frames that are complete."""
        frames = self.framer.take(self.framer.ready)
        count, length, channels = frames.shape
        rows = frames.transpose(0, 2, 1).reshape(count * channels, length)
        by_bin = magnitude_spectra(rows, self._window, length)[: self._bins]
        if missing := self._bins - len(by_bin):
            by_bin = np.pad(by_bin, ((0, missing), (0, 0)))
        return by_bin.T.reshape(count, channels, self._bins)


def spectrogram(samples: Floats, rate: int, bandwidth: int) -> Floats:
    """The magnitude spectra, (frames, bins), of a whole mono recording."""
    analyzer = Analyzer(rate, bandwidth)
    analyzer.framer.push(np.asarray(samples, np.float32)[:, None], last=True)
    return analyzer.take()[:, 0]
