/** The tagging screen: a recording, the boxes on it, and which of them is chosen. */
import { $, bindActions, clamp, clock } from "../dom.js";
import "../saving.js";
import "../shortcuts.js";
import { between, reshaped } from "../sound/gestures.js";
import { player } from "../sound/player.js";
import { Timeline } from "../sound/timeline.js";
import { askSpecies, editor, showTag } from "./editor.js";
import { askToSubmit, noiseInWords } from "./finishing.js";
import { revealChosen, showIndividuals } from "./individuals.js";
import { bindLooks } from "./looks.js";
import { nameOf, sheet, taskApi } from "./sheet.js";

const LEAD_IN_S = 0.3;
const REPLAY_S = 5;
const ADDED_LENGTH_S = 2;
const NUDGE_PX = 4;
const NEXT_SOUND = { song: "call", call: "non-vocal", "non-vocal": "song" };
const PLACE = `pamqa.place.${taskApi}`;
const { sound, length_s, is_editable, media, next_media } = JSON.parse($("#shown").textContent);
const slowdown = sound?.slowdown ?? 1;
const timeline = new Timeline($(".viewer.main"), $(".viewer.overview"));
const { viewer } = timeline;
let chosenKey = null;
/** Whether drawing a box stopped the sound, which then goes on when the box has its name. */
let resumes = false;

const chosen = () => sheet.get(chosenKey);
/** For head-start.js. */
const announce = (type, detail) => dispatchEvent(new CustomEvent(type, { detail }));
const shortName = ({ taxon }) => taxon.code || nameOf({ taxon });

function render() {
  const [tags, tag] = [sheet.tags, chosen()];
  const hints = sheet.task.suggestions.map((hint, index) => ({ ...hint, item: { hint }, isHint: true, row: index % 4, label: `${shortName(hint)} ${hint.score.toFixed(2)}?` }));
  const boxes = tags.map((one) => {
    const label = one.taxon ? `${shortName(one)} ${one.individual}${one.needs_review ? " ?" : ""}` : "?";
    return { ...one, item: one.key, label, isEditable: is_editable && one === tag, style: one === tag ? "main" : one.taxon ? "good" : "bad" };
  });
  timeline.band = tag;
  timeline.setBoxes([...hints, ...boxes.sort((a, b) => (a.key === chosenKey) - (b.key === chosenKey))]);
  showIndividuals(tags, chosenKey);
  showTag(tag);
  $("#hint").hidden = Boolean(tag);
  Object.assign($("#noise-words"), { textContent: `Noise: ${noiseInWords()}`, hidden: !sheet.task.noise.length });
  for (const name of is_editable ? ["undo", "redo"] : []) $(`[data-action=${name}]`).disabled = !sheet[`${name}able`].length;
  $("#work").dataset.loaded = "";
}

function say(trouble) {
  Object.assign($("#trouble"), { textContent: trouble, hidden: !trouble });
}

function choose(key) {
  chosenKey = key;
  say("");
  render();
  revealChosen();
}

function hear(tag = chosen()) {
  if (!tag) return;
  resumes = false;
  choose(tag.key);
  timeline.reveal(tag);
  timeline.play(tag.start_s - LEAD_IN_S / slowdown, tag.end_s + LEAD_IN_S / slowdown);
}

function pause() {
  resumes = timeline.isPlaying;
  if (resumes) player.stop();
}

function resume() {
  if (resumes) timeline.play(timeline.cursor_s);
  resumes = false;
}

function add(box) {
  if (!sheet.task) return;
  choose(sheet.add(box));
  askSpecies();
}

/** A suggestion seldom has a band, so its box takes the height of the picture, to be drawn in by hand. */
function adopt({ start_s, end_s, low_hz, high_hz, taxon }) {
  const band = [low_hz ?? 0, Math.min(high_hz ?? Infinity, viewer.view.high_hz)];
  choose(sheet.add(between([start_s, Math.min(end_s, length_s)], band)));
  sheet.name(chosenKey, taxon);
}

function step(by) {
  const { tags } = sheet;
  const following = tags.findIndex((tag) => tag.start_s >= timeline.cursor_s);
  const from = chosen() ? tags.indexOf(chosen()) : (following < 0 ? tags.length : following) - (by > 0);
  if (tags.length) hear(tags[clamp(from + by, 0, tags.length - 1)]);
}

function replay(how) {
  const tag = is_editable && sheet[how]();
  if (!tag) return;
  choose(tag.key);
  timeline.reveal(tag);
}

bindActions({
  choose: (button) => hear(sheet.get(button.value)),
  hear: () => hear(),
  previous: () => step(-1),
  next: () => step(1),
  leave: () => choose(null),
  back: () => timeline.play(timeline.cursor_s - REPLAY_S / slowdown),
  name: askSpecies,
  remove: () => sheet.change(chosenKey, { is_deleted: true }),
  sound: () => sheet.change(chosenKey, { vocalization: NEXT_SOUND[chosen().vocalization] }),
  doubt: () => sheet.change(chosenKey, { needs_review: !chosen().needs_review }),
  undo: () => replay("undo"),
  redo: () => replay("redo"),
  add() {
    if (!viewer.view) return;
    pause();
    // The key is pressed just after the sound, so the box ends a little past the playhead.
    const start_s = Math.max(timeline.start_s, timeline.cursor_s - (0.75 * ADDED_LENGTH_S) / slowdown);
    const band = [viewer.view.high_hz / 6, (viewer.view.high_hz * 2) / 3];
    add(between([start_s, Math.min(start_s + ADDED_LENGTH_S / slowdown, length_s)], band));
  },
  submit() {
    const unnamed = sheet.tags.find((tag) => !tag.species);
    if (!unnamed) {
      if (next_media) announce("task-coming", next_media);
      return sheet.task && askToSubmit();
    }
    choose(unnamed.key);
    timeline.reveal(unnamed);
    say("This box has no species. Name it or delete it first.");
    askSpecies();
  },
});

// Keys with a modifier, which the shared shortcuts leave alone.
addEventListener("keydown", (event) => {
  if (!is_editable || $("dialog[open]") || event.target.closest("input, select")) return;
  const nudge = event.shiftKey && chosen() && { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  const history = (event.ctrlKey || event.metaKey) && { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
  if (!nudge && !history) return;
  event.preventDefault();
  event.stopPropagation();
  if (history) return replay(history);
  const [by_s, by_hz] = [timeline.span_s / viewer.plot.width, viewer.view.high_hz / viewer.laneHeight].map((pixel, axis) => pixel * NUDGE_PX * nudge[axis]);
  const box = reshaped(chosen(), event.altKey ? "ne" : "", by_s, by_hz, viewer.limits);
  if (box.end_s > box.start_s && box.high_hz > box.low_hz) sheet.change(chosenKey, box, { joins: event.repeat });
}, true);

viewer.addEventListener("grab", pause);
viewer.addEventListener("draw", ({ detail, channel }) => add({ ...detail, channel }));
viewer.addEventListener("reshape", ({ detail }) => sheet.change(detail.item, detail.box));
viewer.addEventListener("seek", () => chosen() && choose(null));
viewer.addEventListener("pick", ({ detail }) => (detail.hint ? is_editable && adopt(detail.hint) : choose(detail)));
editor.addEventListener("named", resume);
editor.addEventListener("cancel", () => {
  sheet.change(chosenKey, { is_deleted: true }, { joins: true });
  resume();
});
sheet.addEventListener("change", render);
sheet.addEventListener("refuse", ({ detail }) => say(detail));
addEventListener("pagehide", () => localStorage.setItem(PLACE, timeline.cursor_s));
setInterval(() => ($("#position").textContent = `${clock(Math.floor(timeline.cursor_s), 0)} of ${clock(length_s, 0)}`), 200);

bindLooks(timeline);
timeline.open(sound, length_s, Number(localStorage.getItem(PLACE)));
if (sound) announce("task-opened", { ...media, addresses: timeline.firstAddresses });
sheet.load();
