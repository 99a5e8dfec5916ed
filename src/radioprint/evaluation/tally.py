"""Verdicts counted by who sent the bursts, in memory that does not grow with the input."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import NamedTuple

from radioprint.gallery import Device
from radioprint.identification import Verdicts
from radioprint.text import device_name


class Case(NamedTuple):
    """What some verdicts have in common."""

    labelled: bool
    sender: str | None
    """The enrolled device that the label stands for; None for a stranger."""
    claimed: str | None
    """The enrolled device whose identity the bursts bear."""
    status: str
    device: str | None
    spoofed: bool


class Tally:
    """Counts each `Case`."""

    def __init__(self, records: Sequence[Device], *, labels_are_true: bool) -> None:
        """Unless `labels_are_true`, a label may only repeat what a spoofer claims."""
        self.cases: Counter[Case] = Counter()
        self.devices = _devices_by_label(records)
        self.passing: set[str] = set()
        """Changing identities that are not enrolled. As labels they say nothing of the sender."""
        self._labels_are_true = labels_are_true
        self._owners: dict[str, set[str]] = defaultdict(set)
        for device in records:
            for identity in (device.name, *device.identities):
                self._owners[identity].add(device.name)

    def add(self, verdicts: Verdicts) -> None:
        """Count the next verdicts."""
        for row, count in Counter(_rows(verdicts)).items():
            self.cases[self._case(*row)] += count

    def cases_of(self, verdicts: Verdicts) -> list[Case]:
        """One a verdict."""
        return [self._case(*row) for row in _rows(verdicts)]

    def count(self, *tests: Callable[[Case], object]) -> int:
        """How many verdicts pass all the tests."""
        return sum(n for case, n in self.cases.items() if all(test(case) for test in tests))

    def by(self, field: str, test: Callable[[Case], object] = bool) -> Counter[str]:
        """The verdicts that pass a test, counted by one field of their case."""
        counts: Counter[str] = Counter()
        for case in filter(test, self.cases):
            counts[getattr(case, field)] += self.cases[case]
        return counts

    def is_in_doubt(self, case: Case) -> bool:
        """Whether the hardware contradicts the label itself: a caught spoof, or a false alarm."""
        return case.spoofed and case.sender == case.claimed and not self._labels_are_true

    def is_checked(self, case: Case) -> bool:
        """Whether the label says if the verdict is right."""
        return case.labelled and case.status != "skipped" and not self.is_in_doubt(case)

    def is_genuine(self, case: Case) -> bool:
        """Whether an enrolled device sent it, as far as is known."""
        return case.sender is not None and self.is_checked(case)

    def shares(self) -> dict[str, float]:
        """Under the names of `outcome` and `Assessment.spoofs`, where there are such verdicts."""
        checked = [(case, n) for case, n in self.cases.items() if self.is_checked(case)]
        genuine = [(c, n) for c, n in checked if c.sender]
        strangers = [(c, n) for c, n in checked if not c.sender]
        spoofs = [(c, n) for c, n in checked if c.claimed not in (None, c.sender)]
        own_claims = [(c, n) for c, n in genuine if c.claimed == c.sender]
        parts: dict[str, tuple[list[tuple[Case, int]], Callable[[Case], object]]] = {
            "named": (genuine, lambda c: c.device == c.sender),
            "misnamed": (genuine, lambda c: c.device not in (None, c.sender)),
            "undecided": (genuine, lambda c: c.status == "undecided"),
            "false_alarms": (own_claims if self._labels_are_true else [], lambda c: c.spoofed),
            "let_in": (strangers, lambda c: c.device),
            "spoofs_let_in": (spoofs, lambda c: c.device == c.claimed),
            "spoofs_flagged": (spoofs, lambda c: c.spoofed),
        }
        return {
            name: sum(n for case, n in group if test(case)) / sum(n for _, n in group)
            for name, (group, test) in parts.items()
            if group
        }

    def by_device(self) -> dict[str, Counter[tuple[str, str | None]]]:
        """The status and name that each enrolled device's bursts got."""
        rows: dict[str, Counter[tuple[str, str | None]]] = defaultdict(Counter)
        for case, count in self.cases.items():
            if case.sender and self.is_genuine(case):
                rows[case.sender][case.status, case.device] += count
        return dict(sorted(rows.items()))

    def _case(self, label: str, claimed: str, status: str, device: str, spoofed: bool) -> Case:
        owners, sender = self._owners.get(claimed, set()), self.devices.get(label)
        # An identity that several devices sent says neither who is speaking nor that it is new.
        vague = sender is None and (label in self.passing or label in self._owners)
        owner = sender if sender in owners else min(owners, default=None)
        return Case(bool(label) and not vague, sender, owner, status, device, bool(spoofed))


def _rows(verdicts: Verdicts) -> list[tuple]:
    columns = verdicts.label, verdicts.claimed, verdicts.status, verdicts.device, verdicts.spoofed
    return list(zip(*columns, strict=True))


def _devices_by_label(records: Sequence[Device]) -> dict[str, str]:
    """A renamed device still goes by its identity, and by the folder that it was enrolled from."""
    folders, identities = defaultdict(set), defaultdict(set)
    for device in records:
        for identity in device.identities:
            identities[identity].add(device.name)
        for capture in device.captures:
            for part in PurePath(capture.source).parts[-2:]:
                folders[device_name(part.partition(":")[0])].add(device.name)
    former = {label: min(own) for label, own in (folders | identities).items() if len(own) == 1}
    return former | {label: d.name for d in records for label in (device_name(d.name), d.name)}
