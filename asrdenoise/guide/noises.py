"""Synthetic noise, rooms and channels for training."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy  # its subpackages load at their first use

from asrdenoise.arrays import Floats

Rng = np.random.Generator


def unit_rms(samples: Floats) -> Floats:
    scaled: Floats = samples / (np.sqrt(np.mean(np.square(samples))) + 1e-12)
    return scaled.astype(np.float32, copy=False)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def one_of(recordings: Sequence[Floats], rng: Rng) -> Floats:
    return recordings[int(rng.integers(len(recordings)))]


def wander(size: int, knots: float, rng: Rng) -> Floats:
    """A curve through ``knots`` evenly spaced standard normal values."""
    values = rng.standard_normal(max(2, round(knots)))
    return np.interp(np.linspace(0, len(values) - 1, size), np.arange(len(values)), values)


def equalizer(hertz: Floats, spread_db: float, rng: Rng) -> Floats:
    """A random smooth magnitude response: a tilt and a few bumps on the mel scale."""
    mel = np.log1p(hertz / 700) / np.log1p(8000 / 700)
    knots = rng.standard_normal(rng.integers(3, 14))
    decibels = np.interp(mel, np.linspace(0, 1, len(knots)), knots) + 3 * rng.normal() * mel
    response: Floats = 10 ** (spread_db * decibels / 20)
    return response.astype(np.float32)


def reverberate(samples: Floats, rate: int, seconds: float, wet_db: float, rng: Rng) -> Floats:
    """Add a diffuse tail that falls by 60 dB in ``seconds``, at ``wet_db`` to the direct sound."""
    length = round(0.7 * seconds * rate)
    tail = rng.standard_normal(length) * 10 ** (-3 * np.arange(length) / (seconds * rate))
    response = (tail * 10 ** (wet_db / 20) / np.linalg.norm(tail)).astype(np.float32)
    response[0] = 1
    wet: Floats = scipy.signal.oaconvolve(samples, response)[: len(samples)]
    return wet


def coloured(size: int, rate: int, rng: Rng) -> Floats:
    hertz = scipy.fft.rfftfreq(size, 1 / rate)
    shape = equalizer(hertz, 4, rng) * (hertz + rng.uniform(20, 400)) ** -rng.uniform(0, 1.3)
    for _ in range(rng.integers(0, 5)):
        offset = (hertz - log_uniform(rng, 80, rate / 2)) / log_uniform(rng, 5, 200)
        shape *= 1 + rng.uniform(0, 5) / (1 + offset**2)
    return unit_rms(scipy.fft.irfft(scipy.fft.rfft(rng.standard_normal(size)) * shape, size))


def modulated(size: int, rate: int, rng: Rng) -> Floats:
    """Layers that swell and fade apart, as traffic, wind and water do."""
    layers = [
        coloured(size, rate, rng)
        * np.exp(rng.uniform(0.2, 1) * wander(size, size / rate * log_uniform(rng, 0.4, 15), rng))
        for _ in range(rng.integers(1, 4))
    ]
    return unit_rms(np.sum(layers, axis=0))


def machine(size: int, rate: int, rng: Rng) -> Floats:
    """Harmonics of a slowly drifting speed, over noise that beats."""
    pitch = log_uniform(rng, 20, 600)
    drift = np.exp(log_uniform(rng, 0.002, 0.1) * wander(size, size / rate, rng))
    cycles = np.cumsum(pitch * drift) / rate
    orders = np.arange(1, min(60, int(0.4 * rate / pitch)) + 1)
    amplitudes = rng.lognormal(0, 1, len(orders)) * orders ** -rng.uniform(0, 1.5)
    period = np.fft.irfft(np.r_[0, amplitudes * np.exp(7j * rng.random(len(orders)))], 8192)
    hum = unit_rms(period[(cycles % 1 * 8192).astype(int)])
    beat = 1 + rng.random() * np.sin(2 * np.pi * cycles * log_uniform(rng, 1, 30) / pitch)
    return unit_rms(hum + log_uniform(rng, 0.1, 3) * beat * coloured(size, rate, rng))


def _events(size: int, rate: int, rng: Rng, sound: Callable[[], Floats]) -> Floats:
    """A few sounds that recur, at random or in a rhythm, in a room."""
    track = np.zeros(size + 2 * rate)
    for _ in range(rng.integers(1, 6)):
        event, gap, regular = sound(), rate * log_uniform(rng, 0.12, 3), rng.random() < 0.3
        start = rng.uniform(0, gap)
        while start < size:
            track[int(start) : int(start) + len(event)] += event * rng.lognormal(0, 0.6)
            start += gap if regular else rng.exponential(gap)
    room = reverberate(track[:size], rate, rng.uniform(0.1, 1.2), rng.uniform(-15, 5), rng)
    return unit_rms(unit_rms(room) + log_uniform(rng, 0.1, 1.5) * coloured(size, rate, rng))


def clatter(size: int, rate: int, rng: Rng) -> Floats:
    """Knocks, steps and ringing dishes."""

    def strike() -> Floats:
        time = np.arange(rate // 2) / rate
        modes = [log_uniform(rng, 150, 0.48 * rate) for _ in range(rng.integers(2, 8))]
        ring = np.sin(2 * np.pi * np.outer(time, modes)) @ rng.random(len(modes))
        thud = coloured(len(time), rate, rng) * np.exp(-time / log_uniform(rng, 0.003, 0.1))
        ring *= rng.choice([0, 0.3, 1]) * np.exp(-time / log_uniform(rng, 0.01, 0.15))
        return unit_rms(thud + ring)

    return _events(size, rate, rng, strike)


def tones(size: int, rate: int, rng: Rng) -> Floats:
    """Beeps, horns, squeals and birds."""

    def tone() -> Floats:
        length = round(rate * log_uniform(rng, 0.05, 1.5))
        glide = np.exp(rng.choice([0, 0.02, 0.15]) * wander(length, int(rng.integers(2, 8)), rng))
        hertz = log_uniform(rng, 350, 0.4 * rate) * glide
        phase = 2 * np.pi * np.cumsum(hertz) / rate
        partials = [
            np.sin(order * phase) * rng.random() ** order * (order * hertz < rate / 2)
            for order in range(1, rng.integers(2, 7))
        ]
        return unit_rms(np.sum(partials, axis=0) * scipy.signal.windows.tukey(length, rng.random()))

    return _events(size, rate, rng, tone)


def babble(size: int, rate: int, rng: Rng, speech: Sequence[Floats]) -> Floats:
    """A crowd in a room, with some voices nearer than others."""
    crowd = np.zeros(size, np.float32)
    for _ in range(round(log_uniform(rng, 4, 30))):
        level, start = rng.lognormal(0, 0.4), -int(rng.integers(rate))
        while start < size:
            said = one_of(speech, rng)
            part = unit_rms(said)[max(0, -start) : size - start]
            crowd[max(0, start) : max(0, start) + len(part)] += level * part
            start += len(said) + int(rng.integers(rate // 3))
    if rng.random() < 0.8:
        crowd = reverberate(crowd, rate, rng.uniform(0.3, 1.5), rng.uniform(-5, 12), rng)
    return unit_rms(crowd)


def synthetic_noises(
    speech: Sequence[Floats], rate: int, count: int, rng: Rng, seconds: int = 8
) -> dict[str, list[Floats]]:
    """``count`` recordings of each kind, and three times as many of babble made of ``speech``."""
    size = seconds * rate
    kinds = (coloured, modulated, machine, clatter, tones)
    noises = {kind.__name__: [kind(size, rate, rng) for _ in range(count)] for kind in kinds}
    return noises | {"babble": [babble(size, rate, rng, speech) for _ in range(3 * count)]}
