"""Overlapping frames of a sequence that arrives in pieces."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from asrdenoise.arrays import Floats, Ints
from asrdenoise.compiled import callable_from_kernels, kernel
from asrdenoise.products import copy_row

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
        held, start = self.take_unpadded(frames)
        stop = start + (frames - 1) * self.shift + self.length
        if not frames or (start >= 0 and stop <= len(held)):
            return held[start:stop] if frames else held[:0]
        span = np.empty((stop - start, *held.shape[1:]), held.dtype)
        # As bytes, items of any type need only one compiled kernel.
        _pad(
            np.frombuffer(span, np.uint8),
            np.frombuffer(held, np.uint8),
            len(held),
            start,
            self._padding != "constant",
            self._padding == "symmetric",
        )
        return span

    def take_unpadded(self, frames: int) -> tuple[Floats, int]:
        """Contiguous items, and where the next ``frames`` frames start in them.

        The frames may reach beyond either end, which is then an end of the sequence.
        """
        pieces = self._pieces
        held = np.ascontiguousarray(pieces[0] if len(pieces) == 1 else np.concatenate(pieces))
        start = self.taken * self.shift - self.lead - self._first_held
        self.taken += frames
        # One frame's worth stays, since the end of the sequence may be mirrored.
        spent = max(0, min(start + frames * self.shift, len(held) - self.length))
        self._pieces = [held[spent:]]
        self._first_held += spent
        return held, start


@kernel
def _pad(span: Ints, held: Ints, size: int, start: int, filled: bool, symmetric: bool) -> None:
    """Fill ``span`` from item ``start`` of the ``size`` in ``held`` on, beyond either end too."""
    width = len(held) // size
    stop = start + len(span) // width
    first, last = min(max(start, 0), stop), max(min(stop, size), start)
    if first < last:
        copy_row(span[(first - start) * width :], held[first * width : last * width])
    for outside in (range(start, first), range(max(first, last), stop)):
        for position in outside:
            source = mirrored(position, size) if symmetric else min(max(position, 0), size - 1)
            for byte in range(width):
                item = held[np.uint64(source * width + byte)]
                span[np.uint64((position - start) * width + byte)] = item if filled else 0


@callable_from_kernels
def mirrored(position: int, size: int) -> int:
    """Fold a position into ``range(size)``, repeating the edge item."""
    if 0 <= position < size:
        return position
    folded = position % (2 * size)
    return min(folded, 2 * size - 1 - folded)
