"""From spectra to a gain for each frame and mel band."""

import numpy as np

from asrdenoise.arrays import Floats
from asrdenoise.backing_off import BackOff, with_noise
from asrdenoise.backlog import Backlog
from asrdenoise.dictionary.partitioned import Dictionary
from asrdenoise.fit import FitPass, Observer
from asrdenoise.guide.network import EARLY_FRAMES, LATE_FRAMES, Guide, GuideStream
from asrdenoise.settings import FitSettings
from asrdenoise.sharpening import sharpened
from asrdenoise.solvers.protocol import Solver


class GainEstimator:
    """The method itself, on a stream of analysis spectra."""

    def __init__(
        self,
        dictionary: Dictionary,
        solver: Solver,
        settings: FitSettings,
        guide: Guide | None,
        observer: Observer | None = None,
    ) -> None:
        self.bands = dictionary.bands
        self.multichannel = bool(getattr(solver, "multichannel", False))
        self.scaled_bands = dictionary.scaled_bands
        self._guidance = _Guidance(guide, dictionary, settings) if guide else None
        self._first = FitPass(dictionary, solver, settings, observer)
        self._refits = [
            (FitPass(dictionary, solver, settings), Backlog(), Backlog())
            for _ in range(settings.passes - 1)
        ]

    def windows_within(self, frames: int) -> int:
        """How many windows ``frames`` frames complete; until that grows, no gains can follow."""
        windows = self._first.windows
        frames -= EARLY_FRAMES if self._guidance else 0
        return max(0, (frames + windows.lead - windows.length) // windows.hop + 1)

    def push(self, spectra: Floats, *, last: bool) -> Floats:
        """From (frames, views, bins) magnitudes to the (frames, bands) gains that are ready."""
        scaled = self.scaled_bands(spectra)
        if self._guidance is None:
            return np.exp(self._fit(scaled, last=last))
        guided = self._guidance.before_fit(spectra, scaled, last=last)
        return self._guidance.after_fit(self._fit(guided, last=last))

    def _fit(self, magnitudes: Floats, *, last: bool) -> Floats:
        log_gains = self._first.push(magnitudes, last=last)
        for refit, inputs, earlier_gains in self._refits:
            magnitudes = inputs.exchange(magnitudes, len(log_gains))
            further = refit.push(magnitudes * np.exp(log_gains)[:, None], last=last)
            log_gains = earlier_gains.exchange(log_gains, len(further)) + further
        return log_gains


class _Guidance:
    """The guide's part in one recording's gains."""

    def __init__(self, guide: Guide, dictionary: Dictionary, settings: FitSettings) -> None:
        self._guide, self._settings = GuideStream(guide, dictionary.bands), settings
        self._band_scale = dictionary.band_scale
        self._unguided, self._early, self._late = Backlog(), Backlog(), Backlog()
        self._noisy, self._back_off = Backlog(), BackOff(LATE_FRAMES)

    def before_fit(self, spectra: Floats, scaled: Floats, *, last: bool) -> Floats:
        """The scaled magnitudes whose early gains are known, with a share of those applied."""
        settings, mix = self._settings, scaled[:, 0]
        self._back_off.foresee(mix)
        early, late = self._guide.push(spectra[:, 0], mix * self._band_scale, last=last)
        early = settings.guide_first * np.log(settings.early_gain(early))
        scaled = self._unguided.exchange(scaled, len(early))
        self._early.push(early)
        self._late.push(settings.late_gain(np.maximum(late, 0)))
        self._noisy.push(scaled[:, 0])
        guided: Floats = scaled * np.exp(early)[:, None]
        return guided

    def after_fit(self, fitted: Floats) -> Floats:
        """The final gains of the frames that now have the fit's log gains."""
        settings, frames = self._settings, len(fitted)
        # The fit's gains come back coupled to the noisy features, and the guide's must be too.
        fitted += settings.uncoupled * self._early.take(frames)
        late, noisy = self._late.take(frames), self._noisy.take(frames)
        # The guide is most reliable where it finds little noise, and there the fit would only
        # carve speech that its atoms do not match.
        share = settings.guide_share + (1 - settings.guide_share) * late
        gains = np.exp(share * settings.uncoupled * np.log(late) + (1 - share) * fitted)
        kept, hidden = self._back_off.shares(gains, noisy)
        return with_noise(sharpened(gains, noisy, settings.sharpening * hidden), kept)
