"""Training atoms for what they are used for: the gains that the Elastic Net makes of them.

NMF teaches each atom to resemble its own kind of sound, but not to be of no use for the other kind.
Here mixtures are denoised as ``guide=None`` does it, and the atoms descend the guide's objective.
The gradient passes through the solver by its optimality conditions, after Mairal, Bach and Ponce,
*Task-driven dictionary learning* (2012).
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from tqdm import tqdm

from asrdenoise.arrays import Floats
from asrdenoise.dictionary.partitioned import Dictionary
from asrdenoise.fit import FitPass
from asrdenoise.guide.mixtures import Mixer
from asrdenoise.guide.objective import Objective
from asrdenoise.guide.training import rate_share, two_threads
from asrdenoise.recombine import Recombiner, combination_weights
from asrdenoise.settings import FitSettings
from asrdenoise.solvers.active_set import solve_batch
from asrdenoise.solvers.elastic_net import ElasticNet
from asrdenoise.solvers.protocol import OwnAtoms, Problem, Solution
from asrdenoise.windows import Windows

_EXAMPLES, _FRAMES = 12, 300
_LEARNING_RATE = 5e-3
# Atoms are learned as their square roots, which keeps them non-negative. Roots of 0 cannot move.
_LEAST_ROOT = 0.01
# A few hundred atoms cannot follow all that the guide can, and are blurred by trying. So their
# mixtures have milder filters and steadier noise.
_COLOURING = 0.35
_NOISE_SHARES = {
    "babble": 2,
    "coloured": 8,
    "clatter": 1,
    "tones": 0.3,
    "music": 0.3,
    "sounds": 0.5,
}
# Atoms that are trained under twice the default penalty do better under the default.
_SOLVER, _SETTINGS = ElasticNet(l1=0.08), FitSettings()
_TINY = 1e-9


def refine_atoms(
    dictionary: Dictionary, mixer: Mixer, steps: int, *, seed: int = 0, progress: bool = False
) -> Dictionary:
    """The dictionary with its atoms trained on ``steps`` pairs of batches, one on each core."""
    mixer = replace(
        mixer, noise_shares={**mixer.noise_shares, **_NOISE_SHARES}, colouring=_COLOURING
    )
    roots = torch.tensor(np.sqrt(dictionary.basis.atoms) + _LEAST_ROOT, requires_grad=True)
    adam = torch.optim.Adam([roots], betas=(0.9, 0.98))
    rng = np.random.default_rng(seed)

    def atoms() -> torch.Tensor:
        return torch.nn.functional.normalize(roots.square())

    def refined() -> Dictionary:
        return replace(dictionary, atoms=atoms().detach().numpy().reshape(dictionary.atoms.shape))

    with two_threads() as pool:
        objective, rngs = Objective(mixer, _FRAMES, rng), rng.spawn(2)
        fit = TrainableFit(dictionary.window_frames, _FRAMES)

        def gradient(current: Dictionary, rng: np.random.Generator) -> torch.Tensor:
            batch = mixer.batch(_EXAMPLES, _FRAMES, rng, for_guide=False)
            loss = objective.of_gains(fit(current, atoms(), batch.noisy), batch)
            return torch.autograd.grad(loss, roots)[0]

        for step in tqdm(range(steps), "refining atoms", disable=None if progress else True):
            one, other = pool.map(partial(gradient, refined()), rngs)
            roots.grad = (one + other) / 2
            adam.param_groups[0]["lr"] = _LEARNING_RATE * rate_share(step, steps)
            adam.step()
    return refined()


class TrainableFit:
    """The twin of ``FitPass`` with the Elastic Net, whose gains have a gradient by the atoms."""

    def __init__(self, window_frames: int, frames: int) -> None:
        windows = Windows(window_frames, _SETTINGS.hop)
        weights = combination_weights(_SETTINGS.combine, windows, _SETTINGS.coupling)
        # The recombination is linear, so what it makes of the identity is its matrix.
        size = windows.count(frames) * window_frames
        identity = np.eye(size, dtype=np.float32).reshape(-1, window_frames, size)
        merged = Recombiner(windows, *weights, size).push(identity, frames, last=True)
        self._recombination = torch.from_numpy(merged)

    def __call__(self, dictionary: Dictionary, atoms: torch.Tensor, noisy: Floats) -> torch.Tensor:
        """Gains for (examples, frames, bands) magnitudes. ``atoms`` equals the dictionary's."""
        solver = _Recording()
        for magnitudes in noisy / dictionary.band_scale:
            FitPass(dictionary, solver, _SETTINGS).push(magnitudes[:, None], last=True)
        signals, periods, own_gram, solved = map(np.concatenate, zip(*solver.batches, strict=True))
        basis, steady = dictionary.basis, torch.from_numpy(periods)
        is_noise, shape = torch.from_numpy(basis.background), (-1, *dictionary.atoms.shape[1:])

        def parts(coefficients: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            stored, own = coefficients[:, : len(atoms)], coefficients[:, None, len(atoms) :]
            speech, noise = (stored[:, kind] @ atoms[kind] for kind in (~is_noise, is_noise))
            return speech.view(shape), noise.view(shape) + own @ steady

        # At the solution, an active atom's pull equals its penalty. So if the atoms move, and the
        # pulls with them, the coefficients follow by the inverse of the active Gram block.
        fixed = torch.from_numpy(solved)
        residuals = torch.from_numpy(signals).view(shape) - torch.add(*parts(fixed))
        own_pulls = torch.einsum("wab,wb->wa", steady, residuals.sum(dim=1))
        pulls = torch.cat([residuals.flatten(1) @ atoms.T, own_pulls], dim=1)
        pulls.register_hook(partial(_times_active_inverse, basis.padded_gram, own_gram, solved > 0))
        speech, noise = parts(fixed + (pulls - pulls.detach()))

        masks = (speech + _TINY) / (speech + noise + 2 * _TINY)
        predictions = masks.clamp(min=_SETTINGS.floor).log().view(len(noisy), -1, shape[-1])
        return (self._recombination @ predictions).exp()


class _Recording:
    """The Elastic Net, which keeps what it was asked and what it answered."""

    def __init__(self) -> None:
        self.batches: list[tuple[Floats, Floats, Floats, Floats]] = []

    def solve(self, problem: Problem) -> Solution:
        solution, own = _SOLVER.solve(problem), problem.own
        assert isinstance(own, OwnAtoms)
        self.batches.append((problem.signals, own.periods, own.gram, solution.coefficients))
        return solution


def _times_active_inverse(
    gram: Floats, own_gram: Floats, active: np.ndarray, gradient: torch.Tensor
) -> torch.Tensor:
    """That product is the signed fit in which active atoms are free and all others forbidden."""
    targets = np.where(active, gradient.numpy(), 0)
    penalties = np.where(active, np.float32(0), np.float32(np.inf))
    solved = solve_batch(gram, own_gram, targets, penalties, 1, _SOLVER.l2, False, 1e-3, 50)
    return torch.from_numpy(solved.coefficients)
