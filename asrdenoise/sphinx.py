"""A front end for PocketSphinx's decoder, from the ``pocketsphinx`` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from asrdenoise.arrays import Floats
from asrdenoise.denoiser import Denoiser
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.features import FeatureConfig
from asrdenoise.features.extractor import FeatureExtractor
from asrdenoise.features.tools import sphinx
from asrdenoise.io.audio import pick_channel, resample, to_int16
from asrdenoise.samples import checked_rate, checked_samples
from asrdenoise.stream import Stream


class SphinxRecognizer:
    """Gives a decoder the cepstra that its model expects, denoised.

    Args:
        denoiser: How to denoise; ``None`` is the default ``Denoiser``. Its feature settings are
            not used, since the decoder's model decides those.
        decoder: A ``pocketsphinx.Decoder``; ``None`` makes one from ``decoder_options``.
        remove_noise: Whether PocketSphinx's own noise removal runs too. By default ours takes
            its place, and unprocessed audio has it as the model does.
        **decoder_options: Such as ``hmm``, ``lm``, ``dict`` and ``jsgf``.
    """

    def __init__(
        self,
        denoiser: Denoiser | None = None,
        decoder: Any = None,
        *,
        remove_noise: bool | None = None,
        **decoder_options: Any,
    ) -> None:
        if decoder is not None and decoder_options:
            raise AsrDenoiseError("give either a decoder or the options to make one")
        self.denoiser = denoiser or Denoiser()
        self.decoder = _new_decoder(decoder_options) if decoder is None else decoder
        if remove_noise is not None:
            # The model's feat.params overrides the arguments of the decoder's constructor.
            self.decoder.config["remove_noise"] = remove_noise
            self.decoder.reinit_feat()
        self.config = _features_of(self.decoder)
        if remove_noise is None and self.denoiser.solver is not None:
            self.config = replace(self.config, remove_noise=False)

    def recognize(self, samples: ArrayLike, sample_rate: int) -> str:
        """The words of one utterance of int16 samples, or floats in [-1, 1]."""
        cepstra = self._stream(sample_rate).flush(samples)
        # The decoder's mean is over frames with c0 >= 0, and is NaN if there are none.
        if not (cepstra[:, 0] >= 0).any():
            return ""
        with self._whole_utterance():
            _feed(self.decoder, cepstra, full_utt=True)
        return _words(self.decoder)

    def recognize_unprocessed(self, samples: ArrayLike, sample_rate: int) -> str:
        """The words that the decoder finds with its own front end."""
        self.config.check_audio_rate(checked_rate(sample_rate))
        mono = pick_channel(checked_samples(samples), None)
        pcm = to_int16(resample(mono, sample_rate, self.config.sample_rate))
        if not pcm.any():
            return ""
        order = ">" if self.decoder.config["input_endian"] == "big" else "<"
        with self._whole_utterance():
            self.decoder.process_raw(pcm.astype(f"{order}i2").tobytes(), full_utt=True)
        return _words(self.decoder)

    def listen(self, sample_rate: int) -> LiveUtterance:
        """Begin an utterance that arrives in chunks. Flush it before the next one."""
        return LiveUtterance(self.decoder, self._stream(sample_rate))

    def _stream(self, sample_rate: int) -> Stream:
        rate = checked_rate(sample_rate)
        estimator = self.denoiser.estimator(rate, self.config.high_hz)
        extractor = FeatureExtractor(self.config, rate, denoised=estimator is not None)
        return Stream(rate, extractor, estimator)

    @contextmanager
    def _whole_utterance(self) -> Iterator[None]:
        # Otherwise the noise estimate and the kind of mean depend on the utterances before.
        self.decoder.reinit_feat()
        self.decoder.start_utt()
        try:
            yield
        finally:
            self.decoder.end_utt()


class LiveUtterance:
    """One utterance, decoded as it arrives. The decoder uses its live cepstral mean."""

    def __init__(self, decoder: Any, stream: Stream) -> None:
        self._decoder, self._stream = decoder, stream
        decoder.start_utt()

    def push(self, chunk: ArrayLike) -> str:
        """Add samples, and return the best guess so far."""
        _feed(self._decoder, self._stream.push(chunk))
        return _words(self._decoder)

    def flush(self) -> str:
        """End the utterance, and return its words."""
        _feed(self._decoder, self._stream.flush())
        self._decoder.end_utt()
        return _words(self._decoder)


def _new_decoder(options: dict[str, Any]) -> Any:
    try:
        from pocketsphinx import Decoder
    except ImportError as error:
        raise AsrDenoiseError(
            "PocketSphinx is not installed; in asrdenoise's folder, "
            'run: pip install ".[pocketsphinx]"'
        ) from error
    try:
        return Decoder(**{"loglevel": "FATAL"} | options)
    except RuntimeError as error:
        given = ", ".join(f"{key}={value}" for key, value in options.items())
        raise AsrDenoiseError(
            f"PocketSphinx cannot start with {given}; check the paths, and that the lexicon "
            "suits the model and the grammar"
        ) from error


def _features_of(decoder: Any) -> FeatureConfig:
    keys = sphinx.DEFAULTS.keys() | {"-smoothspec", "-warp_params"}
    values = {key: decoder.config[key.removeprefix("-")] for key in keys}
    tool = sphinx.configure({key: str(value) for key, value in values.items() if value is not None})
    return tool(decoder.config["samprate"])


def _feed(decoder: Any, cepstra: Floats, *, full_utt: bool = False) -> None:
    if len(cepstra):  # the decoder fails on no frames, and overwrites those it is given
        decoder.process_cep(cepstra.astype(np.float32).tobytes(), full_utt=full_utt)


def _words(decoder: Any) -> str:
    hypothesis = decoder.hyp()
    return str(hypothesis.hypstr) if hypothesis else ""
