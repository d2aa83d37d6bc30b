from datetime import timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.utils import timezone
from playwright.sync_api import expect

from apps.exams.models import Attempt, ExamScore
from tests import build
from tests.exams import papers


@pytest.fixture(autouse=True)
def tags(project, settings, tmp_path):
    settings.PAMQA_HOME = tmp_path / "home"
    return papers.verified_tags(project, tmp_path, papers.CODES * 2)


def assert_accessible(page):
    assert [(v["id"], v["nodes"][0]["html"]) for v in Axe().run(page).response["violations"]] == []


def expect_question(page, number):
    expect(page.get_by_role("heading", name=f"Question {number}")).to_be_visible()
    expect(page.locator(".viewer[data-painted]")).to_be_visible()


def begin(visit, button="Start the exam", **options):
    """The candidate's page at the first question, and the right codes in the order of the questions."""
    page = visit("/p/birds/exams/", "transcriber", **options)
    page.get_by_role("button", name=button).click()
    expect_question(page, 1)
    return page, [answer.item.tag.species.code for answer in Attempt.objects.last().answers.all()]


def name(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def test_an_exam_is_built_sat_by_keyboard_through_a_reload_and_an_outage_and_released(visit, tmp_path):
    manager = visit("/p/birds/exams/", "manager")
    manager.get_by_role("link", name="New exam").click()
    manager.get_by_label("Items").fill("5")
    assert_accessible(manager)
    manager.get_by_role("button", name="Build it").click()
    manager.get_by_role("button", name="Open it").click()
    expect(manager.get_by_role("button", name="Close it")).to_be_visible()

    page, codes = begin(visit)
    page.context.expects_errors = True
    assert_accessible(page)
    name(page, "Blue Jay")
    expect_question(page, 2)
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#given")).to_contain_text("Blue Jay")
    name(page, codes[0].lower())
    expect(page.locator("#given")).not_to_contain_text("Blue Jay")
    page.reload()
    expect_question(page, 2)

    page.context.set_offline(True)
    name(page, codes[1])
    expect(page.locator(".saving")).to_contain_text("1 not saved yet")
    name(page, "Nobird xyz")
    expect(page.locator("#tally")).to_have_text("3 of 5 answered")
    page.context.set_offline(False)
    expect(page.locator("#alerts")).to_contain_text("Not saved: question 3")
    expect(page.locator("#tally")).to_have_text("2 of 5 answered")

    for number, code in [(4, codes[3]), (5, "Blue Jay"), (3, codes[2])]:
        expect_question(page, number)
        name(page, code)
    expect(page.get_by_role("dialog")).to_contain_text("Every question has an answer")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Result")).to_contain_text("4 of 5 right")
    expect(page.get_by_text("By species", exact=True)).to_have_count(0)
    assert ExamScore.objects.get().percent == 80

    manager.reload()
    assert_accessible(manager)
    manager.get_by_role("button", name="Release feedback").click()
    manager.get_by_role("link", name="Items", exact=True).click()
    expect(manager.locator(".viewer[data-painted]")).to_have_count(5)
    assert_accessible(manager)
    manager.get_by_role("link", name="Qualification").click()
    assert_accessible(manager)
    manager.get_by_role("button", name="Make transcriber a verifier").click()
    expect(manager.locator("#alerts")).to_contain_text("is now a verifier")
    page.reload()
    expect(page.get_by_text("Answered Blue Jay")).to_be_visible()
    expect(page.locator(".viewer[data-painted]")).to_have_count(5)
    assert_accessible(page)


def test_an_answer_that_could_not_be_sent_survives_a_reload(visit, project):
    papers.opened(project)
    page, codes = begin(visit)
    page.context.expects_errors = True
    page.route("**/questions/1/", lambda route: route.abort())
    name(page, codes[0])
    expect(page.locator(".saving")).to_contain_text("1 not saved yet")

    page.reload()

    expect_question(page, 2)
    assert Attempt.objects.get().answers.first().answered_at is None
    page.unroute("**/questions/1/")
    expect(page.locator(".saving")).to_contain_text("All saved")
    assert Attempt.objects.get().answers.first().is_right


def test_the_exam_hands_itself_in_when_the_time_is_up_but_not_when_the_clock_jumps(visit, project):
    papers.opened(project, time_limit_min=10)
    page, codes = begin(visit)
    name(page, codes[0])
    expect_question(page, 2)
    with page.expect_navigation():
        page.evaluate("() => { const now = Date.now; Date.now = () => now() + 3600e3; }")
    expect(page.get_by_role("timer")).to_contain_text("9:")

    Attempt.objects.update(deadline=timezone.now() + timedelta(seconds=2))
    page.reload()

    expect(page.get_by_label("Result")).to_contain_text("1 of 5 right")


def test_practice_on_an_uploaded_clip_answers_at_once(visit, tmp_path):
    manager = visit("/p/birds/exams/new-practice/", "manager")
    manager.get_by_label("Clips that I upload").check()
    manager.get_by_role("button", name="Build it").click()
    manager.get_by_label("Clips").set_input_files([build.wav(tmp_path / f"VEER_call_{n}.wav", 2) for n in (1, 2)])
    manager.get_by_role("button", name="Add the clips").click()
    manager.get_by_role("link", name="Overview").click()
    manager.get_by_role("button", name="Open it").click()
    expect(manager.get_by_role("button", name="Close it")).to_be_visible()

    page = visit("/p/birds/exams/", "transcriber", color_scheme="dark")
    assert_accessible(page)
    page.get_by_role("button", name="Practise").click()
    expect_question(page, 1)
    name(page, "OVEN")
    expect(page.locator("#given")).to_contain_text("Not Ovenbird. It isVeery, call")
    assert_accessible(page)
    page.keyboard.press("Enter")
    expect_question(page, 2)
    name(page, "veery")
    expect(page.locator("#tally")).to_have_text("2 of 2 answered, 1 right")
    assert not ExamScore.objects.exists()
