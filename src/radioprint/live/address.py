"""Hosts and ports as people type them."""

import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from radioprint.errors import InputError


class Address(NamedTuple):
    """A host and a port, in the form that sockets take."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str, form: str, *, usual_port: int | None = None) -> Address:
    """Read ``HOST:PORT``; `form` shows the user what was expected."""
    try:
        parts = urlsplit(f"//{text}")
        host = (parts.hostname or "").encode("idna").decode()
        port = usual_port if parts.port is None else parts.port
    except ValueError:
        host, port = "", None
    if not host or port is None:
        raise InputError(f"{text!r} is not a host and port; write it like {form}")
    return Address(host, port)


def listen(place: int | str, option: str) -> socket.socket:
    """Take a port: on loopback, unless `place` names a host too. Port 0 is any port."""
    text = str(place) if ":" in str(place) else f"127.0.0.1:{place}"
    address = parse_address(text, f"{option} 8080 or {option} HOST:8080")
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        raise InputError(
            f"cannot listen on {address}: {error.strerror}; pass another port to {option}"
        ) from error
