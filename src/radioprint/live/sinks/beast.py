"""Decoded Mode S frames in the Beast binary format, for feeders and maps."""

import logging
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from radioprint.live.address import Address, listen
from radioprint.live.sinks.sink import Batch, Sink
from radioprint.signals import Bursts

logger = logging.getLogger(__name__)

_ESCAPE = b"\x1a"
_TYPE_BY_BYTES = {7: b"2", 14: b"3"}
_UNPROVEN = ("unverified", "ambiguous")
_TICK_HZ = 12e6
_HEARTBEAT, _HEARTBEAT_S = _ESCAPE + b"1" + bytes(9), 30.0  # an empty Mode A/C reply
_MOST_CLIENTS, _MOST_WAITING_BYTES = 32, 1 << 20


class BeastServer(Sink):
    """Never waits: a client that falls a megabyte behind is hung up on."""

    def __init__(self, place: int | str) -> None:
        self._place = place
        self._waiting: dict[socket.socket, bytearray] = {}
        self._frames = 0
        self._sent_at = time.monotonic()

    def start(self) -> None:
        self._listener = listen(self._place, "--beast")
        self._listener.setblocking(False)
        self._address = Address(*self._listener.getsockname()[:2])
        logger.info("Mode S frames are served in the Beast format on %s", self._address)

    def write(self, batch: Batch) -> None:
        if messages := beast_messages(batch.bursts):
            self._frames += len(messages)
            self._send(b"".join(messages))

    def tick(self, source: Mapping[str, Any]) -> None:
        self._send(_HEARTBEAT if time.monotonic() - self._sent_at > _HEARTBEAT_S else b"")

    def status(self) -> dict[str, Any]:
        own = {"address": str(self._address), "clients": len(self._waiting), "frames": self._frames}
        return own | super().status()

    def close(self) -> None:
        self._send(b"")
        for each in (self._listener, *self._waiting):
            each.close()
        self._waiting.clear()

    def _send(self, data: bytes) -> None:
        self._accept()
        if data:
            self._sent_at = time.monotonic()
        for client, waiting in list(self._waiting.items()):
            waiting += data
            if not _offer(client, waiting):
                client.close()
                del self._waiting[client]

    def _accept(self) -> None:
        with suppress(OSError):  # nobody is calling
            while len(self._waiting) < _MOST_CLIENTS:
                client, _ = self._listener.accept()
                client.setblocking(False)
                self._waiting[client] = bytearray()


def _offer(client: socket.socket, waiting: bytearray) -> bool:
    """Send what the client will take at once; return whether it is worth keeping."""
    try:
        with suppress(BlockingIOError):
            client.recv(4096)  # settings meant for a real Beast
        with suppress(BlockingIOError):
            del waiting[: client.send(waiting)]
    except OSError:
        return False
    if len(waiting) > _MOST_WAITING_BYTES:
        logger.warning("a Beast client has stopped reading, and was disconnected")
    return len(waiting) <= _MOST_WAITING_BYTES


def beast_messages(bursts: Bursts) -> list[bytes]:
    """One for each frame whose parity holds, timed by the sample count."""
    if "frame" not in bursts.details or not len(bursts):
        return []
    ticks = np.rint(np.nan_to_num(bursts.origin.elapsed_s) * _TICK_HZ).astype(np.int64) % 2**48
    levels = np.clip(np.rint(255 * 10 ** (np.nan_to_num(bursts.level_db) / 20)), 1, 255).astype(int)
    columns = bursts.details["frame"], bursts.details["parity"], ticks, levels
    messages = []
    for frame, parity, tick, level in zip(*(each.tolist() for each in columns), strict=True):
        if frame and parity not in _UNPROVEN and (kind := _TYPE_BY_BYTES.get(len(frame) // 2)):
            body = tick.to_bytes(6) + level.to_bytes() + bytes.fromhex(frame)
            messages.append(_ESCAPE + kind + body.replace(_ESCAPE, 2 * _ESCAPE))
    return messages
