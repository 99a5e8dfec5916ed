"""The bits of a packet, against another project's encoder."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lora_phy import LoRaTransmitter

from radioprint.signals.lora import Header, encode
from radioprint.signals.lora.coding import read_header, read_payload, with_data_rate
from radioprint.signals.lora.identity import Identity, sender_of, sync_symbols

LORAWAN, MESHTASTIC = (24, 32), (16, 88)


def decode(symbols, sf, symbol_s):
    header = read_header(symbols, sf)
    return header and read_payload(symbols, with_data_rate(header, symbols, symbol_s))


def ours(payload, sf, **coding):
    return encode(np.frombuffer(payload, np.uint8)[None], Header(sf, len(payload), **coding))[0]


@pytest.mark.parametrize("sf", range(5, 13))
@pytest.mark.parametrize("coding_rate", [1, 2, 3, 4])
@pytest.mark.parametrize("length", [3, 23, 255])
def test_packets_of_lora_phy_are_read(sf, coding_rate, length):
    payload = np.random.default_rng(length).integers(256, size=length, dtype=np.uint8)
    theirs = LoRaTransmitter(sf, 125e3, 125e3, coding_rate=coding_rate).encode(payload.copy())
    symbols = (theirs.astype(int) - 1) % (1 << sf)
    assert decode(symbols, sf, (1 << sf) / 125e3) == payload.tobytes()


@given(
    payload=st.binary(min_size=12, max_size=255),
    sf=st.integers(5, 12),
    coding_rate=st.integers(1, 4),
    low_rate=st.booleans(),
    symbol_s=st.sampled_from([1e-3, 33e-3]),
)
def test_what_is_encoded_is_read_at_either_data_rate(payload, sf, coding_rate, low_rate, symbol_s):
    symbols = ours(payload, sf, coding_rate=coding_rate, low_rate=low_rate, fine_sync=sf < 7)
    assert decode(symbols, sf, symbol_s) == payload


@pytest.mark.parametrize("coding_rate", [1, 2, 3, 4])
def test_wrong_symbols_never_give_another_payload(coding_rate):
    rng, payload = np.random.default_rng(0), bytes(range(20))
    sent, read = ours(payload, 7, coding_rate=coding_rate), []
    for wrong in [1, 2, 3, 6] * 100:
        symbols = sent.copy()
        symbols[rng.choice(len(sent), wrong)] = rng.integers(128, size=wrong)
        read.append(decode(symbols, 7, 1e-3))
    # LoRa's CRC guards the last two bytes weakly, and no name lies there.
    assert {each and each[:-2] for each in read} == {payload[:-2], None}
    assert coding_rate < 3 or set(read[::4]) == {payload}


@pytest.mark.parametrize(
    ("frame", "sender"),
    [
        ("40F17DBE4900020001954378762B11FF0D", Identity("49BE7DF1", changing=True)),
        ("80F17DBE490002002B11FF0D", Identity("49BE7DF1", changing=True)),
        ("00DC0000D07ED5B3701E6FEDF57CEEAF0085CC587FE913", Identity("00AFEE7CF5ED6F1E")),
        ("C0001300001E6FEDF57CEEAF000100587FE913", Identity("00AFEE7CF5ED6F1E")),
        ("60F17DBE4900020001954378762B11FF0D", None),  # a downlink
        ("20F17DBE4900020001954378762B11FF0D", None),  # a join's answer
        ("E0F17DBE4900020001954378762B11FF0D", None),  # proprietary
        ("41F17DBE4900020001954378762B11FF0D", None),  # no such version
        ("40F17DBE490F020001954378762B11FF0D", None),  # more options than bytes
        ("40F17DBE49", None),
        ("", None),
    ],
)
def test_lorawan_senders(frame, sender):
    assert sender_of(bytes.fromhex(frame), LORAWAN, 7) == sender
    assert sender_of(bytes.fromhex(frame), sync_symbols(0x12, 5), 5) == sender
    assert sender_of(bytes.fromhex(frame), sync_symbols(0x12, 7), 7) is None


@pytest.mark.parametrize(
    ("flags", "relay", "own"),
    [
        (0x63, 0x4D, True),
        (0x63, 0x00, True),  # firmware that names no relay
        (0x00, 0x4D, True),  # sent with no hops to spend
        (0x62, 0x77, False),
        (0x62, 0x00, False),
        (0x63, 0x77, False),  # a relay that spends no hop
        (0x73, 0x4D, False),  # from the internet
        (0x00, 0x00, False),  # firmware that cannot say
    ],
)
@pytest.mark.parametrize("sync", [MESHTASTIC, (16, 2048 - 40)])
def test_meshtastic_names_only_unrelayed_senders(flags, relay, own, sync):
    packet = bytes.fromhex("FFFFFFFF4D3C2B1A01020304") + bytes([flags, 8, 0, relay]) + b"secret"
    assert sender_of(packet, sync, 11) == (Identity("!1a2b3c4d") if own else None)
