"""The guide's network in PyTorch."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from asrdenoise.guide.inputs import BANDS, HARMONICITY, WIDTH
from asrdenoise.guide.network import EARLY_STEPS, LATE_STEPS, LAYERS, STEP_FRAMES, TERMS, Guide

UNITS = 208
# Each LSTM layer's output and cell.
Memory = list[tuple[torch.Tensor, torch.Tensor]]


class Outputs(NamedTuple):
    """Gains by example and frame, the late head's units by example and step, and the memory."""

    early: torch.Tensor
    late: torch.Tensor
    units: torch.Tensor
    memory: Memory


class Network(nn.Module):
    """The twin of ``GuideStream``, for batches of whole examples."""

    def __init__(self, units: int = UNITS) -> None:
        super().__init__()
        self.encoder = nn.Linear(STEP_FRAMES * WIDTH, units)
        self.refiner = nn.Linear(units, units)
        self.layers = [nn.LSTM(units, units) for _ in range(LAYERS)]
        self.recurrent = nn.ModuleList(self.layers)
        self.head = nn.Linear(3 * units, units)
        self.output = nn.Linear(units, STEP_FRAMES * TERMS * BANDS)
        self.late_head = nn.Linear(len(LATE_STEPS) * units, units)
        self.late_output = nn.Linear(units, STEP_FRAMES * TERMS * BANDS)

    def forward(self, inputs: torch.Tensor, memory: Memory | None = None) -> Outputs:
        """For all but the look-ahead of (examples, frames, WIDTH) inputs."""
        steps = inputs.reshape(len(inputs), -1, STEP_FRAMES * WIDTH).transpose(0, 1)
        encoded = self.encoder(steps).relu()
        encoded = hidden = encoded + self.refiner(encoded).relu()
        left = []
        for index, layer in enumerate(self.layers):
            output, (last, cell) = layer(hidden, memory[index] if memory else None)
            left.append((last.detach(), cell.detach()))
            hidden = hidden + output
        ready = len(steps) - LATE_STEPS[-1]
        near = [encoded[:ready], encoded[1 : ready + 1], hidden[EARLY_STEPS : ready + EARLY_STEPS]]
        far = [hidden[ahead : ready + ahead] for ahead in LATE_STEPS]
        early = self.head(torch.cat(near, dim=2))
        late = (early + self.late_head(torch.cat(far, dim=2))).relu()
        # Steps come first, as in the layers' outputs.
        cues = _cues(inputs, ready * STEP_FRAMES).unflatten(1, (ready, STEP_FRAMES)).transpose(0, 1)
        cues = cues.to(early.dtype, memory_format=torch.contiguous_format)

        def gains(terms: torch.Tensor) -> torch.Tensor:
            logits: torch.Tensor = (terms.view(cues.shape) * cues).sum(dim=3).float()
            return logits.transpose(0, 1).flatten(1, 2).sigmoid()

        both = gains(self.output(early.relu())), gains(self.late_output(late))
        return Outputs(*both, late.transpose(0, 1), left)

    def _parameters_by_name(self) -> dict[str, tuple[torch.Tensor, ...]]:
        named: dict[str, tuple[torch.Tensor, ...]] = {
            name: (layer.weight, layer.bias)
            for name, layer in self.named_children()
            if isinstance(layer, nn.Linear)
        }
        for index, layer in enumerate(self.layers):
            inputs, recurrent, *biases = layer.parameters()
            named |= {f"input{index}": (inputs, *biases), f"recurrent{index}": (recurrent,)}
        return named

    @torch.no_grad()
    def to_guide(self) -> Guide:
        arrays = {}
        for name, (weight, *biases) in self._parameters_by_name().items():
            bias = [torch.stack(biases).sum(dim=0, keepdim=True)] if biases else []
            arrays[name] = torch.cat([weight.T, *bias]).numpy().astype(np.float16)
        return Guide(arrays)

    @classmethod
    @torch.no_grad()
    def from_guide(cls, guide: Guide) -> Network:
        network = cls(guide.units)
        for name, (weight, *biases) in network._parameters_by_name().items():
            stored = torch.from_numpy(guide.weights[name])
            weight.copy_(stored[: weight.shape[1]].T)
            for bias in biases:
                bias.copy_(stored[-1] / len(biases))
        return network


def _cues(inputs: torch.Tensor, frames: int) -> torch.Tensor:
    """What the heads' terms multiply, (examples, frames, TERMS, BANDS)."""
    rows, level = inputs[:, :frames], inputs[:, :frames, :BANDS]
    cues = inputs.new_zeros(len(inputs), frames, TERMS, BANDS)
    cues[:, :, 0] = 1
    cues[:, :, 1] = level
    cues[:, :, 2] = rows[:, :, BANDS : 2 * BANDS]
    cues[:, :, 4] = inputs[:, 1 : frames + 1, :BANDS] - level
    cues[:, 1:, 3] = -cues[:, :-1, 4]
    cues[:, :, 5, :-1] = level.diff()
    cues[:, :, 6, 1:] = -cues[:, :, 5, :-1]
    cues[:, :, 7, : WIDTH - HARMONICITY] = rows[:, :, HARMONICITY:]
    return cues
