"""Our own features, plain or denoised."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from asrdenoise.arrays import Floats
from asrdenoise.denoiser import Denoiser
from asrdenoise.evaluation.corpora import SAMPLE_RATE, Utterance
from asrdenoise.evaluation.fingerprints import (
    array_digest,
    digest,
    named_file_stamps,
    package_digest,
)
from asrdenoise.evaluation.front_ends.front_end import Process, Source, probe


@dataclass(frozen=True)
class Denoising(Source):
    """A ``Denoiser`` with these keywords. Without "dictionary" among them it takes the task's."""

    keywords: dict[str, Any] = field(default_factory=dict)
    task_dictionary: Path | None = None

    @property
    def needs_task_dictionary(self) -> bool:
        return self.keywords["solver"] != "none" and "dictionary" not in self.keywords

    @property
    def needs_scorer(self) -> bool:
        return self.needs_task_dictionary and self.keywords["solver"] == "dsn-wsomp"

    def with_task_dictionary(self, path: Path) -> Denoising:
        return replace(self, task_dictionary=path)

    @property
    def label(self) -> str:
        # Dictionaries of separate corpora lie in separate folders, and must not share a label.
        corpus = f"-{self.task_dictionary.parent.name}" if self.task_dictionary else ""
        return f"{self.keywords['solver']}-{digest(self.keywords)[:6]}{corpus}"

    def fingerprint(self) -> str:
        if self.keywords["solver"] == "none":
            return array_digest(self._denoiser().features(probe(), SAMPLE_RATE))
        files = named_file_stamps([self.task_dictionary, *self.keywords.values()])
        return digest(self.keywords, files, package_digest(without=("cli", "evaluation")))

    def check(self, utterances: Sequence[Utterance]) -> None:
        if self.needs_task_dictionary and not self.task_dictionary:
            self._denoiser()  # it cannot run before its dictionary is built
        else:
            super().check(utterances)

    def open(self) -> Process:
        denoiser = self._denoiser()
        denoiser.features(probe(), SAMPLE_RATE)
        return lambda utterance: denoiser.features(utterance.read(), SAMPLE_RATE)

    def _denoiser(self) -> Denoiser:
        defaults: dict[str, Any] = {"dictionary": self.task_dictionary, "features": "aurora"}
        return Denoiser(**defaults | self.keywords)


PLAIN = Denoising({"solver": "none"})


@cache
def _plain_denoiser() -> Denoiser:
    return PLAIN._denoiser()


def plain_features(samples: Floats) -> Floats:
    return _plain_denoiser().features(samples, SAMPLE_RATE)
