"""Where a corpus's results go. Each entry first becomes a file of its own."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

from asrdenoise.batch.entries import Entry
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.io import kaldi
from asrdenoise.io.atomic import atomic_path
from asrdenoise.io.sphinx import CONTROL_SUFFIXES

# What still holds for a data folder with new features; cmvn.scp and utt2num_frames may not.
_DATA_FILES = "glm reco2file_and_channel segments spk2gender spk2utt stm text utt2spk wav.scp"


class Target(Protocol):
    @property
    def journal(self) -> Path | None:
        """The folder that records finished entries, or None if a run cannot resume."""

    @property
    def files(self) -> list[Path]:
        """The files that all entries share."""

    def place(self, entry: Entry) -> Path:
        """The entry's own file."""

    @contextmanager
    def writing(self) -> Iterator[None]: ...

    def collect(self, entry: Entry, path: Path) -> None:
        """Take in a finished entry. They come in the corpus's order."""

    def tidy(self) -> None:
        """Remove what only a resumed run would need."""


class Folder:
    """A file for each entry, and a ``listing``: names if it is a control file, or else paths."""

    def __init__(self, folder: Path, suffix: str, listing: Path | None = None) -> None:
        if folder.exists() and not folder.is_dir():
            raise AsrDenoiseError(f"{folder} is a file, and the input is many; name a folder")
        self._folder, self._suffix, self._listing = folder.absolute(), suffix, listing
        self.journal: Path | None = self._folder / ".asrdenoise"
        self.files = [listing] if listing else []
        self._lines: IO[bytes] | None = None

    def place(self, entry: Entry) -> Path:
        if entry.output:
            return entry.output
        if entry.key.startswith("/") or ".." in PurePosixPath(entry.key).parts:
            raise AsrDenoiseError(
                f"the name {entry.key} leads out of {self._folder}; use a relative one without .."
            )
        return self._folder / f"{entry.key}{self._suffix}"

    @contextmanager
    def writing(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self._listing:
                partial = stack.enter_context(atomic_path(self._listing))
                self._lines = stack.enter_context(partial.open("wb"))
            yield

    def collect(self, entry: Entry, path: Path) -> None:
        if self._lines:
            line = entry.key if self.files[0].suffix.lower() in CONTROL_SUFFIXES else _quoted(path)
            self._lines.write(os.fsencode(f"{line}\n"))

    def tidy(self) -> None:
        """The journal stays, so that a later run does only what is new."""


def _quoted(path: Path) -> str:
    return f'"{path}"' if re.search(r"\s", str(path)) else str(path)


class Archive:
    """A Kaldi archive, and any script that indexes it. ``copies`` of files go beside it."""

    def __init__(self, specifier: kaldi.Specifier, copies: tuple[Path, ...] = ()) -> None:
        if not specifier.ark or (specifier.scp and kaldi.is_stream(specifier.ark)):
            raise AsrDenoiseError("write to ark:NAME, or to ark,scp:FILE.ark,FILE.scp")
        self._ark, self._scp = specifier.ark, specifier.scp
        self._path = Path(self._ark).absolute()
        names = [name for name in (self._ark, self._scp) if name and not kaldi.is_stream(name)]
        self._copies = {self._path.with_name(file.name): file for file in copies}
        self.files = [*map(Path, names), *self._copies]
        self.journal: Path | None = self._path.with_name(f".{self._path.name}.parts")
        if kaldi.is_stream(self._ark) or (self._path.exists() and not self._path.is_file()):
            self.journal = None
        self._parts = self.journal or Path(
            tempfile.gettempdir(), f"asrdenoise-{os.urandom(8).hex()}"
        )

    @classmethod
    def data_folder(cls, folder: Path, original: Path | None, part: str = "") -> Archive:
        """``feats.scp`` and its archive, with the ``original`` folder's other tables."""
        tables = [original / name for name in _DATA_FILES.split()] if original else []
        names = (str(folder / f"feats{part}.{suffix}") for suffix in ("ark", "scp"))
        return cls(kaldi.Specifier(next(names), next(names)), tuple(filter(Path.is_file, tables)))

    def place(self, entry: Entry) -> Path:
        return self._parts / hashlib.sha256(_archive_key(entry)).hexdigest()[:32]

    @contextmanager
    def writing(self) -> Iterator[None]:
        with ExitStack() as stack:
            if not self.journal:
                self._parts.mkdir(mode=0o700)
                stack.callback(self.tidy)
            self._index = (
                stack.enter_context(kaldi.open_for_writing(self._scp)) if self._scp else None
            )
            self._file = stack.enter_context(kaldi.open_for_writing(self._ark))
            yield
            for copy, original in self._copies.items():
                with atomic_path(copy) as partial:
                    shutil.copyfile(original, partial)

    def collect(self, entry: Entry, path: Path) -> None:
        key = _archive_key(entry)
        self._file.write(key + b" ")
        if self._index:
            self._index.write(b"%s %s:%d\n" % (key, os.fsencode(self._path), self._file.tell()))
        with path.open("rb") as part:
            shutil.copyfileobj(part, self._file)
        if not self.journal:
            self._file.flush()
            path.unlink()

    def tidy(self) -> None:
        shutil.rmtree(self._parts, ignore_errors=True)


def _archive_key(entry: Entry) -> bytes:
    return re.sub(rb"\s", b"_", os.fsencode(entry.key))
