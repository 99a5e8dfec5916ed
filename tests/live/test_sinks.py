import io
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import pytest
import sigmf
from live.mocks import LOOPBACK, PATIENCE_S, free_port, in_background, wait_until, webhook
from live.site import MIDNIGHT, address, eventful
from prometheus_client.parser import text_string_to_metric_families

from radioprint import Alert, Gallery, History, InputError, Verdicts, watch
from radioprint.live import Batch, Sink
from radioprint.live.sinks import beast, notifier
from radioprint.signals import Bursts, Reading
from radioprint.simulate import Fleet


def test_a_sink_of_your_own_gets_everything_in_order(gallery, air):
    class Collecting(Sink):
        def start(self):
            self.outputs, self.closed = [], False

        def change_devices(self, names):
            self.names = sorted(names.values())

        def write(self, batch):
            assert len(batch.bursts) == len(batch.singles)
            self.outputs += batch.outputs

        def close(self):
            self.closed = True

    sink = Collecting()
    outputs = list(watch(gallery, air.samples, pool=2, sinks=[sink]))
    assert list(map(id, sink.outputs)) == list(map(id, outputs)) != []
    assert (sink.names, sink.closed) == (sorted(gallery.devices), True)


@pytest.mark.parametrize("replayed", [False, True])
def test_evidence_is_valid_sigmf_that_enrolls_the_stranger(own_gallery, fleet, tmp_path, replayed):
    air = fleet.air([0, 20], day=4, count=18, duty=0.5)
    source = replace(air, annotations=()) if replayed else np.array_split(air.samples, 50)
    list(watch(own_gallery, source, evidence=tmp_path / "kept", history=tmp_path / "h.db"))
    (alert,) = History(tmp_path / "h.db").alerts()
    assert [str(each) for each in (tmp_path / "kept").iterdir()] == [alert["evidence_folder"]]
    files = [sigmf.fromfile(each) for each in tmp_path.glob("kept/*/*.sigmf-meta")]
    for file in files:
        file.validate()
    assert 16 <= sum(len(file.get_annotations()) for file in files) <= 18
    own_gallery.enroll(alert["evidence_folder"], "newcomer")
    named = own_gallery.identify(fleet.bursts(20, 4, 20)).device
    assert np.mean(named == "newcomer") > 0.8


def test_an_impostors_evidence_never_bears_its_victims_name(gallery, fleet, tmp_path):
    air = fleet.air([0, 20], day=4, count=10, duty=0.5)
    list(watch(gallery, air.samples, claim="lora-000", evidence=tmp_path))
    (folder,) = tmp_path.glob("*-spoof-*")
    verdicts = gallery.identify(folder)
    assert len(verdicts) >= 8
    assert (set(verdicts.device), set(verdicts.label)) == ({None}, {"stranger-1"})


def test_evidence_stays_within_its_size_and_deletes_only_its_own(gallery, fleet, tmp_path):
    (tmp_path / "notes").mkdir()
    mine = tmp_path / "notes" / "bursts-1.sigmf-data"
    mine.write_text("mine")
    air = fleet.air([20], day=4, count=8, duty=0.5)
    size = 20 * 8 * air.annotations[0].length
    for claim in ["lora-000", None, None, None]:
        list(watch(gallery, air.samples, claim=claim, evidence=tmp_path, evidence_size=size))
        assert 0 < sum(each.stat().st_size for each in tmp_path.glob("2*/*")) <= size
    assert sorted(each.name.split("-")[1] for each in tmp_path.glob("2*")) == [
        "spoof",
        "stranger",
        "stranger",
    ]
    assert mine.read_text() == "mine"


def test_evidence_that_cannot_be_written_does_not_stop_the_watch(gallery, air, tmp_path, caplog):
    watching = watch(gallery, air.samples, evidence=tmp_path / "kept")
    (tmp_path / "kept").rmdir()
    (tmp_path / "kept").touch()
    assert sum(len(each) for each in watching if isinstance(each, Verdicts)) == 24
    assert caplog.text.count("evidence cannot be kept") == 1


@pytest.fixture(scope="module")
def sky(tmp_path_factory):
    fleet = Fleet.of("adsb", seed=1)
    gallery = Gallery.open(tmp_path_factory.mktemp("sky") / "sky.gallery")
    gallery.enroll(fleet.captures(range(3), range(2), 12), signal="adsb", experts=2)
    air = replace(fleet.air(range(5), day=3, count=30, duty=0.1), annotations=())
    bursts = Bursts.join(list(Reading().bursts([air], gallery.front_end)))
    return gallery, air, bursts


def connected(port):
    found = []

    def attempt():
        with suppress(ConnectionRefusedError):
            found.append(socket.create_connection((LOOPBACK, port), PATIENCE_S))
        return found

    wait_until(attempt)
    return found[0]


def test_dump1090_decodes_every_frame_that_is_served(sky):
    if not (program := shutil.which("dump1090-mutability")):
        pytest.skip("dump1090-mutability is not installed")
    gallery, air, bursts = sky
    ports = {"ri": 0, "sbs": 0, "bo": 0, "bi": free_port(), "ro": free_port()}
    options = [str(word) for k, port in ports.items() for word in (f"--net-{k}-port", port)]
    words = [program, "--net-only", "--quiet", "--mlat", "--net-bind-address", LOOPBACK, *options]
    with ExitStack() as stack:
        stack.callback(stack.enter_context(subprocess.Popen(words)).kill)
        decoded, inlet = (stack.enter_context(connected(ports[k])) for k in ("ro", "bi"))
        watching = watch(gallery, air.samples, beast=0)
        host, port = watching.status()["beast"]["address"].split(":")
        client = stack.enter_context(connected(int(port)))
        list(watching)
        served = client.makefile("rb").read()
        inlet.sendall(served)  # this version of dump1090 only listens, so a relay joins the two
        lines = decoded.makefile()
        # It holds an aircraft's first frame until the second, so their times give the order.
        heard = sorted(lines.readline().strip("@;\n") for _ in range(len(bursts)))
    assert (host, b"\x1a\x1a" in served) == (LOOPBACK, True)
    assert [line[12:] for line in heard] == bursts.details["frame"].tolist()
    times_s = np.array([int(line[:12], 16) for line in heard]) / 12e6
    assert times_s == pytest.approx(bursts.start / air.sample_rate_hz, abs=1e-7)


def test_a_beast_client_that_stops_reading_holds_nothing_up(sky, caplog):
    batch = Batch(Bursts.join([sky[2]] * 40), None, [], 0.0)
    expected = b"".join(beast.beast_messages(batch.bursts))
    server = beast.BeastServer(0)
    server.start()
    port = int(server.status()["address"].split(":")[1])
    with connected(port) as _stuck, connected(port) as reading, reading.makefile("rb") as data:
        while "stopped reading" not in caplog.text:
            server.write(batch)
            assert data.read(len(expected)) == expected
        assert server.status()["clients"] == 1
    server.close()


def test_alerts_are_notified_and_a_failure_is_retried(site_gallery, monkeypatch, caplog):
    log = io.BytesIO(eventful(24, 30))
    monkeypatch.setattr(notifier, "_PAUSE_S", 0.3)
    monkeypatch.setenv("no_proxy", LOOPBACK)
    with webhook(500) as (failing, retried), webhook() as (url, posts):
        watching = watch(site_gallery, log, notify=[failing, url], serve=0, stay=True)
        with in_background(watching) as outputs:
            wait_until(lambda: len(retried) == 2)
    (alert,) = [each for each in outputs if isinstance(each, Alert) and not each.routine]
    assert [post["title"] for post in posts] == ["radioprint: spoof"]
    assert alert.message in posts[0]["message"] and alert.reason in posts[0]["message"]
    assert retried == posts * 2
    assert "did not reach" in caplog.text and "secret" not in caplog.text


def test_a_flood_of_alerts_makes_one_notification_with_the_spoof_first(site_gallery, monkeypatch):
    monkeypatch.setenv("no_proxy", LOOPBACK)
    outputs = watch(site_gallery, io.BytesIO(eventful(24, 30)))
    alerts = {each.event: each for each in outputs if isinstance(each, Alert)}
    flood = [replace(alerts["stranger"], routine=routine) for routine in (True, False)] * 100
    with webhook() as (url, posts):
        sink = notifier.Notifier([url])
        sink.write(Batch(None, None, [*flood, alerts["spoof"]], 0.0))
        sink.start()
        sink.close()
    (post,) = posts
    assert post["title"] == "radioprint: spoof and 100 more"
    assert post["message"].startswith(alerts["spoof"].message)
    assert post["message"].endswith("and 81 more")


def test_a_bad_notification_address_is_refused_without_showing_it(gallery):
    with pytest.raises(InputError, match="--notify") as refusal:
        watch(gallery, [], notify="nosuchservice://sesame")
    assert "sesame" not in str(refusal.value)


def test_the_metrics_parse_and_add_up(site_gallery):
    site_gallery.rename(address(0), 'a "b"\\')
    watching = watch(site_gallery, io.BytesIO(eventful(24, 30)), serve=0, stay=True)
    with in_background(watching):
        wait_until(lambda: sum(watching.status()["bursts"].values()) == 6 * 24)
        text = httpx.get(f"{watching.url}metrics", trust_env=False).text
    values = {
        (sample.name.removeprefix("radioprint_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert sum(value for key, value in values.items() if key[0] == "bursts_total") == 6 * 24
    assert values["alerts_total", "spoof"] == values["open_spoofs",] == 1
    assert (values["source_up",], values["devices", "spoofed"]) == (0, 1)
    assert values["device_last_seen_timestamp_seconds", 'a "b"\\'] == MIDNIGHT + 29.75 * 3600


def test_systemd_accepts_the_manuals_unit(cli, tmp_path):
    if not (program := shutil.which("systemd-analyze")):
        pytest.skip("systemd is not installed")
    manual = (Path(__file__).parents[2] / "docs" / "live.md").read_text()
    (unit,) = re.findall(r"```ini\n(.*?)```", manual, re.DOTALL)
    installed = Path(sys.executable).with_name("radioprint")
    path = tmp_path / "radioprint.service"
    path.write_text(unit.replace("/opt/radioprint/bin/radioprint", str(installed)))
    environment = os.environ | {"SYSTEMD_LOG_LEVEL": "warning"}
    done = subprocess.run([program, "verify", path], capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (0, b"")
    assert all(option in cli("watch", "--help").out for option in re.findall(r"--[\w-]+", unit))
