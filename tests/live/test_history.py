import csv
import io
import json
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from live.mocks import in_background, wait_until
from live.site import MIDNIGHT, address, eventful, log, saved, uplinks

from radioprint import Alert, History, InputError, watch
from radioprint.live.history import HistoryFile, RaisedAlert
from radioprint.live.sightings import Sighting
from radioprint.live.sinks import recorder

DAY_S = 86_400


def alerts_of(outputs):
    return [each.row() for each in outputs if isinstance(each, Alert)]


def replay(gallery, data, history, **options):
    return list(watch(gallery, io.BytesIO(data), history=history, **options))


def command(gallery, history):
    words = ["watch", gallery.path, "-", "--history", history, "--format", "jsonl"]
    return [sys.executable, "-m", "radioprint", *words]


@pytest.fixture
def history(tmp_path):
    return tmp_path / "odd name?#%20.db"


def test_a_restart_repeats_no_alert_and_keeps_names(site_gallery, history):
    first = alerts_of(replay(site_gallery, eventful(24, 30), history))
    assert sorted(each["event"] for each in first) == ["spoof", "stranger"]
    assert alerts_of(replay(site_gallery, eventful(30, 36), history)) == []
    (third,) = alerts_of(replay(site_gallery, log([0, 1, 2, 3, 12], 36, 40), history))
    assert third["stranger"] not in {each["stranger"] for each in first}
    listed = History(history).alerts()
    assert [each["id"] for each in listed] == [1, 2, 3]
    assert [{key: each[key] for key in third} for each in listed] == [*first, third]
    (impostor,) = [each for each in History(history).senders() if each["kind"] == "impostor"]
    assert (impostor["posing_as"], impostor["last_seen"][:13]) == (address(1), "2026-01-02T11")


def test_a_kill_just_after_an_alert_does_not_repeat_it(site_gallery, history):
    clone = uplinks(6.5, 24, 30, posing_as=1)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command(site_gallery, history), **pipes) as process:
        process.stdin.write(log(range(4), 24, 30, clone))
        process.stdin.flush()
        assert any(b'"event"' in line for line in process.stdout)
        process.kill()
    assert [each["event"] for each in History(history).alerts()] == ["spoof"]
    later = log(range(4), 30, 36, uplinks(6.5, 30, 36, posing_as=1))
    assert alerts_of(replay(site_gallery, later, history)) == []


def test_the_command_lists_filters_and_acknowledges_while_a_watch_runs(cli, site_gallery, history):
    def rows(*options):
        result = cli("history", history, *options, "--format", "jsonl")
        assert result.code == 0, result.err
        return [json.loads(line) for line in result.out.splitlines()]

    outlet, inlet = os.pipe()
    os.write(inlet, eventful(24, 36))
    with os.fdopen(outlet, "rb", 0) as pipe:
        watching = watch(site_gallery, pipe, history=history)
        with in_background(watching):
            wait_until(lambda: sum(each["bursts"] for each in rows()) == 6 * 48)
            assert {row["kind"] for row in rows("--device", address(1))} >= {"device", "impostor"}
            period = ["--since", "2026-01-02T01:00", "--until", "2026-01-02T03:59+01:00"]
            hours = rows("--sightings", "--device", address(0), *period)
            assert [row["first_seen"][11:16] for row in hours] == ["01:00", "02:00"]
            (spoof,) = rows("--event", "spoof")
            assert cli("history", history, "--ack", spoof["id"], "--ack", 99).code == 2
            assert len(rows("--open")) == 2
            assert [row["event"] for row in rows("--ack", spoof["id"], "--open")] == ["stranger"]
            shown = {each["id"]: each for each in watching.status()["alerts"]}
            assert shown[spoof["id"]]["acknowledged"]
        os.close(inlet)
    assert spoof["message"] in cli("history", history, "--alerts").out
    table = csv.DictReader(io.StringIO(cli("history", history, "--alerts", "--format", "csv").out))
    assert spoof["evidence"] in [json.loads(row["evidence"]) for row in table]


def test_a_rename_keeps_a_devices_history(site_gallery, history):
    replay(site_gallery, eventful(24, 30), history)
    site_gallery.rename(address(1), "gate'; --")
    with watch(site_gallery, io.BytesIO(), history=history) as watching:
        (gate,) = [each for each in watching.status()["devices"] if each["device"] == "gate'; --"]
    assert (gate["state"], gate["bursts"]) == ("spoofed", pytest.approx(24, abs=2))
    assert [each["device"] for each in History(history).alerts("gate'; --")] == ["gate'; --"]
    assert "gate'; --" in {each["name"] for each in History(history).senders("gate'; --")}


def newer(path):
    HistoryFile(path, "rwc").close()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


def foreign(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE mine (x)")


def torn(path):
    HistoryFile(path, "rwc").close()
    path.write_bytes(path.read_bytes()[:200].ljust(path.stat().st_size, b"\xff"))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(b"nonsense" * 999), "damaged"),
        (torn, "damaged"),
        (newer, "newer format 99"),
        (foreign, "not a radioprint history"),
    ],
)
def test_an_unusable_history_is_reported_and_left_alone(
    cli, site_gallery, history, caplog, spoil, cause
):
    spoil(history)
    before = history.read_bytes()
    watching = watch(site_gallery, io.BytesIO(eventful(24, 30)), history=history)
    assert len(alerts_of(watching)) == len(watching.status()["alerts"]) == 2
    assert caplog.text.count(cause) == 1
    assert history.read_bytes() == before
    result = cli("history", history)
    assert (result.code, cause in result.err) == (2, True)


def test_a_full_disk_does_not_stop_the_watch(site_gallery, history):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (45_000, 45_000))

    data = eventful(24, 96)
    done = subprocess.run(
        command(site_gallery, history), input=data, capture_output=True, preexec_fn=limit
    )
    assert (done.returncode, done.stderr.count(b"watching on without it")) == (0, 1)
    assert done.stdout.count(b"\n") == 6 * 288 + 2


def test_what_could_not_be_saved_is_saved_later(site_gallery, history, monkeypatch):
    monkeypatch.setattr(recorder, "_SAVE_INTERVAL_S", 0.05)
    watching = watch(
        site_gallery, io.BytesIO(eventful(24, 30)), history=history, serve=0, stay=True
    )
    with closing(sqlite3.connect(history)) as other:
        other.execute("BEGIN IMMEDIATE")
        with in_background(watching) as outputs:
            wait_until(lambda: len(alerts_of(outputs)) == 2)
            assert "locked" in watching.status()["history"]["problem"]
            other.rollback()
            wait_until(lambda: not watching.status()["history"]["problem"])
            assert len(History(history).alerts()) == 2


def sighting(time, who="a", cfo_hz=0.0):
    return Sighting("device", who, time, None, 1.0, cfo_hz, float("nan"), float("nan"), 0)


def test_thinning_keeps_counts_and_means_until_the_age_limit(history):
    times = range(MIDNIGHT, MIDNIGHT + 3 * DAY_S, 20)
    with closing(HistoryFile(history, "rwc")) as file:
        file.add([sighting(t, cfo_hz=t % 3600) for t in times], [], {"a": "gate"}, {})
        file.thin(times.stop, oldest=MIDNIGHT + DAY_S)
    (total,) = History(history).senders()
    assert (total["name"], total["bursts"], total["cfo_hz"]) == ("gate", 2 * DAY_S // 20, 1790)
    bursts = [row["bursts"] for row in History(history).sightings()]
    assert bursts == [180] * 42 + [3] * 355 + [1] * 15


def test_the_size_limit_drops_the_old_and_routine_but_not_a_spoof(history):
    def alert(event, time):
        row = dict.fromkeys(["device_id", "stranger", "device", "time"]) | {"reason": "x" * 700}
        return RaisedAlert(row | {"event": event, "routine": event == "stranger"}, time, None)

    with closing(HistoryFile(history, "rwc")) as file:
        file.prepare_to_write(400_000)
        file.add([], [alert("spoof", MIDNIGHT)], {}, {})
        for hour in range(MIDNIGHT, MIDNIGHT + 100 * 3600, 3600):
            heard = [sighting(hour, str(who)) for who in range(100)]
            file.add(heard, [alert("stranger", hour)] * 5, {}, {})
            file.shrink(400_000)
            assert sum(each.stat().st_size for each in history.parent.iterdir()) < 600_000
    assert history.stat().st_size < 400_000
    alerts, sightings = History(history).alerts(), History(history).sightings()
    assert (alerts[0]["event"], alerts[-1]["id"]) == ("spoof", 501)
    assert "2026-01-03" < sightings[0]["first_seen"] < sightings[-1]["first_seen"]
    assert sightings[-1]["first_seen"] == "2026-01-05T03:00:00Z"


def test_the_age_limit_goes_by_the_inputs_own_time(site_gallery, history, tmp_path):
    replay(site_gallery, eventful(24, 30), history)
    later = saved(tmp_path / "later.csv", log(range(4), 70, 80))
    list(watch(site_gallery, later, history=history, history_age="1d"))
    assert History(history).alerts() == []
    assert min(row["first_seen"] for row in History(history).senders()) == "2026-01-03T22:00:00Z"


def test_mistakes_get_a_message(site_gallery, history):
    with pytest.raises(InputError, match="no such history"):
        History(history).senders()
    assert not history.exists()
    with pytest.raises(InputError, match="not the gallery"):
        watch(site_gallery, io.BytesIO(), history=site_gallery.path)
    replay(site_gallery, b"", history)
    for options, advice in [({"since": "noon"}, "24h"), ({"event": "spoofs"}, "stranger, spoof")]:
        with pytest.raises(InputError, match=advice):
            History(history).alerts(**options)
