"""Endless random mixtures of speech and noise, as training examples for the guide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # its subpackages load at their first use
import soxr

from asrdenoise.analysis import BIN_HZ, FRAME_RATE, hann, standard_bands
from asrdenoise.arrays import Floats, Ints
from asrdenoise.guide.inputs import GuideInputs
from asrdenoise.guide.noises import Rng, equalizer, log_uniform, one_of, reverberate, unit_rms

# How often each kind of noise is drawn, relative to the others.
NOISE_SHARES = {
    "babble": 6.0,
    "coloured": 2.0,
    "modulated": 3.0,
    "machine": 1.5,
    "clatter": 2.0,
    "tones": 1.0,
    "music": 1.0,
    "sounds": 1.0,
    "recorded": 14.0,
}
# The states that no label has.
PAUSE, UNKNOWN = 0, -1


class Batch(NamedTuple):
    """By example and frame: the guide's inputs, two sets of band magnitudes, and what is said."""

    inputs: Floats
    noisy: Floats
    clean: Floats
    states: Ints


@dataclass(frozen=True, eq=False)
class Mixer:
    """Draws mixtures at ``rate``, 8000 or 16000, from recordings at ``source_rate``.

    ``states`` may give each recording of speech a number for every 10 ms, which tells what is said.
    """

    speech: Sequence[Floats]
    noises: Mapping[str, Sequence[Floats]]
    source_rate: int
    rate: int
    states: Sequence[Ints] = ()
    noise_shares: Mapping[str, float] = field(default_factory=NOISE_SHARES.copy)
    # Scales, in dB, the random filters that stand for other microphones and places.
    colouring: float = 1.0

    @cached_property
    def state_count(self) -> int:
        return 1 + max([PAUSE, *(int(each.max()) for each in self.states)])

    def batch(self, examples: int, frames: int, rng: Rng, *, for_guide: bool = True) -> Batch:
        """Random examples. Only those ``for_guide`` have its inputs, which are slow to make."""
        bands, rows = standard_bands(self.rate), []
        for _ in range(examples):
            mixture, speech, states = self._spectra(frames, rng)
            noisy = bands(mixture)
            inputs = GuideInputs(bands)(mixture, noisy) if for_guide else noisy[:, :0]
            rows.append((inputs, noisy, bands(speech), states))
        return Batch(*map(np.array, zip(*rows, strict=True)))

    def _spectra(self, frames: int, rng: Rng) -> tuple[Floats, Floats, Ints]:
        length, shift = round(self.rate / BIN_HZ), self.rate // FRAME_RATE
        size = length + (frames - 1) * shift
        centres = length // 2 + shift * np.arange(frames)
        voice, states = self._speech(size, centres, rng)
        tracks = np.array([voice, self._noise(size, rng)])
        if rng.random() < 0.03:
            silent = rng.integers(self.rate)
            tracks[:, :silent], states[centres < silent] = 0, PAUSE
        framed = np.lib.stride_tricks.sliding_window_view(tracks, length, axis=1)[:, ::shift]
        speech, noise = scipy.fft.rfft(framed * hann(length))

        hertz = np.arange(speech.shape[1]) * BIN_HZ
        channel = self._channel(hertz, rng)
        speech *= channel * equalizer(hertz, 3.5 * self.colouring, rng)
        noise *= channel * equalizer(hertz, 3.5 * self.colouring, rng)
        magnitudes = np.abs(speech)
        # Rumble under 150 Hz masks no speech, so it does not count in the ratio.
        energies = np.square(magnitudes[:, 5:]).sum(axis=1)
        speech_level = energies[energies >= energies.max() / 1000].mean() + 1e-6
        noise_level = np.square(np.abs(noise[::4, 5:])).sum(axis=1).mean() + 1e-12
        snr = rng.uniform(20, 55) if rng.random() < 0.12 else rng.triangular(-7, 4, 22)
        noise *= np.float32(np.sqrt(speech_level / noise_level) * 10 ** (-snr / 20))
        return np.abs(speech + noise), magnitudes, states

    def _speech(self, size: int, centres: Ints, rng: Rng) -> tuple[Floats, Ints]:
        """``size`` samples, and the state at each of the ``centres``."""
        # Slowing a recording empties the top of its band, so that needs band to spare.
        speed = np.exp(rng.uniform(-0.16 if self.source_rate > self.rate else -0.05, 0.16))
        speed *= self.source_rate / self.rate
        track = np.zeros(int(size * speed) + 8, np.float32)
        states, times = np.full(len(centres), PAUSE), (centres * speed).astype(int)
        start = 0 if rng.random() < 0.2 else int(self.source_rate * log_uniform(rng, 0.05, 1.2))
        while start < len(track):
            said = self.speech[chosen := int(rng.integers(len(self.speech)))]
            # Some recordings begin in the middle of a word.
            cut = len(said) > len(track) or (start == 0 and rng.random() < 0.7)
            skipped = rng.integers(len(said) * 2 // 3 + 1) if cut else 0
            said = said[skipped:][: len(track) - start]
            track[start : start + len(said)] = unit_rms(said) * rng.lognormal(0, 0.25)
            if self.states:
                inside = (start <= times) & (times < start + len(said))
                frames = (times[inside] - start + skipped) * FRAME_RATE // self.source_rate
                states[inside] = self.states[chosen][frames]
            start += len(said) + int(self.source_rate * log_uniform(rng, 0.05, 2))
        track = soxr.resample(track, speed, 1, "MQ")[:size]
        if rng.random() < 0.3:
            track = reverberate(track, self.rate, rng.uniform(0.1, 0.6), rng.uniform(-22, -2), rng)
        return track, states

    def _noise(self, size: int, rng: Rng) -> Floats:
        kinds = list(self.noises)
        shares = np.array([self.noise_shares[kind] for kind in kinds])
        speed = np.exp(rng.uniform(-0.2, 0.2)) * self.source_rate / self.rate
        track = np.zeros(int(size * speed) + 8, np.float32)
        for layer, kind in enumerate(rng.choice(kinds, rng.integers(1, 4), p=shares / sum(shares))):
            recording = one_of(self.noises[kind], rng)
            start = rng.integers(max(1, len(recording) - len(track)))
            excerpt = np.resize(recording[start : start + len(track)], len(track))
            track += unit_rms(excerpt) * (log_uniform(rng, 0.15, 1) if layer else 1)
        stretched: Floats = soxr.resample(track, speed, 1, "QQ")[:size]
        return stretched

    def _channel(self, hertz: Floats, rng: Rng) -> Floats:
        response = equalizer(hertz, 2 * self.colouring, rng)
        if rng.random() < 0.4:
            response /= np.sqrt(1 + (log_uniform(rng, 60, 400) / (hertz + 1)) ** 6)
        if rng.random() < 0.25:
            top = rng.uniform(3300, self.rate / 2)
            response *= 1e-3 + 1 / np.sqrt(1 + (hertz / top) ** 40)
        return response
