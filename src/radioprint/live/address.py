"""Hosts and ports as people type them."""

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
