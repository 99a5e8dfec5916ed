"""A gallery's contents as rows of its database."""

import sqlite3
import uuid
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from radioprint.errors import GalleryError, InputError
from radioprint.experts import Experts
from radioprint.gallery.columns import Columns, Ensemble
from radioprint.gallery.model import Contents, Model
from radioprint.gallery.records import Capture, Device
from radioprint.gallery.settings import Settings
from radioprint.gallery.storage import format_1
from radioprint.gallery.storage.database import FORMAT_VERSION, DamageError
from radioprint.packing import pack, unpack
from radioprint.scoring import Ballot, Evidence, Oscillators, Plda, Scorer, Summary, Thresholds
from radioprint.signals import front_end_class

_MODEL_VERSION = 1
"""Raised when the mathematics change. The stored model only saves working it out from records."""


class Store:
    """Reads and writes within one transaction. Every row carries a checksum."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._format = connection.execute("PRAGMA user_version").fetchone()[0]

    def revision(self) -> str:
        """See `Contents.revision`."""
        with _as_damage():
            return unpack(self._part("settings"))["revision"]

    def contents(self) -> Contents:
        """Read all but the device records, unless the model has to be worked out from them."""
        with _as_damage():
            settings = unpack(self._part("settings"))
            try:
                front_end = front_end_class(settings["signal"]).restored(settings["front_end"])
            except InputError as error:
                raise GalleryError(f"the gallery is sound, but has an {error}") from None
            own = _known(Settings, settings["method"])
            contents = Contents(front_end, own, self._ensemble(), None, settings["revision"])
            stored = unpack(self._part("model"))
            if stored is None or stored.get("made_for") == _made_for(contents.columns):
                return replace(contents, model=stored and _model(stored, contents.columns))
        return contents.holding(list(self.devices().values()))

    def devices(self) -> dict[str, Device]:
        """Read every device record."""
        with _as_damage():
            rows = self._connection.execute("SELECT key, checksum, data FROM devices").fetchall()
            stored = {row[0]: unpack(_checked(*row)) for row in rows}
            if self._format == 1:
                features = self._ensemble().features
                return {
                    name: format_1.device(name, each, features) for name, each in stored.items()
                }
            return {name: _device(name, each) for name, each in stored.items()}

    def save(self, contents: Contents, changed: Sequence[Device], *, with_experts: bool) -> None:
        """Write the settings, the model and some records, in today's format and a new revision."""
        if self._format < FORMAT_VERSION:
            changed, with_experts = [*self.devices().values(), *changed], True
            self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            self._format = FORMAT_VERSION
        for device in changed:
            record = _fields(device) | {"captures": list(map(_capture_fields, device.captures))}
            del record["name"]
            self._put("devices", device.name, pack(record))
        settings = {
            "signal": contents.front_end.name,
            "front_end": asdict(contents.front_end),
            "method": asdict(contents.settings),
            "revision": uuid.uuid4().hex,
        }
        self._put("parts", "settings", pack(settings))
        model = contents.model and _model_fields(contents.model, contents.columns)
        self._put("parts", "model", pack(model))
        if with_experts and contents.ensemble:
            stored = _fields(contents.ensemble)
            stored |= _fields(stored.pop("experts"))
            self._put("parts", "neck", stored.pop("neck"))
            self._put("parts", "experts", pack(stored | {"trunks": len(stored["trunks"])}))
            for number, trunk in enumerate(stored["trunks"]):
                self._put("parts", f"trunk {number}", trunk)

    def replace(
        self, contents: Contents, before: Mapping[str, Device], after: Mapping[str, Device]
    ) -> None:
        """Make the records `after`; SQLite overwrites the bytes of those that go."""
        gone = [(name,) for name in before.keys() - after.keys()]
        self._connection.executemany("DELETE FROM devices WHERE key = ?", gone)
        changed = [each for name, each in after.items() if each is not before.get(name)]
        self.save(contents, changed, with_experts=contents.settings.growth == "csil")

    def clear(self) -> None:
        """Delete everything."""
        self._connection.execute("DELETE FROM parts")
        self._connection.execute("DELETE FROM devices")
        self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self._format = FORMAT_VERSION

    def _ensemble(self) -> Ensemble:
        stored = unpack(self._part("experts"))
        trunks = tuple(self._part(f"trunk {number}") for number in range(stored["trunks"]))
        experts = _known(Experts, stored | {"trunks": trunks, "neck": self._part("neck")})
        if self._format > 1:
            return Ensemble(experts, tuple(stored["features"]), stored["residual_version"])
        settings = unpack(self._part("settings"))
        names = format_1.feature_names(settings["signal"], settings["front_end"])
        return Ensemble(experts, names, format_1.RESIDUAL_VERSION)

    def _part(self, key: str) -> bytes:
        query = "SELECT key, checksum, data FROM parts WHERE key = ?"
        row = self._connection.execute(query, (key,)).fetchone()
        if row is None:
            raise DamageError(f"{key!r} is missing")
        return _checked(*row)

    def _put(self, table: str, key: str, data: bytes) -> None:
        """A row that is already so is left alone: a rename must not rewrite the experts."""
        self._connection.execute(
            f"INSERT INTO {table} VALUES (:key, :checksum, :data) ON CONFLICT (key) "
            "DO UPDATE SET checksum = :checksum, data = :data WHERE data != :data",
            {"key": key, "checksum": _checksum(key, data), "data": data},
        )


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


def _known(kind: type, stored: Mapping[str, Any]) -> Any:
    """Fields that a later version adds are passed over, and those that it lacks take defaults."""
    return kind(**{each.name: stored[each.name] for each in fields(kind) if each.name in stored})


def _capture_fields(capture: Capture) -> dict[str, Any]:
    summaries = [
        {"mode": each.mode, "series": each.series}
        | {part: _fields(getattr(each, part)) | {"mode": None} for part in ("mean", "kept")}
        for each in capture.summaries
    ]
    return _fields(capture) | {"summaries": summaries}


def _device(name: str, stored: dict[str, Any]) -> Device:
    def summary(each: dict[str, Any], capture: dict[str, Any]) -> Summary:
        mean, kept = (
            Evidence(**part | {"mode": np.full(len(part["noise"]), each["mode"], object)})
            for part in (each["mean"], each["kept"])
        )
        return Summary(mean, kept, each["series"], capture["time"], capture["receiver"])

    def capture(each: dict[str, Any]) -> Capture:
        parts = {key: tuple(each[key]) for key in ("identities", "features")}
        summaries = tuple(summary(one, each) for one in each["summaries"])
        return _known(Capture, each | parts | {"summaries": summaries})

    captures = tuple(map(capture, stored["captures"]))
    return _known(Device, stored | {"name": name, "captures": captures})


def _made_for(columns: Columns) -> list[Any]:
    priors = [[f.name, f.drift, f.spread, f.self_assessed] for f in columns.features]
    return [_MODEL_VERSION, columns.front_end.residual_version, priors]


def _model_fields(model: Model, columns: Columns) -> dict[str, Any]:
    scorer = model.scorer
    parts = {
        "modes": {name: _fields(each) for name, each in scorer.modes.items()},
        "oscillators": _fields(scorer.oscillators),
        "ballot": scorer.ballot and _fields(scorer.ballot),
        "thresholds": _fields(scorer.thresholds),
        "let_in": scorer.let_in,
    }
    return _fields(model) | {"scorer": parts, "made_for": _made_for(columns)}


def _model(stored: dict[str, Any], columns: Columns) -> Model:
    parts = stored["scorer"]
    scorer = Scorer(
        columns.priors,
        columns.voters,
        {name: Plda(**each) for name, each in parts["modes"].items()},
        Oscillators(**parts["oscillators"]),
        parts["ballot"] and Ballot(**parts["ballot"]),
        Thresholds(**parts["thresholds"]),
        parts["let_in"],
    )
    # The compiled loops trust their arrays' sizes, and this may be someone else's file.
    scorer.check_sizes(len(stored["names"]))
    names, ids, learned, bursts = (tuple(stored[k]) for k in ("names", "ids", "learned", "bursts"))
    return Model(names, ids, learned, bursts, stored["identities"], scorer)
