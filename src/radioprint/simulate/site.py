"""Radios that share one receiver around the clock, while the weather moves their oscillators."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radioprint.recordings import Recording
from radioprint.simulate.fleet import CARRIER_SHIFT, FIRST_DAY, dated
from radioprint.simulate.oscillators import DAY_S, Weather, receiver_ppm, transmitter_ppm
from radioprint.simulate.scenes import Scene
from radioprint.table import Table, rows_by_value

_WEATHER, _RECEIVER, _OSCILLATOR, _TRAFFIC, _PLACE, _VISIT, _LOG = range(100, 107)
_TCXO_SPREAD_PPM = 0.5
_FADING_DB = 2.0
_ATTACK_S = DAY_S / 4
_LIGHT_M_S = 299_792_458.0

# A gateway's measurements, as in lora-lyon.
_LOG_ERROR_HZ = (2.0, 5.0)
_WILD_SHARE, _WILD_HZ = 0.001, 10e3
_CHANNELS_HZ = (0.0, 200e3, 400e3)
_NOISE_FLOOR_DBM = -117.0


@dataclass(frozen=True, eq=False)
class Traffic(Table):
    """The truth about every burst of a day, in time order."""

    time: np.ndarray
    """UTC seconds."""
    sender: np.ndarray
    """A device number."""
    claimed: np.ndarray
    """The number of the device whose identity it bears."""
    cfo_ppm: np.ndarray
    """The sender's crystal against the receiver's."""
    carrier_shift_ppm: np.ndarray
    snr_db: np.ndarray


@dataclass(frozen=True)
class Site(Scene):
    """Fixed radios outdoors. The fleet gives every flaw but the oscillator.

    Newcomers appear six hours into their day. A copier takes its victim's offset of that moment.
    """

    devices: int = 18
    interval_s: float = 900.0
    """Between one radio's bursts."""
    crystal_share: float = 2 / 3
    """The others have a TCXO."""
    crystal_spread_ppm: float = 7.0
    temperature_swing_c: float = 6.0
    receiver_drift_ppm: float = 0.3
    """The amplitude of the receiver's daily cycle. It also wanders."""
    warm_up_ppm: float = 0.0
    """How far off the receiver starts each day; it settles within half an hour."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(0.001, DAY_S, "interval_s")
        self._require(0, 1, "crystal_share")
        self._require(0, 100, "crystal_spread_ppm", "temperature_swing_c", "receiver_drift_ppm")
        self._require(-100, 100, "warm_up_ppm")

    @property
    def active_s(self) -> float:
        """For how long a radio is heard each day."""
        return DAY_S

    def traffic(self, day: int) -> Traffic:
        """Who sends when on one day, and with what offset."""
        sent = Traffic.join([self._sent(sender, day) for sender in self.present(day)])
        sent = sent[np.argsort(sent.time, kind="stable")]
        movement = self.receiver_drift_ppm, self.warm_up_ppm, self.fleet.rng(_RECEIVER)
        return replace(sent, cfo_ppm=sent.cfo_ppm - receiver_ppm(sent.time - FIRST_DAY, *movement))

    def recording(self, day: int) -> Recording:
        """The bursts of `traffic` back to back, each dated and labelled as the device it claims."""
        traffic, like = self.traffic(day), self.fleet.bursts(0, day, 1)
        iq = np.empty((len(traffic), like.samples.shape[1]), np.complex64)
        for rows in filter(len, rows_by_value(traffic.sender)):
            iq[rows] = self._heard(traffic[rows], day)
        like = replace(like, file=str(like.day), label=None)
        return dated(like, iq, self.names[traffic.claimed], traffic.time)

    def log(self, day: int) -> dict[str, np.ndarray]:
        """The columns that a gateway logs for `traffic`, and the true ``sender``."""
        traffic, rng = self.traffic(day), self.fleet.rng(_LOG, day)
        channel_hz = self.fleet.transmitter.frequency_hz + rng.choice(_CHANNELS_HZ, len(traffic))
        error_hz = self.fleet.rng(_LOG).uniform(*_LOG_ERROR_HZ, len(self.senders))[traffic.sender]
        error_hz[rng.random(len(traffic)) < _WILD_SHARE] = _WILD_HZ
        offset_hz = (traffic.cfo_ppm + traffic.carrier_shift_ppm) * 1e-6 * channel_hz
        return {
            "time": traffic.time,
            "claimed": self.names[traffic.claimed],
            "cfo_hz": np.rint(rng.normal(offset_hz, error_hz)).astype(int),
            "channel_hz": np.rint(channel_hz).astype(int),
            "snr_db": traffic.snr_db.round(1),
            "level_db": np.rint(traffic.snr_db + _NOISE_FLOOR_DBM),
            "sender": self.names[traffic.sender],
        }

    def _sent(self, sender: int, day: int) -> Traffic:
        rng = self.fleet.rng(_TRAFFIC, sender, day)
        begin_s, end_s = self._active(sender, day)
        slots = np.arange(begin_s + rng.uniform(0, self.interval_s), end_s, self.interval_s)
        time_s = slots + rng.uniform(-0.05, 0.05, len(slots)) * self.interval_s
        time_s = time_s[(begin_s <= time_s) & (time_s < end_s)]
        low_db, high_db = self.fleet.transmitter.snr_db
        usual_db = self.fleet.rng(_PLACE, sender).uniform(low_db, high_db)
        return Traffic(
            FIRST_DAY + time_s,
            np.full(len(time_s), sender),
            np.full(len(time_s), self.identity(sender)),
            self._offset_ppm(sender, day, time_s),
            np.full(len(time_s), self._shift_ppm(sender)),
            rng.normal(usual_db, _FADING_DB, len(time_s)).clip(low_db, high_db),
        )

    def _active(self, sender: int, day: int) -> tuple[float, float]:
        """When a sender's bursts of a day begin and end."""
        waits = sender >= self.devices and day == self.attack_day
        return day * DAY_S + waits * _ATTACK_S, (day + 1) * DAY_S

    def _offset_ppm(self, sender: int, day: int, time_s: np.ndarray) -> np.ndarray:
        rng = self.fleet.rng(_OSCILLATOR, sender)
        crystal = int((sender + 1) * self.crystal_share) > int(sender * self.crystal_share)
        usual = rng.normal(0, self.crystal_spread_ppm if crystal else _TCXO_SPREAD_PPM)
        return usual + self.fleet.drift * transmitter_ppm(time_s, self._weather, crystal, rng)

    def _shift_ppm(self, sender: int) -> float:
        if sender not in self.copying:
            return 0.0
        begin_s = np.array(self._active(sender, self.attack_day)[:1])
        victim, own = (
            self._offset_ppm(each, self.attack_day, begin_s)[0]
            for each in (self.identity(sender), sender)
        )
        return victim - own

    def _heard(self, own: Traffic, day: int) -> np.ndarray:
        """The samples of one sender's bursts."""
        sender, claimed = int(own.sender[0]), int(own.claimed[0])
        flaws = {"cfo_ppm": own.cfo_ppm, CARRIER_SHIFT: own.carrier_shift_ppm}
        return self.fleet.bursts(
            sender, day, len(own), posing_as=claimed, flaws=flaws, snr_db=own.snr_db
        ).samples[:]

    @cached_property
    def _weather(self) -> Weather:
        return Weather.drawn(self.temperature_swing_c, self.fleet.rng(_WEATHER))


@dataclass(frozen=True)
class Sky(Site):
    """Aircraft that each pass once a day, with the Doppler shift of a straight flight.

    An attacker appears halfway through its victim's pass, and stays as long.
    """

    devices: int = 100
    interval_s: float = 30.0
    """A real transponder sends some sixty times as often."""
    crystal_share: float = 1.0
    crystal_spread_ppm: float = 25.0
    visit_s: float = 1200.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(1, DAY_S / 2, "visit_s")

    @property
    def active_s(self) -> float:
        return self.visit_s

    def _active(self, sender: int, day: int) -> tuple[float, float]:
        identity = self.identity(sender)
        begin_s = self.fleet.rng(_VISIT, identity, day).uniform(0, DAY_S - 1.5 * self.visit_s)
        begin_s += day * DAY_S + (identity != sender) * self.visit_s / 2
        return begin_s, begin_s + self.visit_s

    def _offset_ppm(self, sender: int, day: int, time_s: np.ndarray) -> np.ndarray:
        rng = self.fleet.rng(_VISIT, sender, day, 1)
        speed_m_s, closest_m = rng.uniform(120, 260), rng.uniform(5e3, 150e3)
        along_m = speed_m_s * (time_s - np.mean(self._active(sender, day)))
        doppler_ppm = -1e6 * speed_m_s / _LIGHT_M_S * along_m / np.hypot(along_m, closest_m)
        return super()._offset_ppm(sender, day, time_s) + doppler_ppm
