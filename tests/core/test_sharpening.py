import numpy as np
import pytest

from asrdenoise import Denoiser
from asrdenoise.sharpening import sharpened

PEAKS = np.arange(23) % 6 == 3
NOISY = np.where(PEAKS, 2, 1).astype(np.float32)[None]


def change(gain, strength=1):
    gains = np.full_like(NOISY, gain)
    return (sharpened(gains, NOISY, strength) / gains)[0]


def test_peaks_rise_and_valleys_fall_where_noise_was_removed():
    assert change(0.5)[PEAKS].min() > 1.2
    assert change(0.5)[np.roll(PEAKS, 1)].max() < 0.95


def test_clean_speech_is_untouched_and_pauses_nearly():
    np.testing.assert_array_equal(change(1), 1)
    np.testing.assert_array_equal(change(0.5, strength=0), 1)
    np.testing.assert_allclose(change(0.02), 1, atol=0.03)


def test_nothing_is_raised_above_the_noisy_level():
    assert (0.8 * change(0.8, strength=5)).max() == pytest.approx(1)


def test_the_setting_acts_only_with_a_guide(noisy):
    def changes(guide):
        plain, sharp = (Denoiser(guide=guide, sharpening=s).features(noisy, 8000) for s in (0, 1))
        return not np.array_equal(plain, sharp)

    assert changes("auto")
    assert not changes(None)
