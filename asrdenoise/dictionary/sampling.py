"""A bounded random sample of any amount of training audio."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.io.audio import AudioFile, find_audio, pick_channel
from asrdenoise.resampling import resample
from asrdenoise.samples import checked_rate, checked_samples

_PIECE_SECONDS = 10.0
# Half a window: a window centred on a clip's edge sees what really surrounds it.
_CONTEXT_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Clip:
    """Training audio: a file, or samples with their rate, from ``start`` to ``end`` seconds.

    Clips that share a ``group`` (a word, a speaker, a kind of noise) make one group of atoms.
    """

    source: str | Path | np.ndarray
    sample_rate: int | None = None
    start: float = 0.0
    end: float | None = None
    group: str | None = None


@dataclass(frozen=True)
class Piece:
    """Mono samples from ``start`` seconds of a clip's source. ``core`` omits their context."""

    samples: Floats
    rate: int
    core: slice
    clip: Clip
    start: float

    def at_rate(self, rate: int) -> Piece:
        ratio = rate / self.rate
        core = slice(round(self.core.start * ratio), round(self.core.stop * ratio))
        return replace(self, samples=resample(self.samples, self.rate, rate), rate=rate, core=core)


def as_clips(sources: str | Path | Iterable[Clip | str | Path]) -> list[Clip]:
    """Clips as they are, and one for each audio file that a path names."""
    clips: list[Clip] = []
    for source in [sources] if isinstance(sources, str | Path) else sources:
        clips += [source] if isinstance(source, Clip) else map(Clip, find_audio([source]))
    return clips


def sample_pieces(clips: Sequence[Clip], seconds: float, rng: np.random.Generator) -> list[Piece]:
    """About ``seconds`` of audio at most, shared evenly between the groups.

    Clips are opened in random order and only until there is enough, and a long one gives pieces
    from all over its length, so neither time nor memory grows with the corpus.
    """
    by_group: dict[str | None, list[Clip]] = defaultdict(list)
    for clip in clips:
        by_group[clip.group].append(clip)
    pieces: list[Piece] = []
    for members in by_group.values():
        wanted = seconds / len(by_group)
        for done, index in enumerate(rng.permutation(len(members))):
            if wanted <= 0:
                break
            drawn = _draw(members[index], wanted / (len(members) - done), rng)
            wanted -= sum((piece.core.stop - piece.core.start) / piece.rate for piece in drawn)
            pieces += drawn
    return pieces


def _draw(clip: Clip, seconds: float, rng: np.random.Generator) -> list[Piece]:
    if isinstance(clip.source, np.ndarray):
        if clip.sample_rate is None:
            raise AsrDenoiseError("a Clip of samples has no sample_rate; give it one")
        rate = checked_rate(clip.sample_rate)
        return [
            _piece(checked_samples(clip.source[span]), rate, span, core, clip)
            for span, core in _spans(clip, len(clip.source), rate, seconds, rng)
        ]
    with AudioFile(clip.source, sample_rate=clip.sample_rate) as audio:
        with audio.named_errors():
            spans = _spans(clip, audio.frames, audio.rate, seconds, rng)
        return [
            _piece(audio.read(span.start, span.stop), audio.rate, span, core, clip)
            for span, core in spans
        ]


def _piece(samples: Floats, rate: int, span: slice, core: slice, clip: Clip) -> Piece:
    piece = Piece(pick_channel(samples, None), rate, core, clip, span.start / rate)
    return piece.at_rate(min(rate, 16000))


def _spans(
    clip: Clip, total: int, rate: int, seconds: float, rng: np.random.Generator
) -> list[tuple[slice, slice]]:
    """Where to read in the source, and where each core lies within what is read."""
    first = round(clip.start * rate)
    end = total if clip.end is None else min(total, round(clip.end * rate))
    if not 0 <= first < end:
        raise AsrDenoiseError(
            f"no audio lies from {clip.start} s to {clip.end} s of {total / rate:.2f} s; "
            "correct the times"
        )
    length, context = round(_PIECE_SECONDS * rate), round(_CONTEXT_SECONDS * rate)
    starts = rng.permutation(np.arange(first, end, length))[: int(seconds / _PIECE_SECONDS) + 1]
    spans = []
    for start in sorted(map(int, starts)):
        stop, low = min(start + length, end), max(0, start - context)
        spans.append((slice(low, min(total, stop + context)), slice(start - low, stop - low)))
    return spans
