import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest

from radioprint.errors import InputError
from radioprint.experts import TrainingSet, train, unit
from radioprint.experts.neck import hidden_units
from radioprint.experts.profile_trunk import LEARNED
from radioprint.signals import Feature
from radioprint.signals.raw import Raw


@dataclass(frozen=True)
class Profile(Raw):
    """Its one feature says nothing; devices differ in the residual's first three values alone."""

    features = (Feature("useless", 1.0, 0.01),)
    residual_shape = (40,)


@dataclass(frozen=True)
class Log(Raw):
    features = (Feature("cfo_hz", 0.01, 30.0), Feature("other", 0.01, 30.0))
    residual_shape = (0,)


FRONT_END, LOG = Profile(1.0, None), Log(1.0, None)
SIGNATURES = np.random.default_rng(0).normal(0, 8, (12, 3))


def bursts_of(seed, count=30):
    rng = np.random.default_rng(seed)
    device = np.repeat(np.arange(len(SIGNATURES)), count)
    residual = rng.standard_normal((len(device), 40), dtype=np.float32)
    residual[:, :3] += SIGNATURES[device]
    features = rng.standard_normal((len(device), 1))
    return replace(FRONT_END.unusable(len(device)), features=features, residual=residual), device


def logged(count=200):
    """Two features with noise of 1, in which devices lie 30 apart."""
    device = np.repeat(np.arange(6), count)
    features = 30.0 * np.column_stack(divmod(device, 3))
    features += np.random.default_rng(0).standard_normal(features.shape)
    return replace(LOG.unusable(len(device)), features=features), device


def trained(bursts, device, count=3, front_end=FRONT_END, **options):
    data = TrainingSet(front_end, bursts, device, device, bursts[:0], bursts[:0])
    usual = {"backbone": "compact", "seed": 0, "hardware": "cpu", "with_neck": True}
    return train(data, count=count, **usual | options)


def accuracies(experts):
    (earlier, _), (later, device) = bursts_of(1), bursts_of(2)
    means = experts.vectors(earlier).reshape(len(SIGNATURES), 30, -1).mean(axis=1)
    cosines = experts.embed(experts.vectors(later), 1) @ experts.embed(means, 1).mT
    return np.mean(cosines.argmax(axis=2) == device, axis=1)


@pytest.fixture(scope="module")
def experts():
    return trained(*bursts_of(1))


def test_every_expert_learns_what_no_feature_measures(experts):
    assert (accuracies(experts) > 0.93).all()


def test_experts_differ_and_do_not_depend_on_each_other(experts):
    residual = bursts_of(2)[0].residual
    learned = experts.learned(residual).reshape(len(residual), 3, LEARNED)
    assert not np.allclose(np.abs(learned[:, 0]), np.abs(learned[:, 1]), atol=0.5)
    alone = trained(*bursts_of(1), count=1)
    np.testing.assert_allclose(alone.learned(residual), learned[:, 0], atol=1e-3)


def test_the_graph_computes_what_the_tensors_say(experts):
    vectors, tensors = experts.vectors(bursts_of(2)[0]), experts.tensors
    expected = unit(hidden_units(tensors, vectors) @ tensors["channels"] + tensors["channel_bias"])
    np.testing.assert_allclose(experts.embed(vectors, 1), expected, atol=1e-4)


def test_cosines_fall_over_one_devices_spread_and_are_then_each_experts_own():
    experts = trained(*logged(), count=40, front_end=LOG)
    distances = np.array([0, 1, 3, 20, 40])
    points = experts.embed(np.column_stack([500 + distances, 0 * distances]), 2)

    cosines = np.einsum("ec,epc->ep", points[:, 0], points)

    assert cosines.mean(axis=0) == pytest.approx([1, 0.9, 0.35, 0, 0], abs=0.1)
    assert (cosines[:, 3:].std(axis=0) > 0.1).all()


def test_gaps_stay_gaps_and_spoil_no_training():
    bursts, device = bursts_of(1)
    bursts.residual[::5] = bursts.residual[device == 3] = np.nan
    bursts.features[:] = np.nan

    experts = trained(bursts, device)

    vectors = experts.vectors(bursts)
    assert np.isnan(vectors[:, 0]).all()
    assert (np.isnan(vectors[:, 1:]) == np.isnan(bursts.residual[:, :1])).all()
    assert np.isfinite(experts.embed(vectors, 1)).all()
    assert (accuracies(experts) > 0.9).all()


def test_a_mode_does_not_pass_for_a_device_or_for_noise():
    bursts, device = logged()
    mode = np.resize(np.array([None, "wide"]), len(device))
    shifted = replace(
        bursts, mode=mode, features=bursts.features + 500 * mode.astype(bool)[:, None]
    )

    plain, moded = (trained(each, device, front_end=LOG) for each in (bursts, shifted))

    assert moded.tensors["scale"] == pytest.approx(plain.tensors["scale"], rel=0.05)


@pytest.mark.parametrize("residual", [None, 0.0, np.nan])
@pytest.mark.parametrize(("devices", "count"), [(1, 1), (1, 2), (2, 2), (1, 30)])
def test_the_least_enrollments_train(devices, count, residual):
    bursts, device = bursts_of(1, count)
    if residual is not None:
        bursts.residual[:] = residual

    experts = trained(bursts[device < devices], device[device < devices])

    lengths = np.linalg.norm(experts.embed(experts.vectors(bursts), 1), axis=2)
    np.testing.assert_allclose(lengths, 1, atol=1e-4)


def test_a_signal_without_a_residual_has_no_trunks():
    bursts, device = logged()
    experts = trained(bursts, device, front_end=LOG)

    assert experts.trunks == ()
    assert experts.vectors(bursts).shape == (len(bursts), 2)
    with pytest.raises(InputError, match="--backbone"):
        trained(bursts, device, front_end=LOG, backbone="resnext50")


WITHOUT_THE_EXTRA = """
import sys
sys.modules.update(dict.fromkeys(["torch", "sklearn", "joblib", "onnxscript"]))
import pytest
from radioprint import Gallery, InputError
from radioprint.simulate import Fleet

heard = Fleet.of("wifi").captures(range(2), range(2), 10)
Gallery.open("plain").enroll(heard, signal="wifi")
assert len(Gallery.open("plain").identify(heard)) == 40
for options in ({"signal": "raw"}, {"backbone": "resnext50"}, {"growth": "csil"}):
    with pytest.raises(InputError, match=r"radioprint.train."):
        Gallery.open("other").enroll(heard, **{"signal": "wifi"} | options)
with pytest.raises(InputError, match=r"radioprint.train."):
    import radioprint.studies
"""


def test_only_what_needs_pytorch_asks_for_it(tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA], cwd=tmp_path, check=True)
