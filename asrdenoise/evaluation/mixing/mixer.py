"""One utterance in one noise."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.evaluation.mixing.levels import active_level, telephone_band

_FULL_SCALE = 32767 / 32768
_SILENT_POWER = 2.0**-36
_DRAWS = 200


def generator(seed: int, name: str) -> np.random.Generator:
    """Return the random numbers of one mixture, which adding other files does not change."""
    return np.random.default_rng([seed, zlib.crc32(name.encode(errors="surrogateescape"))])


@dataclass(frozen=True)
class Noise:
    """A stretch of a noise file from sample ``start`` on, as it is mixed and as it is measured."""

    path: Path
    samples: Floats
    in_band: Floats
    start: int = 0

    @classmethod
    def of(cls, path: Path, samples: Floats, rate: int, *, telephone: bool = False) -> Noise:
        in_band = telephone_band(samples, rate).astype(np.float32)
        noise = cls(path, in_band if telephone else samples, in_band)
        noise.draw(len(samples), generator(0, ""))  # refuses a silent file before any mixing
        return noise

    def halves(self) -> tuple[Noise, Noise]:
        middle = len(self.samples) // 2
        return (
            Noise(self.path, self.samples[:middle], self.in_band[:middle], self.start),
            Noise(self.path, self.samples[middle:], self.in_band[middle:], self.start + middle),
        )

    def draw(self, length: int, rng: np.random.Generator) -> tuple[int, Floats, float]:
        """Return the offset, samples and level of a random excerpt. A short noise is looped."""
        spare = len(self.samples) - length
        for _ in range(_DRAWS if len(self.samples) else 0):
            offset = int(rng.integers(spare + 1 if spare >= 0 else len(self.samples)))
            positions = (offset + np.arange(length)) % len(self.samples)
            power = np.square(self.in_band[positions], dtype=float).mean()
            if power > _SILENT_POWER:
                return self.start + offset, self.samples[positions], float(10 * np.log10(power))
        raise AsrDenoiseError(
            f"{self.path} is silent from 300 to 3400 Hz, wholly or mostly; trim it or leave it out"
        )


@dataclass(frozen=True)
class Mixture:
    """``samples`` = ``scale`` * (speech + ``gain`` * the noise from sample ``offset`` on)."""

    samples: Floats
    scale: float
    gain: float = 0.0
    offset: int = 0

    @classmethod
    def unclipped(cls, samples: Floats, gain: float = 0.0, offset: int = 0) -> Mixture:
        scale = min(1.0, _FULL_SCALE / float(np.abs(samples).max()))
        return cls(scale * samples, scale, gain, offset)


@dataclass(frozen=True)
class Speech:
    """Clean speech, with its active level in the telephone band."""

    samples: Floats
    level: float

    @classmethod
    def of(cls, path: Path, samples: Floats, rate: int, *, telephone: bool = False) -> Speech:
        in_band = telephone_band(samples, rate)
        level = active_level(in_band, rate)
        if level == -np.inf:
            raise AsrDenoiseError(f"{path} is silent, so it has no SNR; leave it out")
        return cls(in_band if telephone else samples, level)

    def alone(self) -> Mixture:
        return Mixture.unclipped(self.samples)

    def with_noise(self, noise: Noise, snr: float, rng: np.random.Generator) -> Mixture:
        offset, excerpt, level = noise.draw(len(self.samples), rng)
        gain = 10 ** ((self.level - snr - level) / 20)
        return Mixture.unclipped(self.samples + gain * excerpt, gain, offset)
