import numpy as np
import pytest

from asrdenoise.analysis import standard_bands
from asrdenoise.band_gains import BandGains


@pytest.mark.parametrize(("rate", "fft_size"), [(8000, 256), (44100, 1800)])
def test_gains_are_interpolated_between_the_bands_centres(rate, fft_size):
    bands = standard_bands(8000)
    gains = np.random.default_rng(0).random((len(bands), 19), np.float32)
    hertz = np.fft.rfftfreq(fft_size, 1 / rate)
    expected = np.array([np.interp(hertz, bands.centres, frame) for frame in gains.T])
    found = BandGains(gains, bands.positions(rate, fft_size)).by_bin()
    np.testing.assert_allclose(found.T, expected, atol=1e-6)
    np.testing.assert_allclose(gains.T @ bands.to_bins(rate, fft_size), expected, atol=1e-6)
