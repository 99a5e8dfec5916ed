"""The live page, its JSON and the metrics, served read-only from a background thread."""

import ipaddress
import logging
import math
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    ProcessCollector,
    generate_latest,
)

from radioprint.live.address import Address, listen
from radioprint.live.metrics import WatchCollector

logger = logging.getLogger(__name__)

_LAST_LOOK_S = 1.5  # an open page asks once a second
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class PageServer:
    """Listens on loopback, unless `place` names a host as well as a port. Port 0 is any port."""

    def __init__(
        self,
        place: int | str,
        status: Callable[[], Mapping[str, Any]],
        carrier: Callable[[str, float], object],
    ) -> None:
        self._place, self._status, self._carrier = place, status, carrier
        self._asked_at = -math.inf

    def start(self) -> None:
        """Take the port and begin answering."""
        listener = listen(self._place, "--serve")
        host = urlsplit(f"//{self._place}").hostname if ":" in str(self._place) else None
        address = Address(host or "127.0.0.1", listener.getsockname()[1])
        config = uvicorn.Config(
            self._app(address.host),
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="radioprint-page", daemon=True
        )
        self._thread.start()
        self.url = f"http://{address}/"
        logger.info("the live page is at %s", self.url)

    def close(self) -> None:
        """Let a page that is open see how the watch ended, then give the port back."""
        time.sleep(_LAST_LOOK_S if time.monotonic() - self._asked_at < _LAST_LOOK_S else 0)
        self._server.should_exit = True
        self._thread.join(timeout=3.0)

    def _app(self, bound_host: str) -> FastAPI:
        app, registry = FastAPI(openapi_url=None), CollectorRegistry()
        registry.register(WatchCollector(self._status))
        ProcessCollector(registry=registry)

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
        def status(page: bool = False) -> Response:
            self._asked_at = time.monotonic() if page else self._asked_at
            return _json(self._status())

        @app.get("/carrier.json")
        def carrier(device: str, seconds: float = math.inf) -> Response:
            return _json(self._carrier(device, seconds))

        @app.get("/metrics")
        def metrics() -> Response:
            return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

        app.mount("/", StaticFiles(packages=[("radioprint.live", "page")], html=True))
        return app


def _json(value: object) -> Response:
    body = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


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
