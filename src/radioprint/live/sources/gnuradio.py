"""GNU Radio's ZMQ PUB and PUSH sinks."""

from collections.abc import Generator, Iterator

import zmq
from zmq.utils.monitor import recv_monitor_message

from radioprint import recordings
from radioprint.live.address import Address
from radioprint.live.sources.gnuradio_tags import ItemOffsets, strip_header
from radioprint.live.sources.stream import POLL_S, Delivery, SampleStream

_ENDINGS = zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
_POLL_MS = round(1000 * POLL_S)
_NEVER_MS = 3_600_000  # -1 would do, but it also discards the messages that are still unread


class GnuRadio(SampleStream):
    """Finds out by itself which sink it is talking to, and whether tags are on.

    A ZMQ handshake fails between sockets that do not pair up. PULL is tried first: a PUSH sink
    then never meets a wrong peer to which it could hand samples, and a PUB sink sends nothing
    before a subscription anyway.
    """

    def __init__(self, address: Address, sample_type: str) -> None:
        self.name, self.sample_type = f"zmq://{address}", sample_type
        self._address = address
        self._sample_bytes = recordings.sample_type(sample_type).bytes_per_sample

    def deliveries(self) -> Generator[Delivery, None, None]:
        with zmq.Context() as context:
            for kind in (zmq.PULL, zmq.SUB):
                self.can_wait = kind == zmq.PULL
                with context.socket(kind) as sink:
                    if (yield from self._listen(sink)):
                        return
        raise ConnectionError("no ZMQ PUB or PUSH sink answers")

    def _listen(self, sink: zmq.Socket) -> Generator[Delivery, None, bool]:
        """Yield messages until the connection ends; return whether the handshake succeeded."""
        sink.linger, sink.reconnect_ivl = 0, _NEVER_MS
        sink.ipv6 = ":" in self._address.host
        if sink.type == zmq.SUB:
            sink.subscribe(b"")
        with sink.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | _ENDINGS) as monitor:
            try:
                sink.connect(f"tcp://{self._address}")
                while not monitor.poll(_POLL_MS):
                    yield Delivery()
                if recv_monitor_message(monitor)["event"] & _ENDINGS:
                    return False
                yield from self._messages(sink, monitor)
                return True
            except zmq.ZMQError as error:
                raise ConnectionError(str(error)) from error
            finally:
                sink.disable_monitor()

    def _messages(self, sink: zmq.Socket, monitor: zmq.Socket) -> Iterator[Delivery]:
        sink.rcvtimeo = _POLL_MS
        offsets, tagged = ItemOffsets(self._sample_bytes), False
        while True:
            try:
                message = sink.recv_multipart()[-1]  # a PUB key comes as a first frame
            except zmq.Again:
                yield from offsets.release()
                if monitor.poll(0) and not sink.poll(0):
                    return
                yield Delivery()
                continue
            # Samples can begin like a header by chance, but they will not go on to parse as one.
            if items := strip_header(message):
                tagged = True
                yield from offsets.place(*items)
            elif not tagged:  # else it is damaged, and the next offset counts its samples as lost
                yield Delivery(message)
