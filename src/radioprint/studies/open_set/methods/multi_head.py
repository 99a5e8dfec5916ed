"""An ablation: the decision entropy of ten heads that share one backbone."""

from torch import Tensor, nn
from torch.nn import functional

from radioprint.studies.open_set.method import Decision, Method, Setup
from radioprint.studies.open_set.methods.incos import decision_entropy
from radioprint.studies.open_set.parts.committee import Committee

_HEADS = 10


class MultiHeadConsistency(Method):
    name = "Multi-head consistency"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.backbone = setup.new_backbone()
        self.heads = nn.Linear(self.backbone.width, _HEADS * setup.classes)

    def forward(self, x: Tensor) -> Tensor:
        """(heads, bursts, classes)."""
        return self.heads(self.backbone(x)).unflatten(1, (_HEADS, -1)).transpose(0, 1)

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        return _HEADS * functional.cross_entropy(self(x).flatten(0, 1), y.repeat(_HEADS))

    def decide(self, x: Tensor) -> Decision:
        return decision_entropy(Committee(self(x)))
