"""The live page and its JSON, served read-only from a background thread."""

import ipaddress
import socket
import threading
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles

from radioprint.errors import InputError
from radioprint.live.address import Address, parse_address

Status = Callable[[], Mapping[str, Any]]

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class PageServer:
    """Listens on loopback, unless `place` names a host as well as a port. Port 0 is any port."""

    def __init__(self, place: int | str, status: Status) -> None:
        text = str(place) if ":" in str(place) else f"127.0.0.1:{place}"
        self._address = parse_address(text, "--serve 8080 or --serve HOST:8080")
        config = uvicorn.Config(
            build_app(status, self._address.host),
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        """Where the page is, once started."""
        return f"http://{self._address}/"

    def start(self) -> None:
        """Take the port and begin answering."""
        family = socket.AF_INET6 if ":" in self._address.host else socket.AF_INET
        try:
            listener = socket.create_server(self._address, family=family)
        except OSError as error:
            raise InputError(
                f"cannot serve the page: {error.strerror}; pass another port to --serve"
            ) from error
        self._address = Address(self._address.host, listener.getsockname()[1])
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="radioprint-page", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Stop answering and give the port back."""
        self._server.should_exit = True
        if self._thread:
            self._thread.join(timeout=3.0)


def build_app(status: Status, bound_host: str) -> FastAPI:
    """The page at ``/`` and its data at ``/status.json``."""
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(
        request: Request, respond: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        if not is_own_host(request.headers.get("host", ""), bound_host):
            return Response("unknown Host header\n", 400, media_type="text/plain")
        response = await respond(request)
        response.headers.update(_HEADERS)
        return response

    @app.get("/status.json")
    def current_status() -> Response:
        body = orjson.dumps(status(), option=orjson.OPT_SERIALIZE_NUMPY)
        return Response(body, media_type="application/json")

    app.mount("/", StaticFiles(packages=[("radioprint.live", "page")], html=True))
    return app


def is_own_host(header: str, bound_host: str) -> bool:
    """Whether a Host header names this server.

    A web site can point its own name at this machine to read the page through a visitor's
    browser. Its requests then carry that name, so only our own names and addresses pass.
    """
    try:
        parts = urlsplit(f"//{header}")
        host, _port = parts.hostname or "", parts.port
        if parts.netloc != header or "@" in header:
            return False
        everywhere = bound_host in ("0.0.0.0", "::")
        if host in ("localhost", bound_host) or (everywhere and host in _machine_names()):
            return True
        return ipaddress.ip_address(host).is_loopback or everywhere
    except ValueError:
        return False


def _machine_names() -> tuple[str, str]:
    name = socket.gethostname().lower()
    return name, f"{name}.local"
