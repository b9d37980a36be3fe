import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from asrdenoise.spectra import magnitude_spectra


@pytest.mark.parametrize("size", [8, 16, 32, 256, 353, 512, 2048])
@pytest.mark.parametrize(("precision", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("padding", [0, 3, 4])
def test_spectra_equal_numpys(size, padding, precision, tolerance):
    rng, length = np.random.default_rng(0), size - padding
    samples, window = (rng.normal(size=each).astype(precision) for each in (80 * length, length))
    overlapping = sliding_window_view(samples, length)[:: length // 3]
    for count in (0, 1, 15, 16, 17, 40):
        for frames in (overlapping[:count], samples.reshape(-1, length, 2)[:count, :, 0]):
            found = magnitude_spectra(frames, window, size)
            assert found.dtype == precision
            expected = abs(np.fft.rfft(np.float64(frames) * window, size)).T
            np.testing.assert_allclose(found, expected, rtol=0, atol=3 * tolerance * size**0.5)


@pytest.mark.parametrize("level", [1e-22, 1e7])
def test_faint_and_loud_frames_keep_their_spectra(level):
    frames, window = np.random.default_rng(0).normal(size=(16, 256)).astype("f"), np.ones(256, "f")
    scaled = magnitude_spectra(frames * np.float32(level), window, 256) / level
    np.testing.assert_allclose(scaled, magnitude_spectra(frames, window, 256), atol=1e-4)
