"""The entry point: audio in, denoised features or audio out."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from asrdenoise.analysis import bandwidth_of
from asrdenoise.arrays import Floats
from asrdenoise.dictionary.partitioned import Dictionary, builtin_dictionary
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features import FeatureConfig, Features, feature_config, postprocess
from asrdenoise.features.extractor import FeatureExtractor
from asrdenoise.fit import Observer
from asrdenoise.gains import GainEstimator
from asrdenoise.guide import Guide, builtin_guide
from asrdenoise.io.audio import to_int16
from asrdenoise.samples import checked_rate
from asrdenoise.settings import FitSettings
from asrdenoise.solvers import Solver, get_solver
from asrdenoise.stream import Stream
from asrdenoise.synthesis import Synthesizer


class Denoiser:
    """Takes noise out of speech. It keeps nothing between recordings.

    Args:
        dictionary: A path or a ``Dictionary``; ``None`` picks the built-in one for the bandwidth.
        solver: A name from ``solvers.NAMES``, a solver object, or ``"none"`` for plain features.
        combine: ``"coupled"`` or ``"average"``.
        features: A preset's name or a ``FeatureConfig``; ``None`` is ``"aurora"`` for 8 kHz audio
            and ``"psf"`` otherwise.
        guide: ``"auto"`` is the dictionary's own guide, or else the built-in one; ``"builtin"``,
            a path or a ``Guide`` picks one; ``None`` gives the papers' pure method.
        log_mel: Return log-mel values instead of cepstra.
        deltas: Append deltas and accelerations.
        normalize: ``"cmn"`` or ``"cmvn"`` over the recording, or ``"running-cmn"``, which
            streams. It follows any deltas.
        **settings: The other fields of ``FitSettings``.
    """

    def __init__(
        self,
        dictionary: Dictionary | str | Path | None = None,
        solver: str | Solver = "en",
        combine: str = "coupled",
        features: Features = None,
        *,
        guide: Guide | str | Path | None = "auto",
        log_mel: bool = False,
        deltas: bool = False,
        normalize: str | None = None,
        **settings: Any,
    ) -> None:
        if normalize not in (None, *postprocess.NORMALIZATIONS):
            raise AsrDenoiseError(
                f"unknown normalisation {normalize!r}; use {', '.join(postprocess.NORMALIZATIONS)}"
            )
        self._dictionary_name = "the dictionary"
        if isinstance(dictionary, str | Path):
            self._dictionary_name, dictionary = str(dictionary), Dictionary.load(dictionary)
        self.dictionary = dictionary
        self.solver = None if solver == "none" else get_solver(solver)
        self.settings = FitSettings(combine=combine, **settings)
        self.guide = None if self.solver is None else _chosen_guide(guide, dictionary)
        self.deltas, self.normalize = deltas, normalize
        self._features, self._log_mel = features, log_mel
        self.feature_config(16000)  # an unknown preset fails now, not at the first recording

    def features(self, samples: ArrayLike, sample_rate: int) -> Floats:
        """Features, (frames, coefficients) float32, of int16 samples or floats in [-1, 1]."""
        config = self.feature_config(sample_rate)
        rows = self._feature_stream(config, sample_rate).flush(_not_empty(samples))
        blocks = list(postprocess.whole_recording([rows], config, self.deltas, self.normalize))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)

    def enhance(self, samples: ArrayLike, sample_rate: int) -> np.ndarray:
        """A mono waveform with the length, rate, type and alignment of ``samples``."""
        samples = _not_empty(samples)
        waveform = self.audio_stream(sample_rate).flush(samples)
        return waveform.astype(samples.dtype) if samples.dtype.kind == "f" else to_int16(waveform)

    def stream(self, sample_rate: int) -> Stream:
        """A stream whose ``push(chunk)`` and ``flush()`` return the feature frames now ready."""
        config = self.feature_config(sample_rate)
        if reason := postprocess.needs_whole_recording(config, self.normalize):
            raise AsrDenoiseError(
                f"{reason} needs the whole recording; call features(), or stream without it"
            )
        return self._feature_stream(config, sample_rate)

    def audio_stream(self, sample_rate: int, observer: Observer | None = None) -> Stream:
        """A stream that returns denoised float32 samples."""
        rate = checked_rate(sample_rate)
        return Stream(rate, Synthesizer(rate), self.estimator(rate, rate / 2, observer))

    def feature_blocks(self, chunks: Iterable[ArrayLike], sample_rate: int) -> Iterator[Floats]:
        """:meth:`features` in blocks, for a recording of any length, in bounded memory."""
        config = self.feature_config(sample_rate)
        blocks = through(self._feature_stream(config, sample_rate), chunks)
        return postprocess.whole_recording(blocks, config, self.deltas, self.normalize)

    def feature_config(self, sample_rate: int) -> FeatureConfig:
        """The feature settings for audio at this rate."""
        return feature_config(self._features, checked_rate(sample_rate), log_mel=self._log_mel)

    def dictionary_for(self, sample_rate: int, highest_hz: float) -> Dictionary:
        """The dictionary for audio at this rate whose output reaches ``highest_hz``."""
        needed = bandwidth_of(min(highest_hz, sample_rate / 2))
        if self.dictionary is None:
            return builtin_dictionary(needed)
        if not needed <= self.dictionary.sample_rate <= bandwidth_of(sample_rate / 2):
            own_rate = self.dictionary.sample_rate
            raise AsrDenoiseError(
                f"{self._dictionary_name} is for {own_rate} Hz audio, and this is {sample_rate} "
                f"Hz; build one for {needed} Hz, use the built-in one, or give {own_rate} Hz audio"
            )
        return self.dictionary

    def estimator(
        self, sample_rate: int, highest_hz: float, observer: Observer | None = None
    ) -> GainEstimator | None:
        """A fresh estimator of gains for one recording; None where the solver is ``"none"``."""
        if self.solver is None:
            return None
        dictionary = self.dictionary_for(sample_rate, highest_hz)
        return GainEstimator(dictionary, self.solver, self.settings, self.guide, observer)

    def _feature_stream(self, config: FeatureConfig, sample_rate: int) -> Stream:
        rate = int(sample_rate)
        stages = postprocess.stages(config, self.deltas, self.normalize)
        estimator = self.estimator(rate, config.high_hz)
        extractor = FeatureExtractor(config, rate, denoised=estimator is not None)
        return Stream(rate, extractor, estimator, stages)


def through(stream: Stream, chunks: Iterable[ArrayLike]) -> Iterator[Floats]:
    """The stream's output for each chunk, and then for its end."""
    yield from map(stream.push, chunks)
    yield stream.flush()


def _chosen_guide(guide: Guide | str | Path | None, dictionary: Dictionary | None) -> Guide | None:
    if guide == "auto" and dictionary and dictionary.guide:
        return dictionary.guide
    if guide in ("auto", "builtin"):
        return builtin_guide()
    if isinstance(guide, str | Path):
        return Guide.load(guide)
    if not isinstance(guide, Guide | None):
        raise AsrDenoiseError(f'unknown guide {guide!r}; use "auto", "builtin", a path or None')
    return guide


def _not_empty(samples: ArrayLike) -> np.ndarray:
    array = np.asarray(samples)
    if not array.size:
        raise AsrDenoiseError("the audio is empty; give at least one sample")
    return array
