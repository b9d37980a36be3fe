import math

import numpy as np
import pytest
import python_speech_features as psf
from hypothesis import given
from hypothesis import strategies as st

from asrdenoise import AsrDenoiseError, Denoiser
from asrdenoise.band_gains import BandGains
from asrdenoise.features import PRESETS
from asrdenoise.features.extractor import FeatureExtractor


def plain(samples, rate, features, **options):
    return Denoiser(solver="none", features=features, **options).features(samples, rate)


def es_201_108(samples, rate):
    """The standard's steps, a frame and a filter at a time."""
    length, shift, size = {8000: (200, 80, 256), 11000: (256, 110, 256), 16000: (400, 160, 512)}[
        rate
    ]
    signal, previous = [0.0], 0.0
    for sample in samples.tolist():
        signal.append(sample - previous + 0.999 * signal[-1])
        previous = sample
    low, high = (2595 * math.log10(1 + hertz / 700) for hertz in (64, rate / 2))
    hertz = [700 * (10 ** ((low + (high - low) * i / 24) / 2595) - 1) for i in range(25)]
    edges = [round(each / rate * size) for each in hertz]
    hamming = [0.54 - 0.46 * math.cos(2 * math.pi * n / (length - 1)) for n in range(length)]
    rows = []
    for start in range(1, len(signal) - length + 1, shift):
        energy = sum(value**2 for value in signal[start : start + length])
        shaped = [
            (signal[start + n] - 0.97 * signal[start + n - 1]) * hamming[n] for n in range(length)
        ]
        bins = np.abs(np.fft.fft(shaped, size))
        logs = []
        for a, b, c in zip(edges, edges[1:], edges[2:], strict=False):
            total = sum(bins[k] * (k - a + 1) / (b - a + 1) for k in range(a, b + 1))
            total += sum(bins[k] * (1 - (k - b) / (c - b + 1)) for k in range(b + 1, c + 1))
            logs.append(math.log(max(total, math.exp(-50))))
        cepstra = [
            sum(value * math.cos(math.pi * i * (j + 0.5) / 23) for j, value in enumerate(logs))
            for i in range(13)
        ]
        rows.append([*cepstra[1:], cepstra[0], math.log(max(energy, math.exp(-50)))])
    return np.array(rows)


@pytest.mark.parametrize("rate", [8000, 11000, 16000])
def test_aurora_follows_the_standard(buzz, rate):
    samples = np.concatenate([np.zeros(500, np.int16), buzz[:12000] + 700])
    np.testing.assert_allclose(plain(samples, rate, "aurora"), es_201_108(samples, rate), atol=2e-4)


@pytest.mark.parametrize(
    ("rate", "size", "length"),
    [
        (8000, 512, 9000),
        (16000, 512, 24000),
        (16000, 512, 150),
        (22050, 1024, 9001),
        (44100, 2048, 24000),
    ],
)
def test_psf_equals_python_speech_features(buzz, rate, size, length):
    samples = buzz[:length]
    np.testing.assert_allclose(
        plain(samples, rate, "psf"), psf.mfcc(samples, rate, nfft=size), atol=1e-4
    )
    log_mel = plain(samples, rate, "psf", log_mel=True)
    np.testing.assert_allclose(log_mel, psf.logfbank(samples, rate, nfft=size), atol=1e-4)


def test_the_default_goes_by_the_rate(buzz):
    assert np.array_equal(plain(buzz, 8000, None), plain(buzz, 8000, "aurora"))
    assert np.array_equal(plain(buzz, 16000, None), plain(buzz, 16000, "psf"))


@pytest.mark.parametrize("preset", PRESETS)
@given(cuts=st.lists(st.integers(0, 9000), max_size=8))
def test_any_chunking_gives_the_same_frames(buzz, preset, cuts):
    denoiser = Denoiser(solver="none", features=preset, deltas=True, normalize="running-cmn")
    stream = denoiser.stream(16000)
    parts = [*map(stream.push, np.split(buzz[:9000], sorted(cuts))), stream.flush()]
    np.testing.assert_allclose(
        np.concatenate(parts), denoiser.features(buzz[:9000], 16000), atol=1e-4
    )


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("length", [1, 399, 410, 3000])
@pytest.mark.parametrize("level", [0, 1])
def test_denoising_keeps_the_frame_count_and_stays_finite(buzz, preset, length, level):
    samples = buzz[:length] * level
    denoised = Denoiser(features=preset).features(samples, 16000)
    assert denoised.shape == plain(samples, 16000, preset).shape
    assert np.isfinite(denoised).all()


def flat_gains(gain, frames, config):
    positions = np.linspace(0, 1, config.fft_size // 2 + 1)
    return BandGains(np.full((2, frames), gain, np.float32), positions)


@pytest.mark.parametrize("preset", ["aurora", "psf", "htk"])
def test_a_flat_gain_equals_quieter_audio(buzz, preset):
    config = PRESETS[preset](16000)
    extractor = FeatureExtractor(config, 16000)
    extractor.push(buzz / np.float32(32768), last=True)
    frames = extractor.framer.ready
    gained = extractor.take(frames, flat_gains(0.25, frames, config))
    np.testing.assert_allclose(gained, plain(buzz / 32768 / 4, 16000, preset), atol=1e-3)


def test_a_gain_leaves_the_dither_that_the_model_was_trained_with():
    config = PRESETS["kaldi"](16000)
    extractor = FeatureExtractor(config, 16000)
    extractor.push(np.zeros(16000, np.float32), last=True)
    gained = extractor.take(98, flat_gains(0.01, 98, config))
    dithered = plain(np.zeros(16000), 16000, "kaldi")
    assert abs(gained[:, 0].mean() - dithered[:, 0].mean()) < 1  # the gain alone would take 9.2


def test_narrow_band_audio_is_refused_for_a_wide_band_model(buzz):
    with pytest.raises(AsrDenoiseError, match=r"8000 Hz.*6800 Hz.*narrow-band model"):
        plain(buzz, 8000, "sphinx")
