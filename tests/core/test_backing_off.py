import numpy as np
import pytest

from asrdenoise.backing_off import BackOff

WORD = slice(100, 110)


def gains_around_a_word(noise_db, chunk=2200):
    magnitudes = np.full((2200, 23), 10 ** (noise_db / 20), np.float32)
    gains = np.full_like(magnitudes, 0.05)
    magnitudes[WORD] = gains[WORD] = 1
    back_off = BackOff(ahead=18)
    back_off.foresee(magnitudes[:18])
    raised = []
    for start in range(0, len(gains), chunk):
        back_off.foresee(magnitudes[start + 18 :][:chunk])
        raised.append(back_off.raised(gains[start:][:chunk], magnitudes[start:][:chunk]))
    return np.concatenate(raised)[:, 0]


def test_faint_noise_stays_and_loud_noise_goes():
    np.testing.assert_allclose(gains_around_a_word(-45)[WORD.stop :][:200], 1)
    assert gains_around_a_word(-10)[WORD.stop :].max() < 0.06


def test_faint_noise_is_back_well_before_the_first_word():
    gains = gains_around_a_word(-45)
    np.testing.assert_allclose(gains[WORD.start - 18 : WORD.start], 1)


@pytest.mark.parametrize("noise_db", [-45, -10])
def test_the_pause_before_any_speech_is_suppressed_less(noise_db):
    np.testing.assert_allclose(gains_around_a_word(noise_db)[: WORD.start - 18], 0.1, atol=0.01)


def test_a_loud_word_is_forgotten():
    assert gains_around_a_word(-45)[-1] < 0.06


def test_chunks_do_not_matter():
    np.testing.assert_array_equal(gains_around_a_word(-30, chunk=7), gains_around_a_word(-30))
