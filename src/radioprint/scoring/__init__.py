"""Arrays in, arrays out: the PLDA model, oscillator tracks, thresholds and grouping by sender."""

from radioprint.scoring.evidence import Evidence, Summary
from radioprint.scoring.fitting import covariances, fit
from radioprint.scoring.linkage import linked
from radioprint.scoring.oscillators import Oscillators
from radioprint.scoring.plda import Plda
from radioprint.scoring.priors import (
    CARRIER,
    CARRIER_DEGREES,
    CHECK,
    FEATURE_DEGREES,
    LEARNED,
    MEASURED,
    SELF_ASSESSED,
    UNDATED_GAP_S,
    Priors,
    variance_given,
)
from radioprint.scoring.records import (
    BORNE_OUT,
    CONTRADICTED,
    FOREIGN,
    NAMED,
    NO_CLAIM,
    RIVALLING,
    UNDECIDED,
    UNKNOWN,
    UNSURE,
)
from radioprint.scoring.scorer import Decisions, Scorer, excused
from radioprint.scoring.senders import Senders
from radioprint.scoring.shifts import Shift, common_shift
from radioprint.scoring.thresholds import SCORES, Rule, Thresholds
from radioprint.scoring.tracks import Tracks
from radioprint.scoring.votes import Ballot, Voters

__all__ = [
    "BORNE_OUT",
    "CARRIER",
    "CARRIER_DEGREES",
    "CHECK",
    "CONTRADICTED",
    "FEATURE_DEGREES",
    "FOREIGN",
    "LEARNED",
    "MEASURED",
    "NAMED",
    "NO_CLAIM",
    "RIVALLING",
    "SCORES",
    "SELF_ASSESSED",
    "UNDATED_GAP_S",
    "UNDECIDED",
    "UNKNOWN",
    "UNSURE",
    "Ballot",
    "Decisions",
    "Evidence",
    "Oscillators",
    "Plda",
    "Priors",
    "Rule",
    "Scorer",
    "Senders",
    "Shift",
    "Summary",
    "Thresholds",
    "Tracks",
    "Voters",
    "common_shift",
    "covariances",
    "excused",
    "fit",
    "linked",
    "variance_given",
]
