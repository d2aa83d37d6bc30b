import pytest
from playwright.sync_api import expect

from tests import build
from tests.browser.screens import give, on_screen, saved, tagged_audio, verdicts


@pytest.fixture
def queue(project, tmp_path):
    tagged_audio(project, tmp_path, ["CHSP"] * 8)
    return build.queue(project)


def test_each_verdict_is_one_key(project, queue, visit):
    tags = build.served(queue)
    page = visit(queue.work_url)
    expect(page.locator("#confusions button").first).to_be_visible()
    first_offer = page.locator("#confusions button").first.inner_text().removeprefix("1").strip()
    for tag, key in zip(tags, ["a", "n", "c", "1", "s", "A"], strict=False):
        on_screen(page, tag)
        give(page, key)
    on_screen(page, tags[6])
    saved(page)

    offered = project.species.get(common_name=first_offer).code
    assert verdicts(project) == [
        (tags[0].pk, "agree", None),
        (tags[1].pk, "disagree", "NONE"),
        (tags[2].pk, "cannot_verify", None),
        (tags[3].pk, "disagree", offered),
        (tags[5].pk, "agree", None),
    ]
    assert all(0.1 < seconds < 30 for seconds in project.reviews.values_list("seconds", flat=True))
    expect(page.locator("#left")).to_have_text("2 tags left")


def test_two_tags_corrected_by_a_search_with_a_slip_both_change_and_undo_works(project, queue, visit):
    tags = build.served(queue)
    page = visit(queue.work_url)
    for tag in tags[:2]:
        on_screen(page, tag)
        page.keyboard.press("d")
        page.keyboard.type("swamp sparow")
        page.keyboard.press("Enter")
    on_screen(page, tags[2])
    saved(page)
    assert (
        list(project.tags.filter(status="corrected").values_list("accepted_species__code", flat=True)) == ["SWSP"] * 2
    )

    page.keyboard.press("u")
    on_screen(page, tags[1])
    saved(page)
    assert project.tags.get(status="corrected") == tags[0]
    give(page, "a")
    on_screen(page, tags[2])
    saved(page)
    assert [verdict for tag, verdict, _ in verdicts(project) if tag == tags[1].pk] == ["disagree", "undo", "agree"]


def test_amending_and_commenting_is_no_species_error(project, queue, visit):
    tag = build.served(queue)[0]
    page = visit(queue.work_url)
    on_screen(page, tag)
    page.keyboard.press("e")
    page.keyboard.type("call")
    for text in ("3", str(tag.start_s - 0.25)):
        page.keyboard.press("Tab")
        page.keyboard.type(text)
    page.keyboard.press("Enter")
    page.keyboard.press("m")
    page.keyboard.type("<b>faint</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#changed")).to_have_text("Amended · “<b>faint</b>”")
    give(page, "a")
    saved(page)

    tag.refresh_from_db()
    assert (tag.status, tag.wrong) == ("confirmed", 0)
    assert tag.amended == {"vocalization": "call", "abundance": "3", "start_s": tag.start_s - 0.25}
    assert tag.reviews.get().comment == "<b>faint</b>"


def test_a_recent_verdict_can_be_opened_after_a_reload_and_changed(project, queue, visit):
    tags = build.served(queue)
    page = visit(queue.work_url)
    for tag in tags[:2]:
        on_screen(page, tag)
        give(page, "a")
    saved(page)
    page.reload()
    expect(page.locator("#last")).to_contain_text("Agreed")
    for key in ("r", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    on_screen(page, tags[0])
    give(page, "n")
    on_screen(page, tags[2])
    saved(page)
    assert project.tags.get(status="rejected") == tags[0]


def test_skipped_tags_can_be_brought_back_at_the_end(project, tmp_path, visit):
    (tag,) = tagged_audio(project, tmp_path, ["OVEN"])
    page = visit(build.queue(project).work_url)
    on_screen(page, tag)
    give(page, "s")
    expect(page.get_by_role("button", name="Bring back")).to_be_visible()
    give(page, "s")
    on_screen(page, tag)
    give(page, "a")
    expect(page.get_by_text("That is all of this queue")).to_be_visible()
    assert verdicts(project) == [(tag.pk, "agree", None)]


def test_examples_stand_beside_the_tag_and_can_be_starred(project, tmp_path, visit):
    example, confusable, tag = tagged_audio(project, tmp_path, ["CHSP", "DEJU", "CHSP"])
    for known in (example, confusable):
        build.verdict(known, "Observer 2")
    page = visit(build.queue(project).work_url)
    expect(page.locator("#examples h3")).to_have_text(["Chipping Sparrow", "Or: Dark-eyed Junco"])
    expect(page.locator("#examples [data-painted]")).to_have_count(2)
    for key in ("x", "*", "o"):
        page.keyboard.press(key)
    on_screen(page, tag)
    give(page, "a")
    saved(page)
    assert set(project.tags.exclude(star=None)) == {example, tag}


def test_the_author_and_risk_show_only_where_the_project_is_not_blind(project, queue, visit):
    page = visit(queue.work_url)
    on_screen(page, build.served(queue)[0])
    assert "Observer 1" not in page.content()
    project.is_blind = False
    project.save()
    page.reload()
    expect(page.locator("#open-view")).to_contain_text("By Observer 1 · risk")


def test_question_mark_lists_every_key(queue, visit):
    page = visit(queue.work_url)
    on_screen(page, build.served(queue)[0])
    page.keyboard.press("?")
    listed = set(page.locator("#help dt").all_inner_texts())
    assert listed >= {"Space", *"ADNCSULWZBGHTKFEMRX"}
