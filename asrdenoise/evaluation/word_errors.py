"""Tables of word error rates, for recipes whose recognizer is another project's."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asrdenoise.arrays import Floats, Ints
from asrdenoise.evaluation.fingerprints import digest, file_stamps, package_digest
from asrdenoise.evaluation.front_ends.peers import rnnoise
from asrdenoise.evaluation.mixing.mixer import Noise, Speech, generator
from asrdenoise.evaluation.scoring import accuracy, count_errors
from asrdenoise.io.atomic import atomic_path
from asrdenoise.io.audio import find_audio, read_audio, resample, write_audio
from asrdenoise.io.labels import Labels

AN4_CONDITIONS = {"clean": "clean", "15 dB": "SNR15", "10 dB": "SNR10", "5 dB": "SNR5"}
DRY_SHARES = (0.0, 0.07, 0.15, 0.3, 0.5)
_TUNING_SNRS = (10, 5)


@dataclass(frozen=True)
class Spoken:
    path: Path
    words: tuple[str, ...]


Sets = Mapping[str, Sequence[Spoken]]  # by condition
Counts = dict[str, Ints]  # (utterances, 4) by condition, as count_errors gives them
Transcribe = Callable[[Sequence[Spoken]], Iterable[str]]


def read_spoken(folder: Path, transcripts: Path) -> list[Spoken]:
    labels = Labels.read(transcripts)
    return [Spoken(path.resolve(), labels.words(path)) for path in find_audio([folder])]


def tuning_sets(speech: Sequence[Spoken], noise: Path, folder: Path) -> Sets:
    """``speech`` clean, and at 10 and 5 dB in the files of ``noise`` in turn."""
    noise_paths = find_audio([noise.resolve()])
    folder = folder.resolve() / file_stamps([*(each.path for each in speech), *noise_paths])
    rate = read_audio(speech[0].path)[1]
    noises = [Noise.of(path, resample(*read_audio(path), rate), rate) for path in noise_paths]
    sets = {"clean": list(speech)}
    for turn, snr in enumerate(_TUNING_SNRS):
        sets[f"{snr} dB"] = copies = []
        for number, each in enumerate(speech):
            name = f"SNR{snr}/{each.path.stem}.wav"
            copies.append(replace(each, path=folder / name))
            if not (folder / name).exists():
                clean = Speech.of(each.path, read_audio(each.path)[0], rate)
                chosen = noises[(number + turn) % len(noises)]
                mixture = clean.with_noise(chosen, snr, generator(0, name))
                write_audio(folder / name, mixture.samples, rate)
    return sets


def after_rnnoise(path: Path, dry: float, folder: Path) -> tuple[Floats, int]:
    """RNNoise's output with a ``dry`` share of its input. ``folder`` keeps it for other shares."""
    samples, rate = read_audio(path)
    kept = folder / f"{file_stamps([path])}.npy"
    if not kept.exists():
        with atomic_path(kept) as partial, partial.open("wb") as file:
            np.save(file, np.resize(rnnoise(samples, rate), len(samples)).astype(np.float32))
    return dry * samples + (1 - dry) * np.load(kept), rate


def denoiser_stamp() -> str:
    """A digest that changes with the denoiser's code and built-in models."""
    return package_digest(without=("cli", "evaluation"))


def score(transcribe: Transcribe, sets: Sets, cache: Path | None = None, *stamps: object) -> Counts:
    """Each condition's errors. ``cache`` keeps the words for as long as ``stamps`` are the same."""
    counts = {}
    for condition, spoken in sets.items():
        name = f"{digest(stamps, file_stamps(each.path for each in spoken))}.json"
        if cache and (cache / name).exists():
            heard = json.loads((cache / name).read_text())
        else:
            heard = list(transcribe(spoken))
            if cache:
                with atomic_path(cache / name) as partial:
                    partial.write_text(json.dumps(heard))
        references = (each.words for each in spoken)
        counts[condition] = count_errors(references, (text.lower().split() for text in heard))
    return counts


def error_rates(counts: Counts) -> dict[str, float]:
    return {condition: 100 - accuracy(errors) for condition, errors in counts.items()}


def best[Setting](settings: Iterable[Setting], errors: Callable[[Setting], Counts]) -> Setting:
    """The setting with the lowest mean error rate. ``errors`` must score the tuning sets."""
    return min(settings, key=lambda setting: sum(error_rates(errors(setting)).values()))


def markdown_table(rows: Mapping[str, Counts]) -> str:
    """Word error rates in percent, each with its number of errors."""
    first = next(iter(rows.values()))
    titles = [f"{condition} ({errors[:, 0].sum()} words)" for condition, errors in first.items()]
    lines = [["front end", *titles], ["---", *["---:"] * len(titles)]]
    for name, counts in rows.items():
        cells = (
            f"{rate:.1f} ({counts[key][:, 1:].sum()})" for key, rate in error_rates(counts).items()
        )
        lines.append([name, *cells])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
