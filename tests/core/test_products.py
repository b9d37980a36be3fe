import numpy as np
import pytest

from asrdenoise import products
from asrdenoise.products import FixedMatrix, peak, sparse_product
from asrdenoise.rounded import RoundedMatrix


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
        roomy = fixed.applied_to(rows, spare=3)
        np.testing.assert_allclose(roomy[:, :-3], rows @ matrix + bias, atol=1e-4)
    with pytest.raises(ValueError, match="mismatch"):
        fixed.applied_to(np.ones((2, shape[0] + 1), "f"))


@pytest.mark.parametrize("width", [0, 5, 16, 64, 64 + 16 + 5])
@pytest.mark.parametrize("depth", [3, 32, 37])
@pytest.mark.parametrize(("precision", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-12)])
def test_a_sparse_product_is_the_dense_one(depth, width, precision, tolerance):
    rng = np.random.default_rng(0)
    sparse = rng.normal(size=(7, depth)) * (rng.random((7, depth)) < 0.3)
    dense = rng.normal(size=(depth, width))
    np.testing.assert_allclose(
        sparse_product(precision(sparse), precision(dense)), sparse @ dense, atol=tolerance
    )


@pytest.mark.parametrize("place", [0, 40, 74])
@pytest.mark.parametrize("item", [0, 1e-42, 7, -7, np.inf, -np.inf, np.nan, -np.nan])
def test_the_peak_is_numpys_or_nan(place, item):
    values = np.random.default_rng(0).normal(size=(25, 3)).astype("f")
    values.flat[place] = item
    np.testing.assert_equal(peak(values), abs(values).max() if np.isfinite(item) else np.nan)


@pytest.mark.parametrize("shape", [(1, 1), (23, 64), (460, 131), (621, 15)])
def test_a_rounded_product_is_close_and_cannot_overflow(shape):
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=shape) * 10 ** rng.uniform(-6, 6, shape[1])).astype("f")
    matrix[1:, 0] = 0
    # The largest sums are those of a column with itself, and the largest item that of a spike.
    rows = np.concatenate([matrix.T, -matrix.T, np.zeros((1, shape[0]), "f")])
    rounded = RoundedMatrix(matrix)
    product = rounded.applied_to(rows)
    norms = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(matrix, axis=0))
    assert (abs(product - np.float64(rows) @ matrix) <= 6e-5 * norms).all()
    np.testing.assert_array_equal(rounded.applied_to(rows[1:2]), product[1:2])
    with pytest.raises(ValueError, match="mismatch"):
        rounded.applied_to(np.ones((2, shape[0] + 1), "f"))


@pytest.mark.parametrize("columns", [1, 17, 70])
def test_a_rounded_product_leaves_spare_columns_after_its_own(columns):
    rng = np.random.default_rng(0)
    rounded = RoundedMatrix(rng.normal(size=(30, columns)).astype("f"))
    rows = rng.normal(size=(11, 30)).astype("f")
    roomy = rounded.applied_to(rows, spare=3)
    assert roomy.shape == (11, columns + 3)
    np.testing.assert_array_equal(roomy[:, :columns], rounded.applied_to(rows))
