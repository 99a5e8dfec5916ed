import numpy as np
import pytest

from radioprint.signals import Tuning
from radioprint.signals.adsb import Adsb
from radioprint.simulate import Fleet
from radioprint.simulate.adsb import AdsbTransmitter

FLAWLESS = dict.fromkeys(AdsbTransmitter().flaws, 0.0) | {"rise_ns": 100.0, "fall_ns": 100.0}
AT_ANY_RATE = [
    ("cfo_ppm", 20, "cfo_hz", 21_800),
    ("droop_db", 0.8, "droop_db", 0.8),
    ("settle_rad", 0.3, "settle_rad", 0.3),
    ("width_ns", 30, "width_ns", 30),
    ("tilt_db", 0.5, "tilt_db", 0.5),
    ("chirp_rad", 0.2, "chirp_rad", 0.2),
    ("am_pm_rad", 0.3, "edge_phase_ns", 12.7),  # the area of e(1 - e) over two edges is 42 ns
]
OF_EDGES = [
    ("fall_ns", 30, "edge_gap_ns", 30),
    ("rise_ns", 30, "edge_gap_ns", -30),
    ("rise_ns", 30, "edge_ns", 15),
]


def measure(transmitter, count=8, **flaws):
    fleet = Fleet(transmitter, drift=0, overrides={0: FLAWLESS | flaws})
    rate = transmitter.sample_rate_hz
    front_end = Adsb(rate, None)
    bursts = front_end.measure(fleet.bursts(0, 0, count).samples, Tuning(rate))
    names = [feature.name for feature in front_end.features]
    return bursts, dict(zip(names, bursts.features.mean(axis=0), strict=True))


@pytest.mark.parametrize(
    ("rate", "flaw", "step", "feature", "expected"),
    [(2.4e6, *case) for case in AT_ANY_RATE] + [(8e6, *case) for case in AT_ANY_RATE + OF_EDGES],
)
def test_an_injected_flaw_is_measured_in_sign_and_size(rate, flaw, step, feature, expected):
    transmitter = AdsbTransmitter(sample_rate_hz=rate, snr_db=(50, 50))
    more, less = (
        measure(transmitter, **{flaw: FLAWLESS[flaw] + change})[1] for change in (step, -step)
    )
    assert (more[feature] - less[feature]) / 2 == pytest.approx(expected, rel=0.15)


def test_a_flawless_transponder_measures_flawless():
    _, measured = measure(AdsbTransmitter(snr_db=(50, 50)))
    assert measured.pop("edge_ns") == pytest.approx(100, abs=5)
    for feature in Adsb(8e6, None).features:
        assert abs(measured.get(feature.name, 0)) < 0.25 * feature.spread, feature.name


def test_incoherent_pulses_keep_their_shape_and_a_rough_carrier():
    transmitter = AdsbTransmitter(snr_db=(30, 30), coherent=False)
    bursts, measured = measure(transmitter, 30, cfo_ppm=200, width_ns=20, droop_db=-0.5)
    assert bursts.claimed.all()
    assert measured["cfo_hz"] == pytest.approx(218e3, rel=0.03)
    assert measured["width_ns"] == pytest.approx(20, abs=2)
    assert measured["droop_db"] == pytest.approx(-0.5, abs=0.1)
    assert measured["jitter_rad"] == 1


def test_ripple_reaches_the_residual_and_no_feature_but_the_onset():
    transmitter = AdsbTransmitter(snr_db=(50, 50))
    (plain, before), (rippled, after) = (
        measure(transmitter),
        measure(transmitter, ripple_cos_db=0.3),
    )
    assert np.linalg.norm((rippled.residual - plain.residual).mean(axis=0)) > 0.08
    moved = [
        feature.name
        for feature in Adsb(8e6, None).features
        if abs(after[feature.name] - before[feature.name]) > 0.5 * feature.spread
    ]
    assert moved == ["onset_db"]  # its first crest looks like a transient


def test_a_device_sends_its_name_unless_it_poses_as_another():
    fleet, front_end = Fleet(AdsbTransmitter()), Adsb(8e6, None)
    for posing_as, claimed in ((None, fleet.name(3)), (5, fleet.name(5))):
        rows = fleet.bursts(3, 0, 30, posing_as=posing_as).samples
        bursts = front_end.measure(rows, Tuning(8e6))
        assert rows.shape == (30, 1024)
        assert set(bursts.claimed) == {claimed}
        assert set(bursts.details["df"]) == {11, 17}


def test_the_payload_can_be_biased():
    bursts, _ = measure(AdsbTransmitter(short_share=0, ones_share=0))
    assert {frame[8:22] for frame in bursts.details["frame"]} == {"00" * 7}
