import io
import os
import struct
import time
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st
from live.mocks import (
    LOOPBACK,
    PATIENCE_S,
    RtlTcpServer,
    closed_port,
    pieces,
    symbol,
    tagged,
    wait_until,
    zmq_sink,
)

from radioprint.errors import InputError
from radioprint.live import reader as reader_module
from radioprint.live.reader import StreamReader
from radioprint.live.sources import open_stream
from radioprint.live.sources.gnuradio_tags import strip_header
from radioprint.signals import Tuning

TUNING = Tuning(250e3, 868.1e6)
DATA = np.random.default_rng(0).bytes(400_000)
EVERY_KIND_OF_VALUE = [
    b"\x00",
    b"\x06",
    symbol(b"rx_time"),
    struct.pack(">Bi", 3, -5),
    struct.pack(">Bdd", 5, 1.0, 2.0),
    struct.pack(">Bq", 13, -7),
    struct.pack(">BIBQBd", 12, 2, 11, 1_700_000_000, 4, 0.25),
    b"\x09\x07" + symbol(b"a") + b"\x01\x06",
    struct.pack(">BI", 8, 2) + b"\x00\x07\x00\x01",
    struct.pack(">BBIB", 10, 10, 3, 1) + bytes(1 + 3 * 8),
    b"\x07\x00" * 5000 + b"\x06",
]


@contextmanager
def receiving(stream, sample_bytes, *, tuning=TUNING, stall_s=PATIENCE_S, **options):
    reader = StreamReader(open_stream(stream, tuning, **options), sample_bytes, 250e3, stall_s)
    reader.start()
    try:
        yield reader
    finally:
        reader.stop()


def stretches(reader, until):
    """The unbroken stretches received, as {first sample: bytes}, up to sample `until`."""
    found, last = {}, None
    while last is None or last.stop < until:
        chunk = reader.backlog.take(PATIENCE_S)
        assert chunk is not None, reader.failure
        if last is None or not chunk.follows(last):
            data = found.setdefault(chunk.start, bytearray())
        data += chunk.data
        last = chunk
    return found


@pytest.fixture
def small_backlog(monkeypatch):
    monkeypatch.setattr(reader_module, "_LOCAL_BACKLOG_BYTES", 20_000)
    monkeypatch.setattr(reader_module, "_NETWORK_BACKLOG_BYTES", 20_000)


class Trickle(io.RawIOBase):
    def __init__(self, data):
        self._pieces = pieces(data, (1, 7, 4093))

    def read(self, _size):
        return next(self._pieces, b"")


def test_a_pipe_waits_for_a_slow_reader_and_loses_nothing(small_backlog):
    with receiving(Trickle(DATA + b"cut"), 8, stall_s=0.15, dtype="cf32") as reader:
        time.sleep(0.2)
        assert reader.backlog.samples * 8 < 30_000
        reader.check_silence()
        assert reader.health.state == "receiving"
        assert stretches(reader, len(DATA) // 8) == {0: DATA}
        wait_until(lambda: reader.backlog.exhausted)
    assert (reader.health.dropped_samples, reader.failure) == (0, None)


def test_rtl_tcp_is_tuned_and_its_samples_arrive_whole():
    with RtlTcpServer(DATA) as server, receiving(server.url, 2, gain_db=-1.0) as reader:
        assert stretches(reader, len(DATA) // 2) == {0: DATA}
    assert server.commands == [{1: 868_100_000, 2: 250_000, 3: 1, 4: 2**32 - 10, 8: 0}]


def test_a_silent_pipe_is_reported_and_goes_on(caplog):
    caplog.set_level("INFO")
    outlet, inlet = os.pipe()
    with os.fdopen(outlet, "rb") as pipe, receiving(pipe, 2, stall_s=0.2, dtype="cu8") as reader:
        for stalls in (1, 2):
            os.write(inlet, DATA[:100])
            wait_until(lambda: reader.health.samples == 50 * stalls)  # noqa: B023
            wait_until(lambda: reader.check_silence() or reader.health.state == "stalled")
            reader.check_silence()
            assert caplog.text.count("no samples for 0.2 s") == stalls
        os.close(inlet)
        assert stretches(reader, 100) == {0: DATA[:100] * 2}
    assert caplog.text.count("arriving again") == 1


@pytest.mark.parametrize("stall", [False, True])
def test_rtl_tcp_reconnects_and_forgets_half_a_sample(stall, caplog):
    with (
        RtlTcpServer(DATA[:1001], DATA, stall=stall) as server,
        receiving(server.url, 2, stall_s=0.5 if stall else PATIENCE_S) as reader,
    ):
        assert stretches(reader, 500 + len(DATA) // 2) == {0: DATA[:1000], 500: DATA}
    assert reader.health.reconnects == 1
    assert server.commands[0] == server.commands[1]
    assert ("no samples for 0.5 s" if stall else "closed") in caplog.text


def test_pauses_between_fruitless_connections_grow():
    with RtlTcpServer(*[b""] * 4) as server, receiving(server.url, 2):
        wait_until(lambda: len(server.connected_at) == 4)
    pauses_s = [later - earlier for earlier, later in pairwise(server.connected_at)]
    assert np.all(np.array(pauses_s) >= [0.25, 0.5, 1.0])


@pytest.mark.parametrize("scheme", ["rtl_tcp", "zmq"])
def test_an_absent_server_is_reported_once_and_waited_for(scheme, caplog):
    with closed_port() as port, receiving(f"{scheme}://{LOOPBACK}:{port}", 2) as reader:
        wait_until(lambda: reader.health.problem)
        time.sleep(0.4)
        assert reader.health.state == "connecting"
    assert caplog.text.count("reconnecting") == 1


def test_another_kind_of_server_is_an_error():
    with RtlTcpServer(b"", greeting=b"HTTP/1.1 400") as server, receiving(server.url, 2) as reader:
        wait_until(lambda: reader.backlog.exhausted)
    assert "not an rtl_tcp server" in str(reader.failure)


def test_a_full_backlog_drops_samples_and_counts_every_one(small_backlog, caplog):
    with RtlTcpServer(DATA, stall=True) as server, receiving(server.url, 2) as reader:
        wait_until(lambda: reader.backlog.samples + reader.health.dropped_samples == len(DATA) // 2)
        ((start, kept),) = stretches(reader, len(DATA) // 2).items()
    assert start == reader.health.dropped_samples > 0
    assert kept == DATA[2 * start :]
    assert "dropped" in caplog.text


@pytest.mark.parametrize("tags", [False, True])
@pytest.mark.parametrize("kind", [zmq.XPUB, zmq.PUSH])
def test_zmq_sinks_need_no_telling_apart(kind, tags):
    with zmq_sink(kind) as (sink, url), receiving(url, 8) as reader:
        key = [b"filter key"] if kind == zmq.XPUB and sink.recv() else []
        offset = 10**10
        for piece in pieces(DATA, (8, 4104, 65528)):
            values = EVERY_KIND_OF_VALUE[: offset % 12]
            sink.send_multipart([*key, tagged(piece, offset, values) if tags else piece])
            offset += len(piece) // 8
        assert stretches(reader, len(DATA) // 8) == {0: DATA}
    assert reader.health.dropped_samples == 0


def test_tag_offsets_reveal_lost_and_damaged_messages():
    with zmq_sink(zmq.PUSH) as (sink, url), receiving(url, 8) as reader:
        sink.send(tagged(DATA[:800], 5000))
        sink.send(tagged(DATA[:800], 5100, [b"\x63"]))
        sink.send(tagged(DATA[:80], 5300))
        sink.send(tagged(DATA[:8], 0))  # the flow graph started again
        assert stretches(reader, 311) == {0: DATA[:800], 300: DATA[:80], 310: DATA[:8]}
    assert reader.health.dropped_samples == 200


@pytest.mark.parametrize(("dtype", "item_bytes"), [("cf32", 8 * 64), ("cf32", 4), ("cs16", 2)])
def test_tag_offsets_count_items(dtype, item_bytes):
    """Vectors, and interleaved values whose messages begin and end inside a sample."""
    size = {"cf32": 8, "cs16": 4}[dtype]
    edges = np.cumsum([1, 7, 4, 9, 6, 11, 5, 3]) * item_bytes
    with zmq_sink(zmq.PUSH) as (sink, url), receiving(url, size, dtype=dtype) as reader:
        for first, stop in pairwise(edges):
            if first != edges[4]:
                sink.send(tagged(DATA[first:stop], first // item_bytes))
        (first, _, _, _, _, resumed, _, _), whole = -(-edges // size), edges // size
        assert stretches(reader, whole[-1] - first) == {
            0: DATA[first * size : whole[4] * size],
            resumed - first: DATA[resumed * size : whole[-1] * size],
        }
    assert reader.health.dropped_samples == resumed - whole[4]


def test_zmq_finds_a_sink_that_comes_back_as_the_other_kind():
    with zmq_sink(zmq.PUSH) as (first, url), receiving(url, 8) as reader:
        first.send(DATA)
        first.context.destroy()
        assert stretches(reader, len(DATA) // 8) == {0: DATA}
        with zmq_sink(zmq.XPUB, url.rpartition(":")[2]) as (second, _):
            second.recv()
            second.send(DATA[:80])
            assert stretches(reader, len(DATA) // 8 + 10) == {len(DATA) // 8: DATA[:80]}
    assert reader.health.reconnects == 1


@pytest.mark.parametrize("value", EVERY_KIND_OF_VALUE, ids=lambda value: value[:3].hex())
def test_every_kind_of_tag_is_stepped_over(value):
    assert strip_header(tagged(b"samples!", 42, [value, value])) == (b"samples!", 42)
    assert strip_header(tagged(b"", 42, [value])[:-1]) is None


@given(st.integers(0, 2**32))
def test_samples_that_begin_like_a_header_stay_samples(seed):
    iq = np.random.default_rng(seed).standard_normal(512, np.float32)
    assert strip_header(b"\xf0\x5f\x01" + iq.tobytes()[3:]) is None


@pytest.mark.parametrize(
    ("stream", "options", "advice"),
    [
        (f"http://{LOOPBACK}:0", {}, "rtl_tcp://HOST:PORT"),
        (f"rtl_tcp://{LOOPBACK}", {}, "rtl_tcp://HOST:PORT"),
        (f"zmq://{LOOPBACK}:99999", {}, "zmq://HOST:PORT"),
        (f"rtl_tcp://{LOOPBACK}:0", {"dtype": "cf32"}, "always sends cu8"),
        (f"rtl_tcp://{LOOPBACK}:0", {"gain_db": float("nan")}, "--gain"),
        (f"rtl_tcp://{LOOPBACK}:0", {"tuning": Tuning(500e3, 868e6)}, "--rate"),
        (f"rtl_tcp://{LOOPBACK}:0", {"tuning": Tuning(250e3)}, "pass --frequency"),
        (f"rtl_tcp://{LOOPBACK}:0", {"tuning": Tuning(1e6, 5e9)}, "--frequency"),
        (io.BytesIO(), {}, "--dtype"),
    ],
)
def test_bad_settings_are_refused_before_anything_connects(stream, options, advice):
    with pytest.raises(InputError, match=advice):
        open_stream(stream, **{"tuning": TUNING} | options)
