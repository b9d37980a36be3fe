"""HTK parameter files, compressed and checksummed ones too."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError, named_errors
from asrdenoise.io.atomic import atomic_path
from asrdenoise.io.spool import Spool, spooled

_HEADER = struct.Struct(">iihH")
_BASE_NAMES = "WAVEFORM LPC LPREFC LPCEPSTRA LPDELCEP IREFC MFCC FBANK MELSPEC USER DISCRETE PLP"
_BASES = _BASE_NAMES.split()
_BASE_MASK = 0x3F
_QUALIFIERS = {letter: 0x40 << bit for bit, letter in enumerate("ENDACZK0VT")}
_CHECKSUM_MODULUS = 36897
# A compressed file counts its two float32 vectors of scales as four int16 frames.
_SCALE_FRAMES = 4
TICKS_PER_SECOND = 10_000_000


@dataclass(frozen=True)
class Kind:
    """A parameter kind, such as ``MFCC_0_D_A``."""

    base: str
    qualifiers: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, name: str) -> Kind:
        base, *qualifiers = name.upper().split("_")
        if base not in _BASES or not _QUALIFIERS.keys() >= set(qualifiers):
            raise AsrDenoiseError(f"{name} is not an HTK parameter kind; use one like MFCC_0_D_A")
        return cls(base, frozenset(qualifiers))

    @property
    def code(self) -> int:
        return _BASES.index(self.base) + sum(_QUALIFIERS[letter] for letter in self.qualifiers)

    def __str__(self) -> str:
        return "_".join([self.base, *(each for each in _QUALIFIERS if each in self.qualifiers)])


@dataclass(frozen=True)
class HtkFile:
    frames: Floats  # (frames, coefficients) float32
    kind: Kind
    period: int  # between frames, in 100 ns


def read_htk(path: str | Path) -> HtkFile:
    """Read a parameter file, and check its size and any checksum."""
    try:
        with named_errors(path):
            return _decoded(Path(path).read_bytes())
    except OSError as error:
        raise AsrDenoiseError(f"cannot read {path}: {error.strerror}; check the path") from error


def promised_kind(path: Path) -> Kind | None:
    """The kind of a file whose size is what its HTK header says; None for any other file."""
    with path.open("rb") as file:
        count, _, frame_bytes, kind = _header(file.read(_HEADER.size))
    return kind if path.stat().st_size - _HEADER.size - count * frame_bytes in (0, 2) else None


def _header(raw: bytes) -> tuple[int, int, int, Kind | None]:
    count, period, frame_bytes, code = _HEADER.unpack(raw[: _HEADER.size].ljust(_HEADER.size))
    qualifiers = frozenset(letter for letter, bit in _QUALIFIERS.items() if code & bit)
    base = code & _BASE_MASK
    return (
        count,
        period,
        frame_bytes,
        Kind(_BASES[base], qualifiers) if base < len(_BASES) else None,
    )


def _decoded(raw: bytes) -> HtkFile:
    count, period, frame_bytes, kind = _header(raw)
    qualifiers = kind.qualifiers if kind else frozenset()
    compressed = "C" in qualifiers
    width, odd_bytes = divmod(frame_bytes, 2 if compressed else 4)
    if kind is None or period <= 0 or frame_bytes <= 0 or count < compressed * _SCALE_FRAMES:
        raise AsrDenoiseError("this is not a big-endian HTK parameter file; give one from HCopy")
    if kind.base in ("WAVEFORM", "DISCRETE", "IREFC") or "V" in qualifiers or odd_bytes:
        raise AsrDenoiseError(f"its kind, {kind}, holds no real-valued features")
    end = _HEADER.size + count * frame_bytes
    if len(raw) != (expected := end + 2 * ("K" in qualifiers)):
        raise AsrDenoiseError(
            f"it has {len(raw)} bytes where its HTK header promises {expected}; copy it again"
        )
    body = memoryview(raw)[_HEADER.size : end]
    if "K" in qualifiers and _checksum(body) != int.from_bytes(raw[end:]):
        raise AsrDenoiseError("its checksum is wrong, so it is damaged; copy it again")
    with np.errstate(all="ignore"):
        if compressed:
            scale, offset = np.frombuffer(body, ">f4", 2 * width).reshape(2, width)
            stored = np.frombuffer(body, ">i2", offset=8 * width).reshape(-1, width)
            frames = (stored + offset) / scale
        else:
            frames = np.frombuffer(body, ">f4").reshape(-1, width)
    if not np.isfinite(frames).all():
        raise AsrDenoiseError("it holds NaN or infinite values; compute it again")
    return HtkFile(frames.astype(np.float32), kind, period)


def write_htk(path: str | Path, frames: Floats, kind: str = "USER", period: int = 100_000) -> None:
    """Write a parameter file atomically. ``_C`` in ``kind`` compresses; ``_K`` adds a checksum."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        dump_htk(file, [frames], Kind.parse(kind), period)


def dump_htk(file: IO[bytes], blocks: Iterable[Floats], kind: Kind, period: int) -> None:
    """Write the frames of ``blocks`` to an open file or pipe, in bounded memory."""
    with spooled(blocks) as spool:
        if "C" in kind.qualifiers:
            count, frame_bytes = spool.frames + _SCALE_FRAMES, 2 * spool.width
            pieces = _compressed(spool)
        else:
            count, frame_bytes = spool.frames, 4 * spool.width
            pieces = (block.astype(">f4").tobytes() for block in spool)
        file.write(_HEADER.pack(count, period, frame_bytes, kind.code))
        checksum = 0
        for piece in pieces:
            file.write(piece)
            checksum = _checksum(piece, checksum) if "K" in kind.qualifiers else 0
        if "K" in kind.qualifiers:
            file.write(checksum.to_bytes(2))


def _compressed(spool: Spool) -> Iterator[bytes]:
    low = high = np.zeros(spool.width)
    if spool.frames:
        low = np.min([block.min(axis=0) for block in spool], axis=0).astype(np.float64)
        high = np.max([block.max(axis=0) for block in spool], axis=0).astype(np.float64)
    constant = high - low < 1e-30
    scale = np.where(constant, 1, 65534 / np.maximum(high - low, 1e-30)).astype(np.float32)
    offset = (scale * (high + low) / 2).astype(np.float32)
    yield np.array([scale, offset], ">f4").tobytes()
    for block in spool:
        stored = np.rint(block.astype(np.float64) * scale - offset)
        yield stored.clip(-32767, 32767).astype(">i2").tobytes()


def _checksum(raw: bytes | memoryview, so_far: int = 0) -> int:
    # HTK's r = (65536 r + word) mod 36897 is the remainder of the bytes read as one number.
    shifted = so_far * pow(256, len(raw), _CHECKSUM_MODULUS)
    return (shifted + int.from_bytes(raw)) % _CHECKSUM_MODULUS
