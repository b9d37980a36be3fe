"""HTK master label files."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from asrdenoise.errors import AsrDenoiseError
from asrdenoise.io.atomic import atomic_path
from asrdenoise.io.text import read_lines

HEADER = "#!MLF!#"
_LABEL = re.compile(r"""(?:\d+\s+){0,2}(?:"((?:\\.|[^"\\])*)"|(\S+))""")
_NAME = re.compile(r'"(\*/.*|.*\.(lab|rec))"')
Lines = list[tuple[int, str]]


@dataclass
class Entry:
    """One file's label lines, with their numbers. Its name has no ``*/`` and no extension."""

    number: int
    name: str
    lines: Lines = field(default_factory=list)
    closed: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        """Without times, scores or quotes."""
        found = (_LABEL.match(line) for _, line in self.lines)
        return tuple(re.sub(r"\\(.)", r"\1", each[2] or each[1]) for each in found if each)


def is_mlf(lines: Lines) -> bool:
    return bool(lines) and lines[0][1].upper() == HEADER


def mlf_entries(lines: Lines, path: str | Path) -> list[Entry]:
    entries: list[Entry] = []
    for number, line in lines[1:]:
        starts_entry = not entries or entries[-1].closed or _NAME.fullmatch(line)
        if line == "///" or (starts_entry and re.search(r"[-=]>", line)):
            raise AsrDenoiseError(
                f"{path} line {number} gives an alternative or redirects; list each file's "
                "labels once, under its name"
            )
        if line == "." and entries:
            entries[-1].closed = True
        elif starts_entry:
            entries.append(Entry(number, re.sub(r"^\*/|\.[^./]*$", "", line.strip('"'))))
        else:
            entries[-1].lines.append((number, line))
    return entries


def read_mlf(path: str | Path) -> dict[str, tuple[str, ...]]:
    """Each entry's labels, without times or scores, by its name without ``*/`` or an extension."""
    lines = read_lines(path)
    if not is_mlf(lines):
        raise AsrDenoiseError(f"{path} does not start with {HEADER}; give a master label file")
    labels = {}
    for entry in mlf_entries(lines, path):
        where = f"{path} line {entry.number}"
        if not entry.closed:
            raise AsrDenoiseError(f"{where}: {entry.name} is truncated; end its labels with '.'")
        if entry.name in labels:
            raise AsrDenoiseError(f"{where} repeats {entry.name}; list its labels once")
        labels[entry.name] = entry.labels
    return labels


def write_mlf(
    path: str | Path, entries: Mapping[str, Sequence[str]], extension: str = "rec"
) -> None:
    """Write each name's labels atomically. HResults reads hypotheses as ``.rec``."""
    lines = [HEADER]
    for name, labels in entries.items():
        lines += [f'"*/{name}.{extension}"', *_quoted(labels), "."]
    with atomic_path(path) as partial:
        partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _quoted(labels: Iterable[str]) -> list[str]:
    """Unquoted, a label could be read as a time, a string or the end of its entry."""
    escaped = (re.sub(r'(["\\])', r"\\\1", label) for label in labels)
    return [label if re.fullmatch(r"[^\W\d]\S*", label) else f'"{label}"' for label in escaped]
