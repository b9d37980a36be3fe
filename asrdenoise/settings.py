"""The choices that turn a sparse fit into gains."""

from dataclasses import dataclass
from typing import Any

from asrdenoise.errors import AsrDenoiseError
from asrdenoise.recombine import combination_weights
from asrdenoise.windows import Windows

PREDICTIONS = ("mask", "plain")
FITS = ("mel", "mfcc")


@dataclass(frozen=True)
class FitSettings:
    """``Denoiser`` takes each of these as a keyword."""

    combine: str = "coupled"
    # "mask" scales each noisy window by its speech share; "plain" takes A_speech x itself.
    prediction: str = "mask"
    # "mfcc" fits windows of cepstra, with signed coefficients, instead of mel magnitudes.
    fit: str = "mel"
    # Each pass fits the previous one's result, and adds a window to a stream's delay.
    passes: int = 1
    hop: int = 6
    # The noisy features' share of the weight in the coupled recombination.
    coupling: float = 0.1
    # The least gain that a window predicts.
    floor: float = 0.02
    # The share of the guide's gain, in dB, that is applied before the fit.
    guide_first: float = 0.25
    # The guide's least share of the predictions' weight when they merge: 1 is the guide alone.
    guide_share: float = 0.7
    # The least gain that the guide predicts.
    guide_floor: float = 0.01
    # The guide hedges, so weak sounds and pauses come out louder than they are in clean speech.
    # Its late gain is raised to this power.
    guide_power: float = 1.8
    # With a guide, how much spectral contrast is added where noise hid the speech: 0 is none.
    sharpening: float = 0.6

    def __post_init__(self) -> None:
        for name, allowed in (("prediction", PREDICTIONS), ("fit", FITS)):
            if (value := getattr(self, name)) not in allowed:
                raise AsrDenoiseError(f"unknown {name} {value!r}; use {' or '.join(allowed)}")
        if not (1 <= self.passes <= 10 and 0 <= self.coupling < 1 and 0 < self.floor <= 1):
            raise AsrDenoiseError("use 1 to 10 passes, a coupling in [0, 1) and a floor in (0, 1]")
        if not (0 <= self.guide_first <= 1 and 0 <= self.guide_share <= 1):
            raise AsrDenoiseError("use a guide_first and a guide_share from 0 to 1")
        if not 0 < self.guide_floor <= 1:
            raise AsrDenoiseError("use a guide_floor in (0, 1]")
        if not (0 < self.guide_power <= 5 and 0 <= self.sharpening <= 5):
            raise AsrDenoiseError("use a guide_power in (0, 5] and a sharpening from 0 to 5")
        combination_weights(self.combine, Windows(hop=self.hop), self.coupling)  # checks both

    @property
    def uncoupled(self) -> float:
        """The predictions' share of the weight in the recombination."""
        return 1 - self.coupling if self.combine == "coupled" else 1

    def early_gain(self, gains: Any) -> Any:
        """The guide's gains, as an array or a tensor, above their floor."""
        return self.guide_floor + (1 - self.guide_floor) * gains

    def late_gain(self, gains: Any) -> Any:
        """Likewise, and deepened."""
        return self.early_gain(gains**self.guide_power)
