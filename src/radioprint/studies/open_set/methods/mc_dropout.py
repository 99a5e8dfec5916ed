"""MC Dropout: dropout stays on at test time, and the passes are averaged or vote."""

from torch import Tensor, nn
from torch.nn import functional

from radioprint.studies.open_set.method import Decision, Method, Setup
from radioprint.studies.open_set.methods.deep_ensemble import deep_ensemble
from radioprint.studies.open_set.methods.incos import decision_entropy
from radioprint.studies.open_set.parts.committee import Committee

_DROPPED = 0.5
_PASSES = 10


class McDropout(Method):
    name = "MC Dropout"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.backbone = setup.new_backbone()
        self.head = nn.Linear(self.backbone.width, setup.classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(functional.dropout(self.backbone(x), _DROPPED))

    def passes(self, x: Tensor) -> Committee:
        """Dropout stands just before the head, so the backbone runs once."""
        features = self.backbone(x).expand(_PASSES, -1, -1)
        return Committee(self.head(functional.dropout(features, _DROPPED)))

    def decide(self, x: Tensor) -> Decision:
        return deep_ensemble(self.passes(x))


class McDropoutConsistency(McDropout):
    """An ablation: decision entropy without independent experts."""

    name = "MC-dropout consistency"

    def decide(self, x: Tensor) -> Decision:
        return decision_entropy(self.passes(x))
