"""``asrdenoise recognize``"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdenoise.cli._options import (
    PATH,
    audio_options,
    make_denoiser,
    method_options,
    tune_process,
)

if TYPE_CHECKING:
    from asrdenoise.batch.reading import AudioOptions
    from asrdenoise.sphinx import SphinxRecognizer

_EXISTING = click.Path(exists=True)
# The decoder keeps its whole search of an utterance in memory.
_MAX_SECONDS = 600


@click.command(short_help="Print PocketSphinx's words without and with denoising.")
@click.argument("sources", metavar="IN...", nargs=-1, required=True)
@click.option("--hmm", type=_EXISTING, help="An acoustic model's folder. The default is en-us.")
@click.option("--lm", type=_EXISTING, help="A language model.")
@click.option("--jsgf", type=_EXISTING, help="A grammar, for a language model.")
@click.option("--fsg", type=_EXISTING, help="A finite-state grammar, for a language model.")
@click.option("--lexicon", "dict", type=_EXISTING, help="A pronunciation dictionary.")
@click.option("--mlf", type=PATH, help="Write the denoised words here, for HTK's HResults.")
@method_options
@audio_options
def command(sources: tuple[str, ...], mlf: Path | None, **options: Any) -> None:
    """Print the words of each audio file IN, without and with denoising.

    With - as IN, it decodes standard input live, and prints the denoised words alone.
    """
    tune_process()
    from asrdenoise.batch.reading import AudioOptions
    from asrdenoise.io.atomic import refuse_overwriting
    from asrdenoise.io.mlf import write_mlf
    from asrdenoise.sphinx import SphinxRecognizer

    model = {key: options[key] for key in ("hmm", "lm", "jsgf", "fsg", "dict") if options[key]}
    if mlf:
        refuse_overwriting(mlf, filter(None, [*sources, *model.values(), options["dictionary"]]))
        if len({Path(source).stem for source in sources}) < len(sources):
            raise click.UsageError("two files have one name, which --mlf could not tell apart")
    recognizer = SphinxRecognizer(make_denoiser(options), **model)
    audio = AudioOptions(options["channel"], options["sample_rate"], options["byte_order"])
    heard = {}
    for source in sources:
        if len(sources) > 1:
            click.echo(source)
        words = _live(recognizer, audio) if source == "-" else _both(recognizer, source, audio)
        heard[Path(source).stem] = words.split()
    if mlf:
        write_mlf(mlf, heard)


def _both(recognizer: SphinxRecognizer, source: str, options: AudioOptions) -> str:
    import numpy as np

    from asrdenoise.batch.entries import File
    from asrdenoise.batch.reading import Reader
    from asrdenoise.errors import AsrDenoiseError, named_errors
    from asrdenoise.io.audio import pick_channel

    with (
        Reader(options) as reader,
        reader.open_audio(File(Path(source))) as audio,
        named_errors(source),
    ):
        blocks = audio.blocks(0, _MAX_SECONDS * audio.rate + 1)
        samples = np.concatenate([pick_channel(block, options.channel) for block in blocks])
        if len(samples) > _MAX_SECONDS * audio.rate:
            raise AsrDenoiseError(
                f"it is over {_MAX_SECONDS // 60} minutes; cut it into utterances"
            )
        click.echo(f"unprocessed: {recognizer.recognize_unprocessed(samples, audio.rate)}")
        words = recognizer.recognize(samples, audio.rate)
    click.echo(f"denoised:    {words}")
    return words


def _live(recognizer: SphinxRecognizer, options: AudioOptions) -> str:
    from asrdenoise.batch.entries import StandardInput
    from asrdenoise.batch.reading import Reader
    from asrdenoise.batch.single import interrupt_ends
    from asrdenoise.io.audio import pick_channel

    with (
        Reader(options) as reader,
        reader.open_audio(StandardInput()) as audio,
        interrupt_ends(audio),
    ):
        utterance, shown = recognizer.listen(audio.rate), ""
        for block in audio.blocks():
            guess = utterance.push(pick_channel(block, options.channel))
            if guess != shown and sys.stderr.isatty():
                click.echo(f"\r\033[K{(shown := guess)[-70:]}", nl=False, err=True)
    if shown:
        click.echo("\r\033[K", nl=False, err=True)
    click.echo(words := utterance.flush())
    return words
