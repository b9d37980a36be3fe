"""The compiled core of the group Elastic Net.

A round first goes group by group. A group that is zero is screened as a whole, by the norm of its
soft-thresholded gradient, and opened by an exact line search if that norm beats its penalty.
Block descent alone crawls on collinear groups, so the round ends with a Newton step on all open
groups together: each norm is replaced by its second-order model, which leaves a plain Elastic Net
on a few dozen atoms.
"""

import numpy as np

from asrdenoise.arrays import Bools, Floats, Ints
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.products import copy_row, largest_magnitude
from asrdenoise.solvers.active_set import solve_into
from asrdenoise.solvers.gram import add_row, block, entry, padded_zeros

# Atoms that violate their condition by less than this share of the worst wait for a later round.
_URGENT = 0.25
_HALVINGS = 30


@kernel
def solve_groups(
    gram: Floats,
    own_gram: Floats,
    correlations: Floats,
    start: Floats,
    l1: Floats,
    l2: float,
    order: Ints,
    bounds: Ints,
    penalties: Floats,
    nonnegative: bool,
    tolerances: Floats,
    max_rounds: int,
) -> tuple[Floats, Ints, Bools]:
    """Minimise 1/2 x'Gx - c'x + l1'|x| + 1/2 l2 |x|^2 + sum_g penalty_g |x_g| from ``start``.

    Group g is the atoms ``order[bounds[g]:bounds[g + 1]]``. Returns coefficients, rounds and
    convergence.
    """
    batch, size = correlations.shape
    coefficients = np.empty((batch, size), gram.dtype)
    rounds = np.zeros(batch, np.int64)
    x, gradient, excess = np.empty(size), np.empty(size), np.empty(size)
    norms = np.empty(len(bounds) - 1)
    chosen, chosen_groups = np.empty(size, np.int64), np.empty(size, np.int64)
    for signal in range(batch):
        own, tolerance = own_gram[signal], tolerances[signal]
        norms[:] = 0
        for atom in range(size):
            x[atom], gradient[atom] = 0, correlations[signal, atom]
        for atom in range(size):
            if start[signal, atom] != 0:
                _move(x, gradient, gram, own, atom, np.float64(start[signal, atom]))
        while rounds[signal] <= max_rounds:
            worst = 0.0
            for group in range(len(norms)):
                members = order[bounds[group] : bounds[group + 1]]
                if penalties[group] > 0 and norms[group] > 0:
                    _close_if_useless(
                        members, x, gradient, gram, own, l1, l2, penalties[group], chosen
                    )
                norms[group], violation = _visit(
                    members,
                    x,
                    gradient,
                    excess,
                    gram,
                    own,
                    l1,
                    l2,
                    penalties[group],
                    nonnegative,
                    tolerance,
                    chosen,
                )
                worst = max(worst, violation)
            if worst <= tolerance:
                break
            rounds[signal] += 1
            count = 0
            for group in range(len(norms)):
                if norms[group] > 0 or penalties[group] == 0:
                    for atom in order[bounds[group] : bounds[group + 1]]:
                        if x[atom] != 0 or excess[atom] > _URGENT * worst:
                            chosen[count], chosen_groups[count] = atom, group
                            count += 1
            atoms, groups = chosen[:count], chosen_groups[:count]
            if count:
                _newton_step(
                    atoms, groups, x, gradient, gram, own, l1, l2, penalties, norms, tolerance
                )
        for atom in range(size):
            coefficients[signal, atom] = x[atom]
    return coefficients, rounds, rounds <= max_rounds


@inner_kernel
def _move(
    x: Floats, gradient: Floats, gram: Floats, own_gram: Floats, atom: int, value: float
) -> None:
    add_row(gradient, gram, own_gram, atom, x[atom] - value)
    x[atom] = value


@inner_kernel
def _close_if_useless(
    members: Ints,
    x: Floats,
    gradient: Floats,
    gram: Floats,
    own_gram: Floats,
    l1: Floats,
    l2: float,
    penalty: float,
    scratch: Ints,
) -> None:
    """Set a group to zero if that lowers the objective; Newton steps would only shrink it."""
    count, square, saving = 0, 0.0, 0.0
    for atom in members:
        scratch[count] = atom
        count += x[atom] != 0
    for atom in scratch[:count]:
        square += x[atom] ** 2
        saving += l1[atom] * abs(x[atom]) - x[atom] * gradient[atom]
        for other in scratch[:count]:
            saving -= x[atom] * x[other] * entry(gram, own_gram, atom, other) / 2
    if saving + l2 * square / 2 + penalty * np.sqrt(square) > 0:
        for atom in scratch[:count]:
            _move(x, gradient, gram, own_gram, atom, np.float64(0))


@inner_kernel
def _visit(
    members: Ints,
    x: Floats,
    gradient: Floats,
    excess: Floats,
    gram: Floats,
    own_gram: Floats,
    l1: Floats,
    l2: float,
    penalty: float,
    nonnegative: bool,
    tolerance: float,
    scratch: Ints,
) -> tuple[float, float]:
    """Fill in ``excess``, and open the group if it must be. Return its norm and its violation."""
    square, excess_square, worst = 0.0, 0.0, 0.0
    for member in range(len(members)):
        atom = np.uint64(members[member])
        value = max((gradient[atom] if nonnegative else abs(gradient[atom])) - l1[atom], 0.0)
        value = value if x[atom] == 0 else 0.0
        excess[atom] = value
        square += x[atom] ** 2
        excess_square += value**2
        worst = max(worst, value)
    if square > 0:
        ridge = l2 + penalty / np.sqrt(square)
        for atom in members:
            if x[atom] != 0:
                slope = gradient[atom] - ridge * x[atom] - np.copysign(l1[atom], x[atom])
                worst = max(worst, abs(slope))
        return np.sqrt(square), worst
    if penalty == 0:
        return 0.0, worst
    violation = np.sqrt(excess_square) - penalty
    if violation <= tolerance:
        return 0.0, violation

    count = 0
    for atom in members:
        if excess[atom] > 0:
            scratch[count] = atom
            excess[atom] = np.copysign(excess[atom], gradient[atom])
            count += 1
    curvature = l2 * excess_square
    for first in scratch[:count]:
        for second in scratch[:count]:
            curvature += excess[first] * excess[second] * entry(gram, own_gram, first, second)
    length = violation * np.sqrt(excess_square) / curvature
    for atom in scratch[:count]:
        _move(x, gradient, gram, own_gram, atom, length * excess[atom])
    return length * np.sqrt(excess_square), violation


@kernel
def _newton_step(
    atoms: Ints,
    groups: Ints,
    x: Floats,
    gradient: Floats,
    gram: Floats,
    own_gram: Floats,
    l1: Floats,
    l2: float,
    penalties: Floats,
    norms: Floats,
    tolerance: float,
) -> None:
    """Improve ``x`` on these atoms. Signs are held, so that a group can land on zero exactly."""
    count = len(atoms)
    signs, sizes, descent = np.empty(count), np.empty(count), np.empty(count)
    for slot, atom in enumerate(atoms):
        signs[slot] = np.copysign(1.0, x[atom] if x[atom] != 0 else gradient[atom])
        sizes[slot] = abs(x[atom])
        descent[slot] = signs[slot] * gradient[atom] - l1[atom] - l2 * sizes[slot]
    smooth = block(gram, own_gram, atoms)
    hessian, targets = np.empty((count, count)), np.empty((1, count))
    for row in range(count):
        norm = norms[groups[row]]
        ridge = penalties[groups[row]] / norm if norm > 0 else 0.0
        radial = ridge * sizes[row] / norm**2 if norm > 0 else 0.0
        smooth[row, row] += l2
        target = descent[row] - ridge * sizes[row]
        for column in range(count):
            smooth[row, column] *= signs[row] * signs[column]
            target += smooth[row, column] * sizes[column]
            same = groups[row] == groups[column]
            hessian[row, column] = smooth[row, column] - (radial * sizes[column] if same else 0.0)
        hessian[row, row] += ridge
        targets[0, row] = target
    step = nonnegative_minimum(
        hessian, targets, tolerance / 4 / (largest_magnitude(targets[0]) or 1)
    )
    for slot in range(count):
        step[slot] -= sizes[slot]

    length = 1.0
    for _ in range(_HALVINGS):
        if _change(length, step, sizes, descent, smooth, groups, penalties, norms) <= 0:
            break
        length /= 2
    for slot, atom in enumerate(atoms):
        _move(x, gradient, gram, own_gram, atom, signs[slot] * (sizes[slot] + length * step[slot]))


@inner_kernel
def _change(
    length: float,
    step: Floats,
    sizes: Floats,
    descent: Floats,
    smooth: Floats,
    groups: Ints,
    penalties: Floats,
    norms: Floats,
) -> float:
    """The change in the objective, without the cancellation of subtracting two values of it."""
    change, growth = 0.0, 0.0
    for row in range(len(step)):
        bend = 0.0
        for column in range(len(step)):
            bend += smooth[row, column] * step[column]
        moved, group = length * step[row], groups[row]
        change += moved * (length * bend / 2 - descent[row])
        growth += moved * (2 * sizes[row] + moved)
        if row + 1 == len(step) or groups[row + 1] != group:
            if norms[group] > 0:
                after = np.sqrt(max(norms[group] ** 2 + growth, 0.0))
                change += penalties[group] * growth / (after + norms[group])
            growth = 0.0
    return change


@kernel
def nonnegative_minimum(hessian: Floats, targets: Floats, tolerance: float) -> Floats:
    """The x >= 0 that minimises 1/2 x'Hx - t'x, for one row t of float64 ``targets``.

    ``tolerance`` is a share of the largest |t|.
    """
    count = len(hessian)
    x, no_own, no_l1 = np.zeros((1, count)), np.zeros((1, 0, count)), np.zeros((1, count))
    gram = padded_zeros(count, hessian)
    for row in range(count):
        copy_row(gram[row], hessian[row])
    taken, done = np.empty(1, np.int64), np.empty(1, np.bool_)
    rounds = 500 + count  # a literal would make numba compile the Elastic Net a second time
    solve_into(x, taken, done, gram, no_own, targets, no_l1, 0.0, 0.0, None, tolerance, rounds)
    solution: Floats = x[0]
    return solution
