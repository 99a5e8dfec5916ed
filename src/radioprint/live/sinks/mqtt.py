"""Verdicts, alerts and source health on an MQTT broker, under topics in the manner of rtl_433."""

import logging
import os
import ssl
import sys
import time
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

import orjson
from paho.mqtt.client import MQTT_ERR_QUEUE_SIZE, Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from radioprint.errors import InputError
from radioprint.identification import Alert
from radioprint.live.address import parse_address
from radioprint.live.sinks.sink import Batch, Sink
from radioprint.text import file_stem

logger = logging.getLogger(__name__)

_FORM = "mqtt://[USER:PASSWORD@]HOST[:PORT][/TOPIC]"
_USUAL_PORTS = {"mqtt": 1883, "mqtts": 8883}
_QUEUED_VERDICTS, _ROOM_FOR_ALERTS = 10_000, 1_000
_DEVICE_INTERVAL_S, _STATE_INTERVAL_S = 1.0, 10.0
_FAREWELL_S = 2.0

Row = Mapping[str, Any]


class Publisher(Sink):
    """Never waits for the broker. Messages queue while it is slow or away, up to a bound."""

    def __init__(self, url: str, ca: str | os.PathLike[str] | None = None) -> None:
        scheme, _, rest = url.partition("://") if "://" in url else ("mqtt", "", url)
        login, _, place = rest.rpartition("@")
        host_and_port, _, topic = place.partition("/")
        if scheme not in _USUAL_PORTS or {"+", "#", ","} & set(place):
            raise InputError(f"--mqtt cannot use this address; write it like {_FORM}")
        self._address = parse_address(host_and_port, _FORM, usual_port=_USUAL_PORTS[scheme])
        self._topic = topic.strip("/") or "radioprint"
        self._client = self._new_client(login)
        if scheme == "mqtts":
            self._client.tls_set_context(_trusting(ca))
        elif ca is not None:
            raise InputError("--mqtt-ca needs an address that begins with mqtts://")
        self._queued = self._delivered = self._dropped = 0
        self._device_published_at: dict[str, float] = {}
        self._state_due = 0.0

    def start(self) -> None:
        """Connect in the background, and keep reconnecting."""
        self._client.connect_async(*self._address, keepalive=30)
        self._client.loop_start()

    def close(self) -> None:
        """Deliver what is queued for as long as the broker keeps taking it, and sign off."""
        self._send("availability", b"offline", retain=True, urgent=True)
        delivered, deadline = self._delivered, time.monotonic() + _FAREWELL_S
        while self._waiting and not self.problem and time.monotonic() < deadline:
            time.sleep(0.01)
            if self._delivered > delivered + 100:
                delivered, deadline = self._delivered, time.monotonic() + _FAREWELL_S
        if lost := self._dropped + max(self._waiting - 1, 0):
            logger.warning("%d messages did not reach the MQTT broker at %s", lost, self._address)
        self._client.on_disconnect = self._client.on_connect_fail = None
        self._client.disconnect()  # ends the background thread, without waiting for it

    def write(self, batch: Batch) -> None:
        for output in batch.outputs:
            if isinstance(output, Alert):
                self.publish_alert(output.row())
            else:
                self.publish_verdicts(output.rows())

    def publish_verdicts(self, rows: Iterable[Row]) -> None:
        """Send each verdict, and each named device's latest score and time once a second."""
        now = time.monotonic()
        for row in rows:
            self._send("events", _json(row))
            device = row["device"]
            if device and now >= self._device_published_at.get(device, 0) + _DEVICE_INTERVAL_S:
                self._device_published_at[device] = now
                for field in ("score", "time"):
                    self._send(f"devices/{file_stem(device)}/{field}", _json(row[field]))

    def publish_alert(self, row: Row) -> None:
        """Send an alert, even when there is no room left for verdicts."""
        self._send("alerts", _json(row), urgent=True)

    def tick(self, source: Row) -> None:
        """Send the health of the source; it is stale by the time a broker comes back."""
        if time.monotonic() >= self._state_due and self._client.is_connected():
            self._state_due = time.monotonic() + _STATE_INTERVAL_S
            self._send("states", _json(source))

    def status(self) -> dict[str, Any]:
        """How the broker is doing. It holds no user name or password."""
        return {
            "broker": str(self._address),
            "connected": self._client.is_connected(),
            "problem": self.problem,
            "queued": self._waiting,
            "dropped": self._dropped,
        }

    @property
    def _waiting(self) -> int:
        return self._queued - self._delivered

    def _new_client(self, login: str) -> Client:
        client = Client(CallbackAPIVersion.VERSION2)
        user, _, password = (unquote(part) for part in login.partition(":"))
        if user := user or os.environ.get("MQTT_USERNAME", ""):
            client.username_pw_set(user, password or os.environ.get("MQTT_PASSWORD"))
        client.will_set(f"{self._topic}/availability", b"offline", retain=True)
        client.reconnect_delay_set(1, 8)
        client.on_connect = lambda _client, _data, _flags, reason, _more: self._on_connect(reason)
        client.on_connect_fail = lambda *_: self._on_failure(sys.exception())
        client.on_disconnect = lambda *_: self._note_problem("the connection was lost")
        client.on_publish = lambda *_: self._on_delivery()
        return client

    def _send(self, topic: str, data: bytes, *, retain: bool = False, urgent: bool = False) -> None:
        room = _QUEUED_VERDICTS + urgent * _ROOM_FOR_ALERTS - self._waiting
        topic = f"{self._topic}/{topic}"
        if room > 0 and self._client.publish(topic, data, 1, retain).rc != MQTT_ERR_QUEUE_SIZE:
            self._queued += 1
            return
        if not self._dropped:
            logger.warning("the MQTT broker at %s is behind; dropping messages", self._address)
        self._dropped += 1

    def _on_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._note_problem(f"it refused the connection ({reason})")
            return
        if self.problem:
            logger.info("connected to the MQTT broker at %s", self._address)
        self.problem = None
        self._client.publish(f"{self._topic}/availability", b"online", retain=True)
        self._delivered -= 1  # that message is reported as delivered too, but was never queued

    def _on_failure(self, error: BaseException | None) -> None:
        """Paho calls back while it handles the error, but does not pass it."""
        if isinstance(error, ssl.SSLCertVerificationError):
            reason = error.verify_message.rstrip(".")
            problem = f"its certificate is not accepted ({reason}); a private CA needs --mqtt-ca"
        elif isinstance(error, ssl.SSLError | ConnectionResetError):
            problem = f"the TLS handshake failed ({error.strerror}); check that the port is for TLS"
        else:
            self._note_problem("it cannot be reached")
            return
        self._note_problem(problem, is_news=problem != self.problem)

    def _on_delivery(self) -> None:
        self._delivered += 1

    def _note_problem(self, problem: str, *, is_news: bool = False) -> None:
        if is_news or not self.problem:
            logger.warning("MQTT broker at %s: %s; retrying", self._address, problem)
        self.problem = problem


def _trusting(ca: str | os.PathLike[str] | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"--mqtt-ca cannot use {ca}: {cause}") from error


def _json(value: object) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
