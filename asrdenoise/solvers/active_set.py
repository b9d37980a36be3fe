"""The compiled core of the Elastic Net: an exact active-set method on a Gram matrix.

The inverse of the active atoms' Gram block is kept, and changed by a rank-one update as an atom
enters or leaves; unlike a triangular solve, that has no chain of dependent steps. A round computes
the true gradient, corrects the active coefficients with it, which cancels the inverse's rounding
errors, and lets several violating atoms enter, each by an exact line search.
"""

from typing import Any

import numpy as np

from asrdenoise.arrays import Bools, Floats, Ints, aligned_zeros
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.lanes import (
    LANES,
    add_scaled,
    filled,
    first_greater,
    if_greater,
    lane_max,
    lane_sum,
    load,
    store,
    without,
    zeros,
)
from asrdenoise.products import add_rows

_FIRST_CAPACITY = 80
_FULL = -1
_WORTHWHILE = 0.35
# The rows of ``work``. Five have an item for each active atom's slot, two for each atom, and the
# last holds each lane's worst violation, and then its place.
_VALUES, _SIGNS, _COLUMN, _STEP, _INVERSE_ROW, _GRADIENT, _THRESHOLDS, _CANDIDATES = range(8)
_ATOMS, _GRAM_ROWS = range(2)  # the rows of ``indices``


@inner_kernel
def _magnitudes(vector: Any, none: Any) -> Any:
    return if_greater(vector, none, vector, add_scaled(none, -1, vector))


@inner_kernel
def _dot(left: Floats, right: Floats, count: int) -> Any:
    """One of the two must be zero from ``count`` on."""
    total = zeros(left)
    for start in range(0, count, LANES):
        total = add_scaled(total, load(left, start), load(right, start))
    return lane_sum(total)


@inner_kernel
def _times_inverse(product: Floats, inverse: Floats, vector: Floats, count: int) -> None:
    stride = len(inverse)
    for column in range(0, count + 1, LANES):
        # Four sums do not wait for each other. Rows from ``count`` on are zero.
        a, b, c, d = zeros(inverse), zeros(inverse), zeros(inverse), zeros(inverse)
        for slot in range(0, count, 4):
            start = slot * stride + column
            a = add_scaled(a, vector[np.uint64(slot)], load(inverse, start))
            b = add_scaled(b, vector[np.uint64(slot + 1)], load(inverse, start + stride))
            c = add_scaled(c, vector[np.uint64(slot + 2)], load(inverse, start + 2 * stride))
            d = add_scaled(d, vector[np.uint64(slot + 3)], load(inverse, start + 3 * stride))
        store(product, column, add_scaled(add_scaled(a, 1, b), 1, add_scaled(c, 1, d)))


@inner_kernel
def _add_outer(inverse: Floats, vector: Floats, factor: Any, count: int) -> None:
    """``vector`` must be zero from ``count`` to the end of its last sixteen."""
    stride = len(inverse)
    for column in range(0, count, LANES):
        scaled = add_scaled(zeros(inverse), factor, load(vector, column))
        for first in range(0, count, 4):
            for offset in range(4):
                slot = np.uint64(first + offset)
                start = (first + offset) * stride + column
                store(inverse, start, add_scaled(load(inverse, start), vector[slot], scaled))


@inner_kernel
def _drop(slot: int, count: int, inverse: Floats, work: Floats, atoms: Ints, l1: Floats) -> None:
    """Take ``slot`` out of the inverse, and move the last active atom into its place."""
    values, signs = work[_VALUES], work[_SIGNS]
    row, thresholds = work[_INVERSE_ROW], work[_THRESHOLDS]
    for column in range(0, count, LANES):
        store(row, column, load(inverse, slot * len(inverse) + column))
    _add_outer(inverse, row, work.dtype.type(-1) / row[slot], count)
    last = count - 1
    for column in range(0, count, LANES):
        store(inverse, slot * len(inverse) + column, load(inverse, last * len(inverse) + column))
        store(inverse, last * len(inverse) + column, zeros(inverse))
    for other in range(last):
        inverse[other, slot] = inverse[other, last]
        inverse[other, last] = 0
    thresholds[atoms[slot]] = l1[atoms[slot]]
    atoms[slot], values[slot], signs[slot] = atoms[last], values[last], signs[last]
    values[last] = 0


@inner_kernel
def _gradient(
    gram: Floats, own_gram: Floats, correlation: Floats, work: Floats, indices: Ints, count: int
) -> None:
    """A'(y - A x). Own atoms' rows are not in ``gram``, so they are added apart."""
    values, factors, gradient = work[_VALUES], work[_COLUMN], work[_GRADIENT]
    atoms, rows = indices[_ATOMS], indices[_GRAM_ROWS]
    shared, one = len(gram), gram.dtype.type(1)
    for other in range(len(correlation)):
        gradient[other] = correlation[other]
    stored = 0
    for slot in range(count):
        atom, value = np.uint32(atoms[slot]), values[slot]
        if atom < shared:
            rows[np.uint64(stored)], factors[np.uint64(stored)] = atom, value
            stored += 1
        else:
            cross = own_gram[atom - shared]
            for other in range(shared):
                gradient[other] -= value * cross[other]
        for extra in range(len(own_gram)):
            gradient[np.uint64(shared + extra)] -= value * own_gram[extra, atom]
    add_rows(gradient, gram, rows, factors, stored, -one)


@inner_kernel
def _worst_by_lane(work: Floats, size: int, nonnegative: bool, tolerance: Any) -> None:
    """The worst violator in each lane is a candidate, which is far cheaper than sorting."""
    gradient, thresholds, candidates = work[_GRADIENT], work[_THRESHOLDS], work[_CANDIDATES]
    worst, where = filled(work, tolerance), zeros(work)
    for start in range(0, size, LANES):
        pull = load(gradient, start)
        if not nonnegative:
            pull = _magnitudes(pull, zeros(work))
        violation = add_scaled(pull, -1, load(thresholds, start))
        where = if_greater(violation, worst, filled(work, start), where)
        worst = if_greater(violation, worst, violation, worst)
    store(candidates, 0, worst)
    store(candidates, LANES, where)


@inner_kernel
def _longest_step(work: Floats, count: int, sign: Any, length: Any) -> tuple[Any, int]:
    """How far along the step, up to ``length``, the signs hold; and the slot that ends it."""
    values, signs, step = work[_VALUES], work[_SIGNS], work[_STEP]
    blocking, none = -1, zeros(work)
    for start in range(0, count, LANES):
        rate = add_scaled(none, load(signs, start), add_scaled(none, sign, load(step, start)))
        room = _magnitudes(load(values, start), none)
        while True:
            lane = first_greater(add_scaled(none, length, rate), room)
            if lane == LANES:
                break
            blocking = start + lane
            length = abs(values[blocking] / step[blocking])
            # Rounding must not make this lane block again.
            rate = without(rate, lane)
    return length, blocking


@inner_kernel
def _solve_one(
    gram: Floats,
    own_gram: Floats,
    correlation: Floats,
    l1: Floats,
    l2: Any,
    nonnegative: bool,
    tolerance: Any,
    max_rounds: int,
    inverse: Floats,
    work: Floats,
    indices: Ints,
    coefficients: Floats,
) -> int:
    """Return the rounds taken: more than ``max_rounds`` if they ran out, or ``_FULL``."""
    shared, size = len(gram), len(correlation)
    values, signs, column, step = work[_VALUES], work[_SIGNS], work[_COLUMN], work[_STEP]
    # An active atom's threshold is infinite, as is the padding, so neither is ever a candidate.
    gradient, thresholds, candidates = work[_GRADIENT], work[_THRESHOLDS], work[_CANDIDATES]
    atoms = indices[_ATOMS]
    one, zero = gram.dtype.type(1), gram.dtype.type(0)
    smallest_pivot = gram.dtype.type(50 * np.finfo(gram.dtype).eps)
    for index in range(size):
        thresholds[index] = l1[index]
    count, rounds = 0, 0

    while rounds <= max_rounds:
        _gradient(gram, own_gram, correlation, work, indices, count)
        _worst_by_lane(work, size, nonnegative, tolerance)
        drift = zero
        for slot in range(count):
            atom = np.uint32(atoms[slot])
            column[slot] = gradient[atom] - l2 * values[slot] - signs[slot] * l1[atom]
            drift = max(drift, abs(column[slot]))
        if drift > tolerance / 2:
            _times_inverse(step, inverse, column, count)
            for slot in range(count):
                values[slot] += step[slot]
            for slot in range(count - 1, -1, -1):
                if values[slot] * signs[slot] <= 0:
                    _drop(slot, count, inverse, work, atoms, l1)
                    count -= 1

        entered = False
        waiting = load(candidates, 0)
        while True:
            worst = lane_max(waiting)
            if not worst > tolerance:
                break
            only_worst = if_greater(filled(work, worst), waiting, zeros(work), waiting)
            lane = first_greater(only_worst, zeros(work))
            waiting = without(waiting, lane)
            atom = np.uint32(np.int64(candidates[LANES + lane]) + lane)
            sign = one if gradient[atom] > 0 else -one
            explained = zero
            if atom < shared:
                diagonal = gram[atom, atom] + l2
                # The active atoms' rows are in the cache, and the candidate's is not.
                for slot in range(count):
                    other = np.uint32(atoms[slot])
                    cross = gram[other, atom] if other < shared else own_gram[other - shared, atom]
                    column[slot] = cross
                    explained += cross * values[slot]
            else:
                diagonal = own_gram[atom - shared, atom] + l2
                for slot in range(count):
                    column[slot] = own_gram[atom - shared, atoms[slot]]
                    explained += column[slot] * values[slot]
            excess = sign * (correlation[atom] - explained) - l1[atom]
            # An atom whose violation the round's earlier entries have mostly taken away would
            # soon leave again.
            if excess <= (_WORTHWHILE * worst if entered else zero):
                continue
            if count + 1 >= len(inverse):
                return _FULL
            entered = True

            # Raise the atom with the active ones kept optimal, dropping any that reach zero.
            amount = zero
            while True:
                _times_inverse(step, inverse, column, count)
                pivot = max(diagonal - _dot(column, step, count), smallest_pivot * diagonal)
                length, blocking = _longest_step(work, count, sign, excess / pivot)
                for start in range(0, count, LANES):
                    moved = add_scaled(load(values, start), -sign * length, load(step, start))
                    store(values, start, moved)
                amount += length
                if blocking < 0:
                    break
                excess -= length * pivot
                _drop(blocking, count, inverse, work, atoms, l1)
                count -= 1
                column[blocking] = column[count]
            step[count] = -one
            _add_outer(inverse, step, one / pivot, count + 1)
            atoms[count], values[count], signs[count] = atom, sign * amount, sign
            thresholds[atom] = np.inf
            count += 1

        if not entered and drift <= tolerance:
            break
        rounds += 1

    for slot in range(count):
        coefficients[atoms[slot]], values[slot] = values[slot], 0
        for start in range(0, count, LANES):
            store(inverse, slot * len(inverse) + start, zeros(inverse))
    return rounds


@kernel
def solve_batch(
    gram: Floats,
    own_gram: Floats,
    correlations: Floats,
    l1: Floats,
    l2: float,
    nonnegative: bool,
    tolerances: Floats,
    max_rounds: int,
) -> tuple[Floats, Ints, Bools]:
    """Minimise 1/2 x'Gx - c'x + l1'|x| + 1/2 l2 |x|^2 for each row c of ``correlations``.

    ``l1`` has one row, or one for each signal. Returns coefficients, rounds and convergence.
    """
    batch, size = correlations.shape
    coefficients = np.zeros((batch, size), gram.dtype)
    rounds = np.zeros(batch, np.int64)
    padded = (size // LANES + 2) * LANES
    work = aligned_zeros((_CANDIDATES + 1) * padded, gram).reshape(-1, padded)
    indices = np.zeros((2, padded), np.int32)
    work[_THRESHOLDS] = np.inf
    inverse = aligned_zeros(_FIRST_CAPACITY**2, gram).reshape(_FIRST_CAPACITY, -1)
    signal = 0
    while signal < batch:
        rounds[signal] = _solve_one(
            gram,
            own_gram[signal],
            correlations[signal],
            l1[min(signal, len(l1) - 1)],
            gram.dtype.type(l2),
            nonnegative,
            tolerances[signal],
            max_rounds,
            inverse,
            work,
            indices,
            coefficients[signal],
        )
        if rounds[signal] == _FULL:
            capacity = 2 * len(inverse) + LANES
            inverse, work[_VALUES] = aligned_zeros(capacity**2, gram).reshape(capacity, -1), 0
        else:
            signal += 1
    return coefficients, rounds, rounds <= max_rounds
