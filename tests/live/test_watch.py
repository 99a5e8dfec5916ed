import io
import json
import queue
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing, contextmanager
from itertools import count

import numpy as np
import pytest
import zmq
from live.mocks import (
    LOOPBACK,
    RtlTcpServer,
    free_port,
    in_background,
    mosquitto,
    pieces,
    subscription,
    tagged,
    wait_until,
    zmq_sink,
)

from radioprint import Gallery, InputError, Verdicts
from radioprint.live import Alert, watch

SILENCE = np.zeros(250_000, np.complex64)  # on busy air, LoRa reports up to 0.55 s late


def rows_of(outputs):
    return [row for each in outputs if isinstance(each, Verdicts) for row in each.rows()]


def assert_same_verdicts(watched, identified):
    def essence(rows):
        return [(r["start"], r["bursts"], r["device"], r["nearest"], r["spoofed"]) for r in rows]

    assert essence(watched) == essence(identified) != []
    scores = [[row["score"] or 0 for row in rows] for rows in (watched, identified)]
    assert scores[0] == pytest.approx(scores[1], abs=0.01)


def assert_same_bursts(watched, identified):
    """For air that is played twice, whose carriers jump back as no oscillator does."""
    assert [(row["start"], row["claimed"]) for row in watched] == [
        (row["start"], row["claimed"]) for row in identified
    ]


def as_cu8(iq):
    return np.rint(iq.view(np.float32) / np.abs(iq).max() * 120 + 127.5).astype(np.uint8).tobytes()


@contextmanager
def fed_by_hand(gallery):
    """A function that sends samples to a running watch, and returns the outputs that they cause."""
    arrays = queue.Queue()
    with in_background(watch(gallery, (arrays.get() for _ in count()))) as outputs:

        def send(recording):
            before = len(outputs)
            arrays.put(np.concatenate([recording.samples, SILENCE]))
            wait_until(lambda: len(rows_of(outputs[before:])) == len(recording.annotations))
            return rows_of(outputs[before:])

        yield send, outputs


@pytest.mark.parametrize(
    "options", [{}, {"pool": 5}, {"claim": "lora-001"}, {"score": "entropy", "sf": 7}]
)
def test_verdicts_are_those_of_identify(gallery, air, options):
    watched = rows_of(watch(gallery, pieces(air.samples), **options))
    if "pool" in options:  # a watch gives each sender's pool as soon as it is full
        watched.sort(key=lambda row: row["start"])
    assert_same_verdicts(watched, gallery.identify(air.samples, **options).rows())
    assert [row["time"] for row in watched] == sorted(row["time"] for row in watched)


def test_damaged_samples_are_skipped_as_identify_skips_them(gallery, air):
    iq = air.samples.copy()
    iq[air.annotations[3].start + 500 :][:100] = np.nan
    watched = rows_of(watch(gallery, io.BytesIO(iq.tobytes() + b"\0"), dtype="cf32"))
    assert_same_verdicts(watched, gallery.identify(iq).rows())
    assert sum("skipped" in row for row in watched) == 1


@pytest.mark.parametrize("pool", [1, 3])
def test_an_alert_follows_the_burst_that_settled_it(gallery, air, pool):
    outputs = list(watch(gallery, air.samples, pool=pool))
    (place,) = [place for place, each in enumerate(outputs) if isinstance(each, Alert)]
    alert = outputs[place]
    starts = gallery.identify(air.samples).start
    sender = air.annotations[starts.tolist().index(alert.start)].label
    assert (alert.event, sender) == ("stranger", "lora-020")
    heard = Counter(each.label for each in air.annotations[: np.sum(starts <= alert.start)])
    assert len(rows_of(outputs[:place])) == sum(count // pool for count in heard.values())


def test_rtl_tcp_goes_on_after_a_disconnect(gallery, air, tmp_path):
    data = as_cu8(air.samples)
    (tmp_path / "air.cu8").write_bytes(data)
    once = gallery.identify(tmp_path / "air.cu8").rows()
    once = [row for row in once if row["start"] >= 12_500]  # the first 50 ms are not trusted
    twice = once + [row | {"start": row["start"] + len(air.samples)} for row in once]
    with RtlTcpServer(data, data) as server, in_background(watch(gallery, server.url)) as outputs:
        wait_until(lambda: len(rows_of(outputs)) == len(twice))
    assert_same_bursts(rows_of(outputs), twice)
    assert server.commands[0][1] == 868_100_000
    assert [getattr(each, "event", "") for each in outputs].count("stranger") == 1


def test_starts_count_the_samples_that_zmq_lost(gallery, air, caplog):
    once = gallery.identify(air.samples).rows()
    later = len(air.samples) + 777
    with zmq_sink(zmq.PUSH) as (sink, url), in_background(watch(gallery, url)) as outputs:
        sink.send(tagged(air.samples.tobytes(), 0))
        sink.send(tagged(air.samples.tobytes() + SILENCE.tobytes(), later))
        wait_until(lambda: len(rows_of(outputs)) == 2 * len(once))
    twice = once + [row | {"start": row["start"] + later} for row in once]
    assert_same_bursts(rows_of(outputs), twice)
    assert "777 samples dropped in all" in caplog.text


def test_gallery_changes_take_effect_without_a_restart(own_gallery, fleet, caplog):
    caplog.set_level("INFO")
    newcomer = fleet.air([20], day=4, count=6, duty=0.5)

    def changed(times):
        wait_until(lambda: caplog.text.count("the gallery has changed") == times)

    with fed_by_hand(own_gallery) as (send, outputs):
        assert {row["device"] for row in send(newcomer)} == {None}
        own_gallery.rename("lora-000", "gate")
        changed(1)
        send(newcomer)
        assert sum(isinstance(each, Alert) for each in outputs) == 1
        own_gallery.enroll(fleet.bursts(20, 4, 16))
        changed(2)
        assert {row["device"] for row in send(newcomer)} == {"lora-020"}
        own_gallery.remove(*own_gallery.devices)
        changed(3)
        assert {row["skipped"] for row in send(newcomer)} == {"the gallery is empty"}


def test_a_gallery_that_goes_bad_does_not_end_the_watch(own_gallery, fleet, caplog):
    caplog.set_level("INFO")
    known, path = fleet.air([0], day=4, count=2, duty=0.5), own_gallery.path
    sound = path.read_bytes()
    with fed_by_hand(own_gallery) as (send, _):
        with closing(sqlite3.connect(path)) as writer:
            writer.execute("BEGIN EXCLUSIVE")
            threading.Event().wait(0.7)
            assert {row["device"] for row in send(known)} == {"lora-000"}
        for damage, warning in [
            (lambda: path.write_bytes(b"nonsense" * 999), "not a radioprint gallery"),
            (path.unlink, "no such gallery"),
        ]:
            damage()
            wait_until(lambda: warning in caplog.text)  # noqa: B023
            assert {row["device"] for row in send(known)} == {"lora-000"}
        path.write_bytes(sound)
        Gallery.open(path).rename("lora-000", "gate")
        wait_until(lambda: "the gallery has changed" in caplog.text)
        assert {row["device"] for row in send(known)} == {"gate"}


def test_a_retrained_gallery_is_taken_up(own_gallery, fleet, caplog):
    caplog.set_level("INFO")
    stranger = fleet.air([20], day=4, count=6, duty=0.5)
    with fed_by_hand(own_gallery) as (send, _):
        send(stranger)
        own_gallery.enroll(
            fleet.captures([20, 21], [3, 4], 12), retrain=True, force=True, experts=2
        )
        wait_until(lambda: "now holds 2 devices" in caplog.text)
        assert {row["device"] for row in send(stranger)} == {"lora-020"}


def test_verdicts_and_alerts_go_to_mqtt(gallery, air, tmp_path):
    port = free_port()
    with mosquitto(tmp_path, port), subscription(port) as messages:
        outputs = list(watch(gallery, air.samples, mqtt=f"mqtt://{LOOPBACK}:{port}"))
        wait_until(lambda: ("radioprint/availability", b"offline") in messages)

    def published(topic):
        return [json.loads(data) for each, data in messages if each == f"radioprint/{topic}"]

    assert published("events") == rows_of(outputs)
    assert published("alerts") == [each.row() for each in outputs if isinstance(each, Alert)] != []


def test_a_failing_source_is_raised_after_its_verdicts(gallery, air):
    outputs = []
    with pytest.raises(InputError, match="1-D complex"):
        outputs.extend(watch(gallery, [air.samples, np.zeros(4)]))
    assert len(rows_of(outputs)) == len(air.annotations)


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGTERM])
def test_the_command_flushes_as_it_goes_and_ends_cleanly(gallery, air, ending):
    command = ["watch", gallery.path, "-", "--dtype", "cf32", "--format", "jsonl"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "radioprint", *command], **pipes) as process:
        process.stdin.write(air.samples.tobytes() + SILENCE.tobytes())
        process.stdin.flush()
        lines = [json.loads(process.stdout.readline()) for _ in range(len(air.annotations) + 1)]
        process.send_signal(ending) if ending else process.stdin.close()
        assert process.wait() == 0
        assert process.stdout.read() == b""
        assert b"Traceback" not in process.stderr.read()
    assert [line["event"] for line in lines if "event" in line] == ["stranger"]
    verdicts = [line for line in lines if "event" not in line]
    assert_same_verdicts(verdicts, gallery.identify(air.samples).rows())


@pytest.fixture
def piped(air, tmp_path, monkeypatch):
    air.samples.tofile(tmp_path / "air")
    with (tmp_path / "air").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        yield


@pytest.mark.parametrize("output_format", ["table", "csv"])
def test_alerts_join_a_table_but_stay_out_of_csv(cli, gallery, air, piped, output_format):
    result = cli("watch", gallery.path, "-", "--dtype", "cf32", "--format", output_format)
    in_table = output_format == "table"
    assert ("ALERT stranger" in result.out, "ALERT stranger" in result.err) == (
        in_table,
        not in_table,
    )
    assert len(result.out.splitlines()) == 1 + len(air.annotations) + in_table


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ([], "pass --dtype"),
        (["--dtype", "rf32"], "must hold I and Q"),
        (["--dtype", "cf32", "--rate", "fast"], "--rate"),
        (["--dtype", "cf32", "--claim", "nobody"], "nobody"),
        (["--dtype", "cf32", "--stall", "0"], "--stall"),
        (["--dtype", "cf32", "--serve", "web"], "--serve 8080"),
        (["--dtype", "cf32", "--gain", "20"], "only an rtl_tcp source"),
        (["--dtype", "cf32", "--beast", "0"], "needs the signal adsb"),
        (["--dtype", "cf32", "--expire", "1h"], "add --learn"),
        (["--dtype", "cf32", "--learn", "--expire", "soon"], "12h"),
        (["--dtype", "cf32", "--history-size", "100"], "500M"),
    ],
)
def test_bad_options_get_one_message(cli, gallery, piped, options, advice):
    result = cli("watch", gallery.path, "-", *options)
    assert (result.code, result.out, len(result.err.splitlines())) == (2, "", 1)
    assert advice in result.err
