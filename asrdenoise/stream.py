"""The streaming core, which the one-shot calls use too."""

from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from asrdenoise.analysis import Analyzer
from asrdenoise.arrays import Floats
from asrdenoise.band_gains import BandGains
from asrdenoise.compiled import kernel
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features.framing import Framer
from asrdenoise.features.postprocess import Stage
from asrdenoise.gains import GainEstimator
from asrdenoise.samples import checked_samples

# Long input is worked through in pieces whose temporary arrays stay in the cache.
_PIECE_SAMPLES = 2**16
# glibc returns such arrays to the system each time, and faulting them in again is slow, until it
# has seen a larger block freed.
np.empty(2**24, np.uint8)


class Renderer(Protocol):
    """Makes the output, features or a waveform, from samples and gains on its own frames."""

    rate: int
    fft_size: int
    framer: Framer

    def push(self, samples: Floats, *, last: bool) -> None: ...

    def take(self, frames: int, gains: BandGains | None) -> Floats: ...


class Stream:
    """One recording, pushed in chunks of any size. ``Denoiser.stream`` makes these."""

    def __init__(
        self,
        rate: int,
        renderer: Renderer,
        estimator: GainEstimator | None,
        stages: tuple[Stage, ...] = (),
    ) -> None:
        self._renderer, self._stages = renderer, stages
        self._gains = _AlignedGains(rate, estimator, renderer) if estimator else None
        self._channels = 0
        self._finished = False

    def push(self, chunk: ArrayLike) -> Floats:
        """Add int16 or float samples, 1-D or (samples, channels); return the output now ready."""
        return self._push(chunk, last=False)

    def flush(self, chunk: ArrayLike = ()) -> Floats:
        """End the recording, after any final ``chunk``, and return the rest of the output."""
        return self._push(chunk, last=True)

    def _push(self, chunk: ArrayLike, *, last: bool) -> Floats:
        if self._finished:
            raise AsrDenoiseError("this stream was flushed; make a new one for the next recording")
        array = np.asarray(chunk)
        if array.ndim and len(array) > _PIECE_SAMPLES:
            starts = range(0, len(array), _PIECE_SAMPLES)
            pieces = [array[start : start + _PIECE_SAMPLES] for start in starts]
            return np.concatenate(
                [self._push(piece, last=last and piece is pieces[-1]) for piece in pieces]
            )
        if array.ndim and not len(array):
            samples: Floats = np.empty((0, self._channels or 1), np.float32)
        else:
            samples = checked_samples(array, channels_last=bool(self._channels))
            if self._channels not in (0, samples.shape[1]):
                raise AsrDenoiseError(
                    f"a chunk has {samples.shape[1]} channels after {self._channels}; "
                    "give every chunk as (samples, channels)"
                )
            self._channels = samples.shape[1]
        self._finished = last
        if not self._channels:
            return self._nothing.copy()
        mono = samples if self._channels == 1 else samples.mean(axis=1, keepdims=True)
        self._renderer.push(mono[:, 0], last=last)
        if self._gains is None:
            frames, gains = self._renderer.framer.ready, None
        else:
            gains = self._gains.push(mono, samples, last=last)
            frames = 0 if gains is None else gains.by_band.shape[1]
        return self._render(frames, gains, last=last) if frames or last else self._nothing.copy()

    @cached_property
    def _nothing(self) -> Floats:
        self._renderer.push(np.empty(0, np.float32), last=False)
        return self._render(0, None, last=False)

    def _render(self, frames: int, gains: BandGains | None, *, last: bool) -> Floats:
        rows = self._renderer.take(frames, gains)
        for stage in self._stages:
            rows = stage.push(rows, last=last)
        return rows


class _AlignedGains:
    """Gives each of a renderer's frames the gain of the analysis frame nearest in time."""

    def __init__(self, rate: int, estimator: GainEstimator, renderer: Renderer) -> None:
        self._estimator, self._output = estimator, renderer.framer
        self._analyzer = Analyzer(rate, estimator.bands.sample_rate)
        self._positions = estimator.bands.positions(renderer.rate, renderer.fft_size)
        ours, theirs, ratio = self._analyzer.framer, renderer.framer, rate / renderer.rate
        self._slope = theirs.shift * ratio / ours.shift
        first_centre = (theirs.length / 2 - theirs.lead) * ratio - (ours.length / 2 - ours.lead)
        self._intercept = first_centre / ours.shift + 0.5
        self._held: Floats | None = None
        self._first_held = 0

    def push(self, mono: Floats, channels: Floats, *, last: bool) -> BandGains | None:
        """Gains for the renderer's next frames, or None if there is no news."""
        estimator, framer = self._estimator, self._analyzer.framer
        if estimator.multichannel and channels.shape[1] > 1:
            mono = np.concatenate([mono, channels], axis=1)
        framer.push(mono, last=last)
        if not last:
            done = estimator.windows_within(framer.taken)
            if estimator.windows_within(framer.taken + framer.ready) == done:
                return None
        held = estimator.push(self._analyzer.take(), last=last)
        if self._held is not None:
            held = np.concatenate([self._held, held])
        output, first = self._output, self._first_held
        by_band, spent = _nearest(
            held, first, output.taken, output.ready, self._slope, self._intercept, last
        )
        self._held, self._first_held = held[spent:], first + spent
        return BandGains(by_band, self._positions)


@kernel
def _nearest(
    gains: Floats, first: int, taken: int, ready: int, slope: float, intercept: float, last: bool
) -> tuple[Floats, int]:
    """The gains, (bands, frames), of those ready frames that have theirs; and the last row used.

    ``gains`` starts at the analysis frame ``first``.
    """
    rows, count = np.zeros(ready + 1, np.intp), 0
    while count < ready:
        row = max(int((taken + count) * slope + intercept), 0) - first
        if row >= len(gains) and not last:
            break
        count += 1
        rows[count] = min(row, len(gains) - 1)
    by_band = np.empty((gains.shape[1], count), gains.dtype)
    for band in range(len(by_band)):
        for frame in range(count):
            by_band[band, frame] = gains[np.uint64(rows[frame + 1]), band]
    return by_band, rows[count]
