"""Many speakers from a few voices, and a varied store of noise."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
import scipy.signal
import soxr
from alignment import aligned_states
from sources import NOISES, RATE, VOICES, fetch
from tqdm import tqdm

from asrdenoise.analysis import FRAME_RATE
from asrdenoise.guide.mixtures import Mixer
from asrdenoise.guide.noises import coloured, reverberate, synthetic_noises, unit_rms, wander
from asrdenoise.io.atomic import atomic_path

_SECONDS_A_VOICE = {"asterisk": 1200, "festvox": 2400, "piper": 1000, "kokoro": 7000, "flite": 300}
# Few of the voices are men's, so theirs are used more.
_MALE = ("asterisk-it", "piper-john")
_NOISES_A_KIND = 200
_STFT = {"nperseg": 512, "noverlap": 384}
_MARGIN = 256
_FRAME = RATE // FRAME_RATE


class Material(NamedTuple):
    speech: list[np.ndarray]
    states: list[np.ndarray]
    noises: dict[str, list[np.ndarray]]

    def mixers(self) -> tuple[Mixer, Mixer]:
        """One for each bandwidth."""
        narrow = Mixer(self.speech, self.noises, RATE, 8000, self.states)
        return narrow, replace(narrow, rate=RATE)


def another_speaker(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move pitch and pace together, then warp the formants alone."""
    speed = np.exp(rng.uniform(-0.25, 0.12))
    samples = soxr.resample(samples, speed, 1)
    spectra = scipy.signal.stft(np.pad(samples, _MARGIN), **_STFT)[2].T
    cepstra = scipy.fft.dct(np.log(np.abs(spectra) + 1e-6).astype(np.float32), norm="ortho")
    envelope = scipy.fft.idct(cepstra[:, :36], n=cepstra.shape[1], norm="ortho")
    bins = np.arange(envelope.shape[1])
    # Undo most of the formants' move, since a deep voice does not need a giant's throat.
    warp = speed**0.8 * np.exp(rng.normal(0, 0.05) + 0.04 * wander(len(bins), 7, rng))
    warped = envelope[:, np.minimum(np.rint(bins * warp).astype(int), bins[-1])]
    changed = spectra * np.exp(np.clip(warped - envelope, -3, 3))
    return unit_rms(scipy.signal.istft(changed.T, **_STFT)[1][_MARGIN:][: len(samples)])


def speakers(work: Path, rng: np.random.Generator) -> dict[str, list[np.ndarray]]:
    """Utterances, as "speech", and the "states" of their phones."""
    utterances, states = [], []
    for name, recordings in tqdm(fetch(work, VOICES).items(), "speakers"):
        samples_left = _SECONDS_A_VOICE[name.split("-")[0]] * RATE * (2 if name in _MALE else 1)
        aligned = [aligned_states(each) for each in recordings]
        while samples_left > 0:
            said = recordings[chosen := rng.integers(len(recordings))].samples
            start = rng.integers(max(1, len(said) - 6 * RATE))
            said = said[start : start + 6 * RATE]
            utterances.append(unit_rms(said) if rng.random() < 0.25 else another_speaker(said, rng))
            size = len(utterances[-1])
            times = start + np.arange(0, size, _FRAME) * len(said) // size
            states.append(aligned[chosen][times // _FRAME])
            samples_left -= size
    return {"speech": utterances, "states": states}


def noises(
    work: Path, speech: list[np.ndarray], rng: np.random.Generator
) -> dict[str, list[np.ndarray]]:
    found, size = fetch(work, NOISES), 8 * RATE
    music = np.concatenate([piece.samples for piece in found.pop("music")])
    sounds = [sound.samples for source in found.values() for sound in source]
    return synthetic_noises(speech, RATE, _NOISES_A_KIND, rng) | {
        "music": np.array_split(music, len(music) // size),
        "sounds": [_scene(sounds, size, rng) for _ in range(_NOISES_A_KIND)],
    }


def _scene(sounds: list[np.ndarray], size: int, rng: np.random.Generator) -> np.ndarray:
    track = np.zeros(size, np.float32)
    for start in rng.integers(size, size=rng.integers(6, 40)):
        sound = soxr.resample(sounds[rng.integers(len(sounds))], rng.lognormal(0, 0.3), 1)
        track[start : start + len(sound)] += sound[: size - start] * rng.lognormal(0, 0.5)
    room = reverberate(track, RATE, rng.uniform(0.2, 1.5), rng.uniform(-10, 10), rng)
    return unit_rms(room) + rng.uniform(0.05, 0.5) * coloured(size, RATE, rng)


def material(work: Path) -> Material:
    """Speech and each kind of noise at 16 kHz, made once and kept in ``work``."""
    path = work / "material.npz"
    if not path.exists():
        rng = np.random.default_rng(0)
        spoken = speakers(work, rng)
        arrays = {}
        for kind, recordings in (spoken | noises(work, spoken["speech"], rng)).items():
            arrays[kind] = np.concatenate(recordings, dtype=int if kind == "states" else np.float32)
            arrays[f"{kind} ends"] = np.cumsum([len(each) for each in recordings])
        with atomic_path(path) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)
    with np.load(path) as stored:
        kinds = [name for name in stored.files if not name.endswith(" ends")]
        parts = {kind: np.split(stored[kind], stored[f"{kind} ends"][:-1]) for kind in kinds}
    return Material(parts.pop("speech"), parts.pop("states"), parts)
