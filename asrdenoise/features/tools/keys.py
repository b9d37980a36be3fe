"""What the three tools' configs have in common."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features.config import FeatureConfig
from asrdenoise.features.filters import filter_bank

Value = bool | int | float | str

_TRUTHS = dict.fromkeys(("t", "true", "y", "yes", "1"), True)
_TRUTHS |= dict.fromkeys(("f", "false", "n", "no", "0"), False)
_KINDS = {bool: "true or false", int: "a whole number", float: "a number"}
# Every setting is far below this, and products of a few such numbers stay finite.
_MAX_MAGNITUDE = 1e12


@dataclass(frozen=True)
class ToolConfig:
    """A tool's features, and what its config says about files. Call it with the audio's rate."""

    tool: Literal["htk", "kaldi", "sphinx"]
    features: FeatureConfig | Callable[[int], FeatureConfig]
    # How audio without a header is read, and whether all audio is such.
    raw_rate: int | None = None
    byte_order: Literal["big", "little"] | None = None
    headerless: bool = False
    channel: int | None = None
    min_seconds: float = 0.0
    # HTK's qualifiers for how a parameter file is stored: compressed (C), with a checksum (K).
    storage: str = ""

    def __post_init__(self) -> None:
        filter_bank(self(self.raw_rate or 16000))  # so that bad settings fail with the file's name

    def __call__(self, audio_rate: int) -> FeatureConfig:
        if isinstance(self.features, FeatureConfig):
            return self.features
        return self.features(audio_rate)


def matched_lines(lines: Iterable[tuple[int, str]], pattern: str, form: str) -> list[re.Match[str]]:
    """Match each line that is not a comment, without any comment at its end."""
    matches = []
    for number, line in lines:
        if text := line.partition("#")[0].strip():
            if not (match := re.fullmatch(pattern, text)):
                raise AsrDenoiseError(f"line {number} is not of the form {form}; correct it")
            matches.append(match)
    return matches


def typed(
    given: Mapping[str, str], defaults: Mapping[str, Value], fixed: Mapping[str, Value]
) -> dict[str, Any]:
    """``defaults``, with the ``given`` texts converted to their types.

    Keys in ``fixed`` are honoured at that value only. Any other key is refused.
    """
    known = {**defaults, **fixed}
    if unknown := [key for key in given if key not in known]:
        raise AsrDenoiseError(
            f"asrdenoise cannot honour {', '.join(unknown)}; check the spelling, or remove what "
            "does not change the features"
        )
    values = known | {key: _converted(key, text, type(known[key])) for key, text in given.items()}
    for key, only in fixed.items():
        if values[key] != only:
            raise AsrDenoiseError(f"asrdenoise cannot honour {key} {given[key]}; remove that key")
    return values


def chosen[Choice](values: Mapping[str, Any], key: str, choices: Collection[Choice]) -> Choice:
    """The value of ``key``, which must be one of ``choices``."""
    choice: Choice = values[key]
    if choice not in choices:
        raise AsrDenoiseError(
            f"asrdenoise cannot honour {key} {choice}; use {', '.join(map(str, choices))}"
        )
    return choice


def _converted(key: str, text: str, kind: type) -> Value:
    if kind is str:
        return text
    if kind is bool and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    try:
        number = math.nan if kind is bool else float(text)
    except ValueError:
        number = math.nan
    if not abs(number) < _MAX_MAGNITUDE or (kind is int and not number.is_integer()):
        raise AsrDenoiseError(f"{key} is {text!r}; give {_KINDS[kind]}")
    return int(number) if kind is int else number
