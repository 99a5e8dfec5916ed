"""Oscillator tracks, on carrier offsets whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import DAY, START, enrolled, flagged, measured, node, verdicts_of, watched

from radioprint.identification import Identifier

OFFSETS = {"a": -900.0, "b": -300.0, "c": 150.0, "d": 800.0}
LATER = 2 * DAY


def fleet(first_s, last_s, step_s=60.0, names=OFFSETS, **options):
    return [node(name, OFFSETS[name], first_s, last_s, step_s, **options) for name in names]


def anonymous(bursts):
    return replace(bursts, claimed=np.full(len(bursts), None))


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    return enrolled(tmp_path_factory.mktemp("tracks"), *fleet(0, 3 * 3600))


def test_genuine_claims_are_borne_out(gallery):
    verdicts, alerts = watched(gallery, measured(gallery, *fleet(LATER, LATER + DAY / 2)))
    assert np.mean(verdicts.device == verdicts.label) >= 0.99
    assert flagged(verdicts).mean() <= 0.01
    assert alerts == []


def test_time_catches_a_radio_that_the_enrolled_spread_would_pass(gallery):
    victim = node("a", -885, LATER, LATER + 7200)
    copier = node("a", -900, LATER + 1800, LATER + 7200, 200)
    bursts = measured(gallery, victim, copier)
    is_copier = bursts.features[:, 0] < -892.5
    verdicts, alerts = watched(gallery, bursts)
    assert flagged(verdicts)[is_copier].mean() >= 0.9
    assert flagged(verdicts)[~is_copier].mean() <= 0.01
    assert [(each.event, each.device) for each in alerts] == [("spoof", "a")]
    assert alerts[0].evidence[0]["feature"] == "cfo_hz"
    untimed = bursts.with_origin(elapsed_s=np.full(len(bursts), np.nan))
    assert not flagged(verdicts_of(gallery, [untimed])).any()


def test_rejected_bursts_move_no_track(gallery):
    genuine = fleet(LATER, LATER + 3600)
    alone = verdicts_of(gallery, [measured(gallery, *genuine)])
    both = verdicts_of(gallery, [measured(gallery, *genuine, node("b", 4000, LATER, LATER + 3600))])
    own = both.features["cfo_hz"] < 3000
    assert flagged(both)[~own].all()
    np.testing.assert_allclose(both.expected_hz[own], alone.expected_hz, atol=1e-6)


def test_a_slow_walk_ends_where_the_enrollment_does(gallery):
    walker = node("a", -900, LATER, LATER + DAY, moving=lambda t: (t - LATER) / 200)
    verdicts, alerts = watched(
        gallery, measured(gallery, walker, *fleet(LATER, LATER + DAY, names="bcd"))
    )
    walked = verdicts.features["cfo_hz"] + 900
    assert walked[verdicts.device == "a"].max() < 217  # a quarter of a ppm
    assert flagged(verdicts)[(verdicts.claimed == "a") & (walked > 217)].all()
    assert [(each.event, each.device) for each in alerts if each.event == "spoof"] == [
        ("spoof", "a")
    ]


def test_a_takeover_while_the_victim_is_silent_shows_when_it_returns(gallery):
    back = LATER + DAY + 3600
    victim = node("a", -890, LATER, LATER + 3600) + node("a", -890, back, back + 3600)
    attacker = node("a", -906, LATER + DAY, back + 3600)
    alerts = watched(gallery, measured(gallery, victim, attacker))[1]
    assert [(each.event, each.device) for each in alerts] == [("spoof", "a")]
    assert np.datetime64(alerts[0].time[:-1], "s").astype(float) < START + back + 600


def test_a_device_that_jumps_is_followed_again(gallery):
    jumping = node("a", -900, LATER, LATER + 7200, moving=lambda t: 25.0 * (t > LATER + 3600))
    assert (verdicts_of(gallery, [measured(gallery, jumping)]).device[-40:] == "a").all()


def test_after_a_long_silence_the_enrolled_spread_is_back(gallery):
    months = node("a", -900, LATER, LATER + 3600) + node("a", -900, 300 * DAY, 300 * DAY + 60)
    spread = verdicts_of(gallery, [measured(gallery, months)]).expected_sd_hz
    assert spread[-2] < spread[0] / 4
    assert spread[-1] == pytest.approx(spread[0], rel=0.05)


@pytest.mark.parametrize("identities", [True, False])
def test_a_receiver_that_runs_off_is_followed(gallery, identities):
    bursts = measured(gallery, *fleet(LATER, LATER + 1200, 4, moving=lambda t: 0.75 * (t - LATER)))
    verdicts = verdicts_of(gallery, [bursts if identities else anonymous(bursts)])
    assert np.mean(verdicts.device == verdicts.label) >= 0.95
    assert verdicts.receiver_hz[-1] == pytest.approx(900, abs=20)


def test_a_receiver_that_jumps_is_found_again_without_an_alert(gallery, caplog):
    bursts = measured(
        gallery, *fleet(LATER, LATER + 7200, moving=lambda t: 2000.0 * (t > LATER + 3600))
    )
    verdicts, alerts = watched(gallery, bursts)
    assert np.count_nonzero(verdicts.device != verdicts.label) <= 8
    assert alerts == []
    assert "shifted together by +200" in caplog.text.replace("+199", "+200")


def test_one_sender_cannot_move_the_receiver(gallery):
    walker = node("a", -900, LATER, LATER + 1200, 2, moving=lambda t: 0.75 * (t - LATER))
    others = fleet(LATER + 1200, LATER + 1500, names="bcd")
    verdicts = verdicts_of(gallery, [measured(gallery, walker, *others)])
    assert np.abs(verdicts.receiver_hz).max() < 30
    assert not flagged(verdicts)[verdicts.claimed != "a"].any()


def test_swapped_i_and_q_is_named_and_is_no_spoof(gallery, caplog):
    bursts = measured(gallery, *fleet(LATER, LATER + 3600))
    verdicts, alerts = watched(gallery, replace(bursts, features=-bursts.features))
    assert "--swap-iq" in caplog.text
    assert "shifted together" not in caplog.text
    assert (np.count_nonzero(flagged(verdicts)) <= 8, alerts) == (True, [])


@pytest.fixture(scope="module")
def eventful(gallery):
    moving = fleet(
        LATER, LATER + 3600, moving=lambda t: 0.1 * (t - LATER) + 999.0 * (t > LATER + 2400)
    )
    bursts = measured(
        gallery,
        *moving,
        node("b", 5000, LATER + 600, LATER + 3600),
        node("x", 7, LATER, LATER + 900),
    )
    return bursts, watched(gallery, bursts)


@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, 300), max_size=6), restart=st.booleans())
def test_batches_change_nothing(gallery, eventful, cuts, restart):
    bursts, (whole, expected) = eventful
    identifier, scores, alerts = Identifier(gallery.contents, alerts=True), [], []
    for rows in np.split(np.arange(len(bursts)), sorted(cuts)):
        verdicts, raised = watched(gallery, bursts[rows], identifier)
        scores, alerts = [*scores, *verdicts.score], alerts + raised
        if restart:
            identifier.change_gallery(gallery.contents)
    assert [(each.event, each.claimed) for each in expected] == [("stranger", "x"), ("spoof", "b")]
    if not restart:
        np.testing.assert_allclose(scores, whole.score, atol=1e-4)
    assert [(a.event, a.start) for a in alerts] == [(a.event, a.start) for a in expected]


def test_a_snapshot_carries_tracks_and_repeats_no_alert(gallery, eventful):
    bursts, (whole, _) = eventful
    before, after = (Identifier(gallery.contents, alerts=True) for _ in range(2))
    assert len(watched(gallery, bursts[:150], before)[1]) == 2
    after.restore(before.snapshot())
    verdicts, alerts = watched(gallery, bursts[150:], after)
    np.testing.assert_allclose(verdicts.expected_hz[:20], whole.expected_hz[150:170], atol=1e-6)
    assert alerts == []
    assert {each["stranger"] for each in after.strangers()} == {"stranger-1", "stranger-2"}
    with pytest.raises(ValueError, match=r"snapshot|version"):
        after.restore(b"\2\0\0\0\0\0\0\0{}")


def test_a_carrier_that_is_not_finite_never_passes(gallery):
    bursts = measured(gallery, *fleet(LATER, LATER + 120))
    for value in (np.nan, np.inf):
        verdicts = verdicts_of(gallery, [replace(bursts, features=bursts.features * 0 + value)])
        assert (set(verdicts.status), set(verdicts.spoofed)) == ({"skipped"}, {None})
    assert flagged(verdicts_of(gallery, [replace(bursts, features=bursts.features + 1e30)])).all()
