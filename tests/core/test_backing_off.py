import numpy as np

from asrdenoise.backing_off import BackOff


def pause_gains(noise_db):
    """The gain in each frame of a 20 s pause after one word."""
    magnitudes = np.full((2010, 23), 10 ** (noise_db / 20), np.float32)
    gains = np.full_like(magnitudes, 0.05)
    magnitudes[:10] = gains[:10] = 1
    return BackOff()(gains, magnitudes)[10:, 0]


def test_faint_noise_stays_and_loud_noise_goes():
    np.testing.assert_allclose(pause_gains(-45)[:200], 1)
    assert pause_gains(-10).max() < 0.06


def test_a_loud_word_is_forgotten():
    assert pause_gains(-45)[-1] < 0.06
