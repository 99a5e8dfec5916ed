"""`demo`: the main job on a simulated fleet."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from radioprint.api import Gallery
from radioprint.evaluation.outcome import outcome
from radioprint.identification import Verdicts
from radioprint.simulate import Fleet

DEVICES, STRANGERS, DAYS, BURSTS = 8, 2, 2, 40


@dataclass(frozen=True)
class Demonstration:
    """The verdicts on the later day, and how right they were."""

    enrolled: list[str]
    verdicts: Verdicts
    shares: dict[str, float]
    claims: Verdicts
    """On bursts that all bear one device's identity: its own, then a spoofer's."""


def demo(signal: str = "lora", seed: int = 0) -> Demonstration:
    """Enroll a small simulated fleet, then identify a later day with strangers and a spoofer."""
    fleet = Fleet.of(signal, seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery.open(Path(folder, "demo.gallery"))
        gallery.enroll(
            fleet.captures(range(DEVICES), range(DAYS), BURSTS), signal=signal, seed=seed
        )
        verdicts = gallery.identify(fleet.captures(range(DEVICES + STRANGERS), [DAYS], BURSTS))
        senders = 0, DEVICES + STRANGERS
        posing = [fleet.bursts(sender, DAYS, BURSTS, posing_as=0) for sender in senders]
        claims = gallery.identify(posing, claim=fleet.name(0))
        shares = outcome(verdicts, gallery.devices)
        return Demonstration(list(gallery.devices), verdicts, shares, claims)
