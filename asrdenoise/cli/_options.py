"""Options that several commands share."""

import atexit
import gc
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asrdenoise.settings import FITS, PREDICTIONS, FitSettings

if TYPE_CHECKING:
    from asrdenoise.denoiser import Denoiser

PATH = click.Path(path_type=Path)


def _together[Command: Callable[..., Any]](
    *options: Callable[[Any], Any],
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


method_options = _together(
    click.option("--dictionary", type=PATH, help="A dictionary file, for the built-in one."),
    click.option("--solver", help="en (the default), another solver, or none for plain features."),
    click.option("--combine", help="How windows are joined: coupled or average."),
    click.option("--no-guide", is_flag=True, help="Use the sparse fit alone."),
    click.option("--prediction", type=click.Choice(PREDICTIONS), help="What a window predicts."),
    click.option("--fit", type=click.Choice(FITS), help="What the dictionary is fitted to."),
    click.option("--passes", type=int, help="How often the fit is repeated on its own result."),
    click.option("--hop", type=int, help="Frames from one window to the next."),
    click.option("--coupling", type=float, help="The noisy features' share in recombination."),
    click.option("--guide-first", type=float, help="The guide's share that precedes the fit."),
    click.option("--guide-share", type=float, help="The guide's share in recombination."),
    click.option("--guide-floor", type=float, help="The least gain that the guide predicts."),
    click.option("--floor", type=float, help="The least gain that a window predicts."),
)

audio_options = _together(
    click.option(
        "--channel", type=click.IntRange(min=0), help="From 0. The default is their mean."
    ),
    click.option("--sample-rate", type=int, help="Of raw 16-bit audio, in Hz."),
    click.option(
        "--byte-order",
        type=click.Choice(["little", "big"]),
        help="Of raw audio. The default is little, and big for .08 files.",
    ),
)


def tune_process() -> None:
    """Call it before NumPy is imported."""
    # Searching numba's many objects for cycles, on import and on exit, is a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # The matrices are too small to repay more threads.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")


def make_denoiser(options: dict[str, Any], **features: Any) -> Denoiser:
    """A denoiser with those of :data:`method_options` that the user gave."""
    from asrdenoise.denoiser import Denoiser

    names = ("dictionary", "solver", *(field.name for field in fields(FitSettings)))
    given = {name: options[name] for name in names if options.get(name) is not None}
    if options["no_guide"]:
        given["guide"] = None
    return Denoiser(**given, **features)
