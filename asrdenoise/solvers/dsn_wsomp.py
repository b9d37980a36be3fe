"""SOMP with its scores weighted by a deep stacking network that was trained for the atoms.

The network estimates f, the part of a signal that the foreground atoms A_f should explain, and

    trust / 2 |f - A_f x_f|^2

joins SOMP's cost. So at each step a foreground atom scores for its correlation with the residual
and with what is still missing of f. The second follows exactly from the atoms chosen so far, so the
network runs once a signal, not once a step. Background atoms join by their correlation.
"""

from dataclasses import dataclass

import numpy as np

from asrdenoise.arrays import Floats, aligned
from asrdenoise.errors import AsrDenoiseError
from asrdenoise.mmv.network import Network
from asrdenoise.solvers.protocol import Basis, Problem
from asrdenoise.solvers.ranges import require_nonnegative
from asrdenoise.solvers.somp import Quadratic, Somp

MODEL = "scorer"
FORMAT_VERSION = 1
# Targets are this much larger than a unit signal's foreground, which suits the training rate.
TARGET_SCALE = 4.0
_LOG_FLOOR = 0.05


@dataclass(frozen=True)
class DsnWsomp(Somp):
    """``Somp``, guided by the basis's ``scorer`` model.

    Attributes:
        trust: the weight of the network's estimate, where the signal has 1.
    """

    trust: float = 0.6

    def __post_init__(self) -> None:
        super().__post_init__()
        require_nonnegative(self, "trust")

    def _cost(self, problem: Problem) -> Quadratic:
        if not problem.nonnegative:
            raise AsrDenoiseError("dsn-wsomp fits magnitudes only; use somp for a signed fit")
        basis, plain = problem.basis, super()._cost(problem)
        foreground = np.zeros(len(plain.penalties), plain.bonus.dtype)
        stored = foreground[: len(basis.atoms)]
        stored[:] = self.trust * ~basis.background
        plain.bonus[:, : len(stored)] = (_foreground_part(problem) @ basis.atoms.T) * stored
        if basis.cache.get("trusted gram", (None,))[0] != self.trust:
            gram = aligned(basis.padded_gram)
            gram[:, : len(gram)] *= 1 + np.outer(stored, ~basis.background)
            basis.cache["trusted gram"] = self.trust, gram
        gram = basis.cache["trusted gram"][1]
        return Quadratic(gram, plain.bonus, plain.penalties * (1 + foreground))


def network_inputs(signals: Floats, background: Floats) -> Floats:
    """Compress each signal and a summary of its background, neither of whose levels matters."""
    return np.hstack([_compressed(signals), 2 * _compressed(background)]).astype(np.float32)


def _compressed(rows: Floats) -> Floats:
    rms = np.sqrt(np.square(rows).mean(axis=1, keepdims=True))
    logs: Floats = np.log(np.maximum(rows, 0) / (rms + 1e-20) + _LOG_FLOOR) + 0.5
    return logs


def _foreground_part(problem: Problem) -> Floats:
    network, period = _scorer(problem.basis)
    signals = problem.signals
    background = np.zeros((len(signals), period), signals.dtype)
    if problem.own is not None:
        background += problem.own.atoms.reshape(len(signals), -1, period).sum(axis=1)
    norms = np.linalg.norm(signals, axis=1, keepdims=True)
    part: Floats = network(network_inputs(signals, background)) * (norms / TARGET_SCALE)
    return part


def _scorer(basis: Basis) -> tuple[Network, int]:
    """Return the network, and the period with which it expects own atoms to repeat."""
    if MODEL not in basis.cache:
        if (arrays := basis.models.get(MODEL)) is None:
            raise AsrDenoiseError(
                "this dictionary has no network for dsn-wsomp; "
                "make one with `dictionary build --scorer`, or use the solver somp"
            )
        dimension = basis.atoms.shape[1]
        version, period = (int(np.sum(arrays.get(name, 0))) for name in ("version", "period"))
        if version > FORMAT_VERSION:
            raise AsrDenoiseError("this dictionary's network is too new; upgrade asrdenoise")
        basis.cache[MODEL] = Network.from_arrays(arrays, dimension + period, dimension), period
    scorer: tuple[Network, int] = basis.cache[MODEL]
    return scorer
