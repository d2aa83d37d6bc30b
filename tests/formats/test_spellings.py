from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pamqa.formats.columns import HERTZ
from pamqa.formats.dates import AmbiguousDate, Order, parse_clock
from pamqa.formats.numerals import Clue, parse_degrees, parse_number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2.68kHz", 2680),
        ("2,680 kHz", 2680),
        ("900 Hz", 900),
        ("1\u00a0234,5", 1234.5),
        ("−3", -3),
        ("1'234.5", 1234.5),
    ],
)
def test_numbers_with_units_and_marks(text, value):
    assert parse_number(text, units=HERTZ) == value


@pytest.mark.parametrize("text", ["inf", "1e999", "1.2.3", "1 2", "12,34,5", "3 m", "#DIV/0!", "1-2", "1:23"])
def test_what_is_not_a_number_is_not_read_as_one(text):
    with pytest.raises(ValueError, match="is not a number"):
        parse_number(text, units=HERTZ)


@given(st.integers(-(10**10), 10**10), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_keep_their_value(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))

    assert parse_number(text) == cents / 100


def test_semicolons_speak_for_a_decimal_comma():
    assert parse_number("1,234", clues={Clue.SEMICOLONS}) == 1.234


@pytest.mark.parametrize("text", ["-113,5", "113.5 W", "W113.5°", "113°30'W", "113° 30′ 00″ w", "-113 30 0"])
def test_degrees(text):
    assert parse_degrees(text, "ew") == -113.5


@pytest.mark.parametrize("text", ["53.5 N", "-113.5 E", "113°75'W"])
def test_a_position_that_contradicts_itself_or_its_column_is_refused(text):
    with pytest.raises(ValueError, match="degrees E or W"):
        parse_degrees(text, "ew")


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)).map(lambda moment: moment.replace(microsecond=0)),
    st.sampled_from(
        [
            ("%Y-%m-%dT%H:%M:%S", None),
            ("%Y/%m/%d %H:%M:%S.%f", None),
            ("%Y%m%d_%H%M%S", None),
            ("%d.%m.%Y %H:%M:%S", None),
            ("%d-%b-%y %H:%M:%S", None),
            ("%B %d, %Y %I:%M:%S %p", None),
            ("%d/%m/%Y %H:%M:%S", Order.DAY_FIRST),
            ("%m/%d/%y %I:%M:%S %p", Order.MONTH_FIRST),
        ]
    ),
)
def test_each_spelling_of_a_time_is_read_back(moment, spelling):
    assert parse_clock(moment.strftime(spelling[0]), {spelling[1]}) == (moment, None, True)


@pytest.mark.parametrize(
    ("zone", "offset"), [("Z", 0), (" UTC", 0), ("-06:00", -21600), ("+0530", 19800), ("-00:30", -1800)]
)
def test_an_offset_is_kept_beside_the_clock(zone, offset):
    assert parse_clock(f"2024-06-12 5:30{zone}") == (datetime(2024, 6, 12, 5, 30), offset, True)


@pytest.mark.parametrize(
    ("text", "clues"), [("03/04/2024", []), ("03/04/2024", list(Order)), ("24/06/12", [Order.MONTH_FIRST])]
)
def test_day_and_month_are_never_guessed(text, clues):
    with pytest.raises(AmbiguousDate):
        parse_clock(text, set(clues))


@pytest.mark.parametrize("text", ["2024-02-30", "2024-06-12 25:00", "45355.2", "2024-06-12 05:30 MDT", "1 Foo 2024"])
def test_what_is_not_a_date_is_not_read_as_one(text):
    with pytest.raises(ValueError, match="date"):
        parse_clock(text)
