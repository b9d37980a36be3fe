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
        self.band_scale = dictionary.band_scale
        self._settings = settings
        self._guide = GuideStream(guide, self.bands) if guide else None
        self._unguided, self._early, self._late = Backlog(), Backlog(), Backlog()
        self._noisy, self._back_off = Backlog(), BackOff(LATE_FRAMES)
        self._first = FitPass(dictionary, solver, settings, observer)
        self._refits = [
            (FitPass(dictionary, solver, settings), Backlog(), Backlog())
            for _ in range(settings.passes - 1)
        ]

    def windows_within(self, frames: int) -> int:
        """How many windows ``frames`` frames complete; until that grows, no gains can follow."""
        windows = self._first.windows
        frames -= EARLY_FRAMES if self._guide else 0
        return max(0, (frames + windows.lead - windows.length) // windows.hop + 1)

    def push(self, spectra: Floats, *, last: bool) -> Floats:
        """From (frames, views, bins) magnitudes to the (frames, bands) gains that are ready."""
        magnitudes, settings = self.bands(spectra), self._settings
        scaled: Floats = magnitudes / self.band_scale
        if self._guide is None:
            return np.exp(self._fit(scaled, last=last))
        self._back_off.foresee(scaled[:, 0])
        early, late = self._guide.push(spectra[:, 0], magnitudes[:, 0], last=last)
        early = settings.guide_first * np.log(settings.early_gain(early))
        late = settings.late_gain(np.maximum(late, 0))
        scaled = self._unguided.exchange(scaled, len(early))
        fitted = self._fit(scaled * np.exp(early)[:, None], last=last)
        # The fit's gains come back coupled to the noisy features, and the guide's must be too.
        fitted += settings.uncoupled * self._early.exchange(early, len(fitted))
        late = self._late.exchange(late, len(fitted))
        # The guide is most reliable where it finds little noise, and there the fit would only
        # carve speech that its atoms do not match.
        share = settings.guide_share + (1 - settings.guide_share) * late
        gains = np.exp(share * settings.uncoupled * np.log(late) + (1 - share) * fitted)
        noisy = self._noisy.exchange(scaled[:, 0], len(gains))
        kept, hidden = self._back_off.shares(gains, noisy)
        return with_noise(sharpened(gains, noisy, settings.sharpening * hidden), kept)

    def _fit(self, magnitudes: Floats, *, last: bool) -> Floats:
        log_gains = self._first.push(magnitudes, last=last)
        for refit, inputs, earlier_gains in self._refits:
            magnitudes = inputs.exchange(magnitudes, len(log_gains))
            further = refit.push(magnitudes * np.exp(log_gains)[:, None], last=last)
            log_gains = earlier_gains.exchange(log_gains, len(further)) + further
        return log_gains
