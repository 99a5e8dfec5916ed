"""Who a packet says that it is from, in LoRaWAN and in Meshtastic."""

from collections.abc import Sequence
from dataclasses import dataclass

LORAWAN_SYNC, MESHTASTIC_SYNC, PRIVATE_SYNC = 0x34, 0x2B, 0x12

_JOIN_REQUEST, _REJOIN_REQUEST = 0x00, 0xC0
_DATA_UPLINKS = (0x40, 0x80)
_DOWNLINKS = (0x20, 0x60, 0xA0)
_SHORTEST_DATA_FRAME = 12
_DEV_EUI_AT = {(_JOIN_REQUEST, 23): 9, (_REJOIN_REQUEST, 19): 5, (_REJOIN_REQUEST, 24): 10}
"""By a frame's first byte and its length."""
_MESHTASTIC_HEADER = 16
_VIA_MQTT = 0x10


@dataclass(frozen=True)
class Identity:
    """A sender's own name."""

    text: str
    changing: bool = False


def sender_of(payload: bytes, sync: Sequence[int], sf: int) -> Identity | None:
    """The sender that a payload names, if that is the radio which sent it.

    `sync` holds the two symbols of the sync word.
    """
    if _carries(sync, MESHTASTIC_SYNC, sf):
        return _meshtastic_sender(payload)
    return lorawan_sender(payload) if _is_lorawan(sync, sf) else None


def is_downlink(payload: bytes, sync: Sequence[int], sf: int) -> bool:
    """Whether this is a LoRaWAN gateway's frame, which is sent with its chirps inverted."""
    long_enough = len(payload) >= _SHORTEST_DATA_FRAME
    return _is_lorawan(sync, sf) and long_enough and payload[0] in _DOWNLINKS


def sync_symbols(sync_word: int, sf: int) -> tuple[int, int]:
    """The two symbols that carry a sync word."""
    high, low = divmod(sync_word, 16)
    return 8 * high % (1 << sf), 8 * low % (1 << sf)


def _carries(sync: Sequence[int], sync_word: int, sf: int) -> bool:
    """Some radios send a nibble over 7 as a negative number, which agrees in seven bits."""
    return tuple((each + 4) // 8 * 8 % min(1 << sf, 128) for each in sync) == sync_symbols(
        sync_word, sf
    )


def _is_lorawan(sync: Sequence[int], sf: int) -> bool:
    """Gateways use the private word at SF5 and SF6, where the public one hardly fits."""
    return _carries(sync, LORAWAN_SYNC, sf) or (sf < 7 and _carries(sync, PRIVATE_SYNC, sf))


def lorawan_sender(frame: bytes) -> Identity | None:
    """The DevAddr of an uplink, or the DevEUI of a request to join."""
    if len(frame) < _SHORTEST_DATA_FRAME:
        return None
    if frame[0] in _DATA_UPLINKS and len(frame) >= _SHORTEST_DATA_FRAME + (frame[5] & 15):
        return Identity(_hex(frame[1:5]), changing=True)
    first = _DEV_EUI_AT.get((frame[0], len(frame)))
    return Identity(_hex(frame[first : first + 8])) if first else None


def _meshtastic_sender(packet: bytes) -> Identity | None:
    """A relay keeps the sender's number, but spends a hop or writes in its own last byte."""
    if len(packet) < _MESHTASTIC_HEADER:
        return None
    sender, flags, relay = packet[4:8], packet[12], packet[15]
    hops_left, hops_given = flags & 7, flags >> 5
    # Older firmware leaves the relay's byte at 0, and the oldest the hops given too.
    own = relay == (sender[0] or 0xFF) if relay else hops_given > 0
    if not own or hops_left != hops_given or flags & _VIA_MQTT or sender in (bytes(4), b"\xff" * 4):
        return None
    return Identity(f"!{_hex(sender).lower()}")


def _hex(little_endian: bytes) -> str:
    return little_endian[::-1].hex().upper()
