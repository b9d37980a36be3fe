import pickle
import struct
import tracemalloc
from contextlib import suppress

import kaldiio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrdenoise import AsrDenoiseError
from asrdenoise.io.htk import Kind, read_htk, write_htk
from asrdenoise.io.kaldi import read_archive
from asrdenoise.io.labels import Labels
from asrdenoise.io.mlf import read_mlf, write_mlf
from asrdenoise.io.sphinx import read_mfc, write_mfc
from asrdenoise.io.stored import read_npy

FRAMES = np.random.default_rng(0).normal(0, 10, (20, 13)).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("MFCC_E", 70),
        ("MFCC_E_D_A", 838),
        ("MFCC_0", 8198),
        ("MFCC_E_0", 8262),
        ("MFCC_0_D_A", 8966),
    ],
)
def test_htk_kinds_have_their_published_codes(name, code):
    assert Kind.parse(name).code == code


def test_a_compressed_checksummed_file_follows_htk_word_by_word(tmp_path):
    frames = np.random.default_rng(1).normal(0, 10, (9000, 3)).astype(np.float32)
    frames[:, 2] = 7.5
    write_htk(path := tmp_path / "a.htk", frames, "USER_C_K")
    raw = path.read_bytes()
    assert struct.unpack(">iihH", raw[:12]) == (9004, 100000, 6, 9 | 0x400 | 0x1000)
    high, low = frames.max(0)[:2], frames.min(0)[:2]
    scale, offset = np.frombuffer(raw, ">f4", 6, 12).reshape(2, 3)
    np.testing.assert_allclose(scale, [*65534 / (high - low), 1], rtol=1e-6)
    np.testing.assert_allclose(offset, [*32767 * (high + low) / (high - low), 7.5], rtol=1e-4)
    remainder = 0
    for (word,) in struct.iter_unpack(">H", raw[12:-2]):
        remainder = (65536 * remainder + word) % 36897
    assert raw[-2:] == struct.pack(">H", remainder)
    np.testing.assert_allclose(read_htk(path).frames, frames, atol=1e-3)
    path.write_bytes(raw[:100] + bytes([raw[100] ^ 1]) + raw[101:])
    with pytest.raises(AsrDenoiseError, match=r"a\.htk: its checksum is wrong"):
        read_htk(path)


def test_mfc_files_are_read_in_either_byte_order(tmp_path):
    write_mfc(path := tmp_path / "a.mfc", FRAMES)
    assert np.array_equal(read_mfc(path), FRAMES)
    np.fromfile(path, ">i4").astype("<i4").tofile(path)
    assert np.array_equal(read_mfc(path), FRAMES)
    with pytest.raises(AsrDenoiseError, match="not frames of 12"):
        read_mfc(path, 12)


def test_a_text_matrix_may_start_with_a_whole_number(tmp_path):
    (path := tmp_path / "a.ark").write_text("a  [\n  0 1.5 \n  2 3e-1 ]\nempty  [ ]\n")
    matrices = dict(read_archive(path))
    np.testing.assert_allclose(matrices["a"], [[0, 1.5], [2, 0.3]])
    assert not matrices["empty"].size


def test_a_pickled_entry_is_refused(tmp_path):
    (path := tmp_path / "a.ark").write_bytes(b"a PKL" + pickle.dumps(FRAMES))
    with pytest.raises(AsrDenoiseError, match="not a Kaldi matrix"):
        dict(read_archive(path))


def test_an_mlf_with_quoted_labels_and_bare_names_serves_as_transcripts(tmp_path):
    write_mlf(path := tmp_path / "a.mlf", {"a": ["1", "OH", "2"]})
    path.write_text(path.read_text() + "b.lab\nTEN\n.\n")
    assert Labels.read(path).table == {"a": ("1", "oh", "2"), "b": ("ten",)}


def test_mlf_labels_survive_a_round_trip(tmp_path):
    entries = {"a": ("ONE", "2", "'EM", 'say"so', "."), "sub/b é": ()}
    write_mlf(path := tmp_path / "a.mlf", entries)
    assert read_mlf(path) == entries
    path.write_bytes(b'\xef\xbb\xbf#!MLF!#\r\n\r\n"*/a.lab"\r\n0\t100 sil -3.5\r\nOH\r\n.\r\n')
    assert read_mlf(path) == {"a": ("sil", "OH")}
    path.write_text('#!MLF!#\n"*/a.lab"\nOH\n')
    with pytest.raises(AsrDenoiseError, match="truncated"):
        read_mlf(path)


def _ark(**options):
    return lambda path: kaldiio.save_ark(str(path), {"a": FRAMES, "b": FRAMES}, **options)


def _matrices(path):
    return [matrix for _, matrix in read_archive(path)]


FORMATS = {
    "htk": (lambda path: write_htk(path, FRAMES, "MFCC_0"), read_htk),
    "htk-compressed": (lambda path: write_htk(path, FRAMES, "MFCC_0_C"), read_htk),
    "mfc": (lambda path: write_mfc(path, FRAMES), read_mfc),
    "npy": (lambda path: np.save(path, FRAMES), read_npy),
    "mlf": (lambda path: write_mlf(path, {"a": ["ONE", "2"], "b": ["OH"] * 9}), read_mlf),
    "ark": (_ark(), _matrices),
    "ark-text": (_ark(text=True), _matrices),
    **{
        f"ark-compressed-{method}": (_ark(compression_method=method), _matrices)
        for method in (2, 3, 5)
    },
}


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=120)
@given(
    damage=st.dictionaries(
        st.integers(0, 40), st.sampled_from([0, 1, 32, 34, 57, 127, 128, 255]), max_size=3
    ),
    keep=st.none() | st.integers(0, 300),
)
def test_a_damaged_file_is_read_or_named_in_little_memory(tmp_path_factory, name, damage, keep):
    write, read = FORMATS[name]
    write(path := tmp_path_factory.getbasetemp() / "damaged.npy")
    read(path)
    raw = bytearray(path.read_bytes())
    for position, byte in damage.items():
        raw[position] = byte
    path.write_bytes(raw[:keep])
    tracemalloc.start()
    try:
        with suppress(AsrDenoiseError):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()
