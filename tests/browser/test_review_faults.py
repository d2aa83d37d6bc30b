"""Whatever goes wrong, each verdict is stored exactly once, and shows as saved only when it is."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from tests import build
from tests.browser.screens import give, on_screen, saved, tagged_audio, verdicts
from tests.installation import Installation


@pytest.fixture
def queue(project, tmp_path):
    tagged_audio(project, tmp_path, ["OVEN"] * 10)
    return build.queue(project)


@pytest.fixture
def page(queue, visit):
    page = visit(queue.work_url)
    page.context.expects_errors = True
    on_screen(page, build.served(queue)[0])
    return page


def agreed(tags):
    return [(tag.pk, "agree", None) for tag in tags]


def test_five_verdicts_outlast_a_dropped_connection_and_a_reload(project, queue, page):
    tags = build.served(queue)
    page.context.route(
        "**/reviews/", lambda route: route.abort() if route.request.method == "POST" else route.continue_()
    )
    for tag in tags[:5]:
        on_screen(page, tag)
        give(page, "a")
    expect(page.locator(".saving")).to_contain_text("5 not saved yet")
    page.reload()
    expect(page.locator(".saving")).to_contain_text("5 not saved yet")
    on_screen(page, tags[5])
    assert verdicts(project) == []

    page.context.unroute("**/reviews/")
    saved(page)
    assert verdicts(project) == agreed(tags[:5])


def test_the_next_tags_are_there_with_no_connection_at_all(project, queue, page):
    tags = build.served(queue)
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    for tag in tags[:3]:
        on_screen(page, tag)
        expect(page.locator(".viewer.main")).to_have_attribute("data-playable", str(tag.pk))
        give(page, "a")
    expect(page.locator("#last")).to_contain_text("not saved yet")
    page.context.set_offline(False)
    saved(page)
    assert verdicts(project) == agreed(tags[:3])


def test_a_verdict_whose_answer_was_lost_is_not_stored_again_after_its_undo(project, queue, page):
    tags, lost = build.served(queue), []

    def lose_the_answer(route):
        if route.request.method != "POST" or len(lost) >= 2:
            return route.continue_()
        lost.append(route.fetch().status)
        return route.abort()

    page.context.route("**/reviews/", lose_the_answer)
    give(page, "a")
    on_screen(page, tags[1])
    page.keyboard.press("u")
    saved(page)
    assert lost == [201, 200]
    assert verdicts(project) == [(tags[0].pk, "agree", None), (tags[0].pk, "undo", None)]


def test_a_double_press_or_a_held_key_gives_one_verdict(project, queue, page):
    tags = build.served(queue)
    page.wait_for_load_state("networkidle")
    page.evaluate(
        "for (const _ of [1, 2]) document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'a', bubbles: true}))"
    )
    on_screen(page, tags[1])
    for _ in range(3):
        page.wait_for_timeout(250)
        page.keyboard.down("a")
    on_screen(page, tags[2])
    saved(page)
    assert verdicts(project) == agreed(tags[:2])


def test_two_tabs_keep_in_step(project, queue, page):
    tags, other = build.served(queue), page.context.new_page()
    other.goto(queue.work_url)
    for number, tag in enumerate(tags[:4]):
        tab = (page, other)[number % 2]
        on_screen(page, tag)
        on_screen(other, tag)
        give(tab, "a")
    saved(page)
    saved(other)
    assert verdicts(project) == agreed(tags[:4])


def test_verdicts_wait_out_an_expired_login_and_never_go_to_the_next_person(project, queue, page):
    tag = build.served(queue)[0]
    for name in ("verifier", "second"):
        user = build.member(project, "verifier", name).user
        user.set_password("a long enough one")
        user.save()
    Session.objects.all().delete()
    give(page, "a")
    expect(page.get_by_text("You are signed out")).to_be_visible()

    def sign_in(tab, name):
        tab.goto(f"/login/?next={project.get_absolute_url()}")
        tab.get_by_label("Username").press_sequentially(name)
        tab.get_by_label("Password").press_sequentially("a long enough one\n")
        expect(tab.get_by_role("heading", name="birds")).to_be_visible()

    other = page.context.new_page()
    sign_in(other, "second")
    with page.expect_response(lambda response: response.request.method == "POST") as retry:
        page.evaluate("dispatchEvent(new Event('online'))")
    assert retry.value.status == 401
    sign_in(other, "verifier")
    saved(page)
    assert list(project.reviews.values_list("tag", "reviewer__name")) == [(tag.pk, "verifier")]


def test_a_refused_verdict_is_shown_as_not_saved(project, queue, page):
    project.people.filter(name="Observer 1").update(user=build.user("verifier"))
    give(page, "a")
    expect(page.locator("#alerts")).to_contain_text(
        "Not saved: your verdict on Ovenbird. Nobody verifies a tag of their own."
    )
    assert verdicts(project) == []


def test_verdicts_outlast_a_server_that_is_killed_and_started_again(tmp_path, open_context):
    build.wav(tmp_path / "audio" / build.RECORDING)
    rows = [{"recording": build.RECORDING, "start_s": second, "species": "OVEN"} for second in range(6)]
    with Installation(tmp_path / "home") as pamqa:
        pamqa("project", "create", "birds")
        pamqa("import", "recordings", "birds", tmp_path / "audio")
        pamqa("import", "tags", "birds", build.table(tmp_path / "tags.csv", rows))
        queue = pamqa("queue", "create", "birds", "All", "--strategy", "random")
        pamqa.start("--no-worker", demo=False)
        context = open_context()
        context.expects_errors = True
        page = context.new_page()
        page.goto(pamqa.link("expert", "--project", "birds"))
        page.get_by_role("button", name="Sign in").press("Enter")
        page.wait_for_url("**/p/birds/")
        page.goto(f"{pamqa.url}/p/birds/queues/{queue['id']}/review/", wait_until="networkidle")
        given = []
        for step in (None, pamqa.stop, None, lambda: pamqa.start("--no-worker")):
            if step:
                step()
            expect(page.locator(".viewer.main[data-painted]")).to_be_visible()
            given.append(page.locator("#work").get_attribute("data-tag"))
            give(page, "a")
        saved(page)
        assert [row["tag_id"] for row in pamqa.table("birds", "reviews")] == given
