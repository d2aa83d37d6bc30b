import pytest
from playwright.sync_api import expect

from tests import build
from tests.browser.screens import give, saved, tagged_audio


def test_a_whole_recording_is_reviewed_and_gives_a_false_negative_rate(project, tmp_path, visit):
    tags = tagged_audio(project, tmp_path, ["OVEN", "CHSP", "WTSP"])
    queue = build.queue(project, "recordings")
    page = visit(queue.work_url)
    expect(page.locator("#open")).to_have_text("3 tags to do")
    expect(page.get_by_role("button", name="Recording done")).to_be_disabled()
    for key in ("a", "n", "u", "a", "a"):
        give(page, key)
    expect(page.locator("#claim")).to_have_text("Now listen for what was missed")

    for name in ("winter wren", "swth"):
        page.keyboard.press("ArrowRight")
        page.keyboard.press("i")
        page.keyboard.type(f"{name}\n")
        expect(page.locator("#species")).to_be_hidden()
    expect(page.locator("#tags li")).to_have_count(5)
    page.keyboard.press("Delete")
    saved(page)
    page.reload()
    expect(page.locator("#tags li")).to_have_count(4)
    give(page, "Enter")
    expect(page.get_by_text("That is all of this queue")).to_be_visible()

    assert set(project.tags.filter(status="confirmed")) == set(tags)
    missed = project.tags.get(status="added")
    assert (missed.species.code, missed.start_s) == ("WIWR", pytest.approx(8.5))
    errors = visit("/p/birds/errors/", "manager")
    expect(errors.get_by_text("Transcribers missed about")).to_contain_text("25.0%")
    expect(errors.get_by_role("row", name="Winter Wren")).to_contain_text("100.0%")
    expect(errors.get_by_role("row", name="Observer 1")).to_contain_text("25.0%")


def test_a_dragged_box_adds_a_missed_animal_where_it_was_drawn(project, tmp_path, visit):
    tagged_audio(project, tmp_path, ["OVEN"])
    page = visit(build.queue(project, "recordings").work_url)
    expect(page.locator(".viewer.main[data-painted]")).to_be_visible()
    frame = page.locator(".viewer.main").bounding_box()
    left, top, width, height = frame["x"] + 40, frame["y"] + 6, frame["width"] - 48, frame["height"] - 28
    page.mouse.move(left + width * 0.5, top + height * 0.25)
    page.mouse.down()
    page.mouse.move(left + width * 0.6, top + height * 0.5)
    page.mouse.up()
    page.keyboard.press("1")
    expect(page.locator("#tags li")).to_have_count(2)
    saved(page)
    box = project.tags.get(status="added")
    assert [box.start_s, box.end_s] == pytest.approx([10, 12], abs=20 / width)
    assert [box.low_hz, box.high_hz] == pytest.approx([4000, 6000], abs=8000 / height)
