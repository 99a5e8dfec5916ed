"""Training a gallery's experts at its first enrollment."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from radioprint.experts import waveform_trunks
from radioprint.experts.ensemble import Experts
from radioprint.experts.hardware import choose_device
from radioprint.experts.networks import Neck, ProfileTrunk, to_onnx
from radioprint.experts.training_set import TrainingSet
from radioprint.experts.variation import Variation, drift_floor, gaussian_rows
from radioprint.experts.virtual_devices import VirtualDevices, teach
from radioprint.moments import discriminant_axes, second_moment

_TRUNK_AXES = 64
_TRUNK_STEPS, _NECK_STEPS = 200, 300
_COSINE_SCALE = 16.0
_VIRTUAL_EXAMPLES = 256


def train(
    data: TrainingSet, *, backbone: str, count: int, seed: int, device: str, with_neck: bool
) -> Experts:
    """Train `count` independent experts: first their trunks, then, on the traits, their necks."""
    device = choose_device(device)
    seeds = np.random.SeedSequence(seed).generate_state(count).tolist()
    rng = np.random.default_rng(seed)
    if backbone == "resnext50":
        trunks, virtual = waveform_trunks.train_paper(data, seeds, device, rng)
    elif len(data.front_end.residual_shape) == 2:
        trunks, virtual = waveform_trunks.train_compact(data, seeds, device, rng)
    else:
        trunks, virtual = _train_profile_trunk(data, seeds, device, rng)

    experts = Experts(count, trunks, b"", {}, np.empty(0), np.empty(0))
    spread = [feature.spread for feature in data.front_end.features]
    virtual_traits = experts.traits(virtual)
    virtual_features = rng.standard_normal((len(virtual), len(spread))) * spread
    virtual_shifts = [virtual_features, virtual_traits - virtual_traits.mean(axis=0)]
    experts = replace(
        experts,
        echo_shifts=experts.vectors(data.echoed) - experts.vectors(data.plain),
        virtual_shifts=np.hstack(virtual_shifts, dtype=np.float32),
    )
    if not with_neck:
        return experts
    neck = _train_neck(data, experts, seeds, device)
    return replace(experts, neck=neck.graph(), tensors=neck.tensors())


def _train_profile_trunk(
    data: TrainingSet, seeds: Sequence[int], device: str, rng: np.random.Generator
) -> tuple[tuple[bytes], np.ndarray]:
    """The trunk's graph, and the residuals of some virtual devices."""
    residual = data.bursts.residual
    prior = _smooth_differences(residual.std(axis=0))
    echoes = second_moment(data.echoed.residual - data.plain.residual)
    variation = Variation.of(
        residual, data.device, data.capture, drift_prior=echoes, between_prior=prior
    )
    centre = variation.centres.mean(axis=0)
    axes, ratios = discriminant_axes(variation.between, variation.within)
    axes, ratios = axes[:, :_TRUNK_AXES], ratios[:_TRUNK_AXES]
    trunk = ProfileTrunk(centre, axes, ratios, seeds).to(device)

    def closeness(enrolled: Tensor, later: Tensor) -> Tensor:
        known = trunk.traits(enrolled)
        return trunk.traits(later) @ known.mT - known.square().sum(dim=2)[:, None] / 2

    columns = np.tile(np.arange(len(ratios)), (len(seeds), 1))
    lessons = VirtualDevices(variation.projected(centre, axes), seeds, columns, device)
    teach(trunk, closeness, lessons, _TRUNK_STEPS)
    virtual = centre + gaussian_rows(prior, _VIRTUAL_EXAMPLES, rng)
    return (to_onnx(trunk, residual.shape[1:]),), virtual


def _train_neck(data: TrainingSet, experts: Experts, seeds: Sequence[int], device: str) -> Neck:
    features = data.front_end.features
    floor = drift_floor(features, experts.virtual_shifts.shape[1])
    variation = Variation.of(
        experts.vectors(data.bursts),
        data.device,
        data.capture,
        drift_prior=np.diag(floor**2 + 1e-12) + second_moment(experts.echo_shifts),
        between_prior=second_moment(experts.virtual_shifts),
    )
    centre, within = variation.centres.mean(axis=0), np.diag(variation.within)
    neck = Neck.untrained(centre, within, np.diag(variation.between), len(features), seeds)
    whitened = variation.projected(centre, np.diag(within**-0.5))
    lessons = VirtualDevices(whitened, seeds, neck.columns.numpy(), device)
    neck.to(device)

    def cosines(enrolled: Tensor, later: Tensor) -> Tensor:
        fingerprints, embeddings = neck.embed(torch.cat([enrolled, later], dim=1)).chunk(2, dim=1)
        return _COSINE_SCALE * embeddings @ fingerprints.mT

    teach(neck, cosines, lessons, _NECK_STEPS)
    return neck


def _smooth_differences(scale: np.ndarray) -> np.ndarray:
    """A prior on how radios' residuals differ: gently from one position to the next."""
    position = np.arange(len(scale))
    return 0.05 * np.outer(scale, scale) * np.exp(-np.abs(position - position[:, None]) / 4)
