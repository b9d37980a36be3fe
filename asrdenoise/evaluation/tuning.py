"""The tuning set: held-out training speakers, so that no setting is chosen on test data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asrdenoise.errors import AsrDenoiseError
from asrdenoise.evaluation.corpora.corpus import (
    SAMPLE_RATE,
    Condition,
    Corpus,
    Utterance,
    read_samples,
)
from asrdenoise.evaluation.fingerprints import digest, file_stamps, package_digest
from asrdenoise.io.audio import write_audio

TUNING_SNRS = (20.0, 15.0, 10.0, 5.0, 0.0)
_ONE_SPEAKER_IN = 4
_MOST_MIXED = 400


def spread[Item](items: Sequence[Item], most: int) -> Sequence[Item]:
    """Return at most ``most`` items, evenly spaced."""
    return items[:: max(1, -(-len(items) // most))]


def held_out_speakers(corpus: Corpus) -> frozenset[str]:
    """Return every fourth training speaker in order of name, which keeps the sexes balanced."""
    utterances = next(iter(corpus.training.values()))
    speakers = sorted({utterance.speaker for utterance in utterances})
    if len(speakers) < 2:
        raise AsrDenoiseError(
            f"all training files, such as {utterances[0].path}, are of the speaker "
            f"'{speakers[0]}', so none can be held out; name the speakers in a utt2spk file"
        )
    return frozenset(speakers[1::_ONE_SPEAKER_IN])


def held_out(corpus: Corpus, *, noisiest: bool = False) -> tuple[Utterance, ...]:
    """Return the held-out speakers' files in the cleanest training mode, or in the noisiest."""
    speakers = held_out_speakers(corpus)
    utterances = list(corpus.training.values())[-1 if noisiest else 0]
    if found := tuple(utterance for utterance in utterances if utterance.speaker in speakers):
        return found
    raise AsrDenoiseError(
        f"the training set of {utterances[0].path} lacks the speakers of the clean one, so "
        "nothing is left to tune on; give both sets the same speakers"
    )


def mix_tuning_set(corpus: Corpus, noise: Sequence[Path], folder: Path) -> tuple[Condition, ...]:
    """Return the held-out speech clean and at each of :data:`TUNING_SNRS`, the noises in turn.

    The mixtures are written under ``folder``, unless an earlier call left the same ones there.
    """
    clean = tuple(spread(held_out(corpus), _MOST_MIXED))
    inputs = file_stamps([*(each.path for each in clean), *map(Path.resolve, noise)])
    folder = folder.resolve() / digest(
        inputs, clean[0].byte_order, package_digest("evaluation/mixing", without=("corpus.py",))
    )
    conditions = [Condition("tuning", "all", None, clean)]
    for snr in TUNING_SNRS:
        keys = [f"SNR{snr:g}/{number}" for number in range(len(clean))]
        copies = (
            replace(each, key=f"tuning/{key}", path=folder / f"{key}.wav")
            for each, key in zip(clean, keys, strict=True)
        )
        conditions.append(Condition("tuning", "all", snr, tuple(copies)))
    if not all(each.path.exists() for cell in conditions for each in cell.utterances):
        _write_mixtures(clean, conditions[1:], noise)
    return tuple(conditions)


def _write_mixtures(
    clean: Sequence[Utterance], conditions: Sequence[Condition], noise: Sequence[Path]
) -> None:
    from asrdenoise.evaluation.mixing.mixer import Noise, Speech, generator

    noises = [
        Noise.of(path, read_samples(path, clean[0].byte_order), SAMPLE_RATE) for path in noise
    ]
    for number, utterance in enumerate(clean):
        speech = Speech.of(utterance.path, utterance.read(), SAMPLE_RATE)
        for turn, (snr, condition) in enumerate(zip(TUNING_SNRS, conditions, strict=True)):
            copy = condition.utterances[number]
            chosen = noises[(number + turn) % len(noises)]
            mixture = speech.with_noise(chosen, snr, generator(0, copy.key))
            write_audio(copy.path, mixture.samples, SAMPLE_RATE)
