"""Several opinions on each burst, from independent experts, dropout passes or heads."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from radioprint.experts import Tally, tally


@dataclass(frozen=True)
class Committee:
    """The members' logits, (members, bursts, classes)."""

    logits: Tensor

    def first(self, members: int) -> "Committee":
        """A smaller committee."""
        return Committee(self.logits[:members])

    @cached_property
    def mean_softmax(self) -> Tensor:
        """In double precision, where confident outputs do not all round to 1 and tie."""
        total = torch.zeros_like(self.logits[0], dtype=torch.float64)
        for logits in self.logits:
            total += logits.double().softmax(dim=1)
        return total / len(self.logits)

    @cached_property
    def vote(self) -> Tally:
        """A tie goes to the class with the higher mean softmax."""
        votes = self.logits.argmax(dim=2).T
        return tally(votes.cpu().numpy(), self.mean_softmax.gather(1, votes).cpu().numpy())
