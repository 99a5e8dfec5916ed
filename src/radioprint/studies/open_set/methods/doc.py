"""DOC: one sigmoid a class, each with a threshold from the spread of its own outputs."""

from torch import Tensor
from torch.nn import functional

from radioprint.experts.backbones import linear_classifier
from radioprint.studies.open_set.method import Decision, Method, Setup
from radioprint.studies.tensors import class_means, in_batches


class Doc(Method):
    name = "DOC"

    thresholds: Tensor

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.network = linear_classifier(setup.new_backbone(), setup.classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x)

    def loss(self, x: Tensor, y: Tensor) -> Tensor:
        """Summed over the classes; a mean would slow learning by their number."""
        targets = functional.one_hot(y, self.setup.classes).float()
        return functional.binary_cross_entropy_with_logits(self(x), targets) * self.setup.classes

    def calibrate(self, x: Tensor, y: Tensor) -> None:
        own = in_batches(self, x).gather(1, y[:, None]).double().sigmoid()
        spread = class_means((1 - own).square(), y, self.setup.classes).sqrt()[:, 0]
        self.thresholds = (1 - spread).clamp_min(0.5)

    def decide(self, x: Tensor) -> Decision:
        score, label = self(x).double().sigmoid().max(dim=1)
        return Decision(label, score, accepted=score > self.thresholds[label])
