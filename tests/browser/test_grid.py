from playwright.sync_api import expect

from tests import build
from tests.browser.screens import give, saved, tagged_audio


def open_grid(project, tmp_path, visit, count, **options):
    tagged_audio(project, tmp_path, ["CHSP"] * count)
    queue = build.queue(project, seed=3)
    assert not queue.draw.items.get(position=0).is_audit
    return queue, visit(f"/p/birds/queues/{queue.pk}/grid/", **options)


def cell_ids(page):
    return [int(cell.get_attribute("data-tag")) for cell in page.locator(".cell").all()]


def test_mark_the_exceptions_and_accept_the_rest(project, tmp_path, visit):
    queue, page = open_grid(project, tmp_path, visit, 30)
    expect(page.locator("#accept")).to_have_text("Accept 12")
    shown = cell_ids(page)
    for key in ("ArrowRight", "n", "ArrowDown", "c", "Escape", "ArrowRight", "d"):
        page.keyboard.press(key)
    page.keyboard.type("deju\n")
    expect(page.locator("#accept")).to_have_text("Accept 10 of 12")
    give(page, "a")
    expect(page.locator("#names")).to_have_text("This one comes by itself")
    saved(page)

    statuses = dict(project.tags.exclude(status="unreviewed").values_list("pk", "status"))
    assert statuses == dict.fromkeys(shown, "confirmed") | {shown[1]: "rejected", shown[6]: "corrected"}
    assert not queue.draw.items.filter(tag__in=shown, is_audit=True).exists()
    (alone,) = cell_ids(page)
    assert queue.draw.items.get(tag=alone).is_audit
    expect(page.locator(".cell [data-painted]")).to_have_count(1)
    give(page, "a")
    expect(page.locator(f"#cell-{alone}")).to_have_count(0)
    saved(page)
    assert not project.reviews.get(tag=alone).in_bulk

    for _ in range(2):
        page.keyboard.press("u")
        saved(page)
    expect(page.locator(".cell")).to_have_count(12)
    assert cell_ids(page) == shown
    assert not project.tags.exclude(status="unreviewed").exists()


def test_only_tags_that_were_on_screen_are_accepted(project, tmp_path, visit):
    _, page = open_grid(project, tmp_path, visit, 60)
    expect(page.locator("#accept")).to_have_text("Accept 12")
    page.set_viewport_size({"width": 1280, "height": 520})
    for _ in range(3):
        page.keyboard.press("+")
    expect(page.locator(".cell [data-painted]")).to_have_count(48)
    shown = cell_ids(page)
    give(page, "a")
    expect(page.locator(f"#cell-{shown[0]}")).to_have_count(0)
    saved(page)
    accepted = set(project.tags.filter(status="confirmed").values_list("pk", flat=True))
    assert 8 <= len(accepted) <= 24
    assert accepted == set(shown[: len(accepted)])
