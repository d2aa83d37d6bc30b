/** The grid: many tags of one species. Mark the exceptions, and accept the rest with one key. */
import { getJson, newKey } from "../api.js";
import { $, bindActions, clamp, clock, counted, element } from "../dom.js";
import { outbox } from "../outbox.js";
import { prefs } from "../prefs.js";
import { player } from "../sound/player.js";
import { Stage } from "../sound/stage.js";
import { showExamples } from "./compare.js";
import * as screen from "./screen.js";
import { chooseSpecies } from "./species-dialog.js";

const ACROSS = { 12: 4, 24: 6, 36: 6, 48: 8 };
const RETRY_MS = 2000;
const grid = $(".grid");
const history = [];
let cells = [];
let current = 0;
let across = 1;
let isAlone = false;
let loading = Symbol();

// A tag counts as seen once most of its picture has been in the window.
const watcher = new IntersectionObserver((entries) => {
  for (const { target, intersectionRatio } of entries) target.toggleAttribute("data-in-view", intersectionRatio >= 0.7);
  noteSeen();
}, { threshold: 0.7 });

function noteSeen() {
  for (const cell of cells) cell.seen ||= cell.root.matches("[data-in-view]:has([data-painted])");
  const count = cells.filter((cell) => cell.seen && !cell.mark).length;
  $("#accept").textContent = isAlone ? "Agree" : `Accept ${count}${count < cells.length ? ` of ${cells.length}` : ""}`;
}

async function load() {
  const turn = (loading = Symbol());
  show([]);
  await outbox.drained();
  try {
    const size = prefs.get("grid");
    const tags = await getJson(`${screen.queueApi}next/?grid=true&count=${2 * size}`);
    if (turn !== loading) return;
    screen.showTrouble(null);
    if (!tags.length) return await screen.showFinished();
    show(tags.slice(0, size));
    Promise.all(cells.map((cell) => cell.painted)).then(() => {
      if (turn === loading) for (const tag of tags.slice(size)) cells[0].stage.preload(tag, { withSound: false });
    });
    screen.showLeft((await getJson(screen.queueApi)).for_you);
  } catch (error) {
    screen.showTrouble(error);
    if (!error.isFinal && !cells.length) setTimeout(() => turn === loading && load(), RETRY_MS);
  }
}

function show(tags) {
  player.stop();
  watcher.disconnect();
  screen.showWork(true);
  isAlone = tags[0]?.alone ?? false;
  across = isAlone ? 1 : Math.min(ACROSS[prefs.get("grid")], Math.ceil(Math.sqrt(tags.length * 1.3)));
  grid.style.setProperty("--across", across);
  cells = tags.map((tag, index) => {
    const [viewer, caption] = [element("div", { class: isAlone ? "viewer" : "viewer mini" }), element("span", { class: "caption" })];
    const attributes = { class: "cell", role: "option", id: `cell-${tag.tag}`, "data-tag": tag.tag, onpointerdown: () => select(index) };
    viewer.addEventListener("painted", noteSeen);
    return { tag, viewer, caption, root: element("div", attributes, viewer, caption) };
  });
  grid.replaceChildren(...cells.map((cell) => cell.root));
  grid.setAttribute("aria-busy", !cells.length);
  for (const cell of cells) cell.stage = new Stage(cell.viewer);
  for (const cell of cells) {
    cell.painted = cell.stage.show(cell.tag);
    setMark(cell, null);
    watcher.observe(cell.root);
  }
  $("#claim").textContent = tags[0]?.common_name ?? "…";
  $("#names").textContent = !tags.length ? "" : isAlone ? "This one comes by itself" : counted(tags.length, "tag");
  if (!cells.length) return grid.removeAttribute("aria-activedescendant");
  screen.stopwatch.lap();
  select(0);
  screen.offerConfusions(tags[0], (taxon) => mark("disagree", taxon));
  showExamples(tags[0]);
  if (isAlone && prefs.get("autoplay") && navigator.userActivation?.hasBeenActive) cells[0].stage.play();
}

function select(index) {
  current = clamp(index, 0, cells.length - 1);
  cells.forEach(({ root }, place) => root.setAttribute("aria-selected", place === current));
  grid.setAttribute("aria-activedescendant", cells[current].root.id);
  cells[current].root.scrollIntoView({ block: "nearest" });
  for (const cell of cells.slice(current, current + 2)) cell.stage.preload(cell.tag);
}

function move(step) {
  if (!cells.length) return;
  select(current + step);
  if (prefs.get("autoplay")) cells[current].stage.play();
}

function setMark(cell, mark) {
  cell.mark = mark;
  cell.root.toggleAttribute("data-mark", Boolean(mark));
  cell.caption.textContent = mark ? screen.inWords(mark.verdict, mark.taxon) : `${cell.tag.site || cell.tag.recording} · ${clock(cell.tag.start_s, 0)}`;
  noteSeen();
}

function mark(verdict, taxon) {
  if (!cells.length) return;
  setMark(cells[current], { verdict, taxon });
  if (isAlone) commit();
}

/** Send the marks, and agree with the unmarked tags that were seen. The others stay in the queue. */
function commit() {
  const settled = cells.filter((cell) => cell.mark || cell.seen);
  if (!settled.length || !screen.isDeliberate()) return;
  const seconds = Number((screen.stopwatch.lap() / settled.length).toFixed(1));
  const label = `your verdicts on ${cells[0].tag.common_name}`;
  const reviews = [];
  for (const { tag, mark } of settled) {
    if (mark?.verdict === "skip") outbox.add({ url: `${screen.queueApi}skips/`, body: { tag: tag.tag }, label });
    else reviews.push(screen.answerFor(tag, mark?.verdict ?? "agree", mark?.taxon, { seconds }));
  }
  if (reviews.length) outbox.add({ url: screen.queueApi + (isAlone ? "reviews/" : "grid/"), body: isAlone ? reviews[0] : { reviews }, label });
  history.push(settled.map((cell) => cell.tag.tag));
  allowUndo();
  load();
}

function allowUndo() {
  for (const button of document.querySelectorAll("[data-action=undo]")) button.disabled = !history.length;
}

bindActions({
  left: () => move(-1),
  right: () => move(1),
  up: () => move(-across),
  down: () => move(across),
  play: () => cells[current]?.stage.toggle(),
  agree: commit,
  unsure: () => mark("cannot_verify"),
  nothing: () => mark("disagree", screen.NO_ANIMAL),
  skip: () => mark("skip"),
  clear: () => cells.length && setMark(cells[current], null),
  async disagree() {
    const tag = cells[current]?.tag;
    const taxon = tag && (await chooseSpecies("What is it instead?", [...tag.confusions, screen.UNKNOWN, screen.NO_ANIMAL]));
    if (taxon && tag === cells[current]?.tag) mark("disagree", taxon);
  },
  undo() {
    const reviews = history.pop().map((tag) => ({ tag, verdict: "undo", key: newKey() }));
    outbox.add({ url: `${screen.queueApi}grid/`, body: { reviews }, label: "the undo of a grid" });
    allowUndo();
    load();
  },
  unskip() {
    outbox.add({ url: `${screen.queueApi}skips/`, method: "DELETE", label: "bringing back skipped tags" });
    load();
  },
});
prefs.watch(["grid"], load);
screen.whileAttended(() => getJson(`${screen.queueApi}next/?grid=true&count=${prefs.get("grid")}`).catch(() => {}));
load();
