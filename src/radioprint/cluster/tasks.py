"""Connecting to Ray and running plain functions on it."""

import logging
import os
import socket
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import islice
from typing import Any, TypeVar
from unittest.mock import patch
from urllib.parse import urlsplit

from radioprint.errors import InputError, RadioprintError
from radioprint.extras import needing_extra

with needing_extra("ray", "--ray"):
    import ray

Outcome = TypeVar("Outcome")

_KNOCK_S = 10
_RETRIES = 5
_WAITING_PER_CORE = 2


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Join the cluster at `address`, or with "local" start one that ends with the block.

    A connection that the caller has already made is used, and left open.
    """
    if ray.is_initialized():
        yield
        return
    with kept_to_this_machine() if address == "local" else nullcontext():
        try:
            _knock(address)
            # A node that counts TPUs of its own asks Google's metadata service about them.
            resources = {"TPU": 0.0} if address == "local" else None
            ray.init(address, resources=resources, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Ray cluster answers at {address}; give its HOST:PORT, or 'local' to start one"
            ) from error
        try:
            yield
        finally:
            ray.shutdown()


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """Ray nodes started inside the block use loopback addresses and contact no other host.

    Ray has no public switch for that. Even with the dashboard and usage statistics off, it starts
    the dashboard's process, which asks the clouds' metadata services where it is running. These
    patches are why Ray is pinned to one minor version.
    """
    switches = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        patch.dict(os.environ, switches),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def share(value: Any) -> Any:
    """Ship `value` once; tasks that are given the returned handle receive the value."""
    return ray.put(value)


def spread(
    function: Callable[..., Outcome],
    calls: Iterable[dict[str, Any]],
    *,
    gpu: bool = False,
    ordered: bool = False,
) -> Iterator[Outcome]:
    """Yield ``function(**call)`` for each call as it ends, or in the order of `calls`.

    A task whose worker dies runs again. Only a few calls a core are taken ahead, so memory stays
    flat however many there are.
    """
    resources = ray.cluster_resources()
    if gpu and not resources.get("GPU"):
        raise InputError("the Ray cluster has no GPU; pass --device cpu")
    task = ray.remote(num_cpus=1, num_gpus=int(gpu), max_retries=_RETRIES)(function)
    submitted = (task.remote(**call) for call in calls)
    pending = list(islice(submitted, _WAITING_PER_CORE * max(1, int(resources.get("CPU", 1)))))
    while pending:
        ready = pending[0] if ordered else ray.wait(pending)[0][0]
        pending.remove(ready)
        outcome = _outcome(ready)
        pending += islice(submitted, 1)
        yield outcome


def _knock(address: str) -> None:
    """Ray itself would keep trying a wrong address for minutes."""
    if address not in ("local", "auto"):
        url = urlsplit(address if "://" in address else f"//{address}")
        if not url.hostname or not url.port:
            raise ValueError("no host and port")
        socket.create_connection((url.hostname, url.port), _KNOCK_S).close()


def _outcome(handle: Any) -> Any:
    try:
        return ray.get(handle)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, RadioprintError):
            raise error.cause from None
        raise
