"""JSON metadata, within the limits, and values of the kind that a reader expects."""

import json
import math
from dataclasses import dataclass
from typing import Any

from radioprint.recordings.input_file import InputFile
from radioprint.recordings.limits import METADATA_BYTES, METADATA_VALUES
from radioprint.recordings.stored import Extent


@dataclass(slots=True)
class Fields:
    """A JSON object. An absent or null value is None, and one of the wrong kind an error."""

    file: InputFile
    values: dict[str, Any]

    def object(self, key: str) -> "Fields":
        """A nested object, empty if absent."""
        return Fields(self.file, self._value(key, dict, "an object") or {})

    def objects(self, key: str) -> list["Fields"]:
        """A list of objects, empty if absent. PowerShell and MATLAB write a list of one bare."""
        items = self._value(key, (list, dict), "a list") or []
        items = [items] if isinstance(items, dict) else items
        if not all(isinstance(item, dict) for item in items):
            raise self._wrong(key, "a list of objects")
        return [Fields(self.file, item) for item in items]

    def text(self, key: str) -> str | None:
        """Text, or a number that stands for it."""
        value = self._value(key, (str, int, float), "text")
        return None if value is None or value == "" else str(value)

    def number(self, key: str) -> float | None:
        """A finite number, which may be written as text."""
        value = self._value(key, (int, float, str), "a number")
        if value is None:
            return None
        try:
            if math.isfinite(number := float(value)):
                return number
        except (ValueError, OverflowError):
            pass
        raise self._wrong(key, "a number")

    def positive(self, key: str) -> float | None:
        """A number above 0. Writers put 0 or less for a rate or a frequency that is unknown."""
        number = self.number(key)
        return number if number and number > 0 else None

    def count(self, key: str) -> int | None:
        """A whole number, 0 or above."""
        value = self.values.get(key)
        if value is None or (type(value) is int and value >= 0):
            return value
        number = self.number(key)
        if number is None or number < 0 or not number.is_integer():
            raise self._wrong(key, "a whole number, 0 or above")
        return int(number)

    def _value(self, key: str, kinds: type | tuple[type, ...], expected: str) -> Any:
        value = self.values.get(key)
        if value is not None and (isinstance(value, bool) or not isinstance(value, kinds)):
            raise self._wrong(key, expected)
        return value

    def _wrong(self, key: str, expected: str) -> Exception:
        value = self.values[key]
        shown = "something else" if isinstance(value, list | dict) else repr(value)[:40]
        return self.file.error(f"{key} must be {expected}, not {shown}; correct the metadata")


def read_json(file: InputFile, extent: Extent | None = None) -> Fields:
    """Parse the one JSON object, in any Unicode encoding, that fills `file` or `extent` of it."""
    extent = extent or file.extent
    if extent.size > METADATA_BYTES:
        raise file.error(
            f"{extent.size >> 20} MiB of metadata, over the limit of {METADATA_BYTES >> 20} MiB; "
            "split the recording"
        )
    text = extent.read()
    if count_values(text) > METADATA_VALUES:
        raise file.error(f"over the limit of {METADATA_VALUES:,} values; split the recording")
    try:
        values = json.loads(text)
    except RecursionError:
        raise file.error("its metadata is nested too deeply; remove the nested values") from None
    except ValueError as error:
        raise file.error(f"not valid JSON ({error}); correct it and save it as UTF-8") from error
    if not isinstance(values, dict):
        raise file.error("its metadata is not a JSON object; correct it")
    return Fields(file, values)


def count_values(text: bytes) -> int:
    """An upper bound on the values in JSON `text`, each of which costs memory to parse."""
    return text.count(b",") + text.count(b"[") + text.count(b"{")
