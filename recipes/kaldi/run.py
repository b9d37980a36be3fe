"""Word error rates of one Kaldi GMM system on AN4, behind each front end. See RESULTS.md."""

import sys
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path

import click
from programs import lines
from system import PLAIN, System

from asrdenoise import AsrDenoiseError
from asrdenoise.evaluation import word_errors
from asrdenoise.evaluation.fingerprints import digest, file_stamps
from asrdenoise.evaluation.tuning import spread
from asrdenoise.evaluation.word_errors import best, read_spoken, score, tuning_sets
from asrdenoise.features import read_feature_config
from asrdenoise.features.cepstra import output_matrix
from asrdenoise.io.audio import read_audio, write_audio

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
TUNING_UTTERANCES, ONE_SPEAKER_IN = 60, 8
# Language weights and word insertion penalties.
SEARCH = list(product((6, 8, 10, 14, 18), (0, 1)))


def ours(words):
    return [sys.executable, "-m", "asrdenoise", *words.split()]


def swapped(options=""):
    return [ours(f"compute-mfcc-feats {options} --config=mfcc.conf scp:- ark:-")]


def stored(config):
    return ours(f"denoise ark:- -o ark:- --feature-config {config} --jobs 1")


TO_CEPSTRA = "transform-feats dct.mat ark:- ark:-"
DENOISING = {
    "no-guide": ("asrdenoise, `--no-guide`", swapped("--no-guide")),
    "default": ("asrdenoise", swapped()),
    "mfcc": ("asrdenoise on stored MFCCs", [*PLAIN, stored("mfcc.conf")]),
    "fbank": (
        "asrdenoise on a stored filter bank",
        ["compute-fbank-feats scp:- ark:-", stored("fbank.conf"), TO_CEPSTRA],
    ),
}
FRONT_ENDS = ["plain", "rnnoise", *DENOISING]


def as_wav(path, folder, read=read_audio):
    """A 16-bit WAV copy, since Kaldi reads nothing else."""
    copy = folder.resolve() / f"{file_stamps([path])}.wav"
    if not copy.exists():
        write_audio(copy, *read(path))
    return copy


def split_speakers(spoken):
    """Training and tuning speech. AN4's files are named utterance-speaker-microphone."""
    speakers = [each.path.stem.split("-")[1] for each in spoken]
    held_out = set(sorted(set(speakers))[::ONE_SPEAKER_IN])
    pairs = list(zip(spoken, speakers, strict=True))
    return ([each for each, who in pairs if (who in held_out) == held] for held in (False, True))


def write_filter_bank_files(folder):
    """Kaldi's default filter bank, and the matrix that turns it into the model's cepstra."""
    (folder / "fbank.conf").write_text("--num-mel-bins=23\n")
    transform = output_matrix(read_feature_config(folder / "mfcc.conf")(16000))[:, :-1]
    (folder / "dct.mat").write_bytes(b"[\n" + lines(transform) + b"]\n")


def table(an4, noisy_an4, tuning_noise, front_ends, out):
    training, held_out = split_speakers(read_spoken(an4 / "train", an4 / "train.text"))
    tuning = tuning_sets(spread(held_out, TUNING_UTTERANCES), tuning_noise, out / "tuning")
    test = {
        condition: read_spoken(noisy_an4 / folder, an4 / "test.text")
        for condition, folder in word_errors.AN4_CONDITIONS.items()
    }
    training = [replace(each, path=as_wav(each.path, out / "wav")) for each in training]
    system = System(out, training, an4 / "an4.dic", an4 / "an4.lm")
    write_filter_bank_files(system.folder)

    def errors(sets, setting, commands=PLAIN, stamp=None):
        dry, *search = setting

        def transcribe(spoken):
            if dry is None:
                paths = [as_wav(each.path, out / "wav") for each in spoken]
            else:
                read = partial(word_errors.after_rnnoise, dry=dry, folder=out / "rnnoise")
                paths = [as_wav(each.path, out / f"rnnoise-{dry}", read) for each in spoken]
            name = f"{digest(file_stamps(paths), commands, stamp)}.lat"
            return system.words(system.lattices(name, paths, commands), len(paths), *search)

        return score(transcribe, sets, system.folder / "words", setting, commands, stamp)

    def row(dry_shares=(None,), **front_end):
        settings = [(dry, *search) for dry in dry_shares for search in SEARCH]
        setting = best(settings, partial(errors, tuning, **front_end))
        return setting[0], errors(test, setting, **front_end)

    rows = {}
    if "plain" in front_ends:
        rows["Kaldi's `compute-mfcc-feats`"] = row()[1]
    if "rnnoise" in front_ends:
        dry, counts = row(word_errors.DRY_SHARES, stamp=version("pyrnnoise"))
        rows[f"RNNoise, {dry:.0%} dry"] = counts
    stamp = word_errors.denoiser_stamp()
    for name, (title, commands) in DENOISING.items():
        if name in front_ends:
            rows[title] = row(commands=commands, stamp=stamp)[1]
    return word_errors.markdown_table(rows)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option(
    "--an4", type=FOLDER, required=True, help="train/, train.text, test.text, an4.dic and an4.lm."
)
@click.option("--noisy-an4", type=FOLDER, required=True, help="clean/, SNR15/, SNR10/ and SNR5/.")
@click.option("--tuning-noise", type=FOLDER, required=True, help="Noise that no test file has.")
@click.option(
    "--front-end", "front_ends", type=click.Choice(FRONT_ENDS), multiple=True, default=FRONT_ENDS
)
@click.option("--out", type=Path, default="out/kaldi")
def main(out, **options):
    try:
        text = table(out=out, **options)
    except AsrDenoiseError as error:
        raise click.ClickException(str(error)) from error
    (out / "tables.md").write_text(text, encoding="utf-8")
    click.echo(text)


if __name__ == "__main__":
    main()
