import json
import os
import shutil
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from ism_reference import RATE_HZ, on_air, remote

from radioprint.errors import InputError
from radioprint.recordings import Recording
from radioprint.signals import Bursts, Reading, StreamClaims, Tuning
from radioprint.signals.generic import Generic

FRONT_END = Generic(RATE_HZ, 433.92e6)
NOON = 1_767_268_800.0
OREGON = {"001": 248, "002": 240, "003": 224, "004": 224, "005": 248, "006": 240}

needs_rtl_433 = pytest.mark.skipif(not shutil.which("rtl_433"), reason="rtl_433 is not installed")


def read(source, claims, **options):
    reading = Reading.of(claims=claims, **options)
    return Bursts.join(list(reading.bursts(reading.recordings(source), FRONT_END)))


@pytest.fixture(scope="module")
def presses():
    """Bursts of 56 ms that begin at 0.6, 1.256 and 1.912 s."""
    rng = np.random.default_rng(0)
    iq = on_air([remote(rng) for _ in range(3)], rng, gap_s=0.6)
    return Recording(iq, sample_rate_hz=RATE_HZ, start_time=NOON)


@pytest.fixture(scope="module")
def oregon(real_data):
    """Six real transmissions of three thermometers, one after another."""
    files = [real_data / "ism-433" / "same-model" / f"gfile{name}.data" for name in OREGON]
    values = np.concatenate([np.fromfile(file, np.uint8) for file in files])
    iq = ((values - np.float32(127.5)) / np.float32(127.5)).view(np.complex64)
    return iq, [f"Oregon-THGR810/{number}" for number in OREGON.values()]


@pytest.fixture
def fake_rtl_433(tmp_path, monkeypatch):
    def install(script):
        program = tmp_path / "rtl_433"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


@needs_rtl_433
@pytest.mark.parametrize(("gain", "dc"), [(1, 0), (1e-3, 0), (3000, 9000j)])
def test_rtl_433_gives_each_burst_its_id_at_any_level(oregon, gain, dc):
    iq, identities = oregon
    bursts = read(np.complex64(gain) * iq + np.complex64(dc), "rtl_433", rate=RATE_HZ)
    bursts = bursts[bursts.mode == "ook"]
    assert bursts.claimed.tolist() == bursts.origin.label.tolist() == identities
    assert bursts.changing.all()


@needs_rtl_433
def test_rtl_433_reads_the_rows_of_an_array(oregon):
    iq, identities = oregon
    rows = iq.reshape(6, -1)[:, 29_000:56_500]
    assert read(rows, "rtl_433", rate=RATE_HZ).claimed.tolist() == identities


@needs_rtl_433
def test_rtl_433_reads_no_configuration(oregon, tmp_path, monkeypatch):
    (tmp_path / ".config" / "rtl_433").mkdir(parents=True)
    for folder in (tmp_path, tmp_path / ".config" / "rtl_433"):
        (folder / "rtl_433.conf").write_text(f"protocol 0\noutput json:{tmp_path / 'leak'}\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert read(oregon[0][:65536], "rtl_433", rate=RATE_HZ).claimed.tolist() == oregon[1][:1]
    assert not (tmp_path / "leak").exists()


@needs_rtl_433
@pytest.mark.parametrize("run_s", [4096, 0.5])
def test_a_stream_gets_the_ids_that_a_file_does(oregon, run_s, monkeypatch):
    monkeypatch.setattr("radioprint.signals.claims.rtl_433._LONGEST_RUN_S", run_s)
    iq, identities = oregon
    found = read(iq, None, rate=RATE_HZ)
    found, parts = found[found.mode == "ook"], []
    with closing(StreamClaims("rtl_433", Tuning(RATE_HZ))) as claims:
        for row, piece in enumerate(iq.reshape(6, -1)):
            claims.hear(piece)
            parts.append(claims.claim(found[row : row + 1]))
        assert sum(map(len, parts))
        parts.append(claims.finish(found[:0]))
    assert Bursts.join(parts).claimed.tolist() == identities


def test_a_missing_rtl_433_is_named(presses, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt install rtl-433"):
        read(presses, "rtl_433")


@pytest.mark.parametrize("script", ["exit 3", "cat >/dev/null; exit 3"])
def test_an_rtl_433_that_dies_is_reported(presses, fake_rtl_433, script):
    fake_rtl_433(f"echo out of cheese >&2; {script}")
    with pytest.raises(InputError, match="status 3, saying: out of cheese"):
        read(presses, "rtl_433")


def test_the_first_of_two_decoders_names_a_burst_but_two_ids_of_one_model_do_not(
    presses, fake_rtl_433
):
    heard = [(0.6, "A", 1), (0.6, "B", 7), (1.256, "A", 1), (1.256, "A", 2)]
    lines = [json.dumps({"time": f"@{t}s", "model": m, "id": i}) for t, m, i in heard]
    fake_rtl_433("cat >/dev/null\n" + "\n".join(f"echo '{line}'" for line in lines))
    assert read(presses, "rtl_433").claimed.tolist() == ["A/1", None, None]


@pytest.mark.parametrize(
    "log",
    [
        '{"time" : "@0.600s", "model" : "M", "id" : 1}\n'
        '{"time" : "@1.912s", "model" : "M", "id" : 2}',
        '{"time":"2026-01-01T12:00:00.7Z","claimed":"M/1"}\n{"time":1767268802.0001,"claimed":"M/2"}',
        '[{"time": 1.9, "claimed": "M/2"},\n {"time": 0.6, "claimed": "M/1"}]',
        "\ufeffTime;Claimed\r\n0,6;M/1\r\n\r\n1,95; M/2\r\n",
        "claimed,time,note\nM/1,2026-01-01 13:00:00.6+01:00,\nM/2,2026-01-01 12:00:01.9,x\n,5,\nM/",
    ],
)
def test_a_log_is_matched_by_time(presses, tmp_path, log):
    (tmp_path / "log").write_text(log, encoding="utf-8")
    assert read(presses, tmp_path / "log").claimed.tolist() == ["M/1", None, "M/2"]


@pytest.mark.parametrize(("repeats", "later"), [(1, None), (2, "M/2")])
def test_rtl_433s_whole_local_seconds_name_only_what_they_can(presses, tmp_path, repeats, later):
    heard = [(NOON, 1)] + [(NOON + 1, 2)] * repeats
    records = [
        {"time": time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(t)), "model": "M", "id": i}
        for t, i in heard
    ]
    (tmp_path / "log").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    assert read(presses, tmp_path / "log").claimed.tolist() == ["M/1", later, later]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (None, "No such file"),
        ("when,who\n1,a\n", "row 1: it is no record and no header"),
        ("time,claimed\n0.6,a\nnoon,b\n", "row 3: its time 'noon' is no time"),
        ('{"time": 1, "name": "a"}\n', "row 1: it has no claimed"),
        ("time,claimed\n2026-01-01T12:00:00Z,a\n", "no times to match"),
    ],
)
def test_a_log_that_cannot_be_used_says_why(presses, tmp_path, log, message):
    if log:
        (tmp_path / "log").write_text(log)
    with pytest.raises(InputError, match=message):
        read(replace(presses, start_time=None), tmp_path / "log")


def test_a_stream_waits_for_a_log_that_grows(presses, tmp_path):
    found, log = read(presses, None), tmp_path / "log"
    log.write_text("time,claimed\nnonsense,a\n")
    with closing(StreamClaims(log, Tuning(RATE_HZ))) as claims:
        assert not len(claims.claim(found))
        with log.open("a") as file:
            file.write(f"{NOON + 1.3},b\n{NOON + 1.9},unfini")
        assert claims.finish(found[:0]).claimed.tolist() == [None, "b", None]
