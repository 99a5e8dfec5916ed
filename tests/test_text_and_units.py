from pathlib import PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radioprint import InputError
from radioprint.text import file_stem, printable, spreadsheet_safe
from radioprint.units import format_hertz, parse_hertz


@pytest.mark.parametrize(
    ("text", "hertz"),
    [("250k", 250e3), ("2.4M", 2.4e6), ("1090 MHz", 1090e6), ("2.048msps", 2.048e6), ("2e6", 2e6)],
)
def test_rates_as_people_type_them(text, hertz):
    assert parse_hertz(text, "--rate") == hertz


@pytest.mark.parametrize("text", ["fast", "0", "-1M", "nan", "2,4M", "1e999"])
def test_other_text_is_no_rate(text):
    with pytest.raises(InputError, match="--rate"):
        parse_hertz(text, "--rate")


@given(st.integers(1, 999_999_999))
def test_formatting_round_trips(hertz):
    assert parse_hertz(format_hertz(hertz), "") == hertz


@given(
    st.text(min_size=1)
    | st.sampled_from(["..", "a/../..", "-rf", "=A1", "\t@x", "\x1b[2J", "a\u202eb"])
)
def test_any_name_stays_text(name):
    stem = file_stem(name)
    assert PurePath("out", stem).parts == ("out", stem)
    assert not stem.startswith((".", "-"))
    assert not set(printable(name)) & set("\x1b\r\n\x9b\u202e")
    assert not spreadsheet_safe(name).lstrip().startswith(tuple("=+-@"))
