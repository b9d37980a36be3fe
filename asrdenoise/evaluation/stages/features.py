"""The features stage: a source's output for batches of utterances, one file a batch."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.evaluation.corpora import Utterance
from asrdenoise.evaluation.fingerprints import digest, file_stamps
from asrdenoise.evaluation.front_ends import Source
from asrdenoise.evaluation.front_ends.denoising import PLAIN, plain_features
from asrdenoise.evaluation.front_ends.front_end import probe
from asrdenoise.evaluation.stages.workspace import (
    Job,
    Workspace,
    load_array,
    save_arrays,
)

FRAME_SECONDS = 0.01
_BATCH_SIZE = 200


@dataclass(frozen=True)
class Batch:
    """The unit of work and of restart. ``slot`` names its files; ``stamp`` follows its audio."""

    utterances: Sequence[Utterance]
    slot: str
    stamp: str


def in_batches(utterances: Sequence[Utterance]) -> list[Batch]:
    parts = [utterances[i : i + _BATCH_SIZE] for i in range(0, len(utterances), _BATCH_SIZE)]
    return [
        Batch(
            part,
            digest([each.key for each in part]),
            digest(file_stamps(each.path for each in part), part[0].byte_order),
        )
        for part in parts
    ]


@dataclass(frozen=True)
class Features:
    """The static features of some batches, and the enhanced audio behind them, if any."""

    batches: Sequence[Batch]
    paths: Sequence[Path]
    audio_paths: Sequence[Path] = ()

    @property
    def utterances(self) -> list[Utterance]:
        return [utterance for batch in self.batches for utterance in batch.utterances]

    def __iter__(self) -> Iterator[tuple[Utterance, Floats]]:
        for batch, path in zip(self.batches, self.paths, strict=True):
            yield from zip(batch.utterances, _load(path), strict=True)

    def each_batch(self) -> list[Features]:
        return [
            Features([batch], [path]) for batch, path in zip(self.batches, self.paths, strict=True)
        ]

    def fingerprint(self) -> str:
        labels = [(each.words, each.speaker) for each in self.utterances]
        return digest([path.name for path in self.paths], labels)

    def audio_seconds(self) -> float:
        return FRAME_SECONDS * sum(int(load_array(path, "lengths").sum()) for path in self.paths)

    def cpu_seconds(self) -> float:
        """Return the time from audio files to features, without loading and compiling."""
        return sum(float(load_array(path, "seconds")) for path in [*self.paths, *self.audio_paths])


def extract(
    workspace: Workspace, source: Source, batches: Sequence[Batch], dry: float | None, title: str
) -> Features:
    """Run ``source``. Enhanced audio is kept too, so that each ``dry`` share costs little."""
    fingerprint = source.fingerprint()
    stage = "audio" if source.gives_audio else "features"
    jobs = [
        Job(
            workspace.path(stage, source.label, batch.slot, batch.stamp, fingerprint),
            partial(_write_output, source, batch.utterances),
        )
        for batch in batches
    ]
    outputs = workspace.make(jobs, f"{title}: {stage}")
    if dry is None:
        return Features(batches, outputs)
    plain = PLAIN.fingerprint()
    jobs = [
        Job(
            workspace.path("features", f"{source.label}-{dry}", batch.slot, audio.name, plain),
            partial(_write_blend, audio, dry, batch.utterances),
        )
        for batch, audio in zip(batches, outputs, strict=True)
    ]
    return Features(batches, workspace.make(jobs, f"{title}: features, {dry:.0%} dry"), outputs)


def cpu_time() -> float:
    """Return the CPU seconds of this process and of the commands that it has run."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _write_output(source: Source, utterances: Sequence[Utterance], path: Path) -> None:
    process = source.open()
    # Half precision rounds audio 66 dB below itself, and halves the disk that a corpus takes.
    dtype = np.float16 if source.gives_audio else np.float32
    _save(path, utterances, (process(utterance).astype(dtype) for utterance in utterances))


def _write_blend(audio: Path, dry: float, utterances: Sequence[Utterance], path: Path) -> None:
    plain_features(probe())
    blends = (
        dry * utterance.read() + (1 - dry) * enhanced.astype(np.float32)
        for utterance, enhanced in zip(utterances, _load(audio), strict=True)
    )
    _save(path, utterances, map(plain_features, blends))


def _save(path: Path, utterances: Sequence[Utterance], lazy_outputs: Iterable[Floats]) -> None:
    start = cpu_time()
    outputs = list(lazy_outputs)
    seconds = cpu_time() - start
    for utterance, output in zip(utterances, outputs, strict=True):
        if output.shape[1:] != outputs[0].shape[1:] or not np.isfinite(output).all():
            raise AsrDenoiseError(
                f"the front end's output for {utterance.path} holds NaN or infinity, or differs "
                "in width from the others; make it again"
            )
    lengths = [len(output) for output in outputs]
    save_arrays(path, rows=np.concatenate(outputs), lengths=lengths, seconds=seconds)


def _load(path: Path) -> list[Floats]:
    return np.split(load_array(path, "rows"), np.cumsum(load_array(path, "lengths"))[:-1])
