import numpy as np
import pytest

from asrdenoise.backing_off import BackOff

WORD = slice(100, 110)


def shares_around_a_word(noise_db, chunk=2200):
    magnitudes = np.full((2200, 23), 10 ** (noise_db / 20), np.float32)
    gains = np.full_like(magnitudes, 0.05)
    magnitudes[WORD] = gains[WORD] = 1
    back_off = BackOff(ahead=18)
    back_off.foresee(magnitudes[:18])
    shares = []
    for start in range(0, len(gains), chunk):
        back_off.foresee(magnitudes[start + 18 :][:chunk])
        shares.append(back_off.shares(gains[start:][:chunk], magnitudes[start:][:chunk]))
    return np.concatenate(shares, axis=1)[:, :, 0]


def gains_around_a_word(noise_db):
    return 0.05 + 0.95 * shares_around_a_word(noise_db)[0]


def test_faint_noise_stays_and_loud_noise_goes():
    np.testing.assert_allclose(gains_around_a_word(-45)[WORD.stop :][:200], 1)
    assert gains_around_a_word(-10)[WORD.stop :].max() < 0.06


def test_faint_noise_is_back_well_before_the_first_word():
    gains = gains_around_a_word(-45)
    np.testing.assert_allclose(gains[WORD.start - 18 : WORD.start], 1)


@pytest.mark.parametrize("noise_db", [-45, -10])
def test_the_pause_before_any_speech_is_suppressed_less(noise_db):
    np.testing.assert_allclose(gains_around_a_word(noise_db)[: WORD.start - 18], 0.1, atol=0.01)


def test_speech_is_sharpened_in_loud_noise_and_not_in_faint_noise():
    after = slice(WORD.stop, WORD.stop + 50)
    assert shares_around_a_word(-3)[1, after].min() > 0.95
    assert not shares_around_a_word(-25)[1, after].any()


def test_a_loud_word_is_forgotten():
    assert gains_around_a_word(-45)[-1] < 0.06


def test_chunks_do_not_matter():
    np.testing.assert_array_equal(shares_around_a_word(-30, chunk=7), shares_around_a_word(-30))
