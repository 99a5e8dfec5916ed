"""Six Heltec boards heard by a HackRF, by cable and later over the air."""

from collections import Counter

import numpy as np
import pytest

from radioprint.dsp import mix_down, resample
from radioprint.errors import InputError
from radioprint.signals import Tuning
from radioprint.signals.lora import Header, LoRa
from radioprint.signals.lora.baseband import Band
from radioprint.signals.lora.blind import lock_on_symbols, settle
from radioprint.signals.lora.coding import read_header

TUNING = Tuning(250e3, 906.875e6)


@pytest.fixture(scope="module")
def cuts(real_data):
    def load(board):
        return np.array([np.fromfile(file, np.complex64) for file in sorted(board.iterdir())])

    folder = real_data / "lora-heltec"
    return {
        part: [load(board) for board in sorted((folder / part).iterdir())]
        for part in ("wired", "air")
    }


@pytest.fixture(scope="module")
def lora(cuts):
    return LoRa.suited_to([cut for board in cuts["wired"] for cut in board[:4]], TUNING)


def test_the_settings_are_found(lora):
    assert (lora.sf, lora.bandwidth_hz, lora.channel_offset_hz) == (7, 250e3, 0)


@pytest.mark.parametrize("rate", [1e6, 2e6, 240e3, 300e3, 2.4e6])
def test_a_wrong_rate_is_refused(cuts, rate):
    with pytest.raises(InputError, match="--rate"):
        LoRa.suited_to([board[0] for board in cuts["wired"]], Tuning(rate))


def test_every_header_is_read(cuts):
    read = Counter()
    for board in cuts["wired"] + cuts["air"]:
        baseband, edge = Band(250e3, 250e3).strongest(board), np.zeros(len(board))
        lock, _ = settle(baseband, lock_on_symbols(baseband, edge, 128), edge, usual=0)
        read.update(read_header(symbols, 7) for symbols in lock.symbols)
    assert set(read) == {Header(7, 23, coding_rate=1), Header(7, 24, coding_rate=1)}


def test_a_header_alone_claims_nothing_and_shows_no_clock(cuts, lora):
    bursts = lora.measure(cuts["wired"][0][:50], TUNING)
    assert set(bursts.claimed) == {None}
    assert np.isnan(bursts.features[:, 5]).all()


def test_the_offset_is_steady_from_burst_to_burst(cuts, lora):
    for board in cuts["wired"]:
        steps = np.diff(lora.measure(board, TUNING).features[:, 0])
        assert steps.std() < 1
        assert np.abs(steps).max() < 4


def test_the_nearest_offset_by_cable_names_each_board_over_the_air(cuts, lora):
    enrolled = np.array(
        [lora.measure(board, TUNING).features[:, 0].mean() for board in cuts["wired"]]
    )
    for number, board in enumerate(cuts["air"]):
        bursts = lora.measure(board, TUNING)
        assert bursts.usable.all()
        assert (np.abs(bursts.features[:, :1] - enrolled).argmin(axis=1) == number).mean() > 0.99


def test_a_change_of_header_does_not_move_the_shape(cuts, lora):
    features = lora.measure(cuts["wired"][0], TUNING).features[:, 1:3]
    first_header, second_header = features[:250].mean(axis=0), features[-200:].mean(axis=0)
    assert (
        np.abs(first_header - second_header) < [each.drift for each in lora.features[1:3]]
    ).all()


def test_a_change_of_header_does_not_make_the_residual_noisier(cuts, lora):
    from scipy.linalg import eigh

    usual = np.cov(
        np.vstack([lora.measure(each, TUNING).residual for each in cuts["wired"][1:4]]).T
    )
    changed = np.cov(lora.measure(cuts["wired"][0][-200:], TUNING).residual.T)
    assert eigh(changed, usual + 1e-4 * usual.diagonal().mean() * np.eye(64))[0].max() < 2.5**2


@pytest.mark.parametrize("shift_hz", [300, 907, -2500])
def test_a_dc_block_that_has_been_shifted_makes_a_burst_count_as_noisy(cuts, lora, shift_hz):
    rows = np.vstack([board[::25] for board in cuts["wired"]])
    plain = lora.measure(rows, TUNING)
    shifted = lora.measure(mix_down(rows, -shift_hz, 250e3), TUNING)
    assert shifted.features[:, 0] - plain.features[:, 0] == pytest.approx(shift_hz, abs=3)
    assert plain.noise == pytest.approx(10 ** (-plain.snr_db / 10))
    assert np.median(shifted.noise / plain.noise) > 30


def test_upsampled_and_retuned_cuts_give_the_same_offsets(cuts, lora):
    rows = np.vstack([board[::50] for board in cuts["wired"]])
    wide = mix_down(resample(rows, 250e3, 1e6), 100e3, 1e6)
    retuned = lora.measure(wide, Tuning(1e6, 906.975e6))
    # Shifting the samples also moves the DC block away from where the fit expects it.
    assert retuned.features[:, 0] == pytest.approx(lora.measure(rows, TUNING).features[:, 0], abs=3)
