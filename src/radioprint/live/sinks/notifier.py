"""Alerts as notifications, through Apprise."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from radioprint.errors import InputError
from radioprint.identification import Alert
from radioprint.live.history import urgency
from radioprint.live.sinks.sink import Batch, Sink
from radioprint.text import printable

_PAUSE_S = 30.0
"""Between two notifications; what is raised meanwhile goes into the next."""
_MOST_LISTED = 20
_FAREWELL_S = 10.0


class Notifier(Sink):
    """Sends every alert but the routine ones. A service that fails holds no other up."""

    def __init__(self, urls: Sequence[str]) -> None:
        self._services = [_Service(url) for url in urls]

    def start(self) -> None:
        for service in self._services:
            service.thread.start()

    def write(self, batch: Batch) -> None:
        if alerts := [each for each in batch.alerts if not each.routine]:
            for service in self._services:
                service.queue(alerts, len(alerts))

    def tick(self, source: Mapping[str, Any]) -> None:
        failing = ", ".join(each.name for each in self._services if each.is_failing)
        self.report(f"a notification did not reach {failing}; trying again" if failing else None)

    def status(self) -> dict[str, Any]:
        return {"queued": sum(each.waiting for each in self._services)} | super().status()

    def close(self) -> None:
        for service in self._services:
            service.sign_off()
        for service in self._services:
            service.thread.join(_FAREWELL_S)
            if service.waiting or service.thread.is_alive():
                self.report(f"the last alerts did not reach {service.name}")


class _Service:
    """One address, with its own thread and queue."""

    def __init__(self, url: str) -> None:
        self._apprise = Apprise(asset=AppriseAsset(app_id="radioprint", async_mode=False))
        if not self._apprise.add(url):  # the address holds tokens, so it is never shown
            raise InputError(
                "--notify cannot use this address; write it as Apprise does, such as "
                "ntfys://HOST/TOPIC or mailtos://USER:PASSWORD@HOST"
            )
        self.name = str(self._apprise[0].service_name)
        self._listed: list[Alert] = []
        self.waiting, self.is_failing = 0, False
        self._changed, self._closing = threading.Condition(), threading.Event()
        self.thread = threading.Thread(target=self._run, name="radioprint-notify", daemon=True)

    def sign_off(self) -> None:
        with self._changed:
            self._closing.set()
            self._changed.notify()

    def queue(self, alerts: Sequence[Alert], count: int) -> None:
        with self._changed:
            ranked = sorted([*self._listed, *alerts], key=lambda each: urgency(each.row()))
            self._listed, self.waiting = ranked[:_MOST_LISTED], self.waiting + count
            self._changed.notify()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.waiting or self._closing.is_set())
                alerts, count, last = self._listed, self.waiting, self._closing.is_set()
                self._listed, self.waiting = [], 0
            if count:
                self._deliver(alerts, count)
            if last:
                return
            self._closing.wait(_PAUSE_S)

    def _deliver(self, alerts: list[Alert], count: int) -> None:
        lines = [printable(f"{each.message}. {each.reason}") for each in alerts]
        lines += [f"and {count - len(alerts)} more"] * (count > len(alerts))
        title = f"radioprint: {alerts[0].event}" + f" and {count - 1} more" * (count > 1)
        self.is_failing = not self._apprise.notify(
            "\n".join(lines), title, NotifyType.WARNING, body_format=NotifyFormat.TEXT
        )
        if self.is_failing:
            self.queue(alerts, count)
