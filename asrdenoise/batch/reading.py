"""Opening an entry, as audio or as stored features."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from asrdenoise.arrays import Floats
from asrdenoise.batch.entries import Command, File, Received, Source, Span, StandardInput
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features import FeatureConfig, ToolConfig
from asrdenoise.io import kaldi
from asrdenoise.io.audio import AudioFile, ByteOrder, pick_channel
from asrdenoise.io.audio_stream import AudioStream
from asrdenoise.io.containers import has_false_wav_length
from asrdenoise.io.stored import stored_format

Audio = AudioFile | AudioStream
# As in Kaldi's extract-segments, a segment may end this far beyond its recording.
_OVERSHOOT_SECONDS = 0.5


@dataclass(frozen=True)
class AudioOptions:
    """``channel`` counts from 0, and None takes all. The rest describes raw audio."""

    channel: int | None = None
    sample_rate: int | None = None
    byte_order: ByteOrder | None = None
    headerless: bool = False
    # The rate that a recognizer's config implies, which yields to that of a .08 file.
    implied_rate: int | None = None

    @property
    def rate(self) -> int | None:
        return self.sample_rate or self.implied_rate

    def completed_by(self, tool: ToolConfig | None) -> AudioOptions:
        """These options, and for those that are not set what a recognizer's config says."""
        if tool is None:
            return self
        return AudioOptions(
            tool.channel if self.channel is None else self.channel,
            self.sample_rate,
            self.byte_order or tool.byte_order,
            self.headerless or tool.headerless,
            tool.raw_rate,
        )


class Reader(ExitStack):
    """Opens sources. It keeps the last command's output, which the next segment may share."""

    def __init__(self, options: AudioOptions) -> None:
        super().__init__()
        self._options = options
        self._last_run: tuple[Command, io.BufferedRandom] | None = None

    @contextmanager
    def open(self, source: Source) -> Iterator[Audio | Floats | Path]:
        """Audio, a Kaldi matrix, or the path of a file of features."""
        match source:
            case StandardInput():
                yield self._stream(cast(io.BufferedReader, sys.stdin.buffer), source)
            case Received(content=content):
                yield self._kaldi_object(io.BytesIO(content), source)
            case Command():
                yield self._kaldi_object(self._output_of(source), source)
            case File(path=path) if not path.exists() or path.is_dir():
                raise AsrDenoiseError(f"{path} is not a file; check the path")
            case File(path=path, offset=int(offset)):
                with path.open("rb") as file:
                    file.seek(offset)
                    yield self._kaldi_object(file, source)
            case File(path=path) if not path.is_file() or has_false_wav_length(path):
                with path.open("rb") as file:
                    yield self._stream(file, source)
            case File(path=path) if stored_format(path):
                yield path
            case File(path=path):
                options = self._options
                with AudioFile(
                    path,
                    sample_rate=options.sample_rate if path.suffix == ".08" else options.rate,
                    byte_order=options.byte_order,
                    headerless=options.headerless,
                ) as audio:
                    yield audio

    @contextmanager
    def open_audio(self, source: Source) -> Iterator[Audio]:
        with self.open(source) as content:
            if not isinstance(content, Audio):
                raise AsrDenoiseError(f"{source} holds features; give audio here")
            yield content

    def _stream(self, file: io.BufferedIOBase, source: Source) -> AudioStream:
        rate, order = self._options.rate, self._options.byte_order
        return AudioStream(file, str(source), sample_rate=rate, byte_order=order)

    def _kaldi_object(
        self, file: io.BufferedReader | io.BufferedRandom | io.BytesIO, source: Source
    ) -> AudioStream | Floats:
        start = file.read(2)
        if start in (b"\0B", b" ["):
            return kaldi.read_matrix(file, start)
        file.seek(-len(start), io.SEEK_CUR)
        return AudioStream(file, str(source))

    def _output_of(self, command: Command) -> io.BufferedRandom:
        if not self._last_run or self._last_run[0] != command:
            self._last_run = None
            self.close()
            output = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            ran = subprocess.run(
                command.text,
                shell=True,
                cwd=command.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                check=False,
            )
            if ran.returncode:
                said = "".join(ran.stderr.decode(errors="replace").strip().splitlines()[-1:])
                raise AsrDenoiseError(
                    f"{command} failed with status {ran.returncode} ({said or 'no message'}); "
                    "try it by hand"
                )
            self._last_run = command, output
        self._last_run[1].seek(0)
        return self._last_run[1]


class TooShortError(AsrDenoiseError):
    """Audio that the config asks to leave out. In a corpus that is no failure."""


class Samples:
    """The blocks of a span of audio. ``count`` is how many samples have passed."""

    def __init__(
        self,
        audio: Audio,
        span: Span | None,
        channel: int | None,
        config: FeatureConfig,
        min_seconds: float,
    ) -> None:
        self.count = 0
        self._min_seconds = min_seconds
        self._audio, self._channel = audio, channel
        self._start, self._stop = 0, None
        if span:
            ratio = audio.rate / config.sample_rate
            per_unit = {"seconds": audio.rate, "frames": config.frame_shift * ratio, "items": 1}
            # A frame reaches beyond the start of the next.
            reach = (config.frame_length - config.frame_shift) * ratio * (span.unit == "frames")
            self._start = int(span.start * per_unit[span.unit] + 0.5)
            if span.stop is not None:
                self._stop = int(span.stop * per_unit[span.unit] + reach + 0.5)

    def __iter__(self) -> Iterator[Floats]:
        rate = self._audio.rate
        for block in self._audio.blocks(self._start, self._stop):
            self.count += len(block)
            if self._channel is not None or block.shape[1] == 1:
                yield pick_channel(block, self._channel)
            elif self.count == len(block) < block.shape[1]:
                yield pick_channel(block, None)  # it could be taken for a transposed array
            else:
                yield block
        missing = (self._stop or 0) - self._start - self.count
        if not self.count or missing > _OVERSHOOT_SECONDS * rate:
            raise AsrDenoiseError(
                f"the segment from {self._start / rate:.2f} s is empty or runs well past the end "
                "of the recording; correct its times"
            )
        if self.count < self._min_seconds * rate:
            raise TooShortError("it is shorter than the config's --min-duration; lower that")


def cut_frames(frames: Floats, span: Span | None) -> Floats:
    """The span of stored features."""
    if span is None:
        return frames
    if span.unit == "seconds":
        raise AsrDenoiseError("segments cut audio, and these are features; list audio in wav.scp")
    if not span.start < (span.stop or len(frames)) <= len(frames):
        raise AsrDenoiseError(f"the range is not within its {len(frames)} frames; correct it")
    return frames[int(span.start) : int(span.stop or len(frames))]
