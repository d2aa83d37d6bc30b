/** Confirmed examples of the claimed species and of those it is confused with, beside the tag. */
import { getJson } from "../api.js";
import { $, bindActions, element } from "../dom.js";
import { outbox } from "../outbox.js";
import { Stage } from "../sound/stage.js";
import { projectApi } from "./screen.js";

const OTHER_SPECIES = 4;
const FRESH_MS = 120_000;
const panel = $("#examples");
const fetched = new Map();
let cards = [];
let current = -1;
let showing = null;

const taxaOf = (tag) => [tag, ...(tag.confusions ?? []).slice(0, OTHER_SPECIES)];

export function preloadExamples(tag) {
  if (!(Date.now() - fetched.get(tag.species)?.at < FRESH_MS)) {
    const query = new URLSearchParams(taxaOf(tag).map((taxon) => ["species", taxon.species]));
    const examples = getJson(`${projectApi}examples/?${query}`).catch(() => (fetched.delete(tag.species), null));
    fetched.set(tag.species, { at: Date.now(), examples });
  }
  return fetched.get(tag.species).examples;
}

export async function showExamples(tag) {
  const coming = preloadExamples(tag);
  if (coming === showing) return;
  showing = coming;
  // The last species' examples must not stand beside this tag, even for a moment.
  panel.replaceChildren();
  [cards, current] = [[], -1];
  const examples = await coming;
  // After the tag itself is painted.
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  if (coming !== showing || !examples) return;

  for (const taxon of taxaOf(tag)) {
    const own = (examples[taxon.species] ?? []).filter((example) => example.tag !== tag.tag).slice(0, taxon === tag ? 2 : 1);
    if (!own.length && taxon !== tag) continue;
    panel.append(element("h3", {}, taxon === tag ? "" : element("span", { class: "muted" }, "Or: "), taxon.common_name));
    if (!own.length) panel.append(element("p", { class: "muted small" }, "No confirmed example yet. Your verdicts add some."));
    own.forEach((example) => addCard(example, taxon));
  }
}

function addCard(example, taxon) {
  const index = cards.length;
  const viewer = element("div", { class: "viewer mini" });
  const play = element("button", { class: "quiet small", "aria-label": `Play ${taxon.common_name}`, onclick: () => select(index) }, "▶");
  const star = example.tag && element("button", { class: "quiet small", "aria-label": "A good example", onclick: () => toggleStar(index) });
  const root = element("div", { class: "example" }, viewer, element("div", { class: "row" }, play, element("span", { class: "muted small" }, example.from), star));
  panel.append(root);
  const stage = new Stage(viewer);
  stage.show(example);
  cards.push({ example, root, stage, star });
  showStar(cards[index]);
}

function select(index) {
  current = index;
  cards.forEach(({ root }, place) => root.setAttribute("aria-current", place === index));
  cards[index].root.scrollIntoView({ block: "nearest" });
  cards[index].stage.play();
}

function showStar({ example, star }) {
  star?.setAttribute("aria-pressed", example.starred);
  star?.replaceChildren(example.starred ? "★" : "☆");
}

function toggleStar(index) {
  const example = cards[index]?.example;
  if (!example?.tag) return;
  example.starred = !example.starred;
  setStar(example.tag, example.starred);
  showStar(cards[index]);
}

export function setStar(tagId, starred) {
  outbox.add({ url: `${projectApi}stars/${tagId}/`, method: starred ? "PUT" : "DELETE", label: "a star" });
}

bindActions({
  example: () => cards.length && select((current + 1) % cards.length),
  "star-example": () => toggleStar(current),
});
