from pathlib import Path

import numpy as np
import pytest

from asrdenoise import AsrDenoiseError, Denoiser
from asrdenoise.analysis import spectrogram, standard_bands
from asrdenoise.features import PRESETS
from asrdenoise.io.audio import read_audio
from asrdenoise.io.htk import read_htk, write_htk
from asrdenoise.stored import _inversion, denoise_features


@pytest.mark.parametrize("preset", ["aurora", "psf", "htk", "kaldi"])
@pytest.mark.parametrize("log_mel", [False, True])
def test_features_lead_back_to_the_spectrum_of_their_audio(buzz, preset, log_mel):
    denoiser, bands = (
        Denoiser(solver="none", features=preset, log_mel=log_mel),
        standard_bands(16000),
    )
    noise = buzz[:6000]
    found = _inversion(denoiser.feature_config(16000)).spectra(
        denoiser.features(noise, 16000), bands
    )
    ratio = bands(found).mean(0) / bands(spectrogram(noise / 32768, 16000, 16000)).mean(0)
    assert np.median(abs(20 * np.log10(ratio))) < 2.5


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("log_mel", "share_left"), [(False, 0.9), (True, 0.5)])
def test_stored_features_move_towards_those_of_denoised_audio(
    noisy_go_forward, preset, log_mel, share_left
):
    noisy = Denoiser(solver="none", features=preset, log_mel=log_mel).features(
        noisy_go_forward, 16000
    )
    denoiser = Denoiser(features=preset, guide=None, log_mel=log_mel)
    from_audio = denoiser.features(noisy_go_forward, 16000)
    from_stored = denoise_features(noisy, denoiser, 16000)
    assert np.linalg.norm(from_stored - from_audio) < share_left * np.linalg.norm(
        noisy - from_audio
    )


@pytest.mark.parametrize(("hiss", "is_left"), [(1e-4, True), (3e-2, False)])
def test_only_faint_noise_is_left_in_the_pause_before_speech(root, hiss, is_left):
    speech, rate = read_audio(root / "data/clean.wav")
    samples = speech + np.random.default_rng(0).normal(scale=hiss, size=len(speech))
    stored = Denoiser(solver="none", log_mel=True).features(samples, rate)
    lowered = (stored - denoise_features(stored, Denoiser(log_mel=True), rate))[10:40].mean()
    assert lowered < 0.05 if is_left else lowered > 1


def test_the_guide_is_left_out_and_the_denoiser_keeps_it(buzz):
    stored, guided = Denoiser(solver="none").features(buzz, 16000), Denoiser()
    expected = denoise_features(stored, Denoiser(guide=None), 16000)
    assert np.array_equal(denoise_features(stored, guided, 16000), expected)
    assert guided.guide is not None


def test_blocks_of_a_long_file_join_without_a_seam(buzz, monkeypatch):
    stored = Denoiser(solver="none").features(buzz, 16000)
    whole = denoise_features(stored, Denoiser(), 16000)
    monkeypatch.setattr("asrdenoise.stored._BLOCK_FRAMES", 7)
    np.testing.assert_allclose(denoise_features(stored, Denoiser(), 16000), whole, atol=1e-2)
    with pytest.raises(AsrDenoiseError, match=r"shape \(13, 149\)"):
        denoise_features(stored.T, Denoiser(), 16000)


@pytest.mark.usefixtures("workdir")
def test_an_htk_file_keeps_its_kind_and_must_match_the_config(run_cli):
    Path("config").write_text("TARGETKIND = MFCC_E_D_A\nTARGETRATE = 100000\nSOURCERATE = 625\n")
    run_cli("denoise in.wav -o stored.mfc --solver none --feature-config config")
    stored = read_htk("stored.mfc")
    run_cli("denoise stored.mfc -o same.htk --solver none --feature-config config")
    np.testing.assert_allclose(read_htk("same.htk").frames, stored.frames, atol=1e-5)
    run_cli("denoise stored.mfc -o out.htk --feature-config config")
    denoised = read_htk("out.htk")
    assert (denoised.kind, denoised.frames[:, 12].max()) == (stored.kind, 1)
    assert denoised.frames[:30, 12].mean() < stored.frames[:30, 12].mean()
    run_cli(
        "denoise stored.mfc -o out.htk --features htk --sample-rate 16000", fails="MFCC_E_D_A_K"
    )
    run_cli("denoise stored.mfc -o out.wav --feature-config config", fails="cannot become audio")
    Path("config").write_text("TARGETKIND = MFCC_0_Z\nTARGETRATE = 100000\nSOURCERATE = 625\n")
    write_htk("centred.htk", stored.frames[:, :13], "MFCC_0_Z")
    run_cli("denoise centred.htk -o out.htk --feature-config config", fails="denoise the audio")
