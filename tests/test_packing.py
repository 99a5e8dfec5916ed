import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from radioprint.packing import pack, unpack


@given(
    array=arrays(st.sampled_from(["<f4", "<f8", "<i8", "<u8", "?"]), array_shapes(min_side=0)),
    text=st.text(),
)
def test_packing_round_trips(array, text):
    restored = unpack(pack({"text": text, "nested": [{"array": array}, None]}))
    assert restored["text"] == text
    assert restored["nested"][0]["array"].dtype == array.dtype
    np.testing.assert_array_equal(restored["nested"][0]["array"], array)
