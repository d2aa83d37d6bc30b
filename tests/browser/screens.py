"""Working the review screens as a verifier does: by keyboard."""

import json

from playwright.sync_api import expect

from tests import build

#: Records what the page hands to the loudspeaker.
AUDIO_SPY = """
window.played = [];
window.filters = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset) {
  played.push({ offset, loop: this.loop, rate: this.playbackRate.value, seconds: this.buffer.duration });
  return start.call(this, when, offset);
};
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target, output) {
  if (target instanceof BiquadFilterNode) filters.push([target.type, Math.round(target.frequency.value)]);
  if (this instanceof ChannelSplitterNode) window.channel = output;
  if (this instanceof AudioBufferSourceNode) window.gain = target.gain.value;
  return connect.apply(this, arguments);
};
"""


def tagged_audio(project, folder, rows, **options):
    """A 30 s recording with a whistle under each tag, two seconds apart."""
    tones = [(2 + 2 * number, 0.5, 3000) for number in range(min(len(rows), 13))]
    build.wav(folder / build.RECORDING, seconds=30, tones=tones, **options)
    build.register(project, folder)
    return build.tags(
        project, [{"species": row, "start_s": 2 + 2 * (n % 13) + n // 13 / 10} for n, row in enumerate(rows)]
    )


def on_screen(page, tag):
    expect(page.locator(".viewer.main")).to_have_attribute("data-painted", str(tag.pk))


def give(page, key):
    """Press a verdict's key, late enough not to be the second half of a double press."""
    page.wait_for_timeout(220)
    page.keyboard.press(key)


def saved(page):
    expect(page.locator(".saving")).to_have_text("✓ All saved")


def view(page):
    return json.loads(page.locator(".viewer.main").get_attribute("data-view"))


def verdicts(project):
    return list(project.reviews.order_by("pk").values_list("tag", "verdict", "species__code"))
