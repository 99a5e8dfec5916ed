"""Who is on the air, and the plainest scene: each radio recorded alone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.simulate.fleet import Fleet, dated
from radioprint.table import object_column

MOST_SENDERS = 100_000
_CAPTURE_S = 600.0


@dataclass(frozen=True)
class Scene:
    """Senders are numbered in this order: the user's devices, strangers, spoofers, copiers.

    All but the user's own are heard from `attack_day` on. The nth attacker sends the identity of
    device n, and a copier also tunes its carrier onto that device's.
    """

    fleet: Fleet
    devices: int = 8
    strangers: int = 0
    spoofers: int = 0
    copiers: int = 0
    attack_day: int = 2

    def __post_init__(self) -> None:
        self._require(1, MOST_SENDERS, "devices")
        self._require(0, MOST_SENDERS, "strangers", "spoofers", "copiers")

    @property
    def senders(self) -> range:
        """Every radio that is ever heard."""
        return range(self.devices + self.strangers + self.spoofers + self.copiers)

    @cached_property
    def names(self) -> np.ndarray:
        """Each sender's label."""
        return object_column([self.fleet.name(sender) for sender in self.senders])

    @property
    def copying(self) -> range:
        """The copiers."""
        return self.senders[len(self.senders) - self.copiers :]

    def present(self, day: int) -> range:
        """The senders of one day."""
        return self.senders if day >= self.attack_day else range(self.devices)

    def identity(self, sender: int) -> int:
        """The device whose identity a sender bears."""
        attacker = sender - self.devices - self.strangers
        return attacker % self.devices if attacker >= 0 else sender

    def _require(self, least: float, most: float, *names: str) -> None:
        for name in names:
            if not least <= (value := getattr(self, name)) <= most:
                raise InputError(f"{name} is {value}; give {least:g} to {most:g}")


@dataclass(frozen=True)
class Captures(Scene):
    """One recording for each sender, day and receiver, labelled with the true sender."""

    receivers: int = 1
    bursts: int = 50
    continuous: bool = False
    """Whether bursts have gaps and no annotations; otherwise they are cut from ten minutes."""
    neighbours: float = 0.0
    """See `Fleet.neighbours`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, float("inf"), "receivers", "bursts")
        self._require(0, 1, "neighbours")

    @cached_property
    def attacking_fleet(self) -> Fleet:
        """`fleet`, with its copiers tuned and its neighbours."""
        tuned = self.fleet.copying({sender: self.identity(sender) for sender in self.copying})
        return replace(tuned, neighbours=self.neighbours or tuned.neighbours)

    def recording(self, sender: int, day: int, receiver: int = 0) -> Recording:
        """One capture."""
        fleet, identity = self.attacking_fleet, self.identity(sender)
        if not self.continuous:
            cuts = fleet.bursts(sender, day, self.bursts, receiver=receiver, posing_as=identity)
            times = np.linspace(0, _CAPTURE_S, self.bursts) + (cuts.start_time or 0.0)
            return dated(cuts, cuts.samples[:], [cuts.label] * self.bursts, times)
        fleet = replace(fleet, warms_up=False)  # the recording lasts seconds at most
        air = fleet.air([sender], day, self.bursts, receiver=receiver, posing_as={sender: identity})
        return replace(air, annotations=())
