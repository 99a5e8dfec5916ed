"""IncOS-RFFI: independent experts agree on knowns and scatter on unknowns."""

import torch

from radioprint.studies.open_set.method import Decision
from radioprint.studies.open_set.parts.committee import Committee


def max_agreement(committee: Committee) -> Decision:
    """Score by the votes of the winner."""
    vote = committee.vote
    return Decision(torch.from_numpy(vote.label), torch.from_numpy(vote.agreement).double())


def decision_entropy(committee: Committee) -> Decision:
    """Score by minus the entropy of the votes."""
    vote = committee.vote
    return Decision(torch.from_numpy(vote.label), torch.from_numpy(-vote.entropy))
