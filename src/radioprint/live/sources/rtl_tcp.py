"""An RTL-SDR behind the rtl_tcp server."""

import socket
import struct
from collections.abc import Generator, Iterator

from radioprint.errors import InputError
from radioprint.live.address import Address
from radioprint.live.sources.stream import POLL_S, Delivery, SampleStream
from radioprint.signals import Tuning
from radioprint.units import format_hertz

_MAGIC, _GREETING_BYTES = b"RTL0", 12
_COMMAND = struct.Struct(">BI")
_SET_FREQUENCY, _SET_RATE, _SET_MANUAL_GAIN, _SET_GAIN, _SET_DIGITAL_AGC = 1, 2, 3, 4, 8
_USUAL_GAIN_DB = 30.0
_CONNECT_TIMEOUT_S = 3.0
_READ_BYTES = 1 << 18


class RtlTcp(SampleStream):
    """Sets the rate, the frequency and a fixed gain on every connection."""

    sample_type = "cu8"
    is_type_stated = False
    settling_s = 0.05

    def __init__(self, address: Address, tuning: Tuning, gain_db: float | None) -> None:
        self.name = f"rtl_tcp://{address}"
        self._address = address
        gain_db = _USUAL_GAIN_DB if gain_db is None else gain_db
        if tuning.frequency_hz is None:
            raise InputError(
                f"{self.name}: the gallery does not say where to tune; pass --frequency, "
                "such as --frequency 868.1M"
            )
        self._check(tuning, gain_db)
        settings = {
            _SET_RATE: tuning.sample_rate_hz,
            _SET_FREQUENCY: tuning.frequency_hz,
            _SET_MANUAL_GAIN: 1,
            _SET_GAIN: 10 * gain_db,
            _SET_DIGITAL_AGC: 0,
        }
        self._commands = b"".join(
            _COMMAND.pack(command, round(value) % 2**32) for command, value in settings.items()
        )

    def deliveries(self) -> Generator[Delivery, None, None]:
        with socket.create_connection(self._address, _CONNECT_TIMEOUT_S) as server:
            server.settimeout(POLL_S)
            arriving, greeting = _receive(server), b""
            for data in arriving:
                greeting += data
                if len(greeting) >= _GREETING_BYTES:
                    break
                yield Delivery()
            else:
                return
            if not greeting.startswith(_MAGIC):
                raise InputError(f"{self.name} is not an rtl_tcp server; check the host and port")
            server.sendall(self._commands)
            yield Delivery(greeting[_GREETING_BYTES:])
            yield from map(Delivery, arriving)

    def _check(self, tuning: Tuning, gain_db: float) -> None:
        """The server never says that it refused a setting, so refuse here."""
        rate_hz = tuning.sample_rate_hz
        if not (225e3 < rate_hz <= 300e3 or 900e3 < rate_hz <= 3.2e6):
            raise InputError(
                f"{self.name}: an RTL-SDR cannot sample at {format_hertz(rate_hz, 'S/s')}; "
                "pass a --rate above 225k up to 300k, or above 900k up to 3.2M"
            )
        if tuning.frequency_hz and tuning.frequency_hz > 2**32 - 1:
            raise InputError(f"{self.name}: rtl_tcp cannot tune above 4.29 GHz; check --frequency")
        if not -10 <= gain_db <= 60:
            raise InputError(f"{self.name}: no tuner has {gain_db:g} dB; pass a --gain of 0 to 50")


def _receive(server: socket.socket) -> Iterator[bytes]:
    """Yield what arrives, and no bytes for each silent moment, until the server closes."""
    while True:
        try:
            data = server.recv(_READ_BYTES)
        except TimeoutError:
            yield b""
            continue
        if not data:
            return
        yield data
