"""Training a gallery's experts: at its first enrollment, and later by channel separation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from radioprint.errors import InputError
from radioprint.experts.ensemble import Experts, has_residual
from radioprint.experts.graphs import neck_graph
from radioprint.experts.neck import neck_tensors
from radioprint.experts.profile_trunk import train_profile
from radioprint.experts.training_set import TrainingSet, check_hardware
from radioprint.experts.variation import Variation
from radioprint.extras import require_training
from radioprint.moments import second_moment

MOST_GROWN = 500
"""Under CSIL every device adds a row and a column to the fingerprints."""
_VIRTUAL_FEATURES = 256


def train(
    data: TrainingSet, *, backbone: str, count: int, seed: int, hardware: str, with_neck: bool
) -> Experts:
    """Train `count` independent experts: first their trunks, then their necks.

    Only ``resnext50`` and plain IQ need PyTorch, and only they run on `hardware`.
    """
    check_hardware(hardware)
    seeds = np.random.SeedSequence(seed).generate_state(count).tolist()
    rng = np.random.default_rng(seed)
    trunks, virtual = _trunks(data, backbone, seeds, hardware, rng)
    experts = Experts(count, trunks, b"", {}, np.empty(0), np.empty(0))

    spread = [feature.spread for feature in data.front_end.features]
    learned = experts.learned(virtual)
    shifts = [rng.standard_normal((len(virtual), len(spread))) * spread, learned - learned.mean(0)]
    experts = replace(
        experts,
        echo_shifts=np.nan_to_num(experts.vectors(data.echoed) - experts.vectors(data.plain)),
        virtual_shifts=np.hstack(shifts, dtype=np.float32),
    )
    if not with_neck:
        return experts
    tensors = _neck(data, experts, seeds)
    return replace(experts, neck=neck_graph(tensors), tensors=tensors)


def grow_channels(
    experts: Experts,
    means: np.ndarray,
    tensors: Sequence[Mapping[str, np.ndarray]],
    vectors: Mapping[int, np.ndarray],
    *,
    drift: np.ndarray,
    between: np.ndarray,
    seed: int,
) -> tuple[Experts, list[dict[str, np.ndarray]]]:
    """Train one CSIL stage. Returns the experts, and every device's new tensors.

    `means` has a row for each device: first those enrolled before, of which `tensors` holds one
    entry each, then the new ones. `vectors` holds the bursts being enrolled, by row of `means`.
    `drift` and `between` are the covariances of vectors between captures and between devices.
    """
    require_training("--growth csil")
    if not experts.neck:
        raise InputError(
            "these experts have no zero-bias layer to grow; leave --growth csil out, or add "
            "--retrain and give all the recordings"
        )
    if len(means) > max(MOST_GROWN, len(tensors)):
        raise InputError(
            f"--growth csil holds at most {MOST_GROWN} devices, and this would make {len(means)}; "
            "use --growth statistics, which has no such limit"
        )
    from radioprint.experts.channels import train_stage

    return train_stage(experts, means, tensors, vectors, drift, between, seed)


def _trunks(
    data: TrainingSet, backbone: str, seeds: Sequence[int], hardware: str, rng: np.random.Generator
) -> tuple[tuple[bytes, ...], np.ndarray]:
    """The trunks' graphs, and the residuals of some virtual devices."""
    held = has_residual(data.bursts.residual)
    if not held.all():
        seen = replace(data, bursts=data.bursts[held], capture=data.capture[held])
        data = replace(seen, device=data.device[held])
    if backbone == "resnext50":
        require_training("--backbone resnext50")
        if not data.bursts.residual.size or len(np.unique(data.device)) <= data.device.max():
            raise InputError("resnext50 needs samples of every device; leave --backbone out")
        from radioprint.experts.waveform_trunks import train_paper

        return train_paper(data, seeds, hardware, rng)
    if not data.bursts.residual.size:
        return (), np.empty((_VIRTUAL_FEATURES, 0))
    if len(data.front_end.residual_shape) == 1:
        return train_profile(data, seeds, rng)
    require_training(f"--signal {data.front_end.name}")
    from radioprint.experts.waveform_trunks import train_compact

    return train_compact(data, seeds, hardware, rng)


def _neck(data: TrainingSet, experts: Experts, seeds: Sequence[int]) -> dict[str, np.ndarray]:
    vectors, features = experts.vectors(data.bursts), data.front_end.features
    floor = np.zeros(vectors.shape[1])
    floor[: len(features)] = [feature.drift for feature in features]
    variation = Variation.of(
        vectors,
        data,
        drift=np.diag(floor**2 + 1e-12) + second_moment(experts.echo_shifts),
        spread=second_moment(experts.virtual_shifts),
    )
    return neck_tensors(variation, np.isnan(vectors).mean(axis=0), len(features), seeds)
