"""Audio files: whatever soundfile reads, and Aurora's headerless ``.08``."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import soundfile

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError, named_errors
from asrdenoise.io.atomic import atomic_path
from asrdenoise.io.containers import (
    length_is_estimated,
    refuse_header,
    refuse_shorten,
    refuse_truncated,
)
from asrdenoise.io.text import read_lines
from asrdenoise.resampling import resample
from asrdenoise.samples import checked_rate, checked_samples

__all__ = ["AudioFile", "find_audio", "read_audio", "resample", "write_audio"]

ByteOrder = Literal["big", "little"]
HEADERLESS_SUFFIXES = frozenset({".08", ".pcm", ".raw"})
_CONTAINERS = ".aif .aiff .au .caf .flac .mp3 .nist .oga .ogg .opus .rf64 .sph .w64 .wav .wv1 .wv2"
AUDIO_SUFFIXES = HEADERLESS_SUFFIXES | frozenset(_CONTAINERS.split())
_BLOCK = 2**16
NO_AUDIO = "it holds no audio; record or copy it again"
NO_RATE = "raw audio has no header to give its rate; state it, as with --sample-rate 16000"


class AudioFile:
    """An open audio file, read as float32 (samples, channels) in [-1, 1].

    ``sample_rate`` and ``byte_order`` describe headerless 16-bit mono files. By default ``.08`` is
    big-endian at 8 kHz, and the others are little-endian.
    """

    def __init__(
        self,
        path: str | Path,
        *,
        sample_rate: int | None = None,
        byte_order: ByteOrder | None = None,
        headerless: bool = False,
    ) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise AsrDenoiseError(f"{path} is not a file; check the path")
        with self.named_errors(), ExitStack() as on_error:
            if not self.path.stat().st_size:
                raise AsrDenoiseError(NO_AUDIO)
            if headerless or self.path.suffix.lower() in HEADERLESS_SUFFIXES:
                self._file = on_error.enter_context(self._open_headerless(sample_rate, byte_order))
            else:
                self._file = on_error.enter_context(self._open_with_header())
                refuse_truncated(self.path, self._file)
            self.rate = checked_rate(self._file.samplerate)
            self.frames: int = self._file.frames
            self.channels: int = self._file.channels
            if not self.frames:
                raise AsrDenoiseError(NO_AUDIO)
            on_error.pop_all()

    def __enter__(self) -> AudioFile:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @contextmanager
    def named_errors(self) -> Iterator[None]:
        """Put this file's name on errors about its content."""
        try:
            with named_errors(self.path):
                yield
        except soundfile.LibsndfileError as error:
            raise AsrDenoiseError(
                f"{self.path}: cannot read it as audio ({error.error_string.rstrip('.')}); "
                "it may be truncated or damaged, so copy it again or convert it to WAV"
            ) from error

    def blocks(self, start: int = 0, stop: int | None = None) -> Iterator[Floats]:
        """The samples from ``start`` to ``stop``, a bounded number at a time."""
        stop = self.frames if stop is None else min(stop, self.frames)
        with self.named_errors():
            if start < stop and start != self._file.tell():
                self._file.seek(start)
            while start < stop:
                block = self._file.read(min(_BLOCK, stop - start), "float32", always_2d=True)
                if not len(block):
                    if length_is_estimated(self.path, self._file):
                        return
                    raise AsrDenoiseError("the file is truncated; copy it again")
                start += len(block)
                yield checked_samples(block, channels_last=True)

    def read(self, start: int = 0, stop: int | None = None) -> Floats:
        return np.concatenate(list(self.blocks(start, stop)))

    def _open_headerless(self, rate: int | None, order: ByteOrder | None) -> soundfile.SoundFile:
        is_aurora = self.path.suffix == ".08"
        rate = rate or (8000 if is_aurora else None)
        if rate is None:
            raise AsrDenoiseError(NO_RATE)
        refuse_header(self.path)
        if self.path.stat().st_size % 2:
            raise AsrDenoiseError("the file is truncated within a sample; copy it again")
        endian = (order or ("big" if is_aurora else "little")).upper()
        return soundfile.SoundFile(os.fsencode(self.path), "r", rate, 1, "PCM_16", endian, "RAW")

    def _open_with_header(self) -> soundfile.SoundFile:
        try:
            return soundfile.SoundFile(os.fsencode(self.path))
        except soundfile.LibsndfileError:
            refuse_shorten(self.path)
            raise


def pick_channel(samples: Floats, channel: int | None) -> Floats:
    """One channel, counted from 0, of (samples, channels) audio; ``None`` gives their mean."""
    if channel is None:
        mean: Floats = samples[:, 0] if samples.shape[1] == 1 else samples.mean(axis=1)
        return mean
    if not 0 <= channel < samples.shape[1]:
        raise AsrDenoiseError(f"there is no channel {channel}; use 0 to {samples.shape[1] - 1}")
    return samples[:, channel]


def read_audio(
    path: str | Path,
    *,
    sample_rate: int | None = None,
    byte_order: ByteOrder | None = None,
    channel: int | None = None,
) -> tuple[Floats, int]:
    """Mono float32 samples and their rate. The rate and byte order are for headerless files."""
    with AudioFile(path, sample_rate=sample_rate, byte_order=byte_order) as audio:
        samples = audio.read()
        with audio.named_errors():
            return pick_channel(samples, channel), audio.rate


def to_int16(samples: Floats) -> np.ndarray:
    """Round samples in [-1, 1] to 16 bits; any beyond full scale are clipped."""
    pcm: np.ndarray = np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
    return pcm


def write_audio(path: str | Path, samples: Floats, rate: int) -> None:
    """Write 16-bit audio atomically, in the format that the extension names."""
    pcm = samples if samples.dtype == np.int16 else to_int16(samples)
    suffix = Path(path).suffix
    with atomic_path(path) as partial:
        if suffix == ".08":
            pcm.astype(">i2").tofile(partial)
        else:
            soundfile.write(partial, pcm, rate, format=suffix[1:].upper())


def find_audio(paths: Iterable[str | Path]) -> list[Path]:
    """The audio files that files, folders and lists (one path a line) name, in a fixed order."""
    found: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            files = files_below(path)
        elif not path.exists():
            raise AsrDenoiseError(f"{path} does not exist; check the path")
        elif path.suffix.lower() in AUDIO_SUFFIXES:
            files = [path]
        else:
            files = [_listed(path, number, line) for number, line in read_lines(path)]
        if not files:
            raise AsrDenoiseError(f"{path} holds no audio files; give WAV, FLAC or .08 files")
        found += files
    return found


def files_below(folder: Path, suffixes: Collection[str] = AUDIO_SUFFIXES) -> list[Path]:
    """The files with these lower-case extensions in and below a folder, in a fixed order."""
    found: list[Path] = []
    # Path.rglob would pass over linked and unreadable folders without a word. Hidden names are
    # left out, since macOS puts a "._name.wav" beside each file that it copies to another disk.
    with os.scandir(folder) as listing:
        visible = [item for item in listing if not item.name.startswith(".")]
    for item in sorted(visible, key=lambda item: item.name):
        path = folder / item.name
        if item.is_dir():
            loops = item.is_symlink() and any(map(path.samefile, path.absolute().parents))
            found += [] if loops else files_below(path, suffixes)
        elif path.suffix.lower() in suffixes:
            found.append(path)
    return found


def listed_path(listing: Path, number: int, line: str) -> Path:
    """The file that a line names: beside the list, or else from the current folder."""
    name = line.strip('"')
    beside, here = listing.parent / name, Path(name)
    if not is_file(beside):
        return here
    if is_file(here) and not beside.samefile(here):
        raise AsrDenoiseError(
            f"{listing} line {number}: {name} is both beside the list and in the current folder; "
            "use a full path"
        )
    return beside


def is_file(path: str | Path) -> bool:
    """Unlike ``Path.is_file``, it is false for text that is too long to be a name."""
    return os.path.isfile(path)  # noqa: PTH113


def _listed(listing: Path, number: int, line: str) -> Path:
    if not is_file(path := listed_path(listing, number, line)):
        raise AsrDenoiseError(f"{listing} line {number}: {path} is not a file; correct the line")
    return path
