/** One tag, seen and heard: large on the review screen, small in a grid or as an example. */
import { prefs } from "../prefs.js";
import { clip, picture, whyNot } from "./media.js";
import { player } from "./player.js";
import { Viewer } from "./viewer.js";

const MARGIN_S = 1.5;
const LEAD_IN_S = 0.3;
const LONGEST_S = 60;
const RETRY_MS = 2000;
const LOOKS = ["context", "zoom", "channel", "contrast", "fft", "theme"];
const stages = new Set();

prefs.watch(LOOKS, () => {
  for (const stage of stages) stage.viewer.root.isConnected ? stage.refresh() : stages.delete(stage);
});

export class Stage {
  tag = null;

  constructor(root) {
    this.viewer = new Viewer(root);
    this.isSmall = root.matches(".mini");
    this.viewer.addEventListener("resize", () => this.refresh());
    this.viewer.addEventListener("seek", ({ detail }) => (this.isSmall ? this.toggle() : this.play(detail)));
    for (const old of stages) if (!old.viewer.root.isConnected) stages.delete(old);
    stages.add(this);
  }

  /** The times and frequencies shown for a tag. Ultrasound happens faster, so it gets less time around it. */
  viewOf({ start_s, end_s, low_hz, high_hz, sound }) {
    const zoomed = prefs.get("zoom");
    const margin = (MARGIN_S / sound.slowdown) * (this.isSmall || zoomed ? 0.25 : 1) * (this.isSmall ? 1 : prefs.get("context"));
    const from = Math.max(0, Math.min(start_s, sound.duration_s) - margin);
    const view = { start_s: from, end_s: Math.min(end_s + margin, sound.duration_s, from + LONGEST_S), low_hz: 0, high_hz: sound.top_hz };
    if (zoomed && high_hz && (low_hz ?? 0) < sound.nyquist_hz) {
      const padding = Math.max(0.3 * (high_hz - low_hz), 300);
      Object.assign(view, { low_hz: Math.max(0, low_hz - padding), high_hz: Math.min(high_hz + padding, sound.nyquist_hz) });
    }
    return view;
  }

  /** Fetch what showing this tag will need. */
  preload(tag, { withSound = true } = {}) {
    if (!tag.sound) return;
    picture(tag.sound, this.viewOf(tag), this.viewer.pixels);
    if (withSound) clip(tag.sound, this.viewOf(tag));
  }

  /** Resolves to true once the tag's picture is painted. */
  show(tag) {
    if (player.owner === this || !this.isSmall) player.stop();
    this.tag = tag;
    this.viewer.pictures = [];
    return this.refresh();
  }

  async refresh() {
    const { tag, viewer } = this;
    const turn = (this.turn = Symbol());
    delete viewer.root.dataset.painted;
    if (!tag?.sound) {
      viewer.show({ view: null, trouble: tag ? "This recording has no audio here yet." : "" });
      return false;
    }
    const view = this.viewOf(tag);
    const others = this.isSmall ? [] : (tag.nearby ?? []).map((box, index) => ({ ...box, row: box.high_hz ? 0 : index % 4 }));
    const main = tag.tag === null ? [] : [{ start_s: tag.start_s, end_s: tag.end_s, low_hz: tag.low_hz, high_hz: tag.high_hz, style: "main" }];
    const coming = picture(tag.sound, view, viewer.pixels);
    // After a resize or a zoom, the tag's last picture stands in until the sharper one is here.
    viewer.show({ view, boxes: [...others, ...main], pictures: coming.ready ? [coming.ready] : viewer.pictures });
    try {
      const shown = coming.ready ?? (await coming);
      if (turn !== this.turn) return false;
      if (viewer.pictures[0] !== shown) viewer.show({ pictures: [shown] });
      viewer.root.dataset.painted = tag.tag;
      viewer.root.dispatchEvent(new Event("painted"));
      if (!this.isSmall) clip(tag.sound, view).then(() => (viewer.root.dataset.playable = tag.tag), () => {});
      return true;
    } catch (error) {
      if (turn !== this.turn) return false;
      viewer.show({ trouble: whyNot(error) });
      if (!error.isFinal) setTimeout(() => turn === this.turn && this.refresh(), RETRY_MS);
      return false;
    }
  }

  /** Play the tag with a moment on each side, or from `at_s` to the end of the view. */
  play(at_s) {
    const { tag } = this;
    if (!tag?.sound) return;
    const view = this.viewOf(tag);
    const lead = LEAD_IN_S / tag.sound.slowdown;
    const whole = at_s !== undefined || prefs.get("context") > 1;
    const from_s = whole ? view.start_s : Math.max(view.start_s, Math.min(tag.start_s, view.end_s) - lead);
    const to_s = whole ? view.end_s : Math.min(view.end_s, tag.end_s + lead);
    const clipAt = () => clip(tag.sound, view);
    player.play({ owner: this, clipAt, from_s, to_s, at_s, band: tag }).catch((error) => this.viewer.show({ trouble: whyNot(error) }));
  }

  toggle() {
    player.owner === this ? player.stop() : this.play();
  }

  playhead(seconds) {
    this.viewer.playhead(seconds);
  }
}
