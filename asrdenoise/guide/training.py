"""Training and adapting the guide, with PyTorch."""

import timeit
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn
from tqdm import tqdm

from asrdenoise.analysis import BIN_HZ, standard_bands
from asrdenoise.arrays import Floats
from asrdenoise.guide.mixtures import Mixer
from asrdenoise.guide.muon import Muon
from asrdenoise.guide.network import Guide
from asrdenoise.guide.trainable import Network, States

_EXAMPLES, _FRAMES = 24, 320
# Mixing a batch costs nearly as much as learning from it, so each comes back this much later.
_REPEAT_AFTER = 16
_WARM_UP_STEPS = 30
_COMPRESSION, _LEVEL_FLOOR = 0.15, 0.06
# Speech that is removed costs a recognizer more than noise that is left.
_LOST_SPEECH_COST = 2.5
_EARLY_WEIGHT = 0.5


def train_guide(
    mixers: tuple[Mixer, Mixer],
    steps: int,
    *,
    start: Guide | None = None,
    learning_rate: float = 2e-3,
    seed: int = 0,
    progress: bool = False,
) -> Guide:
    """Train afresh or from ``start``. A step learns from a batch of each mixer, on a core each."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        network = Network.from_guide(start) if start else Network()
    inner: list[nn.Parameter] = []
    outer: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        is_inner = parameter.ndim == 2 and "output" not in name
        (inner if is_inner else outer).append(parameter)
    adam = torch.optim.AdamW(outer, betas=(0.9, 0.98), weight_decay=0.0)
    generators = np.random.default_rng(seed).spawn(len(mixers))
    bar = tqdm(range(steps), "guide", disable=None if progress else True)
    with _two_threads() as pool:
        bfloat16 = _product_seconds(torch.bfloat16) < 0.8 * _product_seconds(torch.float32)
        muons = [Muon(each, torch.bfloat16 if bfloat16 else torch.float32) for each in inner]
        halves = [
            _gradients(network, mixer, rng, bfloat16)
            for mixer, rng in zip(mixers, generators, strict=True)
        ]
        for step in bar:
            (loss, first), (other_loss, second) = pool.map(next, halves)
            for parameter, one, other in zip(network.parameters(), first, second, strict=True):
                parameter.grad = (one + other) / 2
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            decay = min(1, 1.25 * (1 - step / steps))
            rate = learning_rate * min(1, (step + 1) / _WARM_UP_STEPS) * decay
            adam.param_groups[0]["lr"] = rate
            adam.step()
            list(pool.map(Muon.step, muons, repeat(rate)))
            bar.set_postfix(loss=f"{(loss + other_loss) / 2:.4f}", refresh=False)
    return network.to_guide()


@contextmanager
def _two_threads() -> Iterator[ThreadPoolExecutor]:
    def prepare() -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)

    # The matrices are too small to share out; a second core does more with a batch of its own.
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(2, initializer=prepare) as pool:
            yield pool
    finally:
        torch.set_num_threads(threads)


def _product_seconds(precision: torch.dtype) -> float:
    # Some processors that have bfloat16 instructions run them at half the speed of float32.
    matrix = torch.ones(512, 512, dtype=precision)
    return min(timeit.repeat(lambda: matrix @ matrix, number=1))


def _batches(mixer: Mixer, rng: np.random.Generator) -> Iterator[tuple[Floats, Floats, Floats]]:
    recent: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=_REPEAT_AFTER)
    while True:
        recent.append(mixer.batch(_EXAMPLES, _FRAMES, rng))
        yield recent[-1]
        if len(recent) == _REPEAT_AFTER:
            yield recent[0]


def _gradients(
    network: Network, mixer: Mixer, rng: np.random.Generator, bfloat16: bool
) -> Iterator[tuple[float, tuple[torch.Tensor, ...]]]:
    """Batch after batch, the loss and its gradients at the weights that the network then has."""
    states: States = []
    for batch in _batches(mixer, rng):
        inputs, noisy, clean = map(torch.from_numpy, batch)
        # A few examples inherit a state, so that the network copes with endless streams.
        for output, cell in states:
            output[:, _EXAMPLES // 6 :] = cell[:, _EXAMPLES // 6 :] = 0
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            early, late, states = network(inputs, states)
        loss = _loss(late, noisy, clean, mixer.rate)
        loss = loss + _EARLY_WEIGHT * _loss(early, noisy, clean, mixer.rate)
        yield loss.item(), torch.autograd.grad(loss, list(network.parameters()))


def _loss(gains: torch.Tensor, noisy: torch.Tensor, clean: torch.Tensor, rate: int) -> torch.Tensor:
    """The squared error of compressed band magnitudes, each relative to its clean speech level."""
    bands = standard_bands(rate)
    # Gains are interpolated to bins before a recognizer's filters see them, which blurs them.
    blur = bands.to_bins(rate, round(rate / BIN_HZ)) @ bands.filters.T / bands.filters.sum(axis=1)
    gains = gains[:, :, : len(bands)] @ torch.from_numpy(blur)
    power = clean.square().mean(dim=1, keepdim=True)
    overall = power.mean(dim=2, keepdim=True) + 1e-8
    level = (power + 1e-4 * overall).sqrt()
    # A band that this voice's recording lacks says nothing of what other speech has there.
    covered = power / (power + 1e-5 * overall)
    noisy, clean = (each[:, : gains.shape[1]] / level for each in (noisy, clean))
    error = (gains * noisy + _LEVEL_FLOOR) ** _COMPRESSION - (clean + _LEVEL_FLOOR) ** _COMPRESSION
    error = error * covered / _COMPRESSION
    static = error.square() * torch.where(error < 0, _LOST_SPEECH_COST, 1.0)
    # Recognizers read deltas as well.
    loss: torch.Tensor = static.mean() + (error[:, 3:] - error[:, :-3]).square().mean()
    return loss
