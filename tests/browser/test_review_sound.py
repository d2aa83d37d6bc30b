import io

import numpy as np
import pytest
import soundfile
from PIL import Image
from playwright.sync_api import expect

from tests import build
from tests.browser.screens import AUDIO_SPY, on_screen, tagged_audio, view


def open_spied(visit, project):
    queue = build.queue(project)
    page = visit(queue.work_url)
    page.add_init_script(AUDIO_SPY)
    on_screen(page, build.served(queue)[0])
    page.keyboard.press("p")  # No playing by itself.
    page.reload()
    on_screen(page, build.served(queue)[0])
    return page


def last_played(page, key):
    before = page.evaluate("played.length")
    page.keyboard.press(key)
    page.wait_for_function(f"() => played.length > {before}")
    return page.evaluate("played.at(-1)")


def middle_of_peak(totals):
    """A loud sound is black over several pixels, so the very darkest one could be any of them."""
    heights = totals - np.median(totals)
    return np.median(np.flatnonzero(heights > 0.8 * heights.max()) + 0.5) / len(totals)


def darkest(page):
    """The time and frequency under the darkest column and row of what is painted."""
    shown, frame = view(page), page.locator(".viewer.main").bounding_box()
    plot = {"x": frame["x"] + 40, "y": frame["y"] + 6, "width": frame["width"] - 48, "height": frame["height"] - 28}
    # The box is orange, so the red channel shows the sound alone.
    ink = 255.0 - np.asarray(Image.open(io.BytesIO(page.screenshot(clip=plot))).convert("RGB"))[:, :, 0]
    across, down = (middle_of_peak(ink.sum(axis=axis)) for axis in (0, 1))
    seconds = shown["start_s"] + across * (shown["end_s"] - shown["start_s"])
    return seconds, shown["high_hz"] - down * (shown["high_hz"] - shown["low_hz"])


def test_keys_change_how_the_sound_plays(project, tmp_path, visit):
    tagged_audio(project, tmp_path, ["OVEN"], channels=2)
    page = open_spied(visit, project)
    page.keyboard.press("l")
    played = last_played(page, "Space")
    assert played["loop"]
    assert played["offset"] == pytest.approx(1.2)

    last_played(page, "b")
    assert {tuple(one) for one in page.evaluate("filters")} == {("highpass", 1700), ("lowpass", 5750)}
    assert last_played(page, "t")["rate"] == 0.5
    assert page.evaluate("filters.at(-1)") == ["lowpass", 2875]
    last_played(page, "g")
    assert page.evaluate("gain") == 2
    for channel in (0, 1):
        last_played(page, "h")
        assert page.evaluate("channel") == channel
    page.keyboard.press("Space")
    expect(page.locator(".viewer.main .playhead")).to_be_hidden()


def test_keys_change_the_picture_and_are_remembered(project, tmp_path, visit):
    (tag,) = tagged_audio(project, tmp_path, ["OVEN"])
    page = open_spied(visit, project)
    assert view(page) == {"start_s": 0.5, "end_s": 4.5, "low_hz": 0, "high_hz": 8000}
    pictures = {page.locator(".viewer.main").screenshot()}
    for key in "kfwz":
        page.keyboard.press(key)
        on_screen(page, tag)
        pictures.add(page.locator(".viewer.main").screenshot())
    assert len(pictures) == 5
    zoomed = view(page)
    assert (zoomed["low_hz"], zoomed["high_hz"]) == (1100, 5900)

    page.reload()
    on_screen(page, tag)
    assert view(page) == zoomed
    expect(page.locator("[data-pref=fft]")).to_contain_text("256")


def test_a_click_its_picture_and_the_playhead_agree_at_each_zoom(project, tmp_path, visit):
    sound = np.random.default_rng(1).normal(0, 0.002, 15 * 16_000)
    sound[160_000:160_016] = np.tile([0.9, 0.9, -0.9, 0.1], 4) * np.random.default_rng(2).normal(size=16).clip(-1, 1)
    soundfile.write(tmp_path / build.RECORDING, sound, 16_000)
    build.register(project, tmp_path)
    (tag,) = build.tags(project, [{"start_s": 9.6, "end_s": 10.7}])
    page = open_spied(visit, project)
    for key in ("Shift", "w", "w", "z"):
        page.keyboard.press(key)
        on_screen(page, tag)
        assert darkest(page)[0] == pytest.approx(10, abs=0.05)

    page.evaluate("""async () => {
      const start = AudioBufferSourceNode.prototype.start;
      AudioBufferSourceNode.prototype.start = function (when, offset) {
        window.heard = () => offset + this.context.currentTime - this.context.outputLatency - when;
        return start.call(this, when, offset);
      };
    }""")
    last_played(page, "Space")
    page.wait_for_function("() => heard() > 1")
    heard, x = page.evaluate("""() => new Promise((done) => requestAnimationFrame(() =>
      done([heard(), new DOMMatrix(document.querySelector('.viewer.main .playhead').style.transform).e])))""")
    shown, width = view(page), page.locator(".viewer.main").bounding_box()["width"] - 48
    assert (x + 1 - 40) / width * (shown["end_s"] - shown["start_s"]) == pytest.approx(heard, abs=0.05)


def test_a_chirp_at_the_very_end_of_a_file_is_drawn_and_played(project, tmp_path, visit):
    build.wav(tmp_path / build.RECORDING, seconds=6.873, tones=[(6.7, 0.1, 4000)])
    build.register(project, tmp_path)
    build.tags(project, [{"start_s": 6.6, "end_s": 7.5}])
    page = open_spied(visit, project)
    assert view(page)["end_s"] == pytest.approx(6.873)
    assert darkest(page) == (pytest.approx(6.75, abs=0.06), pytest.approx(4000, abs=100))
    assert last_played(page, "Space")["seconds"] == pytest.approx(6.873 - 5.1, abs=0.01)


@pytest.mark.parametrize(("name", "rate", "expansion"), [("bat.wav", 500_000, 1), ("bat_TE384.wav", 38_400, 10)])
def test_ultrasound_shows_its_true_frequency_and_plays_slowed_down(project, tmp_path, visit, name, rate, expansion):
    build.wav(tmp_path / name, expansion, rate, tones=[(0.4 * expansion, 0.1 * expansion, 55_000 / expansion)])
    build.register(project, tmp_path)
    build.tags(project, [{"recording": name, "start_s": 0.35, "end_s": 0.55, "low_hz": 40_000, "high_hz": 70_000}])
    page = open_spied(visit, project)
    assert darkest(page)[1] == pytest.approx(55_000, abs=1000)
    expect(page.locator("#kind")).to_contain_text("plays 10× slower")
    assert last_played(page, "Space")["seconds"] == pytest.approx(5, abs=0.01)
