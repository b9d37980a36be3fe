"""Timed labels from a forced alignment: a NIST CTM or an HTK MLF."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import NamedTuple

from asrdenoise.errors import AsrDenoiseError
from asrdenoise.io.labels import fold
from asrdenoise.io.mlf import Lines, is_mlf, mlf_entries
from asrdenoise.io.text import read_lines

_HTK_TICKS_A_SECOND = 1e7
_CTM_LINE = "'id channel start duration label', in seconds"
_MLF_LINE = "'start end label', in units of 100 ns, as HVite writes it"


class Span(NamedTuple):
    """A label from ``start`` to ``end`` seconds."""

    label: str
    start: float
    end: float


def read_alignment(path: str | Path) -> dict[str, list[Span]]:
    """Return the spans of each recording, by folded id."""
    lines = read_lines(path)
    spans: dict[str, list[Span]] = defaultdict(list)
    for name, span in (_from_mlf if is_mlf(lines) else _from_ctm)(lines, path):
        spans[fold(name).removeprefix("./")].append(span)
    return dict(spans)


def _from_ctm(lines: Lines, path: str | Path) -> Iterator[tuple[str, Span]]:
    for number, line in lines:
        if not line.startswith(";;"):
            fields = line.split()
            start, duration, label = _timed(fields[2:], f"{path} line {number}", _CTM_LINE)
            yield fields[0], Span(label, start, start + duration)


def _from_mlf(lines: Lines, path: str | Path) -> Iterator[tuple[str, Span]]:
    for entry in mlf_entries(lines, path):
        model = ""
        for number, line in entry.lines:
            fields, where = line.split(), f"{path} line {number}"
            start, end, label = _timed(fields, where, _MLF_LINE)
            if end < start:
                raise AsrDenoiseError(f"{where} ends before it starts; write {_MLF_LINE}")
            # HVite -f calls every model's states s2, s3..., and names the model at its first.
            if re.fullmatch(r"s\d+", label):
                model = fold(fields[4]) if len(fields) > 4 else model
                label = f"{model} {label}".strip()
            yield entry.name, Span(label, start / _HTK_TICKS_A_SECOND, end / _HTK_TICKS_A_SECOND)


def _timed(fields: list[str], where: str, form: str) -> tuple[float, float, str]:
    try:
        first, second, label = float(fields[0]), float(fields[1]), fields[2]
    except (IndexError, ValueError) as error:
        raise AsrDenoiseError(f"{where} is not a timed label; write {form}") from error
    if not (0 <= first < inf and 0 <= second < inf):
        raise AsrDenoiseError(f"{where} has an impossible time; write {form}")
    return first, second, fold(label)
