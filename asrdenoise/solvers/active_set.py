"""The compiled core of the Elastic Net: an exact active-set method on a Gram matrix.

The inverse of the active atoms' Gram block is kept, and changed by a rank-one update as an atom
enters or leaves; unlike a triangular solve, that has no chain of dependent steps. A round computes
the true gradient and corrects the active coefficients with it, which cancels the inverse's rounding
errors. Then the worst violators, one in each vector lane, contend to enter by an exact line search.
"""

from typing import Any, NamedTuple

import numpy as np

from asrdenoise.arrays import Bools, Floats, Ints, aligned_empty, aligned_zeros
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.lanes import (
    LANES,
    filled,
    first_greater,
    gather,
    if_greater,
    lane_max,
    lane_sum,
    load,
    magnitudes,
    store,
    with_lane,
    zeros,
)
from asrdenoise.products import PANEL, copy_row, largest_magnitude, panel_of_sum
from asrdenoise.solvers.protocol import Solution

_FIRST_CAPACITY = 48
_FULL = -1
# A contender with less than this share of its violation left would soon leave again.
_WORTHWHILE = 0.25


class _Task(NamedTuple):
    """One signal's problem."""

    gram: Floats
    own_gram: Floats
    correlation: Floats
    l1: Floats
    l2: Any
    nonnegative: bool
    tolerance: Any


class _Work(NamedTuple):
    # By slot, of which the first ``count`` hold the active atoms.
    inverse: Floats
    values: Floats
    signs: Floats
    column: Floats
    step: Floats
    inverse_row: Floats
    atoms: Ints
    places: Ints
    # By place, which an active atom keeps when its slot changes: its inner products with all
    # atoms, and with the contenders.
    rows: Floats
    crosses: Floats
    # By atom. The threshold of an active one is infinite, as is the padding's, so neither contends.
    correlation: Floats
    gradient: Floats
    thresholds: Floats
    # By lane. Vectors are spilled where single lanes of them are needed.
    contenders: Ints
    spilled: Floats


@kernel
def _work(capacity: int, size: int, like: Floats) -> _Work:
    width, slots = size + -size % PANEL, capacity + LANES
    by_slot = aligned_zeros(5 * slots, like).reshape(5, slots)
    # Rows that are a power of two apart would compete for the same few lines of the cache.
    by_atom = aligned_empty((3 + capacity) * (width + LANES), like).reshape(3 + capacity, -1)
    by_atom[:, size:] = 0
    by_atom[1, size:] = np.inf
    return _Work(
        inverse=aligned_zeros(capacity**2, like).reshape(capacity, capacity),
        values=by_slot[0],
        signs=by_slot[1],
        column=by_slot[2],
        step=by_slot[3],
        inverse_row=by_slot[4],
        atoms=np.zeros(slots, np.int32),
        places=np.arange(slots).astype(np.int32),
        rows=by_atom[3:],
        crosses=aligned_zeros(capacity * LANES, like),
        correlation=by_atom[2],
        gradient=by_atom[0, :width],
        thresholds=by_atom[1],
        contenders=np.zeros(LANES, np.int32),
        spilled=aligned_empty(2 * LANES, like),
    )


@inner_kernel
def _dot(left: Floats, right: Floats, count: int) -> Any:
    """One of the two must be zero from ``count`` on."""
    total = zeros(left)
    for start in range(0, count, LANES):
        total = total + load(left, start) * load(right, start)
    return lane_sum(total)


@inner_kernel
def _times_inverse(product: Floats, inverse: Floats, vector: Floats, count: int) -> None:
    stride = len(inverse)
    for column in range(0, count + 1, LANES):
        # Four sums do not wait for each other. Rows from ``count`` on are zero.
        a = b = c = d = zeros(inverse)
        for slot in range(0, count, 4):
            start = slot * stride + column
            a = a + vector[np.uint64(slot)] * load(inverse, start)
            b = b + vector[np.uint64(slot + 1)] * load(inverse, start + stride)
            c = c + vector[np.uint64(slot + 2)] * load(inverse, start + 2 * stride)
            d = d + vector[np.uint64(slot + 3)] * load(inverse, start + 3 * stride)
        store(product, column, (a + b) + (c + d))


@inner_kernel
def _add_outer(inverse: Floats, vector: Floats, factor: Any, count: int) -> None:
    """``vector`` must be zero from ``count`` to the end of its last sixteen."""
    stride = len(inverse)
    for column in range(0, count, LANES):
        scaled = factor * load(vector, column)
        for first in range(0, count, 4):
            for offset in range(4):
                slot = np.uint64(first + offset)
                start = (first + offset) * stride + column
                store(inverse, start, load(inverse, start) + vector[slot] * scaled)


@inner_kernel
def _drop(work: _Work, slot: int, count: int, l1: Floats) -> None:
    """Take ``slot`` out of the inverse, and move the last active atom into its place."""
    inverse, row, atoms, places = work.inverse, work.inverse_row, work.atoms, work.places
    for column in range(0, count, LANES):
        store(row, column, load(inverse, slot * len(inverse) + column))
    _add_outer(inverse, row, row.dtype.type(-1) / row[slot], count)
    last = count - 1
    for column in range(0, count, LANES):
        store(inverse, slot * len(inverse) + column, load(inverse, last * len(inverse) + column))
        store(inverse, last * len(inverse) + column, zeros(inverse))
    for other in range(last):
        inverse[other, slot] = inverse[other, last]
        inverse[other, last] = 0
    work.thresholds[atoms[slot]] = l1[atoms[slot]]
    atoms[slot], work.signs[slot] = atoms[last], work.signs[last]
    places[slot], places[last] = places[last], places[slot]
    work.values[slot] = work.values[last]
    work.values[last] = 0


@inner_kernel
def _fetch_row(row: Floats, gram: Floats, own_gram: Floats, atom: Any) -> None:
    shared = len(gram)
    copy_row(row, gram[atom] if atom < shared else own_gram[atom - shared])
    for extra in range(len(own_gram)):
        row[np.uint64(shared + extra)] = own_gram[extra, atom]


@inner_kernel
def _worst_by_lane(work: _Work, count: int, nonnegative: bool, backwards: bool) -> Any:
    """Renew the gradient, and return how far each lane's contender violates its condition.

    The worst of a lane is far cheaper to find than the worst sixteen of all.
    """
    gradient, width = work.gradient, len(work.gradient)
    where, worst = zeros(gradient), filled(gradient, -np.inf)
    for turn in range(0, width, PANEL):
        first = width - PANEL - turn if backwards else turn
        sums = panel_of_sum(work.rows, work.places, work.values, count, first)
        for part in range(len(sums)):
            start = first + part * LANES
            pull = load(work.correlation, start) - sums[part]
            store(gradient, start, pull)
            violation = (pull if nonnegative else magnitudes(pull)) - load(work.thresholds, start)
            where = if_greater(violation, worst, filled(gradient, start), where)
            worst = if_greater(violation, worst, violation, worst)
    store(work.spilled, 0, where)
    store(work.spilled, LANES, worst)
    for lane in range(LANES):
        atom = np.int32(work.spilled[lane]) + np.int32(lane)
        work.contenders[lane] = atom if work.spilled[LANES + lane] > -np.inf else np.int32(0)
    return worst


@inner_kernel
def _correct(work: _Work, count: int, l1: Floats, l2: Any, tolerance: Any) -> tuple[int, bool]:
    """Make the active atoms optimal again. Returns their count, and whether they already were."""
    values, signs, column = work.values, work.signs, work.column
    drift = values.dtype.type(0)
    for slot in range(count):
        atom = np.uint32(work.atoms[slot])
        column[slot] = work.gradient[atom] - l2 * values[slot] - signs[slot] * l1[atom]
        drift = max(drift, abs(column[slot]))
    if drift > tolerance / 2:
        _times_inverse(work.step, work.inverse, column, count)
        for slot in range(count):
            values[slot] += work.step[slot]
        for slot in range(count - 1, -1, -1):
            if values[slot] * signs[slot] <= 0:
                _drop(work, slot, count, l1)
                count -= 1
    return count, bool(drift <= tolerance)


@inner_kernel
def _longest_step(work: _Work, count: int, sign: Any, length: Any) -> tuple[Any, int]:
    """How far along the step, up to ``length``, the signs hold; and the slot that ends it."""
    values, step = work.values, work.step
    blocking = -1
    for start in range(0, count, LANES):
        rate = sign * load(work.signs, start) * load(step, start)
        room = magnitudes(load(values, start))
        while True:
            lane = first_greater(length * rate, room)
            if lane == LANES:
                break
            blocking = start + lane
            length = abs(values[blocking] / step[blocking])
            # Rounding must not make this lane block again.
            rate = with_lane(rate, lane, 0)
    return length, blocking


@inner_kernel
def _enter(
    work: _Work, count: int, atom: Any, diagonal: Any, sign: Any, excess: Any, l1: Floats
) -> int:
    """Raise an atom with the active ones kept optimal, drop any that reach zero, and count them.

    ``work.column`` holds its inner products with them. It takes the first free place.
    """
    values, column, step, places = work.values, work.column, work.step, work.places
    one, amount = values.dtype.type(1), values.dtype.type(0)
    smallest_pivot = values.dtype.type(50 * np.finfo(values.dtype).eps) * diagonal
    while True:
        _times_inverse(step, work.inverse, column, count)
        pivot = max(diagonal - _dot(column, step, count), smallest_pivot)
        length, blocking = _longest_step(work, count, sign, excess / pivot)
        for start in range(0, count, LANES):
            store(values, start, load(values, start) - sign * length * load(step, start))
        amount += length
        if blocking < 0:
            break
        excess -= length * pivot
        _drop(work, blocking, count, l1)
        count -= 1
        column[blocking] = column[count]
        places[count], places[count + 1] = places[count + 1], places[count]
    step[count] = -one
    _add_outer(work.inverse, step, one / pivot, count + 1)
    work.atoms[count], values[count], work.signs[count] = atom, sign * amount, sign
    work.thresholds[atom] = np.inf
    return count + 1


@inner_kernel
def _contest(work: _Work, count: int, task: _Task, violations: Any) -> tuple[int, bool]:
    """Let the best contender enter while any is worthwhile: the new count, and whether one did."""
    gram, own_gram, l1 = task.gram, task.own_gram, task.l1
    places, rows, crosses, contenders = work.places, work.rows, work.crosses, work.contenders
    one, none, never, shared = gram.dtype.type(1), zeros(gram), filled(gram, np.inf), len(gram)
    tolerance, worthwhile = filled(gram, task.tolerance), _WORTHWHILE * violations
    worthwhile = if_greater(worthwhile, tolerance, worthwhile, tolerance)
    for slot in range(count):
        place = np.uint32(places[slot])
        store(crosses, place * LANES, gather(rows[place], contenders))
    targets = gather(task.correlation, contenders)
    costs = if_greater(violations, none - never, gather(l1, contenders), never)
    entered, least = False, none
    while True:
        # Two sums do not wait for each other. The value after the last is zero.
        pulls, odd = targets, none
        for slot in range(0, count, 2):
            one_place, other_place = places[np.uint64(slot)], places[np.uint64(slot + 1)]
            pulls = pulls - work.values[np.uint64(slot)] * load(crosses, one_place * LANES)
            odd = odd + work.values[np.uint64(slot + 1)] * load(crosses, other_place * LANES)
        pulls = pulls - odd
        excesses = (pulls if task.nonnegative else magnitudes(pulls)) - costs
        excesses = if_greater(excesses, least, excesses, none)
        excess = lane_max(excesses)
        if not excess > 0:
            return count, entered
        if count + 1 >= len(rows):
            return _FULL, entered
        lane = first_greater(if_greater(filled(gram, excess), excesses, none, excesses), none)
        entered, least, costs = True, worthwhile, with_lane(costs, lane, np.inf)

        atom, place = np.uint32(contenders[lane]), np.uint32(places[count])
        diagonal = gram[atom, atom] if atom < shared else own_gram[atom - shared, atom]
        for slot in range(count):
            work.column[slot] = crosses[np.uint32(places[slot] * LANES + lane)]
        store(work.spilled, 0, pulls)
        sign = one if task.nonnegative or work.spilled[lane] > 0 else -one
        count = _enter(work, count, atom, diagonal + task.l2, sign, excess, l1)
        _fetch_row(rows[place], gram, own_gram, atom)
        store(crosses, place * LANES, gather(rows[place], contenders))


@inner_kernel
def _solve_one(work: _Work, task: _Task, max_rounds: int, coefficients: Floats) -> int:
    """Return the rounds taken: more than ``max_rounds`` if they ran out, or ``_FULL``."""
    values, none = work.values, zeros(work.values)
    copy_row(work.thresholds, task.l1)
    copy_row(work.correlation, task.correlation)
    count, rounds = 0, 0
    while rounds <= max_rounds:
        # The active rows may not fit the cache. Going back and forth meets the freshest first.
        violations = _worst_by_lane(work, count, task.nonnegative, rounds % 2 == 1)
        count, settled = _correct(work, count, task.l1, task.l2, task.tolerance)
        entered = False
        if first_greater(violations, filled(values, task.tolerance)) < LANES:
            count, entered = _contest(work, count, task, violations)
        if count == _FULL:
            return _FULL
        if settled and not entered:
            break
        rounds += 1

    for slot in range(count):
        coefficients[work.atoms[slot]], values[slot] = values[slot], 0
        for start in range(0, count, LANES):
            store(work.inverse, slot * len(work.inverse) + start, none)
    return rounds


def solve_batch(
    gram: Floats,
    own_gram: Floats,
    correlations: Floats,
    weights: Floats,
    l1: float,
    l2: float,
    nonnegative: bool,
    tolerance: float,
    max_rounds: int,
) -> Solution:
    """Minimise 1/2 x'Gx - c'x + l1 w'|x| + 1/2 l2 |x|^2 for each row c of ``correlations``.

    ``weights`` has one row, or one for each signal. ``tolerance`` is a share of the largest |c|.
    """
    x = np.zeros(correlations.shape, gram.dtype)
    rounds, converged = np.empty(len(x), np.int64), np.empty(len(x), bool)
    settings = float(l1), float(l2), bool(nonnegative), float(tolerance), max_rounds
    solve_into(x, rounds, converged, gram, own_gram, correlations, weights, *settings)
    return Solution(x, rounds, converged)


@kernel
def solve_into(
    coefficients: Floats,
    rounds: Ints,
    converged: Bools,
    gram: Floats,
    own_gram: Floats,
    correlations: Floats,
    weights: Floats,
    l1: float,
    l2: float,
    nonnegative: bool,
    tolerance: float,
    max_rounds: int,
) -> None:
    """:func:`solve_batch` for other kernels. ``coefficients`` must be zero."""
    batch, size = correlations.shape
    penalties, number = np.empty(size, gram.dtype), gram.dtype.type
    signal, capacity = 0, _FIRST_CAPACITY
    while signal < batch:
        work = _work(capacity, size, gram)
        while signal < batch:
            if signal < len(weights):
                for atom in range(size):
                    penalties[atom] = number(l1) * weights[signal, atom]
            task = _Task(
                gram,
                own_gram[signal],
                correlations[signal],
                penalties,
                number(l2),
                nonnegative,
                number(tolerance * largest_magnitude(correlations[signal])),
            )
            rounds[signal] = _solve_one(work, task, max_rounds, coefficients[signal])
            if rounds[signal] == _FULL:
                capacity = 2 * capacity + LANES
                break
            converged[signal] = rounds[signal] <= max_rounds
            signal += 1
