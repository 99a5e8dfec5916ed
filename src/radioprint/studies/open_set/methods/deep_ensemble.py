"""Deep ensemble: the maximum of the independent experts' mean softmax."""

from radioprint.studies.open_set.method import Decision, highest
from radioprint.studies.open_set.parts.committee import Committee


def deep_ensemble(committee: Committee) -> Decision:
    """Label and score by the mean softmax."""
    return highest(committee.mean_softmax)
