"""Timed clips as the guide learns from them: joined into passages, with a state for each frame."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from asrdenoise.analysis import FRAME_RATE
from asrdenoise.arrays import Ints
from asrdenoise.dictionary.sampling import Clip, Piece
from asrdenoise.guide.mixtures import PAUSE, UNKNOWN

_LONGEST_PAUSE_SECONDS = 1.0
# A group whose clips are longer than this names a speaker or a sentence, and not a sound.
_LONGEST_WORD_SECONDS = 1.5
_STATE_SECONDS, _MOST_STATES_A_LABEL = 0.045, 8
_MOST_STATES, _LEAST_EXAMPLES = 256, 10
# With less than this, as in a large vocabulary, the phones that the guide hears serve better.
_LEAST_COVERED = 0.9


def joined(clips: Sequence[Clip]) -> list[Clip]:
    """Ungrouped passages: the clips of one recording that only a pause separates become one."""
    passages: list[Clip] = []
    for members in _by_recording(clips).values():
        reach = -np.inf
        for clip in members:
            if clip.start > reach + _LONGEST_PAUSE_SECONDS:
                passages.append(replace(clip, group=None))
            reach = max(reach, _end(clip))
            passages[-1] = replace(passages[-1], end=None if reach == np.inf else reach)
    return passages


def frame_states(pieces: Sequence[Piece], clips: Sequence[Clip]) -> list[Ints]:
    """Each piece's state every 10 ms, or no arrays if the clips do not tell what is said.

    A label's states are equal parts of it.
    """
    numbers = _state_numbers(clips)
    if sum(clip.group in numbers for clip in clips) < _LEAST_COVERED * len(clips):
        return []
    recordings, by_piece = _by_recording(clips), []
    for piece in pieces:
        frames = len(piece.samples) * FRAME_RATE // piece.rate + 1
        times = piece.start + (np.arange(frames) + 0.5) / FRAME_RATE
        states = np.full(frames, PAUSE)
        for clip in recordings[_recording(piece.clip)]:
            if clip.start <= times[-1] and _end(clip) > times[0]:
                inside = slice(*times.searchsorted([clip.start, _end(clip)]))
                parts = np.array(numbers.get(clip.group, [UNKNOWN]))
                progress = (times[inside] - clip.start) / (_end(clip) - clip.start)
                states[inside] = parts.take((progress * len(parts)).astype(int), mode="clip")
        by_piece.append(states)
    return by_piece


def _state_numbers(clips: Sequence[Clip]) -> dict[str | None, range]:
    """The states of the commonest labels."""
    durations: dict[str, list[float]] = defaultdict(list)
    for clip in clips:
        if clip.group is not None:
            durations[clip.group].append(_end(clip) - clip.start)
    numbers: dict[str | None, range] = {}
    first = PAUSE + 1
    for label, seconds in sorted(durations.items(), key=lambda each: -len(each[1])):
        if len(seconds) >= _LEAST_EXAMPLES and (usual := median(seconds)) <= _LONGEST_WORD_SECONDS:
            count = min(max(1, round(usual / _STATE_SECONDS)), _MOST_STATES_A_LABEL)
            if first + count > _MOST_STATES:
                break
            numbers[label] = range(first, first + count)
            first += count
    return numbers


def _by_recording(clips: Sequence[Clip]) -> dict[object, list[Clip]]:
    recordings: dict[object, list[Clip]] = defaultdict(list)
    for clip in clips:
        recordings[_recording(clip)].append(clip)
    return {key: sorted(each, key=lambda clip: clip.start) for key, each in recordings.items()}


def _recording(clip: Clip) -> object:
    return id(clip.source) if isinstance(clip.source, np.ndarray) else Path(clip.source)


def _end(clip: Clip) -> float:
    return np.inf if clip.end is None else clip.end
