"""What every front end promises, checked on its own simulator."""

import json
from dataclasses import asdict, dataclass, replace

import numpy as np
import pytest

from radioprint.recordings import Recording, swapped
from radioprint.signals import (
    Bursts,
    FrontEnd,
    Reading,
    Scanner,
    Tuning,
    choose_front_end,
    front_end_class,
    measure_cuts,
    read_bursts,
    scan,
    tuning_of,
)
from radioprint.signals.front_end import CLOCK_MISMATCH
from radioprint.signals.pipeline.mirror import are_mirrored
from radioprint.signals.registry import signal_names
from radioprint.simulate import Fleet, transmitter_class
from radioprint.simulate.impairments import white_noise

SENT = 12


@dataclass
class Case:
    front_end: FrontEnd
    tuning: Tuning
    cuts: np.ndarray
    air: Recording
    fleet: Fleet

    def assert_alike(self, first, second, share=0.05, stated_errors=0):
        """The features differ by less than `share` of how much devices do."""
        spreads = np.array([feature.spread for feature in self.front_end.features])
        assert first.usable.all() and second.usable.all()
        stated = [first.variance.get(f.name, np.zeros(len(first))) for f in self.front_end.features]
        allowed = share * spreads + stated_errors * np.sqrt(np.nan_to_num(stated)).T
        assert not np.any(np.abs(first.features - second.features) > allowed)
        assert np.isnan(first.features).sum() == pytest.approx(np.isnan(second.features).sum(), 0.2)

    def moved(self, first, second):
        """The features whose typical change from `first` to `second` a gallery would notice."""
        change = np.abs(first.features - second.features)
        noticed = {}
        for column, feature in enumerate(self.front_end.features):
            known = np.isfinite(change[:, column])
            error = sum(each.variance.get(feature.name, 0 * known) for each in (first, second))
            allowed = np.sqrt(max(feature.drift, 0.1 * feature.spread * (column > 0)) ** 2 + error)
            if column == 0 and not feature.self_assessed:  # a carrier may scatter as `noise` says
                allowed = allowed * np.sqrt(np.maximum(second.noise / first.noise, 1))
            if known.any() and (ratio := np.median((change[:, column] / allowed)[known])) > 1:
                noticed[feature.name] = round(float(ratio), 1)
        return noticed

    def heard(self, iq, front_end=None, **options):
        reading = Reading(**options)
        recordings = reading.recordings(replace(self.air, samples=iq, annotations=()))
        front_end = front_end or self.front_end
        return Bursts.join([front_end.unusable(0), *reading.bursts(recordings, front_end)])


@pytest.fixture(scope="module", params=[name for name in signal_names() if name != "log"])
def case(request):
    model = transmitter_class("generic" if request.param == "raw" else request.param)
    fleet = Fleet(model(snr_db=(24, 28)))
    cuts = fleet.bursts(0, day=0, count=SENT)
    front_end = choose_front_end(request.param, [cuts])
    air = fleet.air(range(3), day=0, count=SENT // 3, duty=0.2)
    return Case(front_end, tuning_of(cuts, front_end), cuts.samples, air, fleet)


@pytest.fixture
def measuring(case):
    if not case.front_end.features:
        pytest.skip("raw IQ keeps everything by definition")
    return case


def assert_well_formed(bursts, front_end):
    assert bursts.features.shape == (len(bursts), len(front_end.features))
    assert bursts.residual.shape == (len(bursts), *front_end.residual_shape)
    assert bursts.residual.dtype == np.float32
    assert not np.isinf(bursts.features).any() and not np.isinf(bursts.residual).any()
    for column in (bursts.snr_db, bursts.level_db, bursts.noise):
        assert np.isfinite(column).all()
    assert (bursts.noise > 0).all()


def test_every_cut_is_measured(case):
    bursts = case.front_end.measure(case.cuts, case.tuning)
    assert_well_formed(bursts, case.front_end)
    assert bursts.usable.all()
    assert bursts.start.tolist() == list(range(SENT))


def test_settings_survive_json(case):
    stored = json.loads(json.dumps(asdict(case.front_end)))
    assert type(case.front_end)(**stored).features == case.front_end.features


@pytest.mark.parametrize("gain", [1e-4, 3e4])
def test_level_moves_nothing_but_the_level(case, gain):
    plain = case.front_end.measure(case.cuts, case.tuning)
    scaled = case.front_end.measure(case.cuts * np.float32(gain), case.tuning)
    case.assert_alike(plain, scaled, share=0.01)
    np.testing.assert_allclose(
        scaled.residual, plain.residual, atol=0.02 * np.nanstd(plain.residual)
    )
    np.testing.assert_allclose(scaled.level_db - plain.level_db, 20 * np.log10(gain), atol=0.05)


def test_phase_moves_nothing(case, measuring):
    plain = case.front_end.measure(case.cuts, case.tuning)
    turned = case.front_end.measure(case.cuts * np.complex64(np.exp(1.1j)), case.tuning)
    case.assert_alike(plain, turned, share=0.01)
    np.testing.assert_allclose(
        turned.residual, plain.residual, atol=0.02 * np.nanstd(plain.residual)
    )


def test_payload_and_address_move_nothing(case, measuring):
    steady = replace(case.fleet, drift=0)
    sent = (steady.bursts(0, 0, n, posing_as=n, snr_db=np.full(n, 50)) for n in (24, 25))
    measured = [case.front_end.measure(each.samples, case.tuning) for each in sent]
    assert all(each.usable.all() for each in measured)
    for column, feature in enumerate(case.front_end.features):
        first, second = (np.ma.masked_invalid(each.features[:, column]) for each in measured)
        if min(first.count(), second.count()) > 8:
            error = np.sqrt(first.var() / first.count() + second.var() / second.count())
            assert abs(first.mean() - second.mean()) < feature.drift + 4 * error, feature.name
            assert feature.self_assessed or first.std() < feature.spread, feature.name


@pytest.mark.parametrize("size", [0.3, 10])
@pytest.mark.parametrize("when", ["later", "enrolled", "both"])
def test_the_receivers_dc_moves_nothing(case, measuring, size, when):
    dc = np.complex64(size * np.std(case.cuts) * (0.8 + 0.6j))
    clean, offset = (
        replace(case.air, samples=case.air.samples + d, annotations=()) for d in (0, dc)
    )
    usual = choose_front_end(case.front_end.name, [clean])
    front_end = usual if when == "later" else choose_front_end(usual.name, [offset])
    plain = case.heard(clean.samples, usual)
    found = case.heard((clean if when == "enrolled" else offset).samples, front_end)
    assert found.usable.sum() == len(found) == SENT
    assert found.claimed.tolist() == plain.claimed.tolist()
    assert np.isnan(found.features).mean() <= np.isnan(plain.features).mean() + 0.1
    assert not case.moved(plain, found)


@pytest.mark.parametrize("size", [0.3, 10])
def test_the_receivers_dc_moves_nothing_in_a_cut(case, measuring, size):
    dc = np.complex64(size * np.std(case.cuts) * (0.8 + 0.6j))
    plain, found = (case.front_end.measure(case.cuts + d, case.tuning) for d in (0, dc))
    assert found.usable.all()
    assert not case.moved(plain, found)


@pytest.mark.parametrize("share", [0.6, 0.25])
def test_what_clipping_spoils_is_not_measured(case, measuring, share, caplog):
    values = case.air.samples.view(np.float32)
    rail = share * np.quantile(np.abs(case.cuts), 0.9)
    plain = case.heard(case.air.samples)
    assert "clipped" not in caplog.text
    found = case.heard(values.clip(-rail, rail).view(np.complex64))
    assert caplog.text.count("clipped") == 1
    assert found.usable.sum() == len(found) == SENT
    assert np.isfinite(found.features[:, 0]).all()
    assert not case.moved(plain, found)


def test_swapped_i_and_q_are_pointed_out_or_only_mirror_the_carrier(case, measuring, caplog):
    plain, mirrored = case.heard(case.air.samples), swapped(case.air.samples)
    restored = case.heard(mirrored, swap_iq=True)
    np.testing.assert_array_equal(restored.features, plain.features)
    assert "--swap-iq" not in caplog.text
    found = case.heard(mirrored)
    if "--swap-iq" not in caplog.text:  # the signal is its own mirror image: the gallery must tell
        assert len(found) == SENT
        error_hz = np.abs(found.features[:, 0] + plain.features[:, 0])
        assert np.median(error_hz) < case.front_end.features[0].drift


def test_a_carrier_opposite_to_the_symbol_clock_shows_a_swap():
    front_end = front_end_class("lora")(250e3, 868e6)
    names = [feature.name for feature in front_end.features]
    features = np.zeros((3, len(names)))
    features[:, 0] = 9 * 868
    features[:, names.index(CLOCK_MISMATCH)] = 0.2, -17.6, -6  # genuine, swapped, shifted
    bursts = replace(
        front_end.unusable(3), features=features, variance={CLOCK_MISMATCH: np.full(3, 0.25)}
    )
    assert are_mirrored(bursts, front_end).tolist() == [False, True, False]


def test_a_cut_measures_the_same_alone_as_in_a_batch(case):
    together = case.front_end.measure(case.cuts, case.tuning)
    case.assert_alike(together[3:4], case.front_end.measure(case.cuts[3:4], case.tuning))


def test_uneven_cuts_measure_as_they_do_alone(case):
    cuts = [cut[: len(cut) - 2 * index] for index, cut in enumerate(case.cuts[:3])]
    alone = Bursts.join([case.front_end.measure(cut[None], case.tuning) for cut in cuts])
    case.assert_alike(measure_cuts(cuts, case.front_end, case.tuning), alone)


def test_each_burst_is_found_once_where_it_was_sent(case):
    found = scan(case.air.samples, case.front_end, case.tuning)
    assert_well_formed(found, case.front_end)
    assert len(found) == SENT and found.usable.all()
    for start, sent in zip(found.start, case.air.annotations, strict=True):
        assert -0.05 * sent.length <= start - sent.start < 0.2 * sent.length


@pytest.mark.parametrize("chunk", [331, 4096, 100_003])
def test_chunk_size_changes_nothing(case, chunk):
    silence = white_noise((case.front_end.search(case.tuning).block,), np.random.default_rng(0))
    # The lead-in puts a border between two blocks amid the bursts.
    lead = 0.01 * silence[: max(len(silence) - len(case.air.samples) // 2, 0)]
    iq = np.concatenate([lead, case.air.samples])
    scanner = Scanner(case.front_end, case.tuning)
    parts = [scanner.feed(iq[first : first + chunk]) for first in range(0, len(iq), chunk)]
    pieces, whole = Bursts.join([*parts, scanner.finish()]), scan(iq, case.front_end, case.tuning)
    assert len(whole) == SENT
    np.testing.assert_array_equal(pieces.start, whole.start)
    np.testing.assert_array_equal(pieces.features, whole.features)


def test_a_found_burst_measures_alike_from_its_cut(case):
    recording = replace(case.air, annotations=())
    found = Bursts.join(list(read_bursts([recording], case.front_end, with_samples=True)))
    again = measure_cuts(list(found.origin.samples), case.front_end, case.tuning)
    # A stream shows the receiver's DC between its bursts, and a cut does not.
    case.assert_alike(found, again, share=0.5, stated_errors=2)
    assert again.claimed.tolist() == found.claimed.tolist()


@pytest.mark.parametrize("dc", [0, 0.5 + 0.5j, 20])
def test_noise_holds_no_bursts(case, dc):
    noise = white_noise((400_000,), np.random.default_rng(1)) + np.complex64(dc)
    assert len(scan(noise, case.front_end, case.tuning)) == 0


@pytest.mark.parametrize("length", [0, 1, 2, 7, 33, 65, 129, 257, 1001])
def test_odd_lengths_never_crash(case, length):
    noise = white_noise((2, length), np.random.default_rng(length))
    for cuts in (
        case.cuts[:2, :length],
        case.cuts[:2, case.cuts.shape[1] // 2 :][:, :length],
        noise,
    ):
        bursts = measure_cuts(cuts, case.front_end, case.tuning)
        assert len(bursts) == 2
        assert_well_formed(bursts, case.front_end)
        assert_well_formed(scan(cuts[0], case.front_end, case.tuning), case.front_end)


def test_odd_waveforms_never_crash(case):
    time = np.arange(case.cuts.shape[1])
    odd = [
        time == 50,
        np.exp(0.3j * time),
        time % 2,
        time > 99,
        time,
        np.exp(-time),
        1 + (time == 9),
    ]
    bursts = measure_cuts(np.array(odd, np.complex64), case.front_end, case.tuning)
    assert_well_formed(bursts, case.front_end)
