import json
from dataclasses import asdict

import numpy as np
import pytest
from lora_reference import frame, header, heard, payload, send

from radioprint.errors import InputError
from radioprint.signals import Tuning
from radioprint.signals.lora import LoRa


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.mark.parametrize("symbols", [frame, header])
@pytest.mark.parametrize(
    ("sf", "bandwidth", "rate"),
    [
        (7, 125e3, 1e6),
        (9, 250e3, 1e6),
        (11, 500e3, 1e6),
        (7, 250e3, 250e3),
        (8, 500e3, 2.4e6),
        (12, 125e3, 125e3),
    ],
)
def test_spreading_factor_and_bandwidth_are_found(rng, symbols, sf, bandwidth, rate):
    examples = [heard(send(symbols(rng, sf), rate, sf=sf, bandwidth=bandwidth, cfo=900), rng)]
    lora = LoRa.suited_to(examples, Tuning(rate))
    assert (lora.sf, lora.bandwidth_hz, lora.channel_offset_hz) == (sf, bandwidth, 0)
    assert LoRa(**json.loads(json.dumps(asdict(lora)))) == lora


def test_a_packet_late_in_a_long_stretch_is_enough(rng):
    stretch = heard(send(frame(rng, 8), 250e3, sf=8, lead=200_000, tail=999), rng, 0)
    assert LoRa.suited_to([stretch], Tuning(250e3)).sf == 8


@pytest.mark.parametrize("tuned", [868.0e6, 867.85e6, 868.175e6])
def test_a_first_enrollment_may_be_tuned_off_the_channel(rng, tuned):
    cut = heard(send(frame(rng), 1e6, cfo=868.1e6 - tuned - 4000), rng)
    lora = LoRa.suited_to([cut], Tuning(1e6, tuned))
    on_channel = heard(send(frame(rng), 1e6, cfo=-4000), rng)
    for iq, frequency in [(cut, None), (cut, tuned), (on_channel, 868.1e6)]:
        bursts = lora.measure(iq[None], Tuning(1e6, frequency))
        assert bursts.features[0, 0] == pytest.approx(-4000, abs=1)
        assert bursts.details["channel_hz"][0] == 868.1e6


def test_no_device_is_left_where_its_offset_would_jump_by_a_bin(rng):
    cuts = np.array([heard(send(payload(rng), 125e3, cfo=cfo), rng) for cfo in (0, 480, 495)])
    lora = LoRa.suited_to(list(cuts), Tuning(125e3))
    _, below, above = lora.measure(cuts, Tuning(125e3)).features[:, 0]
    assert above - below == pytest.approx(15, abs=1)


@pytest.mark.parametrize("symbols", [frame, header])
@pytest.mark.parametrize("stated", [125e3, 300e3, 960e3, 1.024e6, 2.4e6, 8e6])
def test_a_wrong_rate_is_refused(rng, symbols, stated):
    examples = [heard(send(symbols(rng), 1e6, cfo=900), rng) for _ in range(2)]
    with pytest.raises(InputError, match=r"no LoRa chirps .* check --rate"):
        LoRa.suited_to(examples, Tuning(stated))


@pytest.mark.parametrize(
    ("rate", "options", "message"),
    [
        (100e3, {}, "100 kS/s is too low"),
        (250e3, {"bandwidth_hz": 500e3}, "500 kHz wide"),
        (250e3, {"sf": 13}, "--sf 13"),
        (1e9, {}, "over 256 times"),
        (250e3, {}, "no LoRa chirps"),
    ],
)
def test_what_cannot_be_lora_is_refused(rng, rate, options, message):
    with pytest.raises(InputError, match=message):
        LoRa.suited_to([heard(np.zeros(9000), rng)], Tuning(rate), **options)


def test_an_unusual_bandwidth_can_be_given(rng):
    cut = heard(send(frame(rng, 8), 250e3, sf=8, bandwidth=62.5e3), rng)
    lora = LoRa.suited_to([cut], Tuning(250e3), bandwidth_hz=62.5e3)
    assert (lora.sf, lora.bandwidth_hz) == (8, 62.5e3)
