"""Digit strings from a small formant synthesiser, and noises, for runs that have no corpus.

It sounds like a robot, and is far easier to recognize than people are.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal

from asrdenoise.arrays import Floats
from asrdenoise.evaluation.corpora.corpus import SAMPLE_RATE
from asrdenoise.io.audio import write_audio


class _Phone(NamedTuple):
    milliseconds: float
    voice: float
    hiss: float
    formants: tuple[float, float, float]


_PHONES = {
    "iy": _Phone(150, 1.0, 0.0, (300, 2250, 2950)),
    "ih": _Phone(110, 1.0, 0.0, (410, 1900, 2550)),
    "ey": _Phone(130, 1.0, 0.0, (480, 1900, 2500)),
    "eh": _Phone(120, 1.0, 0.0, (550, 1750, 2480)),
    "ah": _Phone(120, 1.0, 0.0, (630, 1200, 2400)),
    "aa": _Phone(160, 1.0, 0.0, (720, 1150, 2450)),
    "ao": _Phone(150, 1.0, 0.0, (540, 870, 2400)),
    "ow": _Phone(160, 1.0, 0.0, (540, 1050, 2350)),
    "uw": _Phone(170, 0.9, 0.0, (330, 1150, 2250)),
    "w": _Phone(90, 0.6, 0.0, (320, 700, 2200)),
    "y": _Phone(80, 0.7, 0.0, (360, 2050, 2650)),
    "r": _Phone(90, 0.7, 0.0, (400, 1150, 1550)),
    "n": _Phone(90, 0.3, 0.0, (260, 1450, 2500)),
    "v": _Phone(60, 0.15, 0.04, (240, 1100, 2100)),
    "z": _Phone(90, 0.15, 0.1, (260, 1700, 3200)),
    "s": _Phone(110, 0.0, 0.15, (500, 1800, 3200)),
    "f": _Phone(100, 0.0, 0.05, (400, 1100, 2200)),
    "th": _Phone(90, 0.0, 0.04, (400, 1400, 2700)),
    "t": _Phone(60, 0.0, 0.2, (450, 1700, 2800)),
    "k": _Phone(30, 0.0, 0.15, (350, 2000, 2400)),
    "_": _Phone(50, 0.0, 0.0, (450, 1500, 2500)),
}
_PRONUNCIATIONS = {
    "1": "w ah n", "2": "t uw w", "3": "th r iy", "4": "f ao r", "5": "f aa y v",
    "6": "s ih _ k s", "7": "s eh v ah n", "8": "ey y _ t", "9": "n aa y n", "Z": "z ih r ow w",
    "O": "ow w",
}  # fmt: skip
_BANDWIDTHS = np.array([90.0, 130.0, 180.0])
_FRAME = SAMPLE_RATE // 100


class Voice(NamedTuple):
    pitch: float
    formant_scale: float
    tempo: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> Voice:
        height = rng.random()
        return cls(
            95 + 130 * height, 0.92 + 0.2 * height + rng.normal(0, 0.02), rng.uniform(1, 1.3)
        )


def speak(digits: str, voice: Voice, rng: np.random.Generator) -> Floats:
    """Return ``digits`` (1-9, Z, O) spoken between two pauses of 0.3 s."""
    names = [name for digit in digits for name in [*_PRONUNCIATIONS[digit].split(), "_"]]
    phones = [_PHONES[name] for name in names]
    lengths = [
        round(each.milliseconds / 10 * voice.tempo * rng.uniform(0.8, 1.2)) for each in phones
    ]
    targets = np.array([[each.voice, each.hiss, *each.formants] for each in phones])
    targets[:, 2:] *= voice.formant_scale * rng.normal(1, 0.04, (len(phones), 3))
    tracks = np.pad(np.repeat(targets, lengths, axis=0), ((30, 30), (0, 0)), "edge")
    tracks[:30, :2] = 0
    tracks = signal.filtfilt([0.55], [1, -0.45], tracks, axis=0)

    def per_sample(track: Floats) -> Floats:
        return np.interp(np.arange(len(track) * _FRAME) / _FRAME, np.arange(len(track)), track)

    frames = np.arange(len(tracks))
    melody = 1.1 - 0.2 * frames / len(frames) + 0.06 * np.sin(frames / 9 + rng.uniform(0, 6))
    pitch = voice.pitch * melody
    phase = 2 * np.pi * np.cumsum(per_sample(pitch)) / SAMPLE_RATE
    samples = np.zeros(len(phase))
    for harmonic in range(1, int(3800 / pitch.max()) + 1):
        frequency, formants = harmonic * pitch[:, None], tracks[:, 2:]
        resonance = formants**2 / np.hypot(formants**2 - frequency**2, frequency * _BANDWIDTHS)
        strength = tracks[:, 0] * resonance.prod(axis=1) / np.hypot(1, frequency[:, 0] / 400)
        samples += per_sample(strength) * np.sin(harmonic * phase + harmonic**2)
    samples /= samples.std()
    brightness = per_sample(np.clip((tracks[:, 4] - 2200) / 1000, 0, 1))
    white = rng.normal(size=len(samples) + 1)
    samples += 1.5 * per_sample(tracks[:, 1]) * (white[1:] - brightness * white[:-1])
    return rng.uniform(0.03, 0.06) * (samples + rng.normal(0, 0.006, len(samples)))


def write_speech(folder: Path, speakers: int, strings: int, rng: np.random.Generator) -> list[Path]:
    """Write ``strings`` files for each new speaker, named as in Aurora-2."""
    paths = []
    for speaker in range(speakers):
        voice = Voice.random(rng)
        for digits in dict.fromkeys(_random_digits(rng) for _ in range(strings)):
            paths.append(folder / f"{folder.name}{speaker:02}_{digits}A.wav")
            write_audio(paths[-1], speak(digits, voice, rng), SAMPLE_RATE)
    return paths


def write_noise(path: Path, kind: str, seconds: int, rng: np.random.Generator) -> Path:
    """Write "babble", a low "rumble", "gusts" that come and go, or a humming "machine"."""
    time = np.arange(seconds * SAMPLE_RATE) / SAMPLE_RATE
    white = rng.normal(size=len(time))
    if kind == "babble":
        talks = (speak(_random_digits(rng, 2 * seconds), Voice.random(rng), rng) for _ in range(8))
        noise = np.sum([np.resize(talk[2400:-2400], len(time)) for talk in talks], axis=0)
    else:
        hum = signal.lfilter([1], [1, -0.8], 57 * time % 1 - 0.5)
        noise = {
            "rumble": signal.lfilter([1], [1, -0.95], white),
            "gusts": signal.lfilter([1], [1, -0.6], white) * (1.4 + np.sin(5 * time)),
            "machine": hum + 0.2 * white + 0.2 * np.sin(2 * np.pi * 1200 * time),
        }[kind]
    write_audio(path, 0.5 * noise / np.abs(noise).max(), SAMPLE_RATE)
    return path


def _random_digits(rng: np.random.Generator, count: int | None = None) -> str:
    return "".join(rng.choice(list(_PRONUNCIATIONS), count or rng.integers(2, 6)))
