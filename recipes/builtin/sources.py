"""Fetches and speaks the openly licensed audio that the built-in models learn from.

Each source becomes a folder of 16 kHz recordings. asrdenoise/builtin/SOURCES.md credits them.
"""

import json
import random
import re
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from asrdenoise.io.audio import read_audio, resample, write_audio

RATE = 16000
_NOT_SPEECH = re.compile(r"silence|beep|tone|tt-monkeys|confbridge-(join|leave)")
_MONTHS = "January February March April May June July August September October November December"


class Recording(NamedTuple):
    samples: np.ndarray
    text: str = ""


Recordings = Iterator[Recording]


def debian_files(work: Path, package: str, pattern: str) -> list[Path]:
    folder = work / "debian" / package
    if not (folder / "unpacked").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", next(folder.glob("*.deb")), folder], check=True)
        (folder / "unpacked").touch()
    return sorted(path for path in folder.rglob(pattern) if not path.is_symlink())


def g722(package: str, work: Path) -> Recordings:
    files = debian_files(work, package, "*.g722")
    speech = (file for file in files if not _NOT_SPEECH.search(f"{file.parent.name}/{file.name}"))
    yield from map(Recording, decode_g722(speech))


def decode_g722(files: Iterable[Path]) -> list[np.ndarray]:
    coded = [file.read_bytes() for file in files]
    # G.722 has no header and gives two samples a byte, so one run of ffmpeg decodes them all.
    command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", "-", "-f", "f32le", "-"]
    decoded = subprocess.run(command, input=b"".join(coded), capture_output=True, check=True).stdout
    ends = np.cumsum([2 * len(each) for each in coded])
    return np.split(np.frombuffer(decoded, np.float32), ends[:-1])


def packaged(package: str, pattern: str, work: Path) -> Recordings:
    for path in debian_files(work, package, pattern):
        yield Recording(resample(*read_audio(path), RATE))


def sentences(seed: str) -> Iterator[str]:
    """Prose, and the numbers, letters and dates that people say to recognizers."""
    rng = random.Random(seed)
    text = " ".join(" ".join(topics.values()).split())
    prose = sorted(set(re.findall(r"(?<=\. )[A-Z][a-z ,]{30,110}\.", text)))
    digits = ["zero", "oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    while True:
        separator = rng.choice([" ", " ", ", "])
        yield rng.choice(prose)
        yield separator.join(rng.choices(digits, k=rng.randint(1, 8))) + "."
        yield ", ".join(rng.choices("BCDEFGHIJKLMNOPQRSTUVWXYZ", k=rng.randint(2, 6))) + "."
        yield f"{rng.choice(_MONTHS.split())} {rng.randint(4, 20)}th, {rng.randint(10, 2100)}."


def piper(name: str, work: Path) -> Recordings:
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig

    locale, speaker, quality = name.split("-")
    model, config = (
        hf_hub_download("rhasspy/piper-voices", f"en/{locale}/{speaker}/{quality}/{name}{suffix}")
        for suffix in (".onnx", ".onnx.json")
    )
    voice, rng = PiperVoice.load(model, config), random.Random(name)
    for text in sentences(name):
        manner = SynthesisConfig(length_scale=rng.uniform(0.85, 1.35))
        parts = [chunk.audio_float_array for chunk in voice.synthesize(text, manner)]
        yield Recording(resample(np.concatenate(parts), voice.config.sample_rate, RATE), text)


def kokoro_styles(work: Path) -> dict[str, np.ndarray]:
    """Each voice's style vectors, one for each length of text, from the makers' npm package."""
    package = work / "kokoro-js-1.2.1.tgz"
    if not package.exists():
        subprocess.run(["npm", "pack", "kokoro-js@1.2.1"], cwd=work, check=True)
    with tarfile.open(package) as archive:
        return {
            Path(each.name).stem: np.frombuffer(archive.extractfile(each).read(), "<f4").reshape(
                -1, 1, 256
            )
            for each in archive
            if each.name.endswith(".bin")
        }


def kokoro(work: Path) -> Recordings:
    """A new speaker for each sentence: a blend of two voices of one sex."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper.phonemize_espeak import EspeakPhonemizer

    model, tokenizer = (
        hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", name)
        for name in ("onnx/model.onnx", "tokenizer.json")
    )
    tokens = json.loads(Path(tokenizer).read_text(encoding="utf-8"))["model"]["vocab"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, phonemizer = onnxruntime.InferenceSession(model, options), EspeakPhonemizer()
    styles, rng = kokoro_styles(work), random.Random("kokoro")
    for text in sentences("kokoro"):
        # A name starts with a letter for the language, a or b for English, and one for the sex.
        sex = rng.choice("mmf")
        voices = sorted(name for name in styles if name[1] == sex)
        english = rng.choice([name for name in voices if name[0] in "ab"])
        accent = "en-us" if english[0] == "a" else "en-gb-x-rp"
        said = [tokens[p] for p in phonemizer.phonemize(accent, text)[0] if p in tokens]
        style, other = styles[english][len(said)], styles[rng.choice(voices)][len(said)]
        inputs = {
            "input_ids": np.array([[0, *said, 0]]),
            "style": style + rng.uniform(-0.2, 0.8) * (other - style),
            "speed": np.array([rng.uniform(0.8, 1.15)], np.float32),
        }
        spoken = session.run(None, inputs)[0].ravel()
        sounding = np.flatnonzero(np.abs(spoken) > np.abs(spoken).max() / 1000)
        yield Recording(resample(spoken[sounding[0] : sounding[-1]], 24000, RATE), text)


def flite(name: str, work: Path) -> Recordings:
    spoken = work / "flite.wav"
    for text in sentences(name):
        subprocess.run(["flite", "-voice", name, "-t", text, "-o", spoken], check=True)
        yield Recording(resample(*read_audio(spoken), RATE), text)


# name: (source, the most minutes to take)
Source = tuple[Callable[[Path], Recordings], float]
VOICES: dict[str, Source] = {
    **{
        f"asterisk-{language}": (partial(g722, f"asterisk-core-sounds-{language}-g722"), 25)
        for language in ("en", "es", "fr", "it", "ru")
    },
    "festvox-ru": (partial(packaged, "festvox-ru", "ru_*.wav"), 40),
    "piper-john": (partial(piper, "en_US-john-medium"), 20),
    "piper-ljspeech": (partial(piper, "en_US-ljspeech-medium"), 12),
    "piper-cori": (partial(piper, "en_GB-cori-high"), 4),
    "kokoro": (kokoro, 40),
    **{f"flite-{name}": (partial(flite, name), 8) for name in ("awb", "rms", "slt", "kal16")},
}
NOISES: dict[str, Source] = {
    "music": (partial(g722, "asterisk-moh-opsound-g722"), 20),
    "sounds": (partial(packaged, "sonic-pi-samples", "*.flac"), 20),
    "effects": (partial(packaged, "scratch", "Sounds/[AE]*/*"), 10),
    "surroundings": (partial(packaged, "flare-game", "environment/*.ogg"), 10),
}


def fetch(work: Path, sources: dict[str, Source]) -> dict[str, list[Recording]]:
    """Each source's recordings. A source that is already under ``work`` is not fetched again."""
    recordings = {}
    for name, (source, minutes) in tqdm(sources.items(), "sources"):
        folder = work / "audio" / name
        if not folder.exists():
            _store(source(work), minutes, folder)
        recordings[name] = [
            Recording(read_audio(path)[0], path.with_suffix(".txt").read_text(encoding="utf-8"))
            for path in sorted(folder.glob("*.wav"))
        ]
    return recordings


def _store(recordings: Recordings, minutes: float, folder: Path) -> None:
    unfinished = folder.with_suffix(".partial")
    shutil.rmtree(unfinished, ignore_errors=True)
    samples_left = minutes * 60 * RATE
    for number, (samples, text) in enumerate(recordings):
        if samples.any():
            write_audio(unfinished / f"{number:05}.wav", samples * 0.7 / abs(samples).max(), RATE)
            (unfinished / f"{number:05}.txt").write_text(text, encoding="utf-8")
        if (samples_left := samples_left - len(samples)) <= 0:
            break
    unfinished.rename(folder)
