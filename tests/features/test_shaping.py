import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from asrdenoise.features.presets import PRESETS
from asrdenoise.features.shaping import Shaper


def test_offset_removal_and_pre_emphasis_are_scipys_filters_wherever_chunks_are_cut():
    samples = np.random.default_rng(0).normal(0.3, 0.1, 6000).astype(np.float32)
    shaper = Shaper(PRESETS["aurora"](8000), np.float64)
    for chunk in np.split(samples, [0, 1, 1, 16, 32, 49, 700]):
        shaper.push(chunk, last=False)
    frames, energies = shaper.take(70)

    level = lfilter([1, -1], [1, -0.999], 32768 * np.float64(samples))
    raw, emphasised = (
        sliding_window_view(each, 200)[::80][:70] for each in (level, lfilter([1, -0.97], 1, level))
    )
    np.testing.assert_allclose(frames, emphasised, atol=1e-8)
    np.testing.assert_allclose(energies, np.square(raw).sum(axis=1))
