/**
 * The pointer on a viewer. A click sends "pick" on a box that has an item, and "seek" elsewhere. A drag sends "grab"
 * and then "draw", or "reshape" if it began on a box that is editable. On an overview it sends "seek" all the way.
 */
import { clamp } from "../dom.js";

const SMALLEST_DRAG = 6;
const THINNEST = 2;
const REACH = 6;

export function bindGestures(viewer) {
  viewer.canvas.addEventListener("pointerdown", (down) => viewer.view && !down.button && !viewer.isHeld && drag(viewer, down));
  viewer.canvas.addEventListener("pointermove", (event) => {
    if (!viewer.view || viewer.isHeld) return;
    const grip = !event.shiftKey && gripAt(viewer, viewer.at(event));
    viewer.canvas.style.cursor = grip ? (grip.sides ? `${grip.sides}-resize` : "move") : "";
  });
}

/** The editable box at a point, with the compass `sides` that the point is on. */
function gripAt(viewer, { x, y, lane }) {
  const box = viewer.boxes.find((candidate) => candidate.isEditable);
  if (!box) return null;
  const [left, top, width, height] = viewer.rectangle(box, lane);
  if (x < left - REACH || x > left + width + REACH || y < top - REACH || y > top + height + REACH) return null;
  // A small box keeps a middle to be moved by.
  const side = (offset, size, [first, last]) => (offset < Math.min(REACH, size / 4) ? first : size - offset < Math.min(REACH, size / 4) ? last : "");
  return { box, sides: side(y - top, height, "ns") + side(x - left, width, "we") };
}

export function between(times, pitches) {
  const [start_s, end_s] = times.toSorted((a, b) => a - b).map((value) => Number(value.toFixed(4)));
  const [low_hz, high_hz] = pitches.toSorted((a, b) => a - b).map(Math.round);
  return { start_s, end_s, low_hz, high_hz };
}

/** A box with the edges in `sides` shifted, or all of them if there are none. It stays inside `limits`. */
export function reshaped({ start_s, end_s, low_hz, high_hz }, sides, by_s, by_hz, limits) {
  if (!sides) [by_s, by_hz] = [clamp(by_s, -start_s, limits.end_s - end_s), clamp(by_hz, -low_hz, limits.high_hz - high_hz)];
  const edge = (value, side, by, most) => (!sides || sides.includes(side) ? clamp(value + by, 0, most) : value);
  return between(
    [edge(start_s, "w", by_s, limits.end_s), edge(end_s, "e", by_s, limits.end_s)],
    [edge(low_hz, "s", by_hz, limits.high_hz), edge(high_hz, "n", by_hz, limits.high_hz)],
  );
}

function drag(viewer, down) {
  const { canvas, root } = viewer;
  const from = viewer.at(down);
  const grip = !down.shiftKey && gripAt(viewer, from);
  let isDrag = false;

  function boxTo(event) {
    const to = viewer.at(event, from.lane);
    const box = grip
      ? reshaped(grip.box, grip.sides, to.seconds - from.seconds, to.hz - from.hz, viewer.limits)
      : between([from.seconds, to.seconds], [from.hz, to.hz]);
    const [, , width, height] = viewer.rectangle(box);
    return (grip ? Math.min(width, height) > 0 : Math.min(width, height) >= THINNEST) ? box : null;
  }

  function move(event) {
    if (root.matches(".overview")) return viewer.tell("seek", viewer.at(event).seconds);
    const isFar = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > (grip ? THINNEST : SMALLEST_DRAG);
    if (!isDrag && isFar && root.matches(".drawable")) {
      isDrag = true;
      viewer.tell("grab");
    }
    const box = isDrag && boxTo(event);
    if (box) viewer.sketch({ channel: viewer.lanes[from.lane], ...(grip && grip.box), ...box, style: "main" });
  }

  function release(event) {
    listening.abort();
    viewer.isHeld = false;
    viewer.sketch(null);
    if (event.type === "pointercancel") return;
    const box = isDrag && boxTo(event);
    if (box && grip) return viewer.tell("reshape", { item: grip.box.item, box });
    if (box) return viewer.dispatchEvent(Object.assign(new CustomEvent("draw", { detail: box }), { channel: viewer.lanes[from.lane] }));
    if (isDrag) return;
    const holds = (one) => one.start_s <= from.seconds && from.seconds <= one.end_s && (one.low_hz ?? 0) <= from.hz && from.hz <= (one.high_hz ?? Infinity);
    // The smallest, or one that lies inside another could never be chosen.
    const area = (one) => viewer.rectangle(one)[2] * viewer.rectangle(one)[3];
    const [picked] = viewer.boxes.filter((one) => one.item && holds(one)).sort((a, b) => area(a) - area(b));
    viewer.tell(picked ? "pick" : "seek", picked?.item ?? viewer.at(event).seconds);
  }

  const listening = new AbortController();
  viewer.isHeld = true;
  canvas.setPointerCapture(down.pointerId);
  for (const [type, listener] of Object.entries({ pointermove: move, pointerup: release, pointercancel: release })) {
    canvas.addEventListener(type, (event) => event.pointerId === down.pointerId && listener(event), { signal: listening.signal });
  }
}
