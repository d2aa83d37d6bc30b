from collections import Counter
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.tags.models import Task
from apps.transcription.drawing import draw_create, draw_propose
from pamqa.errors import Refusal
from pamqa.stats.sun import sun_times
from pamqa.stats.survey import draw_recordings
from pamqa.stats.survey_design import DAWN, PRESETS, Design, Window
from tests import build
from tests.transcription.season import deploy, draw

EVERY_DAWN = Design(DAWN, per_stratum=None)
JUNE_NOON_S = 1_718_884_800


def frame(start_s, site=1, duration_s=600.0):
    columns = {"site": site, "utc_offset_s": 0, "latitude": 50.0, "longitude": 0.0, "duration_s": duration_s}
    return pl.DataFrame({"id": range(len(start_s)), "start_s": start_s} | columns)


def placed(made):
    """Each task's stratum, as (time of day, run of dates), by the day and hour at its site."""
    tasks = made.assignments.select_related("recording__site", "stratum")
    return {f"{t.recording.local_start:%m-%d %H}": (t.stratum.window, t.stratum.part) for t in tasks}


def test_the_papers_design_gives_a_station_one_long_and_five_short_tasks_in_six_strata(project):
    for site in "ABC":
        deploy(project, site)
    made = draw(project)

    for site in project.sites.all():
        tasks = made.assignments.filter(recording__site=site)
        assert sorted(task.length_s for task in tasks) == [180] * 5 + [600]
        assert len({(task.stratum.window, task.stratum.part) for task in tasks}) == 6
        for task in tasks:
            start = task.recording.local_start
            assert start.hour in [(4, 5), (6, 7), (8, 9)][task.stratum.window]
            assert start.day in [(10, 11), (12, 13)][task.stratum.part]
    assert made.report["unfilled"] == []


def test_the_edges_of_the_strata_are_whole_minutes_from_sunrise():
    sunrise = sun_times(np.array([JUNE_NOON_S]), np.array([50.0]), np.array([0.0]), rising=True)[0][0]
    minutes = [-61, -60, 50, 50.4, 50.6, 150, 151, 300, 301]
    drawn = draw_recordings(frame([round(sunrise + 60 * m) for m in minutes]), EVERY_DAWN, seed=1)
    assert [sorted(minutes[i] for i in ids) for ids in drawn.strata["order"]] == [
        [-60, 50, 50.4],
        [50.6, 150],
        [151, 300],
    ]


def test_each_site_has_its_own_sunrise_whatever_its_recorders_clock(project):
    deploy(project, "Halifax", (44.65, -63.57), days=1, hours=[9], zone="UTC")  # 06:00 there, sunrise at 05:29.
    deploy(project, "Vancouver", (49.28, -123.12), days=1, hours=[6], zone="America/Vancouver")  # Sunrise at 05:07.
    deploy(project, "Kiritimati", (1.87, -157.4), days=1, hours=[10], zone="UTC+14")  # Sunrise at 06:22.
    made = draw(project, replace(EVERY_DAWN, from_date="2024-06-10", to_date="2024-06-10"))
    assert dict(made.strata.values_list("site__name", "window")) == {"Halifax": 0, "Vancouver": 1, "Kiritimati": 2}


def test_a_deployment_across_new_year_is_split_by_real_dates(project):
    deploy(project, "Sydney", (-33.87, 151.21), "2024-12-29", days=7, hours=[6], zone="UTC+11")
    parts = {when[:5]: part for when, (_, part) in placed(draw(project, replace(EVERY_DAWN, date_parts=2))).items()}
    assert parts == {"12-29": 0, "12-30": 0, "12-31": 0, "01-01": 0, "01-02": 1, "01-03": 1, "01-04": 1}


def test_each_years_deployment_is_drawn_by_itself(project):
    deploy(project, first="2023-06-10")
    deploy(project, first="2024-06-10")
    assert Counter(task.recording.local_start.year for task in draw(project).assignments.all()) == {2023: 6, 2024: 6}


def test_a_night_keeps_its_evenings_date(project):
    deploy(project, days=3, hours=[1, 12, 21.5, 23])
    made = draw(project, replace(PRESETS["night"], per_stratum=None, from_date="2024-06-10", to_date="2024-06-11"))
    assert placed(made) == {
        "06-10 21": (0, 0),
        "06-10 23": (1, 0),
        "06-11 01": (1, 0),
        "06-11 21": (0, 1),
        "06-11 23": (1, 1),
        "06-12 01": (1, 1),
    }


def test_clock_times_are_the_sites_and_need_no_position(project):
    project.timezone = "Europe/London"
    deploy(project, position=(None, None), days=1, zone="UTC")
    made = draw(project, Design((Window("Two", "midnight", 120, "midnight", 120),)))
    assert made.assignments.get().recording.name == "Pond_20240610_010000.wav"


@pytest.mark.parametrize(
    ("first", "hours"), [("2024-06-18", {1, 2, 3, 4, 5}), ("2024-12-18", {11, 12, 13, 14, 15, 16})]
)
def test_polar_day_and_night_fill_every_stratum(project, first, hours):
    deploy(project, "Longyearbyen", (78.22, 15.65), first, hours=hours, zone="Europe/Oslo")
    made = draw(project)
    assert (made.assignments.count(), made.report["polar"]) == (6, 4 * len(hours))


def test_the_report_accounts_for_every_recording_and_names_the_gaps(project):
    deploy(project, "One morning", days=1, hours=[4, 6, 12], duration_s=179)
    deploy(project, "No position", (None, None), days=1, hours=[4])
    deploy(project, "No audio", days=1, hours=[4], path="")
    deploy(project, "Short", days=1, hours=[4], duration_s=60)
    Task.objects.create(recording=deploy(project, "Done", days=1, hours=[4])[0])
    report = draw(project).report

    assert dict(report["left_out"]) == dict.fromkeys(
        ["no audio here", "in a task already", "no position for the site", "too short", "at another time of day"], 1
    )
    assert (report["recordings"], report["eligible"], report["tasks"], report["seconds"]) == (7, 2, 2, 358)
    assert Counter(site for site, *_ in report["unfilled"]) == {"One morning": 4, "No position": 6, "Short": 6}
    assert ["One morning", str(date(2024, 6, 10)), "Late dawn, up to the median date", 1] in report["unfilled"]
    assert report["lacking_long"] == ["One morning"]


def test_a_seed_gives_the_same_draw_whatever_the_order_of_import(project):
    def names(project, sites, seed):
        for site in sites:
            deploy(project, site)
        return set(draw(project, seed=seed).assignments.values_list("recording__name", "length_s"))

    assert names(project, "AB", 5) == names(build.project("two"), "BA", 5) != names(build.project("three"), "AB", 6)


def test_every_recording_and_stratum_has_an_equal_chance():
    starts = [JUNE_NOON_S + day * 86_400 for day in range(4)]
    rows = frame(starts * 2000, site=np.repeat(np.arange(2000), 4))
    picks = draw_recordings(rows, Design(date_parts=2, length_s=180, long_count=1), seed=3).picks
    assert np.bincount(picks["id"] % 4) == pytest.approx([1000] * 4, abs=80)
    assert np.bincount(picks.filter("is_long")["id"] % 4) == pytest.approx([500] * 4, abs=70)


@given(
    st.lists(
        st.tuples(st.integers(0, 6 * 86_400), st.integers(1, 2), st.sampled_from([60.0, 180.0, 600.0])), min_size=1
    ),
    st.integers(1, 3),
)
def test_any_season_is_drawn_within_the_design(recordings, per_stratum):
    offsets, sites, durations = zip(*recordings, strict=True)
    rows = frame([JUNE_NOON_S + offset for offset in offsets], sites, durations)
    drawn = draw_recordings(rows, replace(PRESETS["dawn"], per_stratum=per_stratum), seed=1)
    available = drawn.strata["order"].list.len()
    picks = drawn.picks.join(rows, on="id")

    assert available.sum() + sum(drawn.left_out.values()) == rows.height
    assert drawn.strata["drawn"].to_list() == available.clip(0, per_stratum).to_list()
    assert picks["id"].is_unique().all()
    assert (picks["length_s"] <= picks["duration_s"]).all()
    assert picks.filter("is_long")["site"].is_unique().all()


def test_every_recording_can_be_taken_whole_even_with_no_site_or_time(project, tmp_path):
    build.wav(tmp_path / "1.wav", seconds=6.873)
    build.register(project, tmp_path)
    assert draw(project, PRESETS["all"]).assignments.get().length_s == pytest.approx(6.873)


def test_no_recording_is_drawn_twice(project):
    deploy(project)
    stale = draw_propose(project=project, design=PRESETS["dawn"], seed=1)
    first, second = draw(project), draw(project)
    assert not first.assignments.filter(recording__in=second.assignments.values("recording")).exists()
    with pytest.raises(Refusal, match="just taken"):
        draw_create(proposal=stale, method="1SPT")


def test_an_empty_project_has_nothing_to_draw(project):
    with pytest.raises(Refusal, match="No recording fits"):
        draw(project)
