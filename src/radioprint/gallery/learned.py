"""The devices that a watch enrolls by itself. They never touch one that the user enrolled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from radioprint.gallery.arrivals import Arrival
from radioprint.gallery.enrollment import founded, grown
from radioprint.gallery.model import Contents
from radioprint.gallery.records import Device
from radioprint.gallery.storage.database import creation, transaction
from radioprint.gallery.storage.store import Store
from radioprint.signals import FrontEnd

MOST_LEARNED = 5000
_MOST_CAPTURES = 16


def learn(
    path: Path,
    front_end: FrontEnd,
    arrivals: Sequence[Arrival],
    expiries: Mapping[str, float],
    now: float,
) -> list[Device]:
    """Add captures, set `expiries` by name and drop what has expired; return the new devices."""
    if not path.exists():
        return _begin(path, front_end, arrivals, expiries) if arrivals else []
    with transaction(path, write=True) as connection:
        store = Store(connection)
        contents, before = store.contents(), store.devices()
        after = {name: _renewed(each, expiries) for name, each in before.items()}
        after = {name: each for name, each in after.items() if not (each.expires or now) < now}
        taken = [each for each in arrivals if _make_room(after, each.name, expiries)]
        if taken or after.keys() != before.keys():
            contents, after = grown(contents, after, taken)
        if any(after.get(name) is not before.get(name) for name in {*after, *before}):
            store.replace(contents, before, after)
    return [each for name, each in after.items() if name not in before]


def _begin(
    path: Path, front_end: FrontEnd, arrivals: Sequence[Arrival], expiries: Mapping[str, float]
) -> list[Device]:
    arrivals = arrivals[:MOST_LEARNED]
    contents, devices = founded(Contents.empty(front_end), arrivals, arrivals[0].bursts[:0], "cpu")
    devices = [_renewed(replace(each, learned=True), expiries) for each in devices]
    with creation(path) as connection:
        Store(connection).save(contents.holding(devices), devices, with_experts=True)
    return devices


def _renewed(device: Device, expiries: Mapping[str, float]) -> Device:
    if device.learned and device.name in expiries:
        return replace(device, expires=expiries[device.name])
    return device


def _make_room(devices: dict[str, Device], name: str, expiries: Mapping[str, float]) -> bool:
    """Prepare `devices` for one more capture of `name`, if it may have one."""
    if name in devices:
        held = devices[name].captures
        if devices[name].learned and len(held) >= _MOST_CAPTURES:
            # The first capture stays, so that no slow walk is ever wholly forgotten.
            devices[name] = devices[name].with_captures([held[0], *held[2:]])
        return devices[name].learned
    learned = [each for each in devices.values() if each.learned]
    if len(learned) >= MOST_LEARNED:
        # A flood of new identities can only push out others that were heard just once.
        fleeting = [each for each in learned if len(each.captures) == 1]
        if not fleeting:
            return False
        del devices[min(fleeting, key=lambda each: each.captures[0].time or 0).name]
    devices[name] = _renewed(Device(name, learned=True), expiries)
    return True
