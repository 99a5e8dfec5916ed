"""MC Dropout: dropout stays on at test time, and the passes are averaged or vote."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from radioprint.studies.open_set.method import Decision, Method, Setup
from radioprint.studies.open_set.methods.deep_ensemble import deep_ensemble
from radioprint.studies.open_set.methods.incos import decision_entropy
from radioprint.studies.open_set.parts.committee import Committee

_DROPPED = 0.1
_PASSES = 10


class McDropout(Method):
    name = "MC Dropout"
    slowness = 3

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.backbone = setup.new_backbone()
        self.head = nn.Linear(self.backbone.width, setup.classes)

    def forward(self, x: Tensor) -> Tensor:
        for stage in self.backbone.stages:
            x = functional.dropout(stage(x), _DROPPED)
        return self.head(functional.dropout(x.mean(dim=-1), _DROPPED))

    def passes(self, x: Tensor) -> Committee:
        """Each drops other units after every stage, and before the head."""
        return Committee(torch.stack([self(x) for _ in range(_PASSES)]))

    def decide(self, x: Tensor) -> Decision:
        return deep_ensemble(self.passes(x))


class McDropoutConsistency(McDropout):
    """An ablation: decision entropy without independent experts."""

    name = "MC-dropout consistency"

    def decide(self, x: Tensor) -> Decision:
        return decision_entropy(self.passes(x))
