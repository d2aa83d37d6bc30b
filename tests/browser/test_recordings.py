import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from apps.demo.recordings import add_to_demo
from apps.recordings.models import Deployment
from tests import build

ADD = "/p/birds/recordings/add/"
PIECES = re.compile(r"/uploads/\d+/\?offset=(\d+)")


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.PAMQA_HOME = tmp_path / "home"


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def confirm(page, button):
    page.get_by_role("button", name=button).click()
    page.get_by_role("link", name="See the recordings").click()


def test_a_folder_is_previewed_as_the_answers_are_typed(visit, project, tmp_path):
    build.wav(tmp_path / "cards/POND_120624_0530.wav", 1)
    (tmp_path / "cards/empty.wav").touch()
    page = visit(ADD, "manager")
    assert_accessible(page)
    page.get_by_label("Folder", exact=True).fill(str(tmp_path / "cards"))
    page.get_by_role("button", name="Look at the folder").click()
    preview = page.locator("#preview")
    expect(preview).to_contain_text("1 file gives no time")
    expect(preview).to_contain_text("The file is empty.")

    page.get_by_label("Pattern of the names").fill("{site}_%d%m%y_%H%M")
    page.keyboard.press("Enter")
    expect(preview).to_contain_text("Which zone were the clocks set to?")
    page.get_by_label("clocks were set to").fill("UTC-6")
    expect(preview).to_contain_text("2024-06-12 05:30:00 -06:00")
    assert_accessible(page)
    assert not project.jobs.exists()

    confirm(page, "Register the folder")
    expect(page.get_by_role("row", name="POND_120624_0530.wav")).to_contain_text("2024-06-12 05:30:00 -06:00")


def test_a_whole_folder_is_uploaded_without_its_litter(visit, project, tmp_path):
    cards = tmp_path / "cards"
    files = [build.wav(cards / site / "20240612_053000.WAV", 1) for site in ("Forêt 鸟", "Pond")]
    for litter in ("Pond/._20240612_053000.WAV", "Pond/CONFIG.TXT"):
        (cards / litter).write_text("litter")
    page = visit(ADD, "manager")

    page.locator("#upload-folder").set_input_files(cards)

    expect(page.locator("#preview")).to_contain_text("2 files. 2 new.")
    confirm(page, "Register the files")
    stored = {r.site.name: Path(r.path).read_bytes() for r in project.recordings.all()}
    assert stored == {file.parent.name: file.read_bytes() for file in files}

    page.goto(ADD)
    page.locator("#upload-folder").set_input_files(cards)
    expect(page.get_by_role("status")).to_contain_text("uploaded and registered before")


def test_an_upload_survives_a_dropped_connection_and_a_reload(visit, project, tmp_path):
    file = build.wav(tmp_path / build.RECORDING, 130)
    page = visit(ADD, "manager")
    page.context.expects_errors = True
    page.on("dialog", lambda dialog: dialog.accept())
    offsets = []

    def poor_line(route):
        """The first piece is lost, then its answer is, then it goes through, and then the line is dead."""
        offsets.append(int(PIECES.search(route.request.url)[1]))
        if len(offsets) == 2:
            route.fetch()
        route.continue_() if len(offsets) == 3 else route.abort()

    page.route(PIECES, poor_line)
    page.locator("#upload-files").set_input_files(file)
    expect(page.get_by_role("status")).to_contain_text(re.compile(r"connection is down.* 0\.5 MB of 4\.2 MB"))
    assert offsets[:4] == [0, 0, 0, 2**19]

    page.reload()
    page.unroute(PIECES)
    expect(page.locator("#waiting")).to_contain_text("1 file arrived only in part")
    with page.expect_request(PIECES) as first_piece:
        page.locator("#upload-files").set_input_files(file)
    assert first_piece.value.url.endswith(f"offset={2**19}")

    confirm(page, "Register the files")
    assert Path(project.recordings.get().path).read_bytes() == file.read_bytes()


def test_dropped_files_are_sent_and_a_refused_one_stops_nothing(visit, project, tmp_path):
    build.wav(tmp_path / "Pond/day 1/20240612_053000.wav", 1)
    (tmp_path / "Pond/packed.wac").touch()
    with (tmp_path / "Pond/huge.wav").open("wb") as sparse:
        sparse.truncate(21 * 10**9)
    page = visit(ADD, "manager")
    page.context.expects_errors = True
    box, session = page.locator("#dropzone").bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path / "Pond")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data})

    expect(page.get_by_role("status")).to_have_text("1 file arrived, and 2 did not.")
    expect(page.locator("#upload-problems")).to_contain_text("Pond/huge.wav: It is over 20 GB")
    assert_accessible(page)
    page.get_by_role("link", name="Look at what has arrived").click()
    expect(page.locator("#preview")).to_contain_text("Pond/day 1/20240612_053000.wav")


def test_a_table_of_deployments_is_shown_before_it_is_imported(visit, project, tmp_path):
    table = build.table(tmp_path / "deployments.csv", [{"recorder": "S4A1", "site": "Pond", "from": "2024-06-01"}])
    page = visit("/p/birds/recordings/deployments/", "manager")
    page.get_by_label("Table").set_input_files(table)
    expect(page.locator("#table-preview")).to_contain_text("from 2024-06-01")
    assert not Deployment.objects.exists()
    page.get_by_role("button", name="Import the table").click()
    expect(page.locator("#alerts")).to_contain_text("1 deployment added")
    assert_accessible(page)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_calendar_leads_to_a_day_and_a_clock_is_corrected(visit, project, scheme):
    add_to_demo(project)
    page = visit("/p/birds/recordings/effort/", "manager", color_scheme=scheme, timezone_id="Australia/Sydney")
    expect(page.get_by_role("row", name="SIM-FLAT-BATTERY")).to_contain_text("8 Jun to 13 Jun")
    assert_accessible(page)
    page.get_by_role("row", name="SIM-DEAD-MICROPHONE").locator("a[href$='2026-06-07'] rect").click()
    expect(page.locator("tbody tr")).to_contain_text(["Silent"])
    expect(page.locator("tbody")).to_contain_text("2026-06-07 05:00:00 -06:00")
    assert_accessible(page)

    page.get_by_role("link", name="Clocks").click()
    page.get_by_label("To", exact=True).fill("1970-12-31")
    page.get_by_label("really started at").fill("2026-06-04 05:00")
    page.get_by_role("button", name="See what would change").click()
    expect(page.locator("tbody")).to_contain_text("2026-06-06 05:00:00 -06:00")
    assert_accessible(page)
    page.get_by_role("button", name="Correct the clock").click()
    expect(page.get_by_role("row", name="SIM-RESET-CLOCK")).to_contain_text("6 recordings")
