"""Changing what is enrolled, each time in one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from radioprint.errors import InputError
from radioprint.gallery.records import Device, as_enrolled, checked_name
from radioprint.gallery.storage.database import transaction
from radioprint.gallery.storage.store import Store


def remove_devices(path: Path, names: Sequence[str]) -> None:
    """Delete whole devices."""
    with _records(path, names) as (devices, enrolled):
        for name in enrolled:
            del devices[name]


def remove_capture(path: Path, names: Sequence[str], capture: str) -> None:
    """Delete from each device the capture with this id or source; a device goes with its last."""
    with _records(path, names) as (devices, enrolled):
        for name in enrolled:
            held = devices[name].captures
            matching = [each for each in held if capture in (each.id, each.source)]
            if len(matching) != 1:
                raise InputError(
                    f"{path}: {name!r} has {len(matching) or 'no'} captures {capture!r}; give one "
                    "of the ids that `radioprint list --captures` shows"
                )
            devices[name] = devices[name].with_captures([c for c in held if c is not matching[0]])
            if not devices[name].captures:
                del devices[name]


def rename_device(path: Path, old: str, new: str) -> None:
    """Give a device a name that no other has."""
    new = checked_name(new)
    with _records(path, [old]) as (devices, (name,)):
        device = devices.pop(name)
        if as_enrolled(new, list(devices)) in devices:
            raise InputError(f"{path}: {new!r} is already enrolled; choose another name")
        devices[new] = replace(device, name=new)


@contextmanager
def _records(path: Path, required: Sequence[str]) -> Iterator[tuple[dict[str, Device], set[str]]]:
    """Lend out the records and the required names, then store what changed with a new model."""
    with transaction(path, write=True) as connection:
        store = Store(connection)
        contents, before = store.contents(), store.devices()
        enrolled = {as_enrolled(name, list(before)) for name in required}
        if missing := sorted(enrolled - before.keys()):
            raise InputError(f"{path}: no device {missing[0]!r}; `radioprint list` shows the names")
        after = dict(before)
        yield after, enrolled
        store.replace(contents.holding(list(after.values())), before, after)
