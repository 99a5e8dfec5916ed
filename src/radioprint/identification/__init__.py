"""One stateful path from bursts to verdicts and alerts, for files, streams and the cluster."""

from radioprint.identification.alert import Alert
from radioprint.identification.discovery import Stranger, find_strangers, write_strangers
from radioprint.identification.identifier import Identifier, Step
from radioprint.identification.learning import Learner
from radioprint.identification.reference import ReferenceShifts
from radioprint.identification.verdicts import STATUSES, Verdict, Verdicts

__all__ = [
    "STATUSES",
    "Alert",
    "Identifier",
    "Learner",
    "ReferenceShifts",
    "Step",
    "Stranger",
    "Verdict",
    "Verdicts",
    "find_strangers",
    "write_strangers",
]
