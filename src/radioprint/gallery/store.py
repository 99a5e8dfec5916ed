"""A gallery's contents as rows of its database."""

import sqlite3
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from typing import Any

from radioprint.experts.ensemble import Experts
from radioprint.gallery.calibration import Calibration
from radioprint.gallery.database import DamageError
from radioprint.gallery.model import Model
from radioprint.gallery.packing import pack, unpack
from radioprint.gallery.population import Population
from radioprint.gallery.records import Capture, Device, Summary
from radioprint.gallery.scorer import Scorer
from radioprint.gallery.settings import Method
from radioprint.signals import FrontEnd, front_end_class


@dataclass(frozen=True)
class State:
    """What identification reads from a gallery."""

    front_end: FrontEnd
    method: Method
    experts: Experts
    model: Model | None
    """None once the last device has been removed."""
    revision: str = ""
    """Changes with every write."""


class Store:
    """Reads and writes within one transaction. Every row carries a checksum."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def revision(self) -> str:
        """See `State.revision`."""
        with _as_damage():
            return unpack(self._part("settings"))["revision"]

    def state(self) -> State:
        """Read all but the device records."""
        with _as_damage():
            settings, stored = unpack(self._part("settings")), unpack(self._part("experts"))
            front_end = front_end_class(settings["signal"]).restored(settings["front_end"])
            trunks = tuple(self._part(f"trunk {number}") for number in range(stored.pop("trunks")))
            experts = Experts(trunks=trunks, neck=self._part("neck"), **stored)
            model = _model(unpack(self._part("model")), experts, len(front_end.features))
            method = Method(**settings["method"])
            return State(front_end, method, experts, model, settings["revision"])

    def devices(self) -> dict[str, Device]:
        """Read every device record."""
        with _as_damage():
            rows = self._connection.execute("SELECT key, checksum, data FROM devices")
            return {row[0]: _device(row[0], unpack(_checked(*row))) for row in rows}

    def save(self, state: State, *, with_experts: bool) -> None:
        """Write the settings and the model under a new revision."""
        settings = {
            "signal": state.front_end.name,
            "front_end": asdict(state.front_end),
            "method": asdict(state.method),
            "revision": uuid.uuid4().hex,
        }
        self._put("parts", "settings", pack(settings))
        self._put("parts", "model", pack(state.model and _model_fields(state.model)))
        if with_experts:
            stored = _fields(state.experts)
            self._put("parts", "neck", stored.pop("neck"))
            self._put("parts", "experts", pack(stored | {"trunks": len(state.experts.trunks)}))
            for number, trunk in enumerate(state.experts.trunks):
                self._put("parts", f"trunk {number}", trunk)

    def put_devices(self, devices: Sequence[Device]) -> None:
        """Write records, replacing those of the same names."""
        for device in devices:
            captures = [_fields(c) | {"summary": _fields(c.summary)} for c in device.captures]
            record = {"captures": captures, "tensors": device.tensors}
            self._put("devices", device.name, pack(record))

    def delete_devices(self, names: Sequence[str]) -> None:
        """Delete records; SQLite overwrites their bytes."""
        self._connection.executemany("DELETE FROM devices WHERE key = ?", [(n,) for n in names])

    def clear(self) -> None:
        """Delete everything."""
        self._connection.execute("DELETE FROM parts")
        self._connection.execute("DELETE FROM devices")

    def _part(self, key: str) -> bytes:
        query = "SELECT key, checksum, data FROM parts WHERE key = ?"
        row = self._connection.execute(query, (key,)).fetchone()
        if row is None:
            raise DamageError(f"{key!r} is missing")
        return _checked(*row)

    def _put(self, table: str, key: str, data: bytes) -> None:
        row = key, _checksum(key, data), data
        self._connection.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)", row)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise DamageError(f"unreadable contents: {error}") from None


def _checksum(key: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(key.encode()))


def _checked(key: str, checksum: int, data: bytes) -> bytes:
    if _checksum(key, data) != checksum:
        raise DamageError(f"the checksum of {key!r} is wrong")
    return data


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record)}


def _device(name: str, stored: dict[str, Any]) -> Device:
    captures = (
        Capture(**c | {"summary": Summary(**c["summary"]), "identities": tuple(c["identities"])})
        for c in stored["captures"]
    )
    return Device(name, tuple(captures), stored["tensors"])


def _model_fields(model: Model) -> dict[str, Any]:
    scorer = model.scorer
    return {
        "names": model.names,
        "identities": model.identities,
        "population": _fields(scorer.population),
        "placed": [scorer.centres, scorer.uncertainty, scorer.fingerprints],
        "calibration": _fields(model.calibration),
    }


def _model(stored: dict[str, Any] | None, experts: Experts, feature_count: int) -> Model | None:
    if stored is None:
        return None
    scorer = Scorer(Population(**stored["population"]), experts, feature_count, *stored["placed"])
    calibration = Calibration(**stored["calibration"])
    return Model(tuple(stored["names"]), stored["identities"], scorer, calibration)
