"""Servers on loopback that stand in for radios, and for the services that a watch reports to."""

import json
import shutil
import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import zmq
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

LOOPBACK = "127.0.0.1"
PATIENCE_S = 30
GREETING = struct.pack(">4sII", b"RTL0", 5, 29)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


@contextmanager
def in_background(watching):
    """The outputs of a watch, as they come."""
    outputs = []
    thread = threading.Thread(target=outputs.extend, args=(watching,))
    thread.start()
    try:
        yield outputs
    finally:
        watching.stop()
        thread.join()


def pieces(data, sizes=(1, 7, 4093, 2, 65537)):
    position = 0
    while position < len(data):
        for size in sizes:
            yield data[position : position + size]
            position += size


@contextmanager
def closed_port():
    """A port that is ours, and refuses connections."""
    with socket.socket() as reserved:
        reserved.bind((LOOPBACK, 0))
        yield reserved.getsockname()[1]


class RtlTcpServer:
    """Sends one payload a connection, in odd pieces; then closes it or falls silent."""

    def __init__(self, *payloads, stall=False, greeting=GREETING, commands=5):
        self._listener = socket.create_server((LOOPBACK, 0))
        self.url = f"rtl_tcp://{LOOPBACK}:{self._listener.getsockname()[1]}"
        self.commands, self.connected_at, self._stalled = [], [], []
        arguments = (payloads, stall, greeting, commands)
        threading.Thread(target=self._serve, args=arguments, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        for each in (self._listener, *self._stalled):
            each.close()

    def _serve(self, payloads, stall, greeting, commands):
        with suppress(OSError):
            for payload in payloads:
                client, _ = self._listener.accept()
                self.connected_at.append(time.monotonic())
                for piece in pieces(greeting, (5, 7)):
                    client.sendall(piece)
                received = client.recv(5 * commands, socket.MSG_WAITALL)
                self.commands.append(dict(struct.iter_unpack(">BI", received)))
                for piece in pieces(payload):
                    client.sendall(piece)
                self._stalled.append(client) if stall else client.close()


@contextmanager
def zmq_sink(kind, port="*"):
    """A bound socket and its address. An XPUB stands for PUB: it tells when it has a listener."""
    with zmq.Context() as context, context.socket(kind) as sink:
        sink.linger = sink.sndtimeo = sink.rcvtimeo = 1000 * PATIENCE_S
        sink.bind(f"tcp://{LOOPBACK}:{port}")
        yield sink, sink.last_endpoint.decode().replace("tcp", "zmq")


def symbol(text):
    return struct.pack(">BH", 2, len(text)) + text


def tagged(samples, offset, values=()):
    """A message as GNU Radio sends it with tags on; each serialised value makes one tag."""
    tags = [struct.pack("<Q", offset) + symbol(b"key") + value + b"\x01" for value in values]
    return struct.pack("<HBQQ", 0x5FF0, 1, offset, len(tags)) + b"".join(tags) + samples


@contextmanager
def mosquitto(folder, port, settings="allow_anonymous true"):
    program = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")
    if program is None:
        pytest.skip("mosquitto is not installed")
    config = folder / "mosquitto.conf"
    config.write_text(f"listener {port} {LOOPBACK}\nmax_queued_messages 0\n{settings}\n")
    with subprocess.Popen([program, "-c", config], stderr=subprocess.PIPE, text=True) as broker:
        try:
            assert any("running" in line for line in broker.stderr)
            yield broker
        finally:
            broker.kill()


@contextmanager
def webhook(*statuses):
    """An Apprise address, and the JSON that was posted to it; answers `statuses`, then 200."""
    posts, answers = [], iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(next(answers, 200))
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"json://{LOOPBACK}:{server.server_port}/secret-token", posts
        finally:
            server.shutdown()


def free_port():
    with closed_port() as port:
        return port


@contextmanager
def subscription(port, topic="#"):
    """The list of (topic, payload) that the broker hands to a subscriber."""
    messages, subscribed = [], threading.Event()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda _c, _d, message: messages.append((message.topic, message.payload))
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect(LOOPBACK, port)
    client.subscribe(topic)
    client.loop_start()
    try:
        assert subscribed.wait(PATIENCE_S)
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()
