"""The ``rxpk`` records of Semtech's packet forwarder. Only the address is taken from a payload."""

import binascii
import math
import re
from typing import Any

from radioprint.signals.log.rows import COUNTER_WRAP_US, BadCell, moment, number
from radioprint.signals.lora import lorawan_sender

NO_OFFSET = "the gateway gave no frequency offset (foff), as only an SX1302 or SX1303 does"

_LATE_US = 60_000_000  # a smaller step back of the counter is a late packet, not a wrap
_CLOCK_SLACK_S = 90  # three of the usual intervals between status reports
_GPS_EPOCH = 315964800 - 18  # less the leap seconds since 1980
_DATA_RATE = re.compile(r"SF(\d+)BW", re.IGNORECASE)


class Forwarder:
    """Reads one gateway's records in turn.

    Without GPS a record has no date, only ``tmst``: microseconds that wrap every 72 minutes.
    These are counted on from the last date in the log, such as that of a status report.
    """

    def __init__(self) -> None:
        self.latest_date = math.nan
        self._count_us: float | None = None
        self._counter_zero = math.nan

    def packet(self, record: Any, receiver: str | None) -> tuple[Any, ...]:
        """A record's values, for `table_of`."""
        if not isinstance(record, dict):
            raise BadCell("rxpk holds something other than records")
        values = [field(record, name) for name in ("foff", "freq", "lsnr", "rssi", "stat")]
        cfo_hz, channel_mhz, snr_db, level_db, crc = values
        rate = _DATA_RATE.match(str(record.get("datr")))
        claimed, changing = _sender(record.get("data")) if crc == 1 else (None, False)
        skipped = "its CRC fails" if crc == -1 else NO_OFFSET if math.isnan(cfo_hz) else None
        time, counter_s = self._moment(record)
        radio = (round(channel_mhz * 1e6, 0), snr_db, level_db, int(rate[1]) if rate else math.nan)
        cfo_hz = 0.0 if skipped else cfo_hz
        return time, claimed, cfo_hz, *radio, receiver, changing, skipped, counter_s

    def _moment(self, record: dict[str, Any]) -> tuple[float, float]:
        if record.get("time"):
            return field(record, "time", moment), math.nan
        if record.get("tmms"):
            return _GPS_EPOCH + field(record, "tmms") / 1e3, math.nan
        if math.isnan(tmst := field(record, "tmst")):
            raise BadCell("it has none of time, tmms and tmst")
        if self._count_us is None:
            self._count_us = tmst
        self._count_us += (tmst - self._count_us + _LATE_US) % COUNTER_WRAP_US - _LATE_US
        counter_s = self._count_us / 1e6
        agrees = abs(self._counter_zero + counter_s - self.latest_date) < _CLOCK_SLACK_S
        if not agrees and not math.isnan(self.latest_date):  # a first date, a restart, or a silence
            self._counter_zero = self.latest_date - counter_s
        self.latest_date = math.nan
        return self._counter_zero + counter_s, counter_s


def field(record: dict[str, Any], name: str, read: Any = number) -> Any:
    """One value of a record, or a `BadCell` that names it."""
    try:
        return read(record.get(name))
    except BadCell as error:
        raise BadCell(f"{name} {str(record.get(name))[:40]!r} {error}") from None


def _sender(data: Any) -> tuple[str | None, bool]:
    """The DevAddr of a LoRaWAN uplink or the DevEUI of a join, and whether it may change."""
    try:
        frame = binascii.a2b_base64(f"{data or ''}==")
    except ValueError:
        raise BadCell("its data is not base64") from None
    sender = lorawan_sender(frame)
    return (sender.text, sender.changing) if sender else (None, False)
