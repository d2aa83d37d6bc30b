/** A spectrogram with axes, boxes and a playhead. It sends "seek", "pick" and, if drawable, "draw". */
import { clamp, clock, element } from "../dom.js";
import { prefs } from "../prefs.js";

const AXES = { left: 40, right: 8, top: 6, bottom: 22 };
const NO_AXES = { left: 0, right: 0, top: 0, bottom: 0 };
const SMALLEST_DRAG = 6;
/** Kinds of box differ in line as well as colour. */
const STYLES = {
  main: { colour: "box", width: 2, dash: [] },
  other: { colour: "muted", width: 1, dash: [4, 4] },
  good: { colour: "good", width: 1.5, dash: [] },
  bad: { colour: "bad", width: 1.5, dash: [8, 3] },
};

let colours;
prefs.watch(["theme"], () => (colours = null));
function colour(name) {
  colours ??= {};
  if (!colours[name]) {
    const probe = document.body.appendChild(element("span"));
    probe.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(probe).color;
    probe.remove();
  }
  return colours[name];
}

/** Round values from `low` to `high`, about `count` of them. */
function ticks(low, high, count, steps = [1, 2, 5, 10]) {
  const rough = (high - low) / Math.max(1, count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = rough > 10 && steps.includes(60) ? (steps.find((size) => size >= rough) ?? 3600) : power * [1, 2, 5, 10].find((size) => size * power >= rough);
  const first = Math.ceil(low / step - 1e-9);
  const values = Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, index) => (first + index) * step);
  return { values, digits: Math.max(0, -Math.floor(Math.log10(step) + 1e-9)) };
}

export class Viewer extends EventTarget {
  view = null;
  pictures = [];
  boxes = [];

  constructor(root) {
    super();
    this.root = root;
    this.margin = root.matches(".mini, .overview") ? NO_AXES : AXES;
    this.canvas = element("canvas", { role: "img", "aria-label": "Spectrogram" });
    this.head = element("div", { class: "playhead", hidden: "" });
    this.note = element("p", { class: "trouble small" });
    root.append(this.canvas, this.head, this.note);
    this.#measure();
    new ResizeObserver(() => this.#measure() && this.#tell("resize")).observe(root);
    this.canvas.addEventListener("pointerdown", (event) => this.#drag(event));
  }

  /** The picture's area in device pixels. */
  get pixels() {
    return { width: this.plot.width * devicePixelRatio, height: this.plot.height * devicePixelRatio };
  }

  x(seconds) {
    return this.plot.left + ((seconds - this.view.start_s) / (this.view.end_s - this.view.start_s)) * this.plot.width;
  }

  y(hz) {
    return this.plot.top + ((this.view.high_hz - hz) / (this.view.high_hz - this.view.low_hz)) * this.plot.height;
  }

  /** Change any of `view`, `pictures` and `boxes`, and say `trouble` over the picture. */
  show({ trouble = "", ...changes }) {
    Object.assign(this, changes);
    this.note.textContent = trouble;
    this.root.dataset.view = JSON.stringify(this.view);
    this.#paint();
  }

  playhead(seconds) {
    this.head.hidden = seconds === null || !this.view || seconds < this.view.start_s || seconds > this.view.end_s;
    if (!this.head.hidden) this.head.style.transform = `translate(${this.x(seconds) - 1}px, ${this.plot.top}px)`;
  }

  #measure() {
    const [width, height] = [this.root.clientWidth, this.root.clientHeight];
    if (this.plot && (!width || (width === this.width && height === this.height))) return false;
    const { left, right, top, bottom } = this.margin;
    Object.assign(this, { width, height });
    this.plot = { left, top, width: Math.max(1, width - left - right), height: Math.max(1, height - top - bottom) };
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    this.head.style.height = `${this.plot.height}px`;
    this.#paint();
    return true;
  }

  /** x, y, width and height. A box with no band takes the whole height. */
  #rectangle({ start_s, end_s, low_hz, high_hz }) {
    const [left, top] = [this.x(start_s), high_hz == null ? this.plot.top + 1 : this.y(high_hz)];
    const bottom = low_hz == null ? this.plot.top + this.plot.height - 1 : this.y(low_hz);
    return [left, top, this.x(end_s) - left, bottom - top];
  }

  #paint(draft) {
    const pen = this.canvas.getContext("2d");
    pen.reset();
    if (!this.view) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    const { left, top, width, height } = this.plot;
    if (this.margin === AXES) this.#paintAxes(pen);
    pen.beginPath();
    pen.rect(left, top, width, height);
    pen.clip();
    for (const picture of this.pictures) pen.drawImage(picture.image, ...this.#rectangle(picture));
    const visible = this.boxes.filter((box) => box.end_s > this.view.start_s && box.start_s < this.view.end_s);
    for (const box of draft ? [...visible, draft] : visible) this.#paintBox(pen, box);
  }

  #paintBox(pen, box) {
    const style = STYLES[box.style ?? "other"];
    const [x, y, width, height] = this.#rectangle(box);
    pen.strokeStyle = colour(style.colour);
    pen.lineWidth = this.margin === AXES ? style.width : 1;
    pen.setLineDash(style.dash);
    pen.strokeRect(x, y, width, height);
    if (!box.label) return;
    const [left, top] = [Math.max(x, this.plot.left), Math.max(y - 17, this.plot.top + 2 + 16 * (box.row ?? 0))];
    pen.fillStyle = colour("surface");
    pen.fillRect(left, top, pen.measureText(box.label).width + 8, 15);
    pen.fillStyle = colour(style.colour);
    Object.assign(pen, { textAlign: "left", textBaseline: "middle" }).fillText(box.label, left + 4, top + 8);
  }

  #paintAxes(pen) {
    const { left, top, width, height } = this.plot;
    const { start_s, end_s, low_hz, high_hz } = this.view;
    pen.strokeStyle = colour("line");
    pen.strokeRect(left - 0.5, top - 0.5, width + 1, height + 1);
    pen.fillStyle = colour("muted");
    Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
    const khz = ticks(low_hz / 1000, high_hz / 1000, height / 45);
    for (const value of khz.values) {
      pen.fillRect(left - 4, this.y(value * 1000) - 0.5, 4, 1);
      pen.fillText(value.toFixed(khz.digits), left - 7, this.y(value * 1000));
    }
    pen.textAlign = "left";
    pen.fillText("kHz", 0, top + height + 15);
    pen.textAlign = "center";
    const times = ticks(start_s, end_s, width / 90, [15, 30, 60, 120, 300, 600, 1800]);
    for (const value of times.values) {
      pen.fillRect(this.x(value) - 0.5, top + height, 1, 4);
      pen.fillText(clock(value, times.digits), clamp(this.x(value), left + 8, left + width - 14), top + height + 15);
    }
  }

  #at({ clientX, clientY }) {
    const { start_s, end_s, low_hz, high_hz } = this.view;
    const frame = this.canvas.getBoundingClientRect();
    const across = clamp((clientX - frame.left - this.plot.left) / this.plot.width, 0, 1);
    const down = clamp((clientY - frame.top - this.plot.top) / this.plot.height, 0, 1);
    return { seconds: start_s + across * (end_s - start_s), hz: high_hz - down * (high_hz - low_hz) };
  }

  #drag(down) {
    if (!this.view || down.button) return;
    const from = this.#at(down);
    const boxTo = (event) => {
      const far = Math.min(Math.abs(event.clientX - down.clientX), Math.abs(event.clientY - down.clientY)) > SMALLEST_DRAG;
      if (!far || !this.root.matches(".drawable")) return null;
      const to = this.#at(event);
      const [start_s, end_s] = [from.seconds, to.seconds].sort((a, b) => a - b).map((value) => Number(value.toFixed(4)));
      const [low_hz, high_hz] = [from.hz, to.hz].sort((a, b) => a - b).map(Math.round);
      return end_s > start_s && high_hz > low_hz ? { start_s, end_s, low_hz, high_hz } : null;
    };
    this.canvas.setPointerCapture(down.pointerId);
    this.canvas.onpointermove = (event) => boxTo(event) && this.#paint({ ...boxTo(event), style: "main" });
    this.canvas.onpointerup = this.canvas.onpointercancel = (event) => {
      this.canvas.onpointermove = this.canvas.onpointerup = this.canvas.onpointercancel = null;
      this.#paint();
      if (event.type === "pointercancel") return;
      if (boxTo(event)) return this.#tell("draw", boxTo(event));
      const holds = (box) => box.start_s <= from.seconds && from.seconds <= box.end_s && (box.low_hz ?? 0) <= from.hz && from.hz <= (box.high_hz ?? Infinity);
      const picked = this.boxes.findLast((box) => box.item && holds(box));
      this.#tell(picked ? "pick" : "seek", picked?.item ?? from.seconds);
    };
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
