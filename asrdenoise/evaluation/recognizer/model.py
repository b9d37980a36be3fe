"""A trained recognizer: decoding, forced alignment and its file."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asrdenoise.arrays import Floats, Ints
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.evaluation.recognizer import kernels
from asrdenoise.evaluation.recognizer.mixtures import Mixtures, moments
from asrdenoise.evaluation.recognizer.network import (
    SILENCE_STATES,
    WORD,
    Network,
    loop_network,
    transcript_network,
)
from asrdenoise.io.store import load_store, save_store

_KIND, _VERSION = "recognizer", 1


class Segment(NamedTuple):
    """A word and its frames, ``start:end``."""

    word: str
    start: int
    end: int


@dataclass(frozen=True)
class Recognizer:
    """Whole-word HMMs over features that are standardised by ``centre`` and ``scale``.

    ``stay`` holds each state's self-loop probability, those of ``sil`` first.
    """

    vocabulary: tuple[str, ...]
    centre: Floats
    scale: Floats
    stay: Floats
    silence: Mixtures
    speech: Mixtures

    @property
    def word_states(self) -> int:
        return (len(self.stay) - SILENCE_STATES) // len(self.vocabulary)

    def decode(self, features: Floats, penalty: float = 0.0) -> list[str]:
        """Return the best string of words; each costs ``penalty`` in log likelihood.

        It is empty only if ``features`` has fewer frames than a word has states.
        """
        return self.decode_each(features, [penalty])[0]

    def decode_each(self, features: Floats, penalties: Iterable[float]) -> list[list[str]]:
        """Decode once for each insertion penalty, computing the likelihoods only once."""
        emissions = self.emissions(self.moments(features))
        paths = (self._best_path(self._loop, emissions, penalty) for penalty in penalties)
        return [[segment.word for segment in path] for path in paths]

    def align(self, features: Floats, words: Sequence[str]) -> list[Segment]:
        """Return where each of ``words`` lies, or nothing if they cannot fit in the frames."""
        network = transcript_network(self.word_numbers(words), self.word_states)
        return self._best_path(network, self.emissions(self.moments(features)), 0.0)

    def word_numbers(self, words: Sequence[str]) -> list[int]:
        try:
            return [self._numbers[word] for word in words]
        except KeyError as error:
            raise AsrDenoiseError(
                f"the word {error} is in no training transcript; train with it, or correct it"
            ) from error

    def moments(self, features: Floats) -> Floats:
        if features.ndim != 2 or features.shape[1] != len(self.centre):
            raise AsrDenoiseError(
                f"the recognizer takes (frames, {len(self.centre)}) features, not "
                f"{features.shape}; use the front end that it was trained with"
            )
        if not np.isfinite(features).all():
            raise AsrDenoiseError("the features hold NaN or infinity; check the front end")
        return moments((features - self.centre) / self.scale)

    def emissions(self, frame_moments: Floats, word_states: Ints | slice = slice(None)) -> Floats:
        """Return (frames, states) log densities: of ``sil``, then of these states of words."""
        silence = self.silence.log_likelihoods(frame_moments)
        return np.vstack([silence, self.speech.log_likelihoods(frame_moments, word_states)]).T

    def save(self, path: str | Path) -> None:
        arrays = {"centre": self.centre, "scale": self.scale, "stay": self.stay}
        for part, mixtures in [("silence", self.silence), ("speech", self.speech)]:
            arrays |= {f"{part}_{name}": array for name, array in asdict(mixtures).items()}
        save_store(path, _KIND, _VERSION, {"vocabulary": self.vocabulary}, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Recognizer:
        header, arrays = load_store(path, _KIND, _VERSION)
        silence, speech = (
            Mixtures(*(arrays.pop(f"{part}_{name}") for name in ("weights", "means", "variances")))
            for part in ("silence", "speech")
        )
        return cls(tuple(header["vocabulary"]), silence=silence, speech=speech, **arrays)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.vocabulary)}

    @cached_property
    def _loop(self) -> Network:
        return loop_network(len(self.vocabulary), self.word_states)

    def _best_path(self, network: Network, emissions: Floats, penalty: float) -> list[Segment]:
        weights = network.arc_weights(self.stay, penalty)
        graph = network.first_arc, network.source, weights, network.state
        scores = kernels.forward(*graph, emissions, False)
        if scores[-1, -1] == -np.inf:
            return []
        arcs = kernels.best_arcs(*graph, scores)
        states = network.state[np.searchsorted(network.first_arc, arcs, side="right") - 1]
        entered = network.kind[arcs] == WORD
        starts = np.flatnonzero(entered)
        breaks = np.flatnonzero(np.append(entered | (states < SILENCE_STATES), True))
        ends = breaks[np.searchsorted(breaks, starts, side="right")]
        words = (states[starts] - SILENCE_STATES) // self.word_states
        return [
            Segment(self.vocabulary[word], int(start), int(end))
            for word, start, end in zip(words, starts, ends, strict=True)
        ]
