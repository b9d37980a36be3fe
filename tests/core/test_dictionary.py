import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from asrdenoise import AsrDenoiseError, Clip, Denoiser, Dictionary, build_dictionary
from asrdenoise.analysis import BUILTIN_FOLDER, standard_bands
from asrdenoise.cli import main
from asrdenoise.dictionary import builtin_dictionary
from asrdenoise.dictionary.recording import NoiseTracker
from asrdenoise.dictionary.sampling import sample_pieces

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("method", ["learned", "exemplars"])
def test_atoms_are_seeded_unit_and_grouped(clean, hiss, method):
    speech = [Clip(clean, 8000, 0.5, 2, "early"), Clip(clean, 8000, 2, None, "late")]
    first, again, other = (
        build_dictionary(
            speech, [Clip(hiss(8000), 8000)], speech_atoms=20, noise_atoms=3, method=method, seed=s
        )
        for s in (1, 1, 2)
    )
    groups = [(group.name, group.kind, group.size) for group in first.groups]
    assert groups == [("early", "speech", 10), ("late", "speech", 10), ("noise", "noise", 3)]
    assert first.atoms.min() >= 0
    np.testing.assert_allclose(np.linalg.norm(first.atoms, axis=(1, 2)), 1, rtol=1e-5)
    np.testing.assert_allclose(first.atoms, again.atoms, atol=1e-5)
    assert np.abs(first.atoms - other.atoms).max() > 0.01


def test_without_noise_the_built_in_noise_atoms_are_used(clean):
    built = build_dictionary([Clip(clean, 8000)], speech_atoms=10)
    assert built.basis.background.sum() == builtin_dictionary(8000).basis.background.sum()


def test_sampling_is_bounded_and_spread_over_a_long_recording():
    hours = np.broadcast_to(np.int16(1000), 100 * 3600 * 8000)
    pieces = sample_pieces([Clip(hours, 8000)], 60, np.random.default_rng(0))
    assert 60 <= sum(len(piece.samples) for piece in pieces) / 8000 <= 75
    ramp = np.linspace(0, 1, 600 * 8000, dtype=np.float32)
    starts = [p.samples[0] for p in sample_pieces([Clip(ramp, 8000)], 60, np.random.default_rng(0))]
    assert max(starts) - min(starts) > 0.5


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"speech": []}, "no speech"),
        ({"speech": [Clip(np.zeros(8000), 8000)]}, "silent"),
        ({"speech": "missing"}, "does not exist"),
        ({"speech_atoms": 10**6}, "at most 16000"),
        ({"sample_rate": 16000}, "narrow-band"),
    ],
)
def test_unusable_material_is_refused(clean, keywords, message):
    with pytest.raises(AsrDenoiseError, match=message):
        build_dictionary(**{"speech": [Clip(clean, 8000)], **keywords})


def test_a_saved_dictionary_denoises_alike(small_dictionary, noisy, tmp_path):
    small_dictionary.save(tmp_path / "d.npz")
    assert Dictionary.load(tmp_path / "d.npz").groups == small_dictionary.groups
    from_file, direct = (Denoiser(d) for d in (tmp_path / "d.npz", small_dictionary))
    np.testing.assert_array_equal(from_file.features(noisy, 8000), direct.features(noisy, 8000))


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_file_opens_whole(noisy, version):
    path = RELEASED / f"dictionary-v{version}.npz"
    stored, loaded = np.load(path), Dictionary.load(path)
    np.testing.assert_array_equal(loaded.atoms, stored["atoms"])
    np.testing.assert_array_equal(loaded.guide.weights["head"], stored["guide/head"])
    assert [(group.name, group.size) for group in loaded.groups] == [("speech", 4), ("noise", 2)]
    assert np.isfinite(Denoiser(loaded).features(noisy, 8000)).all()


class Bomb:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda a: {"atoms": np.array([Bomb()])}, "not an asrdenoise dictionary"),
        (lambda a: {"atoms": a["atoms"][1:]}, "groups that add up"),
        (lambda a: {"atoms": a["atoms"] * np.nan}, "finite"),
        (lambda a: {"atoms": a["atoms"] * 0}, "unit"),
        (lambda a: {"guide/head": a["guide/head"][1:]}, "guide"),
        (
            lambda a: {"header": json.dumps(json.loads(str(a["header"])) | {"version": 9})},
            "upgrade",
        ),
    ],
)
def test_a_damaged_or_newer_file_is_refused_by_name(tmp_path, change, message):
    arrays = dict(np.load(RELEASED / "dictionary-v1.npz"))
    np.savez(tmp_path / "bad.npz", **arrays | change(arrays))
    with pytest.raises(AsrDenoiseError, match=rf"bad\.npz.*{message}"):
        Dictionary.load(tmp_path / "bad.npz")


@pytest.mark.parametrize("bandwidth", [8000, 16000])
def test_built_in_dictionaries_are_small_and_use_librosas_filters(bandwidth):
    assert (BUILTIN_FOLDER / f"dictionary-{bandwidth // 1000}k.npz").stat().st_size < 3e6
    stored = builtin_dictionary(bandwidth).bands.filters
    np.testing.assert_allclose(stored, standard_bands(bandwidth).filters, atol=1e-5)
    np.testing.assert_allclose(stored[:23, :129], standard_bands(8000).filters, atol=1e-5)


def test_the_recordings_atoms_are_its_quiet_spectrum_with_a_true_gram_matrix(small_dictionary):
    rng = np.random.default_rng(0)
    noise = rng.uniform(0.5, 2, 23)
    frames = noise * rng.uniform(0.9, 1.1, (200, 23))
    frames[:30] += 20 * rng.random(23)
    frames[150:] += 20 * rng.random(23)
    own = NoiseTracker(small_dictionary).push(np.float32(frames)[:, None], 200, 6, 1)
    atoms = own.atoms[0]
    assert (atoms @ np.tile(noise, 20) / np.linalg.norm(np.tile(noise, 20))).min() > 0.999
    everything = np.vstack([small_dictionary.basis.atoms, atoms])
    np.testing.assert_allclose(own.gram[0], atoms @ everything.T, atol=1e-5)


def test_build_and_show_commands(root, tmp_path):
    listing, output, picture = tmp_path / "speech.txt", tmp_path / "d.npz", tmp_path / "d.png"
    listing.write_text(f"\ufeff{root / 'data/clean.wav'}\r\n\r\n", encoding="utf-8")

    def run(*arguments):
        return CliRunner().invoke(main, ["dictionary", *map(str, arguments)])

    build = ["build", "--speech", listing, "--noise", root / "data/noisy.wav", "--speech-atoms", 12]
    assert run(*build, "-o", output).exit_code == 0
    shown = run("show", output, "--plot", picture)
    assert "12 speech and 64 noise atoms" in shown.output
    assert "16000 Hz" in shown.output
    assert picture.read_bytes().startswith(b"\x89PNG")
    refused = run(*build, "-o", listing)
    assert refused.exit_code == 1
    assert "also an input" in refused.output
