"""Kaldi's specifiers, archives and script files.

kaldiio decodes the matrices. Its general readers are not used, since they unpickle entries and
run any name that ends in ``|``.
"""

import io
import re
import struct
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError, named_errors
from asrdenoise.io.atomic import atomic_path
from asrdenoise.io.spool import spooled

_SPECIFIER = re.compile(r"((?:[a-z]{1,3},)*(?:ark|scp)(?:,[a-z]{1,3})*):(.+)", re.DOTALL)
# These ask for Kaldi's defaults, or for reading ahead, and kaldiio does not know them.
_NEUTRAL_OPTIONS = frozenset({"b", "bg", "nf", "no", "np", "ns", "ncs"})
_MAX_KEY_BYTES = 4096
_PIECE_BYTES = 2**20


@dataclass(frozen=True)
class Specifier:
    """Such as ``scp,p:wav.scp`` or ``ark,scp:feats.ark,feats.scp``."""

    ark: str | None
    scp: str | None
    text: bool = False
    permissive: bool = False

    @classmethod
    def parse(cls, text: str) -> Specifier | None:
        """None if ``text`` is a plain name."""
        if not (match := _SPECIFIER.fullmatch(text)):
            return None
        from kaldiio import parse_specifier

        options = [option for option in match[1].split(",") if option not in _NEUTRAL_OPTIONS]
        try:
            parts = parse_specifier(f"{','.join(options)}:{match[2]}")
        except ValueError as error:
            raise AsrDenoiseError(
                f"{text} is not a Kaldi specifier; use one like scp:wav.scp or ark,scp:a.ark,a.scp"
            ) from error
        return cls(parts["ark"], parts["scp"], parts["t"], parts["p"])


def is_stream(name: str) -> bool:
    """Whether a specifier's name is ``-`` or a command, and not a file."""
    return name == "-" or name.rstrip().endswith("|") or name.lstrip().startswith("|")


@contextmanager
def open_for_reading(name: str) -> Iterator[io.BufferedReader]:
    """A file, ``-``, or the output of ``command |``. Give it only a name that the user typed."""
    if name == "-":
        yield cast(io.BufferedReader, sys.stdin.buffer)
    elif is_stream(name):
        with _running(name, stdout=subprocess.PIPE) as process:
            yield cast(io.BufferedReader, process.stdout)
    elif Path(name).exists():
        with Path(name).open("rb") as file:
            yield file
    else:
        raise AsrDenoiseError(f"{name} does not exist; check the path")


@contextmanager
def open_for_writing(name: str) -> Iterator[IO[bytes]]:
    """A file, written atomically, ``-``, or the input of ``| command``."""
    if name == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif is_stream(name):
        with _running(name, stdin=subprocess.PIPE) as process:
            yield cast(IO[bytes], process.stdin)
    else:
        with atomic_path(name) as partial, partial.open("wb") as file:
            yield file


@contextmanager
def _running(
    name: str, stdin: int | None = None, stdout: int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    command = name.strip().strip("|").strip()
    process = subprocess.Popen(command, shell=True, stdin=stdin, stdout=stdout)
    try:
        with process:
            yield process
    except BrokenPipeError:
        if stdin is None or not process.wait():
            raise
    if process.returncode:
        raise AsrDenoiseError(
            f"'{command}' failed with status {process.returncode}; try it by hand"
        )


def read_key(file: IO[bytes]) -> str | None:
    """The key of an archive's next entry, or None at its end."""
    key = b""
    while (byte := file.read(1)) and (byte != b" " or not key) and len(key) < _MAX_KEY_BYTES:
        key = (key + byte).lstrip()
    if key and (byte != b" " or re.search(rb"[\0-\x1f]", key)):
        raise AsrDenoiseError("this is not a Kaldi archive, or it is truncated; write it again")
    return key.decode(errors="surrogateescape") or None


def read_matrix(file: IO[bytes], start: bytes = b"") -> Floats:
    """The next matrix, as float32: binary, compressed or text. ``start`` was already read."""
    from kaldiio.matio import read_matrix_or_vector

    start += file.read(2 - len(start))
    try:
        with np.errstate(all="ignore"):
            if start == b"\0B":
                start += file.read(3)
                matrix = read_matrix_or_vector(_Exact(file, start))
                if start.endswith(b"CM ") and not matrix.size:
                    file.read(4)  # Kaldi writes a longer header for an empty compressed matrix
            else:
                matrix = _text_matrix(start, file)
            frames: Floats = matrix.astype(np.float32)
        if frames.ndim != 2:
            raise ValueError("a vector")
    except (AssertionError, EOFError, ValueError, struct.error) as error:
        raise AsrDenoiseError(
            "an entry is truncated, or is not a Kaldi matrix; write the archive again"
        ) from error
    return frames


def read_archive(path: str | Path) -> Iterator[tuple[str, Floats]]:
    """The keys and matrices of an archive file. Nothing is run or unpickled."""
    with Path(path).open("rb") as file, named_errors(path):
        while (key := read_key(file)) is not None:
            yield key, read_matrix(file)


def read_object(file: IO[bytes]) -> bytes:
    """An archive's next WAV file, or its next matrix in binary form."""
    if (start := file.read(2)) != b"RI":
        binary = io.BytesIO()
        dump_matrix(binary, [read_matrix(file, start)])
        return binary.getvalue()
    try:
        header = _Exact(file, start).read(8)
        return header + _Exact(file).read(int.from_bytes(header[4:], "little"))
    except EOFError as error:
        raise AsrDenoiseError("a WAV entry is truncated; write the archive again") from error


def dump_matrix(file: IO[bytes], blocks: Iterable[Floats], *, text: bool = False) -> None:
    """Write the frames of ``blocks`` as one matrix. kaldiio's writer would need them in memory."""
    with spooled(blocks) as spool:
        if text:
            file.write(b" [")
            for block in spool:
                np.savetxt(file, block, fmt="\n " + " %.9g" * spool.width, newline="")
            file.write(b" ]\n")
        else:
            width = spool.width if spool.frames else 0  # Kaldi has one empty matrix
            file.write(b"\0BFM " + struct.pack("<bibi", 4, spool.frames, 4, width))
            file.writelines(block.astype("<f4").tobytes() for block in spool)


def _text_matrix(start: bytes, file: IO[bytes]) -> Floats:
    # kaldiio takes a text matrix for integers if its first value has no point.
    lines = [start + file.readline(_PIECE_BYTES)]
    if not lines[0].lstrip().startswith(b"["):
        raise ValueError("no matrix")
    while not lines[-1].rstrip().endswith(b"]"):
        lines.append(file.readline(_PIECE_BYTES))
        if not lines[-1]:
            raise EOFError
    if rows := b"".join(lines).strip()[1:-1].strip():
        return np.loadtxt(io.BytesIO(rows), ndmin=2, comments=None)
    return np.empty((0, 0))


class _Exact:
    """Reads all that is asked for or fails, and allocates only for bytes that do arrive."""

    def __init__(self, file: IO[bytes], start: bytes = b"") -> None:
        self._file, self._start = file, io.BytesIO(start)

    def read(self, count: int) -> bytes:
        raw = bytearray(self._start.read(min(count, _PIECE_BYTES)))
        while len(raw) < count and (piece := self._file.read(min(count - len(raw), _PIECE_BYTES))):
            raw += piece
        if len(raw) != count:
            raise EOFError
        return bytes(raw)
