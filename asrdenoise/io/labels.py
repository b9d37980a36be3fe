"""Transcripts and speakers from the user's files, and how their ids find audio files."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from asrdenoise.errors import AsrDenoiseError
from asrdenoise.io.mlf import is_mlf, mlf_entries
from asrdenoise.io.text import read_lines

_PAUSES = {"sil", "sp"}


def fold(text: str) -> str:
    """Return the spelling in which ids and words are compared."""
    return unicodedata.normalize("NFC", text).lower().replace("\\", "/")


def look_up[Value](table: Mapping[str, Value], name: str) -> Value | None:
    """Return the entry whose folded id is the longest tail of the path ``name``."""
    parts = fold(name).split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((table[tail] for tail in tails if tail in table), None)


def speaker_in(name: str) -> str:
    """Return the name up to its first ``_`` or ``-``, where most corpora put the speaker."""
    return re.split("[_-]", fold(name), maxsplit=1)[0]


@dataclass(frozen=True)
class Labels:
    """Lines of ``id label label ...``, as in Kaldi's ``text`` and ``utt2spk``, or an HTK MLF.

    An id is the end of a file's path, with or without its extension. One that holds a space
    is followed by a tab.
    """

    path: Path
    table: dict[str, tuple[str, ...]]

    @classmethod
    def read(cls, path: str | Path) -> Labels:
        lines = read_lines(path)
        if is_mlf(lines):
            entries = mlf_entries(lines, path)
            lines = [(each.number, f"{each.name}\t{' '.join(each.labels)}") for each in entries]
        table: dict[str, tuple[str, ...]] = {}
        for number, line in lines:
            name, *rest = fold(line).split("\t" if "\t" in line else None, 1)
            labels = tuple("".join(rest).split())
            if table.setdefault(name.strip().removeprefix("./"), labels) != labels:
                raise AsrDenoiseError(
                    f"{path} line {number} labels '{name}' a second time, differently; keep one "
                    "line, or put each file's folder before its name"
                )
        return cls(Path(path), table)

    def words(self, audio: Path) -> tuple[str, ...]:
        """Return the transcript of a file, without HTK's labels for pauses."""
        return tuple(word for word in self.of(audio) if word not in _PAUSES)

    def speaker(self, audio: Path) -> str:
        return "_".join(self.of(audio))

    def of(self, audio: Path) -> tuple[str, ...]:
        if (labels := look_up_file(self.table, audio)) is not None:
            return labels
        raise AsrDenoiseError(
            f"{self.path} has no line for {audio}; add one that starts with '{audio.stem}'"
        )


def look_up_file[Value](table: Mapping[str, Value], audio: Path) -> Value | None:
    """Return the entry whose id is the end of this path, with or without its extension."""
    found = (look_up(table, name.as_posix()) for name in (audio, audio.with_suffix("")))
    return next((entry for entry in found if entry is not None), None)
