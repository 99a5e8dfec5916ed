"""Removing and renaming what is enrolled, each time in one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from radioprint.errors import InputError
from radioprint.gallery.database import transaction
from radioprint.gallery.enrollment import refitted
from radioprint.gallery.records import Device, check_name
from radioprint.gallery.store import Store


def remove_devices(path: Path, names: Sequence[str]) -> None:
    """Delete whole devices."""
    with _records(path, names) as devices:
        for name in set(names):
            del devices[name]


def remove_capture(path: Path, names: Sequence[str], capture: str) -> None:
    """Delete from each device the capture with this id or source; a device goes with its last."""
    with _records(path, names) as devices:
        for name in set(names):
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
    check_name(new)
    with _records(path, [old]) as devices:
        if new != old and new in devices:
            raise InputError(f"{path}: {new!r} is already enrolled; choose another name")
        devices[new] = replace(devices.pop(old), name=new)


@contextmanager
def _records(path: Path, required: Sequence[str]) -> Iterator[dict[str, Device]]:
    """Lend out the records for changing, then store what changed along with a new model."""
    with transaction(path, write=True) as connection:
        store = Store(connection)
        state, before = store.state(), store.devices()
        for name in required:
            if name not in before:
                raise InputError(f"{path}: no device {name!r}; `radioprint list` shows the names")
        after = dict(before)
        yield after
        store.delete_devices([name for name in before if name not in after])
        store.put_devices([each for name, each in after.items() if each is not before.get(name)])
        store.save(refitted(state, after), with_experts=False)
