"""Pipes, replays and logs as the source of a watch."""

import io
import json
import os
import shutil
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from live import site
from live.mocks import RtlTcpServer, in_background, pieces, wait_until

from radioprint import Alert, Gallery, InputError, Verdicts, watch
from radioprint.simulate import Fleet


def verdicts_of(outputs):
    return Verdicts.join([each for each in outputs if isinstance(each, Verdicts)])


def as_bytes(iq, kind):
    values = np.rint(iq.view(np.float32) / np.abs(iq).max() * 60 + 127.5 * (kind == np.uint8))
    return values.astype(kind).tobytes()


def test_a_named_pipe_gives_what_its_file_would(cli, gallery, air, tmp_path):
    data, pipe = as_bytes(air.samples, np.uint8), tmp_path / "pipe_250ksps.cu8"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=(data,), daemon=True).start()
    result = cli("watch", gallery.path, pipe, "--format", "jsonl")
    rows = [row for row in map(json.loads, result.out.splitlines()) if "event" not in row]
    expected = gallery.identify(site.saved(tmp_path / "file.cu8", data))
    assert [(row["start"], row["nearest"]) for row in rows] == [
        (each.start, each.nearest) for each in expected
    ]
    assert "alerts: 1 stranger" in result.err


def test_results_depend_on_neither_chunks_nor_speed(gallery, air):
    def slowly():
        for piece in np.array_split(air.samples, 7):
            yield piece
            time.sleep(0.03)

    began = time.time()
    first, *others = (
        verdicts_of(watch(gallery, each)) for each in (air.samples, pieces(air.samples), slowly())
    )
    assert abs(first.time[0] - began) < 30
    for verdicts in (first, *others):
        assert np.diff(verdicts.time) == pytest.approx(np.diff(first.start) / 250e3, abs=1e-5)
        assert verdicts.score == pytest.approx(first.score, abs=1e-3)


def test_a_log_is_the_same_replayed_piped_or_identified(site_gallery, tmp_path):
    data = site.eventful(24, 48)
    identified = site_gallery.identify(site.saved(tmp_path / "later.csv", data))
    for source in (tmp_path / "later.csv", io.BytesIO(data)):
        watched = verdicts_of(watch(site_gallery, source))
        assert watched.time.tolist() == identified.time.tolist()
        assert watched.score == pytest.approx(identified.score, abs=1e-3)


def test_a_log_on_standard_input_outlives_a_bad_row_and_counts_spoofs(site_gallery):
    data = site.eventful(24, 30) + b"yesterday,26010000,3\n"
    words = [sys.executable, "-m", "radioprint", "watch", site_gallery.path, "-"]
    done = subprocess.run(words, input=data, capture_output=True)
    assert (done.returncode, done.stdout.count(b"ALERT")) == (0, 2)
    summary = done.stderr.decode().splitlines()[-1]
    assert " spoofed; alerts: 1 stranger, 1 spoof" in summary
    assert b"passed over" in done.stderr


def test_dated_recordings_are_replayed_in_time_order(gallery, fleet, tmp_path):
    for device, hour in [(0, 12), (1, 10), (2, 11)]:
        name = f"{device}_gqrx_20260105_{hour}0000_868100000_250000_fc.raw"
        fleet.air([device], day=4, count=2, duty=0.5).samples.tofile(tmp_path / name)
    rows = verdicts_of(watch(gallery, tmp_path)).rows()
    assert [(row["time"][:13], row["nearest"]) for row in rows[::2]] == [
        ("2026-01-05T10", "lora-001"),
        ("2026-01-05T11", "lora-002"),
        ("2026-01-05T12", "lora-000"),
    ]


@pytest.mark.parametrize("silence", [0, 100_001 * 2])
def test_the_wrong_sample_type_is_refused_before_any_verdict(gallery, air, silence):
    outputs, data = [], bytes(silence) + as_bytes(air.samples, np.int8)
    with pytest.raises(InputError, match="try --dtype cs8"):
        outputs.extend(watch(gallery, io.BytesIO(data), dtype="cu8"))
    assert outputs == []
    assert len(verdicts_of(watch(gallery, io.BytesIO(data), dtype="cs8"))) == len(air.annotations)


def test_swapped_samples_are_noticed_and_put_right(gallery, air, caplog):
    swapped = (air.samples.imag + 1j * air.samples.real).astype(np.complex64)
    corrected = verdicts_of(watch(gallery, swapped, swap_iq=True))
    assert corrected.score == pytest.approx(verdicts_of(watch(gallery, air.samples)).score)
    assert "--swap-iq" not in caplog.text
    list(watch(gallery, swapped))
    assert caplog.text.count("pass --swap-iq") == 1


def test_rtl_433_gives_a_streams_bursts_their_identities(real_data, tmp_path):
    if not shutil.which("rtl_433"):
        pytest.skip("rtl_433 is not installed")
    files = sorted((real_data / "ism-433" / "same-model").glob("*.data"))[:6]
    options = {"dtype": "cu8", "rate": "250k", "signal": "generic", "claims": "rtl_433"}
    stream = io.BytesIO(b"".join(file.read_bytes() for file in files))
    outputs = watch(tmp_path / "new.gallery", stream, learn=True, **options)
    claimed = [who for each in outputs if isinstance(each, Verdicts) for who in each.claimed]
    assert {each.split("/")[1] for each in claimed if each} == {"224", "240", "248"}


def test_rtl_tcp_is_tuned_to_1090_mhz_for_adsb(tmp_path):
    options = {"signal": "adsb", "rate": "2.4M", "learn": True}
    with RtlTcpServer(b"") as server, watch(tmp_path / "new.gallery", server.url, **options):
        wait_until(lambda: server.commands)
    assert (server.commands[0][1], server.commands[0][2]) == (1_090_000_000, 2_400_000)


def test_a_stream_begins_a_gallery_after_a_long_silence(tmp_path):
    air = Fleet.of("adsb", seed=1).air(range(3), day=0, count=40, duty=0.05)
    noise = np.random.default_rng(0).normal(0, 1e-3, 2 * 4_300_000).astype("f4").view("c8")
    options = {"signal": "adsb", "rate": air.sample_rate_hz, "learn": True}
    outputs = list(watch(tmp_path / "sky.gallery", [noise, air.samples], **options))
    learned = [each.device for each in outputs if getattr(each, "event", "") == "learned"]
    assert sorted(learned) == sorted(Gallery(tmp_path / "sky.gallery").devices)
    claimed = [who for each in outputs if isinstance(each, Verdicts) for who in each.claimed]
    assert (set(learned), len(claimed)) == (set(claimed) - {None}, len(air.annotations))


def test_what_is_learned_takes_effect_within_a_replay(real_data, tmp_path):
    (recording,) = (real_data / "adsb-modes1").glob("*.bin")
    options = {"signal": "adsb", "rate": "2M", "dtype": "cu8", "learn": True}
    outputs = list(watch(tmp_path / "sky.gallery", recording, **options))
    assert [each.device for each in outputs if getattr(each, "event", "") == "learned"] == [
        "4D2023"
    ]
    named = [who for each in outputs if isinstance(each, Verdicts) for who in each.device]
    assert named[100:].count("4D2023") > len(named[100:]) / 2 > 0


def test_a_site_is_learned_across_restarts_and_then_guarded(tmp_path):
    def events(data):
        options = {"signal": "log", "learn": True, "history": tmp_path / "site.db"}
        outputs = watch(tmp_path / "site.gallery", io.BytesIO(data), **options)
        return [(e.event, e.device) for e in outputs if isinstance(e, Alert) and e.device]

    learning = [
        event for hour in range(0, 24, 6) for event in events(site.log(range(4), hour, hour + 6))
    ]
    assert sorted(learning) == [("learned", site.address(node)) for node in range(4)]
    clone = site.uplinks(6.5, 24, 30, posing_as=1)
    assert events(site.log(range(4), 24, 30, clone)) == [("spoof", site.address(1))]


def test_a_reference_cancels_a_receivers_clock_that_keeps_jumping(site_gallery):
    jumps_hz = np.random.default_rng(0).uniform(-2000, 2000, 24)
    rows = [
        (time, identity, hz + jumps_hz[int(time % 86_400 // 7200)])
        for node in range(2)  # too few to show by themselves that they moved together
        for time, identity, hz in site.uplinks(node, 24, 48)
    ]
    data = site.log([], 0, 0, rows)
    plain, steadied = (
        list(watch(site_gallery, io.BytesIO(data), reference=reference))
        for reference in (None, site.address(0))
    )
    named = [np.mean(v.device == v.claimed) for v in map(verdicts_of, (plain, steadied))]
    assert named[1] > 0.75 and named[0] < 0.2
    assert not any(isinstance(each, Alert) for each in steadied)


def test_a_claim_follows_a_rename_and_strangers_move_no_device(own_gallery, fleet):
    outlet, inlet = os.pipe()
    with os.fdopen(outlet, "rb", 0) as source, os.fdopen(inlet, "wb") as sender:
        watching = watch(own_gallery, source, dtype="cf32", claim="lora-000")

        def after(device, total):
            sender.write(fleet.air([device], 4, 6, duty=0.5).samples.tobytes() + bytes(2_000_000))
            sender.flush()
            wait_until(lambda: sum(watching.status()["bursts"].values()) == total)
            return watching.status()["devices"][0]

        with in_background(watching):
            before = after(0, 6)
            own_gallery.rename("lora-000", "gate")
            wait_until(lambda: watching.status()["devices"][0]["device"] == "gate")
            later = after(20, 12)
    assert (before["state"], later["state"]) == ("seen", "spoofed")
    assert all(later[key] == before[key] for key in ("last_seen", "bursts", "score", "trend"))
