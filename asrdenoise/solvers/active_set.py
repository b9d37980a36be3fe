"""The compiled core of the Elastic Net: an exact active-set method on a Gram matrix.

A round computes the true gradient. Then the worst violators, one in each vector lane, contend to
enter by an exact line search. Or, if the gradient shows that rounding has moved the active
coefficients off their optimum, the round corrects those.
"""

from typing import Any, NamedTuple

import numpy as np

from asrdenoise.arrays import Bools, Floats, Ints
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.lanes import (
    LANES,
    filled,
    first_greater,
    if_greater,
    lane_max,
    lane_numbers,
    load,
    magnitudes,
    store,
    with_lane,
    zeros,
)
from asrdenoise.products import (
    PANEL,
    add_panel_row,
    copy_row,
    largest_magnitude,
    load_panel_row,
    short_combination,
)
from asrdenoise.solvers.gram import padded_width
from asrdenoise.solvers.inverse import add_outer, clear, multiply
from asrdenoise.solvers.protocol import Solution
from asrdenoise.solvers.workspace import (
    Work,
    admit,
    drop,
    fetch,
    new_work,
    squared_norm,
    with_contenders,
)
from asrdenoise.unchecked import items_at, keep_loops_as_written

_FIRST_CAPACITY = 48
_FULL = -1
# A contender with less than this share of its violation left would soon leave again.
_WORTHWHILE = 0.25
# Rounding takes longer than this to matter, so these rounds look for it only before they stop.
_TRUSTED_ROUNDS = 12


class _Task(NamedTuple):
    """One signal's problem, besides its correlations and penalties."""

    gram: Floats
    own_gram: Floats
    l2: Any
    nonnegative: bool
    tolerance: Any


@inner_kernel
def _compare(work: Work, start: int, sums: Any, nonnegative: bool, best: Any, where: Any) -> Any:
    """Renew sixteen items of the gradient, and return the worst violations and their places."""
    pull = load(work.correlation, start) - sums
    store(work.gradient, start, pull)
    violation = (pull if nonnegative else magnitudes(pull)) - load(work.thresholds, start)
    worst, starts = best
    starts = if_greater(violation, worst, where, starts)
    return if_greater(violation, worst, violation, worst), starts


@inner_kernel
def _worst_by_lane(work: Work, count: int, nonnegative: bool, backwards: bool) -> Any:
    """Renew the gradient. Returns how far each lane's contender is off, and that one's column.

    The worst of a lane is far cheaper to find than the worst sixteen of all.
    """
    keep_loops_as_written()
    values, width, none = work.values, work.first_own, zeros(work.values)
    best, onwards = (filled(values, -np.inf), none), filled(values, LANES)
    for block in range(len(work.tails)):
        start = width + block * LANES
        sums = short_combination(none, work.tails[block], values, 0, 1, count)
        best = _compare(work, start, sums, nonnegative, best, filled(values, start))
    for turn in range(0, width, PANEL):
        start = width - PANEL - turn if backwards else turn
        panel = (none, none, none, none)
        for slot in range(count):
            row = load_panel_row(items_at(work.rows[slot], values), start)
            panel = add_panel_row(panel, values[slot], row)
        where = filled(values, start)
        best = _compare(work, start, panel[0], nonnegative, best, where)
        where = where + onwards
        best = _compare(work, start + LANES, panel[1], nonnegative, best, where)
        where = where + onwards
        best = _compare(work, start + 2 * LANES, panel[2], nonnegative, best, where)
        best = _compare(work, start + 3 * LANES, panel[3], nonnegative, best, where + onwards)
    return best[0], best[1] + lane_numbers(values)


@inner_kernel
def _is_optimal(work: Work, count: int, task: _Task) -> bool:
    """Whether the active atoms meet their conditions. Leaves how far they miss in ``drifts``."""
    keep_loops_as_written()
    optimal = True
    for slot in range(count):
        column = np.uint32(work.columns[slot])
        penalty = task.l2 * work.values[slot] + work.signs[slot] * work.penalties[column]
        work.drifts[slot] = work.gradient[column] - penalty
        optimal &= abs(work.drifts[slot]) <= task.tolerance
    return optimal


@inner_kernel
def _correct(work: Work, count: int) -> int:
    """Cancel the drifts, and count the atoms that stay active."""
    keep_loops_as_written()
    multiply(work.step, work.inverse, work.drifts, 0, 1, count)
    for slot in range(count):
        work.values[slot] += work.step[slot]
    for slot in range(count - 1, -1, -1):
        if work.values[slot] * work.signs[slot] <= 0:
            drop(work, slot, count)
            count -= 1
    return count


@inner_kernel
def _advance(work: Work, count: int, sign: Any, length: Any) -> tuple[Any, int]:
    """Go up to ``length`` along the step while the signs hold: how far, and what slot ends it."""
    keep_loops_as_written()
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
            length = abs(values[np.uint64(blocking)] / step[np.uint64(blocking)])
            # Rounding must not make this lane block again.
            rate = with_lane(rate, lane, 0)
    for start in range(0, count, LANES):
        store(values, start, load(values, start) - sign * length * load(step, start))
    return length, blocking


@inner_kernel
def _enter(
    work: Work, count: int, task: _Task, contenders: Any, lane: int, sign: Any, excess: Any
) -> tuple[int, Any]:
    """Raise a contender with the active atoms kept optimal, and drop any that reach zero.

    Returns the new count, and how much each contender's pull has fallen.
    """
    keep_loops_as_written()
    step, crosses, number, none = work.step, work.crosses, work.step.dtype.type, zeros(work.step)
    column = np.uint32(work.contenders[np.uint64(lane)])
    diagonal = squared_norm(work, column, task.gram, task.own_gram) + task.l2
    smallest_pivot = number(50 * np.finfo(step.dtype).eps) * diagonal
    amount, relief = number(0), none
    while True:
        multiply(step, work.inverse, crosses, lane, LANES, count)
        explained = short_combination(none, crosses, step, 0, 1, count)
        store(work.spilled, 0, explained)
        pivot = max(diagonal - work.spilled[np.uint64(lane)], smallest_pivot)
        length, blocking = _advance(work, count, sign, excess / pivot)
        amount, relief = amount + length, relief + length * explained
        if blocking < 0:
            break
        excess -= length * pivot
        drop(work, blocking, count)
        count -= 1
    fetch(work, count, column, task.gram, task.own_gram)
    cross, slot = with_contenders(work, count, contenders), np.uint64(count)
    step[slot] = -1
    add_outer(work.inverse, step, number(1) / pivot, count + 1)
    store(crosses, count * LANES, cross)
    work.columns[slot], work.values[slot], work.signs[slot] = column, sign * amount, sign
    work.thresholds[column] = np.inf
    return count + 1, sign * (amount * cross - relief)


@inner_kernel
def _contest(work: Work, count: int, task: _Task, excesses: Any, contenders: Any) -> int:
    """Let the best contender enter while any is worthwhile, and return the new count."""
    keep_loops_as_written()
    values, spilled, none = work.values, work.spilled, zeros(work.values)
    admit(work, count, contenders)
    store(spilled, LANES, filled(values, 1))
    for lane in range(0 if task.nonnegative else LANES):
        if work.gradient[work.contenders[lane]] < 0:
            spilled[LANES + lane] = -1
    tolerance, worthwhile = filled(values, task.tolerance), _WORTHWHILE * excesses
    least, candidates = if_greater(worthwhile, tolerance, worthwhile, tolerance), excesses
    while True:
        excess = lane_max(candidates)
        if not excess > 0:
            return count
        if count + 1 >= work.inverse.shape[1]:
            return _FULL
        lane = first_greater(if_greater(filled(values, excess), candidates, none, candidates), none)
        sign = spilled[np.uint64(LANES + lane)]
        count, fall = _enter(work, count, task, contenders, lane, sign, excess)
        excesses, least = excesses - load(spilled, LANES) * fall, with_lane(least, lane, np.inf)
        candidates = if_greater(excesses, least, excesses, none)


@inner_kernel
def _solve_one(work: Work, task: _Task, max_rounds: int, coefficients: Floats) -> int:
    """Return the rounds taken: more than ``max_rounds`` if they ran out, or ``_FULL``."""
    keep_loops_as_written()
    count, rounds, corrected = 0, 0, False
    while rounds <= max_rounds:
        # The active rows may not fit the cache. Going back and forth meets the freshest first.
        violations, contenders = _worst_by_lane(work, count, task.nonnegative, rounds % 2 == 1)
        violated = first_greater(violations, filled(work.values, task.tolerance)) < LANES
        trusted = violated and (corrected or rounds < _TRUSTED_ROUNDS)
        corrected = not (trusted or _is_optimal(work, count, task))
        if corrected:
            count = _correct(work, count)
        elif violated:
            count = _contest(work, count, task, violations, contenders)
        else:
            break
        if count == _FULL:
            return _FULL
        rounds += 1

    for slot in range(count):
        column = np.uint32(work.columns[slot])
        atom = column if column < work.first_own else column - work.first_own + len(task.gram)
        coefficients[np.uint64(atom)], work.values[slot] = work.values[slot], 0
        work.thresholds[column] = work.penalties[column]
    clear(work.inverse, count)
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

    ``gram`` fills ``padded_zeros``. ``weights`` has one row, or one for each signal.
    ``tolerance`` is a share of the largest |c|.
    """
    assert gram.shape[1] == padded_width(len(gram))
    x = np.zeros(correlations.shape, gram.dtype)
    rounds, converged = np.empty(len(x), np.int64), np.empty(len(x), bool)
    settings = float(l1), float(l2), None if nonnegative else True, float(tolerance), max_rounds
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
    signed: bool | None,
    tolerance: float,
    max_rounds: int,
) -> None:
    """:func:`solve_batch` for other kernels. ``coefficients`` must be zero.

    ``signed`` is True or None, which numba compiles apart, so that no loop asks which it is.
    """
    keep_loops_as_written()
    batch, shared, number = len(correlations), len(gram), gram.dtype.type
    signal, capacity = 0, _FIRST_CAPACITY
    while signal < batch:
        work, first = new_work(capacity, shared, own_gram.shape[1], gram), signal
        while signal < batch:
            if signal == first or signal < len(weights):
                for atom, weight in enumerate(weights[min(signal, len(weights) - 1)]):
                    column = atom if atom < shared else atom - shared + work.first_own
                    work.penalties[column] = number(l1) * weight
                copy_row(work.thresholds, work.penalties)
            copy_row(work.correlation, correlations[signal, :shared])
            copy_row(work.correlation[work.first_own :], correlations[signal, shared:])
            least = number(tolerance * largest_magnitude(work.correlation))
            task = _Task(gram, own_gram[signal], number(l2), signed is None, least)
            rounds[signal] = _solve_one(work, task, max_rounds, coefficients[signal])
            if rounds[signal] == _FULL:
                capacity = 2 * capacity + LANES
                break
            converged[signal] = rounds[signal] <= max_rounds
            signal += 1
            if not converged[signal - 1]:
                break  # the work may hold NaN now
