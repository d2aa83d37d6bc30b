from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pamqa.audio.names import NameParts, expansion_in_name, parse_name


@pytest.mark.parametrize(
    ("name", "started", "site"),
    [
        ("20240903_193130T.WAV", "2024-09-03T19:31:30", ""),
        ("242A2604603691DD_20250503_031300.WAV", "2025-05-03T03:13:00", "242A2604603691DD"),
        ("5E90A4D4.WAV", "2020-04-10T16:54:44+00:00", ""),
        ("ABMI-1046-NW_20240313_110010.wav", "2024-03-13T11:00:10", "ABMI-1046-NW"),
        ("SM304246_0+1_20211024_002617.wav", "2021-10-24T00:26:17", "SM304246"),
        ("POND__1__20211024$002617_250.wav", "2021-10-24T00:26:17.250000", "POND"),
        ("PLOT_1_20211024_002617", "2021-10-24T00:26:17", "PLOT_1"),
        ("PLOT_2024_20240612_053000.wav", "2024-06-12T05:30:00", "PLOT_2024"),
        ("20190101_20240612_053000.wav", "2024-06-12T05:30:00", "20190101"),
        ("201906 7T095935+1000_REC.flac", "2019-06-07T09:59:35+10:00", ""),
        ("SwiftOne_20220101_050000(-0500).wav", "2022-01-01T05:00:00-05:00", "SwiftOne"),
        ("Swift_20220101_050000_(+0545).wav", "2022-01-01T05:00:00+05:45", "Swift"),
        ("a 2024-06-12T05:30:00Z.flac", "2024-06-12T05:30:00+00:00", "a"),
        ("a_2024-06-12_05-30-00_UTC+2.wav", "2024-06-12T05:30:00+02:00", "a"),
        ("a_20240612_053000_UTC-0330.wav", "2024-06-12T05:30:00-03:30", "a"),
        ("a_20240612_053000-0001.wav", "2024-06-12T05:30:00", "a"),
        ("a_20240612_053000Zoo.wav", "2024-06-12T05:30:00", "a"),
        ("a_20240612053000.wav", "2024-06-12T05:30:00", "a"),
        ("D:\\cards/Fore\u0302t_20240612_0530.mp3", "2024-06-12T05:30:00", "Forêt"),
    ],
)
def test_a_name_gives_the_time_and_the_site(name, started, site):
    parts = parse_name(name)
    assert (parts.started.isoformat(), parts.site_hint) == (started, site)


@pytest.mark.parametrize(
    "name",
    ["", "XC44203.ogg", "20240612.wav", "60123456.wav", "220728_0744.wav", "20240231_053000.wav", "201906120530"],
)
def test_no_time_is_guessed(name):
    assert parse_name(name) == NameParts()


@pytest.mark.parametrize(
    ("ending", "position"),
    [
        ("-0300_x [+44.72053-062.80072].wav", (44.72053, -62.80072)),
        ("+1000_Rec_-27.61822+152.78111.flac", (-27.61822, 152.78111)),
        ("_REC [-27.3866 152.8761]", (-27.3866, 152.8761)),
        ("_REC [+00.00000+000.00000].wav", (None, None)),
    ],
)
def test_frontier_labs_names_give_the_position(ending, position):
    parts = parse_name("20210709T040000" + ending)
    assert (parts.latitude, parts.longitude) == position


@pytest.mark.parametrize(("name", "factor"), [("a_TE384.wav", 10), ("a_te10.wav", 10), ("a_TE7.wav", 1), ("SITE10", 1)])
def test_time_expansion_is_read_from_the_ending(name, factor):
    assert expansion_in_name(name, 38400) == factor


@given(
    st.from_regex(r"[A-Z][A-Z0-9_-]{0,8}[A-Z]", fullmatch=True),
    st.datetimes(datetime(1970, 1, 1), datetime(2099, 1, 1)),
    st.sampled_from(["%Y%m%d_%H%M%S", "%Y%m%dT%H%M%S", "%Y-%m-%d %H.%M.%S"]),
)
def test_any_site_and_time_come_back(site, time, layout):
    assert parse_name(f"{site}_{time:{layout}}.wav") == NameParts(time.replace(microsecond=0), site)


def test_real_names_give_a_time_unless_their_year_has_two_digits(reference):
    names = (reference / "data/recorders/file_names.txt").read_text().splitlines()
    parts = {name: parse_name(name) for name in names}
    assert [name[:6] for name in names if not parts[name].started] == ["220728", "220728"]
    assert sum(part.latitude is not None for part in parts.values()) == 13
    assert parts["HB-YRK016_HMTC_20221125_102500+1000.WAV"].started.isoformat() == "2022-11-25T10:25:00+10:00"
