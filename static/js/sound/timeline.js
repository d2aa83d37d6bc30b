/** A whole recording: a window that scrolls over tiles, an overview, and sound that is fetched as it plays. */
import { bindActions, clamp } from "../dom.js";
import { prefs } from "../prefs.js";
import { clip, picture, whyNot } from "./media.js";
import { player } from "./player.js";
import { Viewer } from "./viewer.js";

const SPANS_S = [2.5, 5, 10, 20, 40, 80];
const CLIP_S = 20;
const LONGEST_OVERVIEW_S = 1800;

export class Timeline {
  sound = null;
  boxes = [];
  /** What the band-pass keeps. */
  band = null;
  start_s = 0;
  cursor_s = 0;
  zoom = SPANS_S.indexOf(20);

  constructor(root, overviewRoot) {
    this.viewer = new Viewer(root);
    this.overview = new Viewer(overviewRoot);
    this.viewer.addEventListener("resize", () => this.refresh());
    this.viewer.addEventListener("seek", ({ detail }) => this.play(detail));
    this.overview.addEventListener("seek", ({ detail }) => this.moveTo(detail - this.span_s / 2));
    root.addEventListener("wheel", (event) => {
      if (!this.sound || event.ctrlKey) return;
      event.preventDefault();
      this.moveTo(this.start_s + ((event.deltaX + event.deltaY) / this.viewer.plot.width) * this.span_s);
    }, { passive: false });
    prefs.watch(["channel", "contrast", "fft", "theme"], () => this.refresh());
    bindActions({
      play: () => (player.owner === this ? player.stop() : this.play(this.cursor_s)),
      earlier: () => this.moveTo(this.start_s - this.span_s / 2),
      later: () => this.moveTo(this.start_s + this.span_s / 2),
      closer: () => this.zoomBy(-1),
      further: () => this.zoomBy(1),
    });
  }

  get span_s() {
    return Math.min(SPANS_S[this.zoom] / (this.sound?.slowdown ?? 1), this.length_s);
  }

  /** `length_s` ends the recording early, where only its first minutes were tagged. */
  open(sound, length_s) {
    player.stop();
    Object.assign(this, { sound, length_s: Math.min(length_s || Infinity, sound?.duration_s ?? 0), start_s: 0, cursor_s: 0 });
    this.refresh();
  }

  setBoxes(boxes) {
    this.boxes = boxes;
    this.refresh();
  }

  moveTo(start_s) {
    if (!this.sound) return;
    if (player.owner === this) player.stop();
    this.#scroll(start_s);
    if (this.cursor_s < this.start_s || this.cursor_s > this.start_s + this.span_s) this.cursor_s = this.start_s;
    this.viewer.playhead(this.cursor_s);
  }

  zoomBy(steps) {
    const middle = this.start_s + this.span_s / 2;
    this.zoom = clamp(this.zoom + steps, 0, SPANS_S.length - 1);
    this.moveTo(middle - this.span_s / 2);
  }

  /** Scroll, if need be, so that a box is in view. */
  reveal({ start_s, end_s }) {
    if (start_s < this.start_s || end_s > this.start_s + this.span_s) this.moveTo(start_s - this.span_s / 4);
  }

  play(from_s, to_s = this.length_s) {
    if (!this.sound) return;
    const size = CLIP_S / this.sound.slowdown;
    const clipAt = (seconds) => {
      const start_s = Math.floor(seconds / size + 1e-9) * size;
      return clip(this.sound, { start_s, end_s: Math.min(start_s + size, this.sound.duration_s) });
    };
    const span = { from_s: from_s < this.length_s - 0.05 ? Math.max(0, from_s) : 0, to_s: Math.min(to_s, this.length_s) };
    player.play({ owner: this, clipAt, band: this.band, ...span }).catch((error) => this.viewer.show({ trouble: whyNot(error) }));
  }

  playhead(seconds, stopped_s) {
    this.cursor_s = seconds ?? stopped_s;
    const outside = this.cursor_s < this.start_s || this.cursor_s > this.start_s + this.span_s;
    if (seconds !== null && outside) this.#scroll(this.cursor_s - this.span_s / 20);
    this.viewer.playhead(this.cursor_s);
  }

  #scroll(start_s) {
    this.start_s = clamp(start_s, 0, this.length_s - this.span_s);
    this.refresh();
  }

  refresh() {
    const { sound, viewer, overview, start_s, span_s, length_s } = this;
    if (!sound) {
      viewer.show({ view: null, trouble: "This recording has no audio here yet." });
      return overview.show({ view: null });
    }
    const band = { low_hz: 0, high_hz: sound.top_hz };
    const view = { start_s, end_s: start_s + span_s, ...band };
    // The tiles in view first, then one on each side.
    const tiles = [0, 1, 2, -1].map((step) => Math.floor(start_s / span_s + 1e-9) + step).filter((tile) => tile >= 0 && tile * span_s < length_s - 1e-6);
    const coming = tiles.map((tile) => picture(sound, { start_s: tile * span_s, end_s: (tile + 1) * span_s, ...band }, viewer.pixels));
    viewer.show({ view, boxes: this.boxes, pictures: coming.map((tile) => tile.ready).filter(Boolean) });
    viewer.root.toggleAttribute("data-painted", Boolean(coming[0].ready));

    const whole = { start_s: 0, end_s: length_s, ...band };
    const small = coming[0].ready && length_s * sound.slowdown <= LONGEST_OVERVIEW_S ? [picture(sound, whole, overview.pixels)] : [];
    const frame = { start_s, end_s: view.end_s, style: "main" };
    overview.show({ view: whole, boxes: [frame], pictures: small.map((one) => one.ready).filter(Boolean) });

    for (const one of [...coming, ...small].filter((promise) => !promise.ready && !promise.awaited)) {
      one.awaited = true;
      one.then(() => this.refresh(), (error) => viewer.show({ trouble: whyNot(error) }));
    }
  }
}
