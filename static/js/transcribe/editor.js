/** The fields of the chosen tag. It sends "named" when a species is given, and "cancel" when none will be. */
import { getJson } from "../api.js";
import { $, clock, element } from "../dom.js";
import { SpeciesField } from "../exams/species-field.js";
import { nameOf, sheet } from "./sheet.js";

const TYPING_PAUSE_MS = 400;
const MOST_OFFERED = 9;
const form = $("#editor");
const fields = form.elements;
const choices = $("#choices");
const { searchApi } = $("[data-search-api]").dataset;
const search = new SpeciesField(fields.species, choices, searchApi);
export const editor = new EventTarget();
let key = null;
let offered = [];
/** Whether Enter was pressed on a name whose search has not answered yet. */
let isAwaited = false;
let commentTimer = null;

export function showTag(tag) {
  const isOther = key !== (tag?.key ?? null);
  if (isOther) {
    saveComment();
    leave();
  }
  key = tag?.key ?? null;
  form.hidden = !tag;
  if (!tag) return;
  if (![...fields.abundance.options].some((option) => option.value === tag.abundance)) fields.abundance.add(new Option(tag.abundance));
  for (const name of ["species", "individual", "abundance", "vocalization", "comment"]) {
    // What is being typed is left alone.
    if (fields[name] !== document.activeElement) fields[name].value = name === "species" ? (tag.taxon ? nameOf(tag) : "") : tag[name];
  }
  fields.needs_review.checked = tag.needs_review;
  const [band, length_s] = [[tag.low_hz, tag.high_hz].map((hz) => (hz / 1000).toFixed(1)).join("–"), tag.end_s - tag.start_s];
  const level = tag.level_db == null ? null : `${tag.level_db.toFixed(0).replace("-", "−")} dBFS`;
  const measures = [clock(tag.start_s), `${length_s.toFixed(length_s < 0.1 ? 3 : 2)} s`, `${band} kHz`, level, ["left", "right"][tag.channel]];
  $("#measures").textContent = measures.filter(Boolean).join(" · ");
}

export function askSpecies() {
  fields.species.focus();
  fields.species.select();
}

function leave() {
  if (form.contains(document.activeElement)) document.activeElement.blur();
}

/** With no connection, the server reads the name later, and says if it cannot. */
const asTyped = (text) => ({ species: text, common_name: "", code: "" });

/** A quick worker is at the next box before the search has answered for the last. */
async function nameLater(awaitedKey, text) {
  search.clear();
  const [taxon] = await getJson(`${searchApi}?q=${encodeURIComponent(text)}`).catch(() => [asTyped(text)]);
  if (taxon && sheet.get(awaitedKey)) sheet.name(awaitedKey, taxon);
}

function choose(taxon) {
  if (!sheet.get(key)) return;
  isAwaited = false;
  search.clear();
  leave();
  sheet.name(key, taxon.code === "as typed" ? asTyped(taxon.species) : taxon);
  showTag(sheet.get(key));
  editor.dispatchEvent(new Event("named"));
}

/** A whole code or name that the page knows already needs no search, and so no connection. */
function known(text) {
  const taxa = [...sheet.tags.map((tag) => tag.taxon), ...sheet.task.species];
  return text && taxa.find((taxon) => [taxon?.code, taxon?.common_name, taxon?.species].some((name) => name?.toLowerCase() === text.toLowerCase()));
}

/** Before anything is typed: the species of this task, the nearest in time first. */
function offerNearby() {
  const distance = (tag) => Math.abs(tag.start_s - sheet.get(key).start_s);
  const named = sheet.tags.filter((tag) => tag.taxon).sort((a, b) => distance(a) - distance(b));
  offered = [...new Map(named.map((tag) => [tag.species, tag.taxon])).values()].slice(0, MOST_OFFERED);
  const rows = offered.map((taxon, index) => {
    const parts = [element("kbd", {}, `${index + 1}`), nameOf({ taxon }), element("span", { class: "muted small" }, taxon.code)];
    return element("li", {}, element("button", { type: "button", onclick: () => choose(taxon) }, ...parts));
  });
  choices.replaceChildren(...rows);
}

function saveComment() {
  if (commentTimer === null) return;
  clearTimeout(commentTimer);
  commentTimer = null;
  sheet.change(key, { comment: fields.comment.value });
}

search.addEventListener("choose", ({ detail }) => choose(detail));
fields.species.addEventListener("focus", offerNearby);
fields.species.addEventListener("input", () => {
  [offered, isAwaited] = [[], false];
  if (!search.text) offerNearby();
});
fields.species.addEventListener("blur", () => {
  if (isAwaited) nameLater(key, search.text);
  [offered, isAwaited] = [[], false];
});
// The list is shown only while the field has the focus, so a click on it must not take that away.
choices.addEventListener("pointerdown", (event) => event.preventDefault());
fields.comment.addEventListener("input", () => {
  clearTimeout(commentTimer);
  commentTimer = setTimeout(saveComment, TYPING_PAUSE_MS);
});
fields.comment.addEventListener("blur", saveComment);
addEventListener("pagehide", saveComment);

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("change", ({ target }) => {
  if (["species", "comment"].includes(target.name)) return;
  const value = { checkbox: target.checked, number: target.valueAsNumber }[target.type] ?? target.value;
  if (target.checkValidity()) sheet.change(key, { [target.name]: value });
  if (target.type === "number") target.value = sheet.get(key)?.individual;
});
// After a choice by pointer, the keys belong to the screen again.
form.addEventListener("click", ({ target, detail }) => {
  if (detail && target.matches("[type=checkbox]")) target.blur();
  if (target.matches("select")) target.addEventListener("change", () => target.blur(), { once: true });
});
form.addEventListener("keydown", (event) => {
  const { target } = event;
  if (!target.matches("input, select") || event.isComposing) return;
  const isSpecies = target === fields.species;
  const hasMovedDown = choices.querySelector("li + li [aria-current=true]");
  const taxon = isSpecies && (event.key === "Enter" ? !hasMovedDown && known(search.text) : offered[event.key - 1]);
  if (isSpecies && event.key === "Enter") isAwaited = Boolean(search.text);
  if (!taxon && event.key !== "Escape" && (isSpecies || event.key !== "Enter")) return;
  event.preventDefault();
  event.stopPropagation();
  if (taxon) return choose(taxon);
  const isAbandoned = isSpecies && !isAwaited && !sheet.get(key).species;
  leave();
  showTag(sheet.get(key));
  if (isAbandoned) editor.dispatchEvent(new Event("cancel"));
}, true);
