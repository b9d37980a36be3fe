"""The Muon optimiser (Jordan et al., 2024), in a precision that the caller chooses.

PyTorch's own always works in bfloat16, which is ten times slower than float32 on processors that
lack it, and then takes nearly half of the training time.
"""

import torch

_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.03
# Each round of this quintic moves all singular values towards 1.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315
_ROUNDS = 5
# The RMS of a typical AdamW step, so that both can share a learning rate.
_STEP_RMS = 0.2


class Muon:
    """Steps one weight matrix along its orthogonalised Nesterov momentum."""

    def __init__(self, weights: torch.Tensor, precision: torch.dtype) -> None:
        self._weights, self._precision = weights, precision
        self._momentum = torch.zeros_like(weights)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        weights, gradient = self._weights, self._weights.grad
        assert gradient is not None
        self._momentum.lerp_(gradient, 1 - _MOMENTUM)
        direction = _orthogonalised(gradient.lerp(self._momentum, _MOMENTUM).to(self._precision))
        weights.mul_(1 - rate * _WEIGHT_DECAY)
        weights.add_(direction, alpha=-rate * _STEP_RMS * max(weights.shape) ** 0.5)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        matrix = torch.addmm(matrix, factor, matrix, beta=_LINEAR)
    return matrix
