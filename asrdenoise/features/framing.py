"""Overlapping frames of a sequence that arrives in pieces."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from asrdenoise.arrays import Floats, Ints
from asrdenoise.compiled import callable_from_kernels, kernel

Padding = Literal["constant", "edge", "symmetric"]


class Framer:
    """Cuts samples, or rows of features, into frames along their first axis.

    Frame ``i`` covers items ``i * shift - lead`` onwards. ``count`` gives the number of frames in
    a finished sequence of a given size; what they need beyond either end comes from ``padding``.
    """

    def __init__(
        self,
        length: int,
        shift: int,
        count: Callable[[int], int],
        *,
        lead: int = 0,
        padding: Padding = "constant",
    ) -> None:
        self.length, self.shift, self.lead = length, shift, lead
        self.received = 0
        self.taken = 0
        self.finished = False
        self._count = count
        self._padding = padding
        self._pieces: list[Floats] = []
        self._first_held = 0

    @property
    def ready(self) -> int:
        """How many frames :meth:`take` can return now."""
        if self.finished:
            return (self._count(self.received) if self.received else 0) - self.taken
        if self.received < self.lead:
            return 0
        complete = (self.received + self.lead - self.length) // self.shift + 1
        return max(0, min(complete, self._count(self.received)) - self.taken)

    def push(self, items: Floats, *, last: bool = False) -> None:
        """Append ``items``, which the caller must not change afterwards."""
        if len(items) or not self._pieces:
            self._pieces.append(items)
        self.received += len(items)
        self.finished = last

    def take(self, frames: int) -> Floats:
        """Return the next ``frames`` frames as a strided view, (frames, length, ...)."""
        span = self.take_span(frames)
        strides = (self.shift * span.strides[0], *span.strides) if frames else None
        return np.ndarray((frames, self.length, *span.shape[1:]), span.dtype, span, 0, strides)

    def take_span(self, frames: int) -> Floats:
        """Return the next ``frames`` frames as the contiguous items that they cover."""
        held = self._pieces[0] if len(self._pieces) == 1 else np.concatenate(self._pieces)
        if not frames:
            self._pieces = [held]
            return np.empty((0, *held.shape[1:]), held.dtype)
        start = self.taken * self.shift - self.lead - self._first_held
        stop = start + (frames - 1) * self.shift + self.length
        span = self._padded(held, start, stop)
        self.taken += frames
        # One frame's worth stays, since the end of the sequence may be mirrored.
        spent = max(0, min(start + frames * self.shift, len(held) - self.length))
        self._pieces = [held[spent:]]
        self._first_held += spent
        return span

    def _padded(self, held: Floats, start: int, stop: int) -> Floats:
        if start >= 0 and stop <= len(held):
            return np.ascontiguousarray(held[start:stop])
        span = np.zeros((stop - start, *held.shape[1:]), held.dtype)
        inside = held[max(start, 0) : max(stop, 0)]
        span[max(-start, 0) :][: len(inside)] = inside
        if self._padding != "constant":
            rows, sources = _beyond(start, stop, len(held), self._padding == "symmetric")
            span[rows] = held[sources]
        return span


@kernel
def _beyond(start: int, stop: int, size: int, symmetric: bool) -> tuple[Ints, Ints]:
    """The rows of a span that lie outside ``range(size)``, and the items that fill them."""
    before, after = max(0, min(stop, 0) - start), max(0, stop - max(start, size))
    rows, sources = np.empty((2, before + after), np.intp)
    for index in range(before + after):
        rows[index] = index if index < before else index + stop - start - before - after
        position = start + rows[index]
        sources[index] = mirrored(position, size) if symmetric else min(max(position, 0), size - 1)
    return rows, sources


@callable_from_kernels
def mirrored(position: int, size: int) -> int:
    """Fold a position outside ``range(size)`` back into it, repeating the edge item."""
    folded = position % (2 * size)
    return min(folded, 2 * size - 1 - folded)
