"""Reading galleries of format 1, which stored features by their place alone."""

import hashlib
from typing import Any

import numpy as np

from radioprint.gallery.records import Capture, Device
from radioprint.scoring import Evidence, Summary
from radioprint.signals import CARRIER_OFFSET

RESIDUAL_VERSION = 1

_FEATURES = {
    "lora": "iq_gain_db iq_phase_deg leak_i_percent leak_q_percent",
    "wifi": "iq_gain_db iq_phase_deg leakage_i_pct leakage_q_pct compression_db am_pm_deg "
    "ramp_pct ramp_deg settling_pct settling_deg droop_pct",
    "adsb": "droop_db onset_db settle_rad onset_rad jitter_rad width_ns tilt_db chirp_rad "
    "edge_phase_ns",
}
_ADSB_EDGES, _EDGES_FROM_HZ = " edge_gap_ns edge_ns edge_skew_ns edge_turn_ns", 6e6
_TRANSIENTS = "rise_us droop_db turn_on_rad settling_rad "
_MODULATIONS = {
    "ook": "symbol_rate_hz stretch_us pulse_chirp_rad",
    "fsk": "symbol_rate_hz deviation_hz image_pct leakage_pct",
    "psk": "symbol_rate_hz image_pct leakage_pct",
}


def feature_names(signal: str, settings: dict[str, Any]) -> tuple[str, ...]:
    """What the first columns of a vector held, given the front end's stored settings."""
    if signal == "raw":
        return ()
    if signal == "generic":
        names = _TRANSIENTS * (not settings["gapless"]) + _MODULATIONS.get(
            settings["modulation"], ""
        )
    else:
        has_edges = signal == "adsb" and settings["sample_rate_hz"] >= _EDGES_FROM_HZ
        names = _FEATURES[signal] + _ADSB_EDGES * has_edges
    return CARRIER_OFFSET, *names.split()


def device(name: str, stored: dict[str, Any], features: tuple[str, ...]) -> Device:
    """A record. Its id follows from what is stored, so it is the same at every opening."""
    captures = tuple(_capture(each, features) for each in stored["captures"])
    number = hashlib.blake2b(f"{name} {captures[0].id}".encode(), digest_size=8).hexdigest()
    return Device(name, captures, stored["tensors"], number)


def _capture(stored: dict[str, Any], features: tuple[str, ...]) -> Capture:
    whole, kept = stored["summary"], stored["kept"]

    def evidence(vectors: np.ndarray, noise: np.ndarray, bursts: int) -> Evidence:
        count = len(vectors)
        variance = np.zeros((count, len(features)), np.float32)
        return Evidence(
            vectors, variance, noise.astype(float), np.full(count, bursts), np.full(count, None)
        )

    # No series was stored. The kept bursts' scatter about the capture's trend stands in for it.
    place = np.linspace(-0.5, 0.5, len(kept))
    scatter = kept[:, 0] - kept[:, 0].mean()
    scatter -= place * (place @ scatter) / max(place @ place, 1e-9)
    carrier = whole["mean"][0] + whole["trend"][0] * place / 0.75 + scatter
    summary = Summary(
        evidence(whole["mean"][None], np.array([whole["noise"]]), whole["bursts"]),
        evidence(kept[:, :-1], kept[:, -1], 1),
        np.column_stack([np.full(len(kept), np.nan), carrier, kept[:, -1]]),
        stored["time"],
        stored["receiver"],
    )
    facts = stored["id"], stored["source"], stored["time"], None, stored["receiver"]
    return Capture(*facts, tuple(stored["identities"]), features, (summary,), stored["digests"])
