"""Growing a gallery's experts by channel separation."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from radioprint import experts
from radioprint.gallery.population import Population
from radioprint.gallery.records import Device
from radioprint.gallery.store import State


def grow_channels(
    state: State, devices: Mapping[str, Device], new_vectors: Mapping[str, np.ndarray]
) -> tuple[State, dict[str, Device]]:
    """Train one stage on the vectors of the devices that are being enrolled."""
    old = list(state.model.names) if state.model else []
    records = [devices[name] for name in old + sorted(set(new_vectors) - set(old))]
    population = Population.fit(records, state.front_end.features, state.experts)
    to_vector = np.linalg.pinv(population.axes)
    grown, tensors = experts.grow_channels(
        state.experts,
        np.array([np.mean([each.mean for each in r.sittings()], axis=0) for r in records]),
        [record.tensors for record in records[: len(old)]],
        {n: new_vectors[r.name] for n, r in enumerate(records) if r.name in new_vectors},
        drift=to_vector.T * population.drift @ to_vector,
        between=to_vector.T * population.between @ to_vector,
        seed=state.method.seed,
    )
    holding = {r.name: replace(r, tensors=t) for r, t in zip(records, tensors, strict=True)}
    return replace(state, experts=grown), holding
