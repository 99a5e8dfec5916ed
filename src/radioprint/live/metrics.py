"""A watch's status as Prometheus metrics."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

_MOST_DEVICES = 1000  # every device is a series that Prometheus keeps
_SINKS = ("history", "evidence", "mqtt", "beast", "notify")


class WatchCollector(Collector):
    """Reads the status afresh for each scrape."""

    def __init__(self, status: Callable[[], Mapping[str, Any]]) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        """The source, the verdicts, the alerts, the outputs and the devices."""
        status = self._status()
        source, devices = status["source"], status["devices"]
        yield _gauge("source_up", "Whether input is arriving.", source["state"] == "receiving")
        yield _gauge("backlog_seconds", "Air waiting to be measured.", source["backlog_s"])
        yield _counter("samples", "Samples received.", source["samples"])
        yield _counter("dropped_samples", "Samples known to be lost.", source["dropped_samples"])
        yield _counter("reconnects", "Times that the source came back.", source["reconnects"])
        yield _counter("bursts", "Bursts by verdict.", status["bursts"], "status")
        yield _counter("spoofed_bursts", "Bursts that failed a claim.", status["spoofed_bursts"])
        yield _counter("alerts", "Alerts raised.", status["alert_counts"], "event")
        spoofs = [each for each in status["alerts"] if each["event"] == "spoof"]
        unanswered = sum(not each["acknowledged"] for each in spoofs)
        yield _gauge("open_spoofs", "Spoof alerts not yet acknowledged.", unanswered)
        states = Counter(seen=0, unseen=0, drifting=0, spoofed=0)
        states.update(each["state"] for each in devices)
        yield _gauge("devices", "Enrolled devices by state.", states, "state")
        yield _gauge("gallery_up", "Whether the gallery reads.", not status["gallery"]["problem"])
        working = {name: not status[name]["problem"] for name in _SINKS if status[name]}
        yield _gauge("output_up", "Whether an output works.", working, "output")
        heard = {
            each["device"]: datetime.fromisoformat(each["last_seen"]).timestamp()
            for each in [each for each in devices if each["last_seen"]][:_MOST_DEVICES]
        }
        yield _gauge("device_last_seen_timestamp_seconds", "When last named.", heard, "device")


def _gauge(name: str, meaning: str, values: Any, label: str | None = None) -> Metric:
    return _family(GaugeMetricFamily, name, meaning, values, label)


def _counter(name: str, meaning: str, values: Any, label: str | None = None) -> Metric:
    return _family(CounterMetricFamily, name, meaning, values, label)


def _family(kind: type, name: str, meaning: str, values: Any, label: str | None) -> Metric:
    if label is None:
        return kind(f"radioprint_{name}", meaning, float(values))
    family = kind(f"radioprint_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value))
    return family
