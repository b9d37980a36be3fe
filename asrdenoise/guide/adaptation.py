"""Adapting the built-in guide to a user's speech and noise."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from asrdenoise.arrays import Floats, Ints
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.guide.network import Guide, builtin_guide

# With less speech than this, the guide would learn the recordings instead of the task.
LEAST_SECONDS = 120
_MOST_STEPS = 250
_LEARNING_RATE = 2e-3


def can_adapt(steps: int | None) -> bool:
    """Whether to adapt. ``None`` means if PyTorch is there; a number insists."""
    installed = find_spec("torch") is not None
    if steps and not installed:
        raise AsrDenoiseError("adapting the guide needs PyTorch; pip install torch")
    return installed and steps != 0


def adapt_guide(
    speech: Sequence[Floats],
    states: Sequence[Ints],
    noise: Sequence[Floats],
    rate: int,
    steps: int | None,
    *,
    seed: int,
    progress: bool,
) -> Guide | None:
    """The built-in guide trained further, or None if by default there is too little speech.

    ``states`` tell what is said in ``speech``. If there are none, the guide finds its own.
    """
    seconds = sum(map(len, speech)) / rate
    if steps is None and seconds < LEAST_SECONDS:
        return None
    from asrdenoise.guide.mixtures import Mixer
    from asrdenoise.guide.noises import synthetic_noises
    from asrdenoise.guide.phones import PhoneReader
    from asrdenoise.guide.training import train_guide

    # Synthetic noise stays in the mix, so that the guide keeps working on noise it was not given.
    noises = synthetic_noises(speech, rate, 25, np.random.default_rng(seed))
    if noise:
        noises["recorded"] = list(noise)
    mixer = Mixer(speech, noises, rate, rate, states or PhoneReader.builtin().states(speech, rate))
    return train_guide(
        (mixer, mixer),
        steps or min(_MOST_STEPS, round(seconds / 2)),
        start=builtin_guide(),
        learning_rate=_LEARNING_RATE,
        seed=seed,
        progress=progress,
    )
