import base64
import json
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radioprint import InputError, extract, inspect
from radioprint.signals import Bursts, Reading, read_bursts
from radioprint.signals.log import Log, LogStream
from radioprint.signals.raw import Raw

NOON = 1706702400.0  # 2024-01-31 12:00 UTC
HEADER = "time,claimed,cfo_hz,channel_hz,snr_db,level_db,sf"
ROWS = [
    "2024-01-31T12:00:00Z,gate,476.5,868300000,15.0,-76.0,12",
    "2024-01-31T12:00:30Z,pump,-1200,868100000,-5.5,-110.0,7",
    "2024-02-01T12:00:00Z,gate,90000,868100000,,,",
]


def bursts_in(path, **options):
    reading = Reading.of(**options)
    recordings = reading.recordings(path)
    return Bursts.join(list(reading.bursts(recordings, reading.new_front_end(recordings))))


@pytest.fixture
def log(tmp_path):
    def write(*lines, name="log.csv", encoding="utf-8", ending="\n"):
        (tmp_path / name).write_bytes("".join(line + ending for line in lines).encode(encoding))
        return tmp_path / name

    return write


def assert_are_the_rows(bursts):
    assert bursts.claimed.tolist() == bursts.origin.label.tolist() == ["gate", "pump", "gate"]
    assert (bursts.origin.time - NOON).tolist() == [0, 30, 86400]
    assert bursts.features.tolist() == [[476.5], [-1200], [90000]]
    assert bursts.details["channel_hz"].tolist() == [868.3e6, 868.1e6, 868.1e6]


def rxpk(frame=b"\x40\x78\x56\x34\x12" + bytes(8), **fields):
    usual = {"tmst": 1_000_000, "freq": 868.1, "stat": 1, "datr": "SF9BW125", "foff": -124}
    return json.dumps({"rxpk": [usual | {"data": base64.b64encode(frame).decode()} | fields]})


def test_a_row_is_a_burst_and_a_day_is_a_capture(log):
    bursts = bursts_in(log(HEADER, *ROWS))
    assert_are_the_rows(bursts)
    assert bursts.residual.shape == (3, 0) and bursts.usable.all()
    assert bursts.noise[1] > 3 * bursts.noise[0] and np.isfinite(bursts.noise).all()
    assert [each.day for each in bursts.origin.recording] == ["2024-01-31"] * 2 + ["2024-02-01"]
    assert len(set(bursts.origin.capture)) == 2


def test_rows_are_sorted_and_repeats_dropped_across_files(log, tmp_path):
    log(HEADER, ROWS[2], ROWS[0], ROWS[2], name="a.csv")
    log(HEADER, ROWS[1], HEADER, ROWS[0], name="b.csv")
    bursts = bursts_in(tmp_path)
    assert_are_the_rows(bursts)
    assert bursts.start.tolist() == [1, 0, 0]


def test_overlapping_records_without_dates_are_repeats_too(log, tmp_path):
    records = [rxpk(tmst=tmst) for tmst in (2**32 - 5, 7, 900)]
    log(*records[:2], name="a.log")
    log(*records[1:], name="b.log")
    assert len(bursts_in(tmp_path)) == 3


def test_one_packet_at_two_receivers_is_no_repeat(log):
    bursts = bursts_in(log(f"{HEADER},receiver", f"{ROWS[0]},roof", f"{ROWS[0]},mast"))
    assert bursts.origin.receiver.tolist() == ["roof", "mast"]
    assert len(set(bursts.origin.capture)) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spreadsheets_file_reads_the_same(log, encoding):
    lines = [
        "Gateway log;;;",
        "",
        "Channel (Hz); Claimed ;CFO Hz;Time",
        "868.300.000;gate ;476,5;31.01.2024 12:00:00",
        ";;;",
        '8,681E+08;"pump";\u22121 200;2024/1/31 12:00:30 PM',
        "868100000;gate;90000;1706788800000;;",
    ]
    assert_are_the_rows(bursts_in(log(*lines, name="log.txt", encoding=encoding, ending="\r\n")))


def test_json_lines_read_the_same(log):
    records = [dict(zip(HEADER.split(","), row.split(","), strict=True)) for row in ROWS]
    records[1] |= {"cfo_hz": -1200, "time": NOON + 30, "sf": None}
    assert_are_the_rows(bursts_in(log(*map(json.dumps, records), "", name="log.jsonl")))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["time,claimed,offset"], "row 1: it has no column cfo_hz"),
        (["a,b,c", "1,2,3"], "needs the columns time, claimed, cfo_hz"),
        ([HEADER, ROWS[0], ROWS[1].replace("-1200", "abc")], "row 3: cfo_hz 'abc' is no number"),
        ([HEADER, ROWS[1].replace("-1200", "inf")], "row 2: cfo_hz 'inf'"),
        ([HEADER, ROWS[1].replace("-1200", '"1,200"')], "decimal comma or a thousands mark"),
        ([HEADER, ROWS[0].replace("476.5", "476,5")], "row 2: it has more cells"),
        ([HEADER, ROWS[0].replace("868300000", "868.3")], "row 2: channel_hz '868.3'"),
        ([HEADER, "01/02/2024 12:00:00,gate,1"], "row 2: time .* day or its month first"),
        (['{"time": 1706702400, "claimed": "a"}'], "row 1: it has no cfo_hz"),
        ([rxpk(), '{"rxpk": [{'], "row 2: it is not JSON"),
        ([rxpk(foff=None)], "SX1302"),
    ],
)
def test_a_bad_log_is_refused_with_its_row(log, lines, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        bursts_in(log(*lines))


def test_a_log_that_breaks_off_is_read_up_to_there(log, caplog):
    path = log(HEADER, *ROWS)
    path.write_text(path.read_text() + "2024-02-01T12:0")
    assert_are_the_rows(bursts_in(path))
    assert "row 5" in caplog.text


def test_only_a_sound_uplink_or_join_claims_an_identity(log):
    join = bytes(9) + bytes(range(1, 9)) + bytes(6)
    downlink = b"\x60\x78\x56\x34\x12" + bytes(8)
    records = [
        rxpk(),
        rxpk(join, tmst=2),
        rxpk(downlink, tmst=3),
        rxpk(stat=-1),
        rxpk(stat=0, tmst=5),
    ]
    bursts = bursts_in(log(*records, name="up.json"))
    assert bursts.claimed.tolist() == ["12345678", "0807060504030201", None, None, None]
    assert bursts.changing.tolist() == [True, False, False, False, False]
    assert bursts.usable.tolist() == [True, True, True, False, True]
    assert (bursts.features[0, 0], bursts.details["channel_hz"][0]) == (-124, 868.1e6)


def test_a_forwarders_output_is_dated_by_its_reports_and_its_counter(log):
    lines = [
        "INFO: [main] concentrator started, packet can now be received",
        "##### 2024-01-31 12:00:00 GMT #####",
        f"JSON up: {rxpk(tmst=2**32 - 1_000_000)}",
        f"JSON up: {rxpk(tmst=1_500_000)}",
        'JSON up: {"stat":{"time":"2024-01-31 15:00:00 GMT"}}',
        f"JSON up: {rxpk(tmst=7_000_000)}",
        f"JSON up: {rxpk(time='2024-01-31T16:00:00.25Z')}",
    ]
    bursts = bursts_in(log(*lines, name="forwarder"))
    assert bursts.origin.time - NOON == pytest.approx([0, 2.5, 3 * 3600, 4 * 3600 + 0.25], abs=1e-5)


@given(st.integers(1, 200))
def test_a_stream_gives_what_a_file_does_in_any_pieces(size):
    data = "\n".join([HEADER, ROWS[1], ROWS[0], ROWS[1], ROWS[2]]).encode("utf-8-sig")
    stream = LogStream("input", Log(1, None))
    parts = [stream.feed(data[first : first + size]) for first in range(0, len(data), size)]
    assert_are_the_rows(Bursts.join([*parts, stream.finish()]))


def test_a_stream_outlives_a_bad_row_and_holds_none_for_long(caplog, monkeypatch):
    stream = LogStream("input", Log(1, None))
    stream.feed(f"{HEADER}\nnoon,gate,1\n{ROWS[0]}\n".encode())
    later = time.monotonic() + 3
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert stream.feed(b"").claimed.tolist() == ["gate"]
    assert "input, row 2: time 'noon'" in caplog.text


def test_logs_and_samples_are_not_mixed_up(log, tmp_path):
    path = log(HEADER, *ROWS)
    with pytest.raises(InputError, match="signal raw needs samples"):
        list(read_bursts(Reading().recordings(path), Raw(1e6, None)))
    with pytest.raises(InputError, match="signal log needs a log"):
        inspect(np.exp(1j * np.arange(99)), signal="log")
    with pytest.raises(InputError, match="no samples to cut out"):
        extract(path, tmp_path / "out")


def test_the_real_gateways_log(real_data):
    (seen,) = inspect(real_data / "lora-lyon")
    assert (seen.signal, seen.bursts, len(seen.labels)) == ("log", 47_690, 5)
