"""The Elastic Net's working memory, and how it reads the Gram matrix.

Atoms are numbered by column here: the shared ones, padding up to a whole panel, and then a
signal's own. The shared columns of an active atom's Gram row are read where they lie.
"""

from typing import Any, NamedTuple

import numpy as np

from asrdenoise.arrays import Floats, Ints, aligned_empty, aligned_zeros
from asrdenoise.compiled import inner_kernel, kernel
from asrdenoise.lanes import (
    LANES,
    NARROW_LANES,
    filled,
    first_greater,
    gather,
    if_greater,
    load,
    load_like,
    narrow_zeros,
    store,
    store_whole,
    zeros,
)
from asrdenoise.products import PANEL, copy_row
from asrdenoise.solvers.inverse import empty_inverse, remove
from asrdenoise.unchecked import address_of, items_at, keep_loops_as_written


class Work(NamedTuple):
    first_own: int  # the column
    # By slot, of which the first ``count`` hold the active atoms.
    inverse: Floats
    values: Floats  # zero from ``count`` on
    signs: Floats
    step: Floats
    drifts: Floats
    spare: Floats
    columns: Ints
    rows: Ints  # the address of the inner products with the shared atoms
    tails: Floats  # (blocks, slots, LANES): those with the own atoms
    crosses: Floats  # (slots * LANES,): those with the contenders
    # By column. The threshold of an active atom is infinite, as is the padding's, so that neither
    # contends. Any other's is its penalty.
    penalties: Floats
    thresholds: Floats
    correlation: Floats
    gradient: Floats
    own_rows: Floats
    # By lane. Vectors are spilled where single lanes of them are needed.
    contenders: Ints
    shared_contenders: Ints  # with 0 for own atoms
    spilled: Floats


@kernel
def new_work(capacity: int, shared: int, own: int, like: Floats) -> Work:
    first_own, tail, slots = shared + -shared % PANEL, own + -own % LANES, capacity + LANES
    by_slot = aligned_zeros(5 * slots, like).reshape(5, slots)
    by_column = aligned_zeros((4 + own) * (first_own + tail), like).reshape(4 + own, -1)
    by_column[0].fill(np.inf)
    return Work(
        first_own,
        inverse=empty_inverse(capacity, like),
        values=by_slot[0],
        signs=by_slot[1],
        step=by_slot[2],
        drifts=by_slot[3],
        spare=by_slot[4],
        columns=np.zeros(slots, np.int32),
        rows=np.zeros(slots, np.intp),
        tails=aligned_zeros(capacity * tail, like).reshape(tail // LANES, capacity, LANES),
        crosses=aligned_zeros(capacity * LANES, like),
        penalties=by_column[0],
        thresholds=by_column[1],
        correlation=by_column[2],
        gradient=by_column[3],
        own_rows=by_column[4:],
        contenders=np.zeros(LANES, np.int32),
        shared_contenders=np.zeros(LANES, np.int32),
        spilled=aligned_empty(2 * LANES, like),
    )


@inner_kernel
def squared_norm(work: Work, column: Any, gram: Floats, own_gram: Floats) -> Any:
    if column < work.first_own:
        return gram[column, column]
    extra = np.uint32(column - work.first_own)
    return own_gram[extra, np.uint32(len(gram) + extra)]


@inner_kernel
def fetch(work: Work, slot: int, column: Any, gram: Floats, own_gram: Floats) -> None:
    """Give ``slot`` the Gram row of the atom in ``column``."""
    keep_loops_as_written()
    here, atom, width = np.uint64(slot), column, np.uint64(LANES)
    if column < work.first_own:
        work.rows[here] = address_of(gram, column * gram.shape[1])
    else:
        extra = np.uint32(column - work.first_own)
        atom = np.uint32(len(gram) + extra)
        copy_row(work.own_rows[extra], own_gram[extra, : len(gram)])
        work.rows[here] = address_of(work.own_rows[extra], 0)
    for other in range(len(own_gram)):
        block, lane = np.uint64(other) // width, np.uint64(other) % width
        work.tails[block, here, lane] = own_gram[other, atom]


@inner_kernel
def _with_own(work: Work, slot: int, contenders: Any, products: Any) -> Any:
    keep_loops_as_written()
    for block in range(len(work.tails)):
        before = filled(work.values, work.first_own + block * LANES - 1)
        products = if_greater(contenders, before, load(work.tails[block], slot * LANES), products)
    return products


@inner_kernel
def with_contenders(work: Work, slot: int, contenders: Any) -> Any:
    """The inner products of the atom in ``slot`` with the contenders, whose columns are given."""
    row = items_at(work.rows[np.uint64(slot)], work.values)
    return _with_own(work, slot, contenders, gather(row, load(work.shared_contenders, 0)))


@inner_kernel
def admit(work: Work, count: int, contenders: Any) -> None:
    """Make the atoms in these columns the contenders."""
    keep_loops_as_written()
    values, crosses, first_own = work.values, work.crosses, filled(work.values, work.first_own)
    shared = if_greater(first_own, contenders, contenders, zeros(values))
    store_whole(work.contenders, contenders)
    store_whole(work.shared_contenders, shared)
    # Eight offsets stay in the registers.
    for lane in range(0, LANES, NARROW_LANES):
        offsets = load_like(narrow_zeros(values), work.shared_contenders, lane)
        for slot in range(count):
            store(crosses, slot * LANES + lane, gather(items_at(work.rows[slot], values), offsets))
    if first_greater(contenders, first_own - filled(values, 1)) < LANES:
        for slot in range(count):
            start = slot * LANES
            store(crosses, start, _with_own(work, slot, contenders, load(crosses, start)))


@inner_kernel
def drop(work: Work, slot: int, count: int) -> None:
    """Free ``slot``, and move the last active atom into it."""
    keep_loops_as_written()
    remove(work.inverse, slot, count, work.spare)
    here, last = np.uint64(slot), np.uint64(count - 1)
    column = np.uint32(work.columns[here])
    work.thresholds[column] = work.penalties[column]
    work.columns[here], work.rows[here] = work.columns[last], work.rows[last]
    work.signs[here], work.values[here] = work.signs[last], work.values[last]
    work.values[last] = 0
    store(work.crosses, slot * LANES, load(work.crosses, (count - 1) * LANES))
    for block in range(len(work.tails)):
        store(work.tails[block], slot * LANES, load(work.tails[block], (count - 1) * LANES))
