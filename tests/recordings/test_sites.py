import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from apps.projects.sites import SiteIndex
from apps.recordings import registration
from apps.recordings.models import Deployment
from pamqa.errors import Refusal
from pamqa.formats.deployments import read_deployments

PAGE = reverse("recordings:deployments", args=["birds"])
TABLE = "recorder,site,from,to\nS4A1,Pond,2024-06-01,2024-06-13\nS4A1,Ridge,2024-06-14,2024-06-30\n"


@pytest.fixture
def table(tmp_path):
    def table(text):
        (tmp_path / "deployments.csv").write_text(text, encoding="utf-8")
        return tmp_path / "deployments.csv"

    return table


@pytest.fixture
def deploy(project, pamqa, table):
    return lambda text, *options: pamqa("recordings", "deployments", "birds", table(text), *options)


@pytest.mark.parametrize(
    ("options", "site"),
    [
        ([], "S4A1"),
        (["--site", "Mine"], "Mine"),
        (["--site-from", "prefix"], "S4A1"),
        (["--site-from", "folder:0"], "audio"),
        (["--site-from", "folder:1"], "North"),
        (["--site-from", "folder:2"], "Pond"),
        (["--site-from", "folder:4"], "S4A1"),
        (["--pattern", "{site}/Data/*"], "Pond"),
    ],
)
def test_the_site_comes_from_where_the_user_says(project, audio, record, pamqa, options, site):
    record("North/Pond/Data/S4A1_20240612_053000.wav")
    pamqa("import", "recordings", "birds", audio, *options)
    assert project.recordings.get().site.name == site


def test_unasked_it_is_a_known_site_then_the_prefix_the_folder_or_the_recorder(project, record, moth, register, sites):
    SiteIndex(project).ensure("Known")
    record("known/S4A1_20240612_053000.wav", "x/POND_20240612_053000.wav", "loose.wav")
    moth("Marsh/2024-06/Data/20240612_113000.WAV", "A" * 16)
    moth("AudioMoth/20240612_113000.WAV", "B" * 16)
    register()
    assert list(sites().values()) == ["B" * 16, "Marsh", "Known", None, "POND"]


def test_a_files_site_does_not_depend_on_the_files_before_it(record, register, sites, monkeypatch):
    monkeypatch.setattr(registration, "FILES_AT_A_TIME", 1)
    record("bats/A.wav", "bats/B_20240612_053000.wav")
    register()
    assert list(sites().values()) == ["bats", "B"]


def test_a_given_site_replaces_a_guess_but_not_another_given_one(record, register, sites):
    record("Pond/S4A1_20240612_053000.wav")
    register()
    assert "Moved to another site: 1" in register(site_from="folder:1")["summary"]
    register(site_name="Elsewhere")
    register()
    assert list(sites().values()) == ["Pond"]


def test_a_recorder_far_from_its_site_is_pointed_out(project, moth, register):
    moth("Pond/a.WAV", "A" * 16, position="52.0 4.0")
    moth("Pond/b.WAV", "A" * 16, position="52.001 4.001")
    moth("Pond/c.WAV", "A" * 16, position="52.1 4.0")
    assert "in 1 file, such as Pond/c.WAV" in register()["warnings"][0]
    assert project.sites.values_list("latitude", "timezone").get() == (52, "Europe/Amsterdam")


@pytest.mark.parametrize("table_first", [True, False])
def test_deployments_give_the_site_before_or_after_registering(record, register, deploy, sites, table_first):
    record("S4A1_20240613_235900.wav", "S4A1_20240614_000000.wav", "S4A1_20240701_000000.wav")
    if table_first:
        deploy(TABLE)
        assert "covers 1 file, such as S4A1_20240701_000000.wav" in register(zone="UTC")["warnings"][0]
    else:
        register()
        assert deploy(TABLE)["moved"] == 2
    assert list(sites().values()) == ["Pond", "Ridge", "S4A1"]
    assert [deploy(TABLE)[key] for key in ("added", "known", "moved")] == [0, 2, 0]


def test_a_recorder_is_found_by_serial_or_folder_and_its_days_are_the_sites(record, moth, register, deploy, sites):
    deploy(f"serial,site,to,lat,lon\nAudioMoth {'a' * 16},Pond,2024-06-12,53.5,-113.5\n7,Ridge,,,\n")
    moth("a.WAV", "A" * 16, "05:00:00 13/06/2024")
    moth("b.WAV", "A" * 16, "07:00:00 13/06/2024")
    record("007/c.wav")
    register()
    assert sites() == {"007/c.wav": "Ridge", "a.WAV": "Pond", "b.WAV": "A" * 16}


def test_a_day_that_two_sites_share_is_not_guessed(record, register, deploy, sites):
    deploy(TABLE.replace("06-14", "06-13"))
    record("S4A1_20240613_120000.wav")
    assert "more than one" in register()["warnings"][0]
    assert list(sites().values()) == ["S4A1"]


def test_a_deployment_gives_its_clocks_zone(record, register, deploy, starts):
    record("A_20240612_053000.wav")
    register()
    deploy("recorder,site,utc_offset\nA,Pond,-6\nB,Ridge,5.5\n")
    record("B_20240612_053000.wav")
    register()
    assert starts() == ["2024-06-12T05:30:00-06:00", "2024-06-12T05:30:00+05:30"]


def test_the_site_follows_a_corrected_clock(record, register, deploy, pamqa, sites):
    deploy(TABLE)
    record("S4A1_20240613_050000.wav")
    register()
    assert pamqa("recordings", "clock", "birds", "--shift=1d")["moved"] == 1
    register()
    assert list(sites().values()) == ["Ridge"]


def test_one_deployments_clock_can_be_chosen_from_the_table(project, manager, moth, register, deploy):
    deploy(f"recorder,site,from,to\n{'A' * 16},Pond,2024-06-01,2024-06-13\n{'A' * 16},Pond,2024-06-20,\n")
    for day in (2, 12, 21):
        moth(f"{day}.WAV", "A" * 16, f"05:00:00 {day:02}/06/2024")
    register()
    page = manager.get(
        reverse("recordings:clock", args=["birds"]), {"deployment": Deployment.objects.earliest("pk").pk}
    )
    chosen = {"site": project.sites.get().pk, "recorder": "A" * 16, "first_day": "2024-06-02", "last_day": "2024-06-12"}
    assert page.context["form"].initial == chosen


def test_a_later_table_corrects_or_ends_what_an_earlier_one_said(deploy):
    deploy("recorder,site,from,to\nA,Pnod,2024-06-01,2024-06-13\nB,Marsh,2024-06-01,\n")
    deploy("recorder,site,from,to\nA,Pond,2024-06-01,2024-06-13\nB,Ridge,2024-07-01,\n")
    assert {str(stay): stay.period for stay in Deployment.objects.all()} == {
        "A at Pond": "from 2024-06-01 to 2024-06-13",
        "B at Marsh": "from 2024-06-01 to 2024-06-30",
        "B at Ridge": "from 2024-07-01",
    }


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        "Deployments 2024\n\n" + TABLE.replace(",", ";").replace("\nS4A1;R", "\n;;;\nS4A1;R"),
        "LOCATION\tSerial Number\tDeployment Date\tRetrieval Date\nPond\tS4A1\t01/06/2024\t13/06/2024\n"
        "Ridge\tS4A1\t14/06/2024\t30/06/2024\n",
        "device,site,start,end\nS4A1,Pond,1 June 2024,2024-06-13 00:00:00\nS4A1,Ridge,14.06.2024,30-Jun-24\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(table, text):
    assert read_deployments(table(text)).frame.select("recorder", "site", "starts", "ends").rows() == [
        ("S4A1", "Pond", "2024-06-01T00:00:00", "2024-06-14T00:00:00"),
        ("S4A1", "Ridge", "2024-06-14T00:00:00", "2024-07-01T00:00:00"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "recorder,site,start_time,end_time\nA,Pond,2024-06-01 09:30,2024-06-13 14:00\n",
        "recorder,site,start_date,start_time,end_date,end_time\nA,Pond,2024-06-01,9:30,2024-06-13,2:00 PM\n",
    ],
)
def test_times_of_day_are_read_in_one_column_or_two(table, text):
    assert read_deployments(table(text)).frame.select("starts", "ends").row(0) == (
        "2024-06-01T09:30:00",
        "2024-06-13T14:00:00",
    )


def test_bad_rows_and_tables_name_their_cause(table):
    rows = read_deployments(table(TABLE + "A,Pond,2024-06-13,2024-06-01\n,Pond,,\nA,Pond,soon,\n"))
    assert [row.line for row in rows.refused] == [4, 5, 6]
    assert "ends before it starts" in rows.refused[0].reason
    with pytest.raises(Refusal, match="recorder"):
        read_deployments(table("site,from\nPond,2024-06-01\n"))
    with pytest.raises(Refusal, match="day or the month first"):
        read_deployments(table("recorder,site,from\nA,Pond,01/06/2024\n"))


def test_a_table_is_previewed_imported_and_a_row_removed(project, manager, deploy):
    def send(**options):
        return manager.post(PAGE, {"file": SimpleUploadedFile("d.csv", TABLE.encode())}, **options)

    assert "from 2024-06-14 to 2024-06-30" in send(headers={"HX-Request": "true"}).text
    assert deploy(TABLE, "--preview")["added"] == 2
    assert not project.sites.exists()
    assert "2 deployments added" in send(follow=True).text
    manager.post(reverse("recordings:remove", args=["birds", Deployment.objects.get(site__name="Pond").pk]))
    assert str(Deployment.objects.get()) == "S4A1 at Ridge"
