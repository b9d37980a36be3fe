"""Magnitude spectra of many short frames.

An FFT library spends most of its time on moving such frames in and out. Where their size is a
power of two, each vector lane holds one frame from its window to its magnitudes, which is several
times faster. The result keeps that order, bins by frames, in which a filter bank costs only its
non-zero weights.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy  # its subpackages load at their first use

from asrdenoise.arrays import Floats, Ints, aligned_empty
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.lanes import LANES, load, load_columns, square_roots, store

# Spectra are this much larger until their root is taken, or faint ones would square to zero.
_HEADROOM = 2.0**20
# An even sample and the odd one after it make a complex point, for a transform of half the size.
_POINT = 2 * LANES


def magnitude_spectra(frames: Floats, window: Floats, size: int) -> Floats:
    """``abs(rfft(frames * window, size)).T``, in the precision of the (frames, length) array."""
    count, length = frames.shape
    if size < LANES or size & (size - 1):
        return np.ascontiguousarray(np.abs(scipy.fft.rfft(frames * window, size)).T)
    if count < LANES or length % 4 or frames.strides[1] != frames.itemsize:
        given, frames = frames, np.zeros((max(count, LANES), length + -length % 4), frames.dtype)
        frames[:count, :length] = given
    spectra = np.empty((size // 2 + 1, len(frames)), frames.dtype)
    turns, places = _tables(size, frames.dtype)
    _magnitudes(spectra, frames, window, turns, places)
    return spectra if count >= LANES else spectra[:, :count].copy()


@lru_cache
def _tables(size: int, precision: np.dtype[Any]) -> tuple[Floats, Ints]:
    """The cosine and sine of each turn, and where the complex transform leaves each bin."""
    angles = np.arange(size) * (2 * np.pi / size)
    places = np.zeros(1, np.int64)
    while len(places) < size // 2:
        places = np.concatenate([2 * places, 2 * places + 1])
    turns = np.stack([np.cos(angles), np.sin(angles)], axis=1).astype(precision)
    return turns, _POINT * np.append(places, 0)


@kernel
def _magnitudes(
    spectra: Floats, frames: Floats, window: Floats, turns: Floats, places: Ints
) -> None:
    (count, length), size = frames.shape, len(turns)
    stride = frames.strides[0] // frames.itemsize
    points, weights = aligned_empty(size * LANES, window), np.zeros(length, window.dtype)
    for column in range(len(window)):
        weights[column] = window[column] * _HEADROOM
    for block in range(0, count, LANES):
        first = min(block, count - LANES)  # the last block overlaps the one before it
        for column in range(0, length, 4):
            a, b, c, d = load_columns(frames, first * stride + column, stride)
            _put(points, column * LANES, weights[column] * a, weights[column + 1] * b)
            _put(points, (column + 2) * LANES, weights[column + 2] * c, weights[column + 3] * d)
        points[length * LANES :].fill(0)
        _complex_transform(points, turns)
        _real_magnitudes(spectra[0, first:], count, points, turns, places)


@inner_kernel
def _sum_and_difference(points: Floats, one: int, other: int) -> tuple[Any, Any, Any, Any]:
    a, b = load(points, one), load(points, one + LANES)
    c, d = load(points, other), load(points, other + LANES)
    return a + c, b + d, a - c, b - d


@inner_kernel
def _put(points: Floats, place: int, real: Any, imaginary: Any) -> None:
    store(points, place, real)
    store(points, place + LANES, imaginary)


@inner_kernel
def _put_turned(points: Floats, place: int, real: Any, imaginary: Any, turn: Floats) -> None:
    cosine, sine = turn[0], turn[1]
    _put(points, place, cosine * real + sine * imaginary, cosine * imaginary - sine * real)


@inner_kernel
def _complex_transform(points: Floats, turns: Floats) -> None:
    """In place and into bit-reversed order, two levels at a time."""
    span, step = len(points), 2
    while span >= 4 * _POINT:
        quarter = span // 4
        for start in range(0, len(points), span):
            for index in range(quarter // _POINT):
                at, turn = start + index * _POINT, np.uint64(index * step)
                a, b, c, d = _sum_and_difference(points, at, at + 2 * quarter)
                e, f, g, h = _sum_and_difference(points, at + quarter, at + 3 * quarter)
                _put(points, at, a + e, b + f)
                _put_turned(points, at + quarter, a - e, b - f, turns[turn + turn])
                _put_turned(points, at + 2 * quarter, c + h, d - g, turns[turn])
                _put_turned(points, at + 3 * quarter, c - h, d + g, turns[turn + turn + turn])
        span, step = quarter, 4 * step
    if span > _POINT:
        for at in range(0, len(points), span):
            a, b, c, d = _sum_and_difference(points, at, at + _POINT)
            _put(points, at, a, b)
            _put(points, at + _POINT, c, d)


@inner_kernel
def _real_magnitudes(
    spectra: Floats, stride: int, points: Floats, turns: Floats, places: Ints
) -> None:
    """A bin of the complex transform and its mirror image give those two of the real one."""
    last, scale = len(places) - 1, 0.5 / _HEADROOM
    for index in range(last // 2 + 1):
        a, b, c, d = _sum_and_difference(points, places[index], places[last - index])
        cosine, sine = turns[index, 0], turns[index, 1]
        real, imaginary = cosine * b - sine * c, sine * b + cosine * c
        for row, x, y in (
            (index, a + real, d - imaginary),
            (last - index, a - real, d + imaginary),
        ):
            store(spectra, row * stride, scale * square_roots(x * x + y * y))
