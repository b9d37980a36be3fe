"""Kernels that read one signal's Gram matrix, which is held as a shared block and its own rows."""

import numpy as np

from asrdenoise.arrays import Floats, Ints, aligned_zeros
from asrdenoise.compiled import callable_from_kernels, inner_kernel, kernel
from asrdenoise.lanes import LANES
from asrdenoise.products import PANEL


@callable_from_kernels
def padded_width(atoms: int) -> int:
    """Whole panels and a vector: rows a power of two apart would compete for lines of the cache."""
    return atoms + -atoms % PANEL + LANES


@callable_from_kernels
def padded_zeros(atoms: int, like: Floats) -> Floats:
    """Room for a shared block that the Elastic Net can read in place. Its rows end in zeros."""
    return aligned_zeros(atoms * padded_width(atoms), like).reshape(atoms, padded_width(atoms))


@inner_kernel
def entry(gram: Floats, own_gram: Floats, first: int, second: int) -> float:
    """The inner product of two atoms."""
    if first >= len(gram):
        return np.float64(own_gram[first - len(gram), second])
    if second >= len(gram):
        return np.float64(own_gram[second - len(gram), first])
    return np.float64(gram[first, second])


@kernel
def block(gram: Floats, own_gram: Floats, atoms: Ints) -> Floats:
    """The inner products of these atoms with each other, in float64."""
    products = np.empty((len(atoms), len(atoms)))
    for row in range(len(atoms)):
        for column in range(len(atoms)):
            products[row, column] = entry(gram, own_gram, atoms[row], atoms[column])
    return products


@inner_kernel
def add_row(total: Floats, gram: Floats, own_gram: Floats, atom: int, factor: float) -> None:
    """Add ``factor`` times one atom's inner products with all atoms to ``total``."""
    shared = len(gram)
    if atom >= shared:
        for other in range(len(total)):
            total[other] += factor * own_gram[atom - shared, other]
        return
    for other in range(shared):
        total[other] += factor * gram[atom, other]
    for extra in range(len(own_gram)):
        total[shared + extra] += factor * own_gram[extra, atom]
