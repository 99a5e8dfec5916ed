import numpy as np
import pytest
from lora_reference import DOWN, QUARTER_DOWN, send

from radioprint.errors import InputError
from radioprint.signals import Scanner, Tuning
from radioprint.signals.lora import LoRa
from radioprint.simulate.fleet import Fleet
from radioprint.simulate.lora import LoRaTransmitter

PERFECT = dict.fromkeys(LoRaTransmitter().flaws, 0.0)


def measure(flaws, count=10, **settings):
    model = LoRaTransmitter(snr_db=(35, 40), **settings)
    cuts = Fleet(model, drift=0, overrides={0: PERFECT | flaws}).bursts(0, 0, count).samples
    lora = LoRa(model.sample_rate_hz, model.frequency_hz)
    return lora.measure(cuts, Tuning(model.sample_rate_hz))


def test_a_perfect_transmitter_opens_with_the_textbook_preamble():
    flaws = {name: np.zeros(1) for name in PERFECT}
    sent = LoRaTransmitter(sample_rate_hz=4e6).transmit(flaws, 0, np.random.default_rng(0))[0]
    opening = send([0] * 8 + [24, 32, DOWN, DOWN, QUARTER_DOWN], 4e6, tail=-1)
    first = np.flatnonzero(sent)[0]
    assert np.abs(sent[first : first + len(opening)] - opening)[8:].max() < 0.11


@pytest.mark.parametrize(
    "settings", [{}, {"sample_rate_hz": 125e3}, {"sample_rate_hz": 1e6, "sf": 8}]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_measured_features_match_the_injected_flaws(settings, sign):
    flaws = {
        "cfo_ppm": 4,
        "iq_gain_db": 0.5,
        "iq_phase_deg": -2,
        "leak_i_percent": 1.5,
        "leak_q_percent": -1,
    }
    bursts = measure({name: sign * value for name, value in flaws.items()}, **settings)
    cfo_hz, *shape, _ = sign * bursts.features.mean(axis=0)
    assert cfo_hz == pytest.approx(4 * 868.1, abs=0.2)
    assert shape == pytest.approx(list(flaws.values())[1:], rel=0.08)


def test_a_flaw_that_no_feature_names_reaches_the_residual():
    def signature(ripple_deg, **settings):
        return measure({"cfo_ppm": 2, "ripple_sin_deg": ripple_deg}, **settings).residual.mean(
            axis=0
        )

    rippled = signature(2)
    assert np.linalg.norm(rippled) > 10 * np.linalg.norm(signature(0))
    assert np.corrcoef(rippled, signature(-2))[0, 1] < -0.98
    assert np.linalg.norm(signature(2, sf=9, sample_rate_hz=1e6) - rippled) < 0.15 * np.linalg.norm(
        rippled
    )


def test_every_packet_on_the_air_is_found():
    recording = Fleet(LoRaTransmitter()).air(range(4), day=0, count=5)
    scanner = Scanner(LoRa(250e3, 868.1e6), Tuning(250e3))
    starts = [*scanner.feed(recording.samples).start, *scanner.finish().start]
    assert starts == pytest.approx([each.start + 128 for each in recording.annotations], abs=70)


@pytest.mark.parametrize(
    "settings", [{}, {"sf": 5, "coding_rate": 4}, {"sf": 11, "payload_bytes": 0}]
)
def test_packets_claim_their_dev_addr_and_a_shifted_carrier_shows(settings):
    model = LoRaTransmitter(snr_db=(35, 40), **settings)
    fleet = Fleet(model, drift=0, overrides={0: {"cfo_ppm": -4, "carrier_shift_ppm": 9}})
    cuts = fleet.bursts(0, 0, 3, posing_as=1).samples
    bursts = LoRa(250e3, model.frequency_hz, model.sf).measure(cuts, Tuning(250e3))
    assert set(bursts.claimed) == {model.dev_addr(fleet.address(1))}
    assert bursts.features[:, [0, 5]].mean(axis=0) == pytest.approx([5 * 868.1, -9], abs=0.5)


def test_too_low_a_rate_is_refused():
    with pytest.raises(InputError, match="125 kHz wide"):
        LoRaTransmitter(sample_rate_hz=100e3)
