from datetime import datetime
from pathlib import PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pamqa.audio.patterns import NamePattern, PatternParts
from pamqa.errors import Refusal


@pytest.mark.parametrize(
    ("pattern", "name", "started", "site"),
    [
        ("{site}_%d%m%y_%H%M", "OLD_POND_120624_0530.wav", "2024-06-12T05:30:00", "OLD_POND"),
        ("%y%m%d_%H%M.wav", "220728_0744 Tascam dr-100 mk3.WAV", "2022-07-28T07:44:00", ""),
        ("{site} (%m.%d.%Y %I.%M %p)", "Fore\u0302t (6.2.2024 5.30 pm).flac", "2024-06-02T17:30:00", "Forêt"),
        ("{site}/%Y-%m-%d/%H%M%S", "/cards/Pond/2024-06-12/053000.wav", "2024-06-12T05:30:00", "Pond"),
        ("*_%d%b%Y_%Hh%z_{site}", "rec7_12JUN2024_05h-0600_Big Pond.wav", "2024-06-12T05:00:00-06:00", "Big Pond"),
        ("%Y%j%H%M", "20241640530.wav", "2024-06-12T05:30:00", ""),
    ],
)
def test_a_pattern_gives_the_time_and_the_site(pattern, name, started, site):
    parts = NamePattern(pattern).read(PurePath(name))
    assert (parts.started.isoformat(), parts.site) == (started, site)


@pytest.mark.parametrize("name", ["A_320624_0530.wav", "A_120624_053015.wav", "A_12624_0530.wav", "A.wav"])
def test_a_name_that_does_not_fit_gives_nothing(name):
    assert NamePattern("{site}_%d%m%y_%H%M").read(PurePath(name)) is None


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("%Y%m%d_%H%m", "twice"),
        ("%Y%m%d", "hour"),
        ("%Y%m%d_%I%M", "hour"),
        ("{place}_%Y%m%d%H", "cannot have"),
        ("100%", "cannot have"),
        ("YYYYMMDD", "reads nothing"),
        ("*_*_*_{site}", "at most"),
    ],
)
def test_a_pattern_that_cannot_work_says_why(pattern, message):
    with pytest.raises(Refusal, match=message):
        NamePattern(pattern)


@given(
    st.from_regex(r"[A-Z][A-Z0-9 _-]{0,8}[A-Z]", fullmatch=True),
    st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)),
    st.permutations(["%d", "%m", "%y", "%H", "%M", "%S"]),
    st.sampled_from(["", "-", ".", "+", "("]),
)
def test_any_order_of_the_parts_comes_back(site, time, codes, separator):
    layout = separator.join(codes)
    parts = NamePattern("{site}_" + layout).read(PurePath(f"{site}_{time:{layout}}.wav"))
    assert parts == PatternParts(time.replace(microsecond=0), site)
