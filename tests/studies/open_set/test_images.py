import pickle

import numpy as np
import pytest

from radioprint.errors import InputError
from radioprint.studies.open_set.images import load_images

LABELS = np.arange(40, dtype=np.uint8) % 10
PIXELS = np.random.default_rng(0).integers(0, 256, (40, 3072), np.uint8)


def pickled(protocol):
    return pickle.dumps({b"labels": LABELS.tolist(), b"data": PIXELS}, protocol)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data_batch_1.bin", np.column_stack([LABELS, PIXELS]).tobytes()),
        ("train.bin", np.column_stack([LABELS // 5, LABELS, PIXELS]).tobytes()),
        ("data_batch_1", pickled(3)),
        ("test_batch", pickled(5)),
    ],
    ids=["cifar-10", "cifar-100", "pickle-3", "pickle-5"],
)
def test_cifar_layouts(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    images = load_images(tmp_path)
    np.testing.assert_array_equal(images.pixels, PIXELS.reshape(40, 3, 32, 32))
    np.testing.assert_array_equal(images.labels, LABELS)


def test_a_pickle_cannot_call_anything(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            import os

            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "data_batch_1").write_bytes(pickle.dumps(MakesFolder()))
    with pytest.raises(InputError, match="no CIFAR batch"):
        load_images(tmp_path)
    assert not (tmp_path / "made").exists()
