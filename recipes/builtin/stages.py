"""The built-in guide learns spectra, then aligned phones, then the phones that it hears itself."""

import warnings

import numpy as np
from material import Material
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sources import RATE

from asrdenoise.guide import Guide
from asrdenoise.guide.mixtures import PAUSE, UNKNOWN
from asrdenoise.guide.phones import PhoneReader, late_units
from asrdenoise.guide.training import train_guide

SPECTRAL_STEPS, ALIGNED_STEPS, HEARD_STEPS = 22_000, 4_000, 2_500
_LATER = {"learning_rate": 1.5e-3, "progress": True}
_READOUT_UTTERANCES, _READOUT_HOP = 1200, 3


def train_in_stages(material: Material) -> PhoneReader:
    guide = train_guide(material._replace(states=[]).mixers(), SPECTRAL_STEPS, progress=True)
    guide = train_guide(material.mixers(), ALIGNED_STEPS, start=guide, seed=1, **_LATER)
    return self_taught(guide, material)


def self_taught(guide: Guide, material: Material) -> PhoneReader:
    """No real voice has a text, so the guide labels those and then learns from all."""
    heard = fitted_reader(guide, material).states(material.speech, RATE)
    states = [
        np.where(aligned == UNKNOWN, own[: len(aligned)], aligned)
        for aligned, own in zip(material.states, heard, strict=True)
    ]
    mixers = material._replace(states=states).mixers()
    guide = train_guide(mixers, HEARD_STEPS, start=guide, seed=2, **_LATER)
    return fitted_reader(guide, material)


def fitted_reader(guide: Guide, material: Material) -> PhoneReader:
    aligned = [number for number, states in enumerate(material.states) if states.max() > PAUSE]
    chosen = np.random.default_rng(0).permutation(aligned)[:_READOUT_UTTERANCES]
    units = late_units(guide, (material.speech[number] for number in chosen), RATE)
    states = [material.states[number] for number in chosen]
    rows = np.concatenate([each[: len(said)] for each, said in zip(units, states, strict=True)])
    rows, states = rows[::_READOUT_HOP], np.concatenate(states)[::_READOUT_HOP]
    known = states != UNKNOWN
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=0.1, tol=1e-3).fit(rows[known], states[known])
    # A column's index must be its state, even if some state was never said.
    weights = np.zeros((guide.units, states.max() + 1), np.float32)
    biases = np.full(states.max() + 1, -1e4, np.float32)
    weights[:, model.classes_], biases[model.classes_] = model.coef_.T, model.intercept_
    return PhoneReader(guide, weights, biases)
