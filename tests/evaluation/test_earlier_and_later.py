import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from radioprint.evaluation import later_rows


def later(device, *units, **options):
    columns = [np.array(list(each), object) for each in (device, *units)]
    return "".join("x" if each else "." for each in later_rows(*columns, **options))


def test_each_device_is_divided_by_the_coarsest_unit_that_it_has_two_of():
    assert later("aaaabbbbcccc", "112211111111", "pqrspppqpppp", share=0.5) == "..xx...x..xx"


def test_time_orders_the_captures_unless_one_is_missing():
    assert later("aaaa", "ppqq", share=0.3, time=np.array([5, 6, 1, 2.0])) == "xx.."
    assert later("aaaa", "ppqq", share=0.3, time=np.array([5, np.nan, 1, 2])) == "..xx"


def test_an_earlier_capture_that_is_too_short_gives_way_to_bursts():
    assert later("aaaaa", "pqqqq", share=0.4, least=2) == "...xx"


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5))), st.floats(0.05, 0.95))
def test_every_device_is_tested_and_no_capture_is_cut_while_it_has_others(bursts, share):
    device, capture = np.array(bursts, int).reshape(-1, 2).T
    mask = later_rows(device, capture, share=share)
    assert set(device[mask]) == set(device)
    for own in (device == each for each in set(device)):
        if len(set(capture[own])) > 1:
            assert not set(capture[own & mask]) & set(capture[own & ~mask])
            assert (own & ~mask).any()
