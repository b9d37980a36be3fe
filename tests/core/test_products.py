import numpy as np
import pytest

from asrdenoise import products
from asrdenoise.products import FixedMatrix, sparse_product


@pytest.mark.parametrize("tiles", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (23, 64), (70, 131)])
@pytest.mark.parametrize("precision", [np.float16, np.float32])
def test_a_fixed_matrix_multiplies_as_numpy_does(monkeypatch, shape, tiles, precision):
    monkeypatch.setattr(products, "_TILES_FIT", tiles)
    monkeypatch.setattr(products, "_WIDENS_HALVES", tiles and products._WIDENS_HALVES)
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(shape[0] + 1, shape[1])).astype(precision).astype("f")
    matrix, bias = weights[:-1], weights[-1]
    fixed = FixedMatrix(matrix, bias)
    for count in (0, 1, 3, 4, 6, 7, 9, 500):
        rows = rng.normal(size=(count, 2 * shape[0])).astype("f")[:, ::2]
        np.testing.assert_allclose(fixed.applied_to(rows), rows @ matrix + bias, atol=1e-4)
    with pytest.raises(ValueError, match="mismatch"):
        fixed.applied_to(np.ones((2, shape[0] + 1), "f"))


def test_a_sparse_product_leaves_out_the_unwanted_atoms():
    rng = np.random.default_rng(0)
    atoms, wanted = rng.normal(size=(30, 64 + 16 + 5)), rng.random(30) < 0.5
    coefficients = rng.normal(size=(7, 30)) * (rng.random((7, 30)) < 0.3)
    expected = coefficients[:, wanted] @ atoms[wanted]
    np.testing.assert_allclose(sparse_product(coefficients, atoms, wanted), expected, atol=1e-12)
