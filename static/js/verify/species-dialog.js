/** Asks which species: the likeliest on number keys, and a search for the rest. */
import { getJson } from "../api.js";
import { $, element } from "../dom.js";
import { projectApi } from "./screen.js";

const dialog = $("#species");
const field = $("input", dialog);
const list = $("ul", dialog);
let offered = [];
let shown = [];
let current = 0;
let searching = Promise.resolve();
let settle = () => {};

/** Resolves to the chosen taxon, or to null. */
export function chooseSpecies(title, suggestions) {
  $("h2", dialog).textContent = title;
  field.value = "";
  show((offered = suggestions));
  dialog.showModal();
  return new Promise((resolve) => (settle = resolve));
}

function choose(taxon) {
  if (!taxon || !dialog.open) return;
  settle(taxon);
  dialog.close();
}

function show(taxa, highlighted = 0, note = "") {
  [shown, current] = [taxa, highlighted];
  const rows = taxa.map((taxon, index) => {
    const attributes = { type: "button", "aria-current": index === current, onclick: () => choose(taxon) };
    const detail = element("span", { class: "muted small" }, [taxon.scientific_name, taxon.code].filter(Boolean).join(" · "));
    return element("li", {}, element("button", attributes, element("kbd", {}, `${index + 1}`), taxon.common_name || taxon.species, detail));
  });
  list.replaceChildren(...rows);
  $("[role=status]", dialog).textContent = note;
}

async function search() {
  const query = field.value.trim();
  if (!query) return show(offered);
  const matches = await getJson(`${projectApi}species/search/?q=${encodeURIComponent(query)}`).catch(() => null);
  if (query !== field.value.trim()) return;
  show(matches ?? [], 0, matches?.length ? "" : matches ? "Nothing has a name like that." : "The search needs the server.");
}

field.addEventListener("input", () => (searching = search()));
dialog.addEventListener("close", () => dialog.open || settle(null));
field.addEventListener("keydown", async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step && !/^([1-9]|Enter)$/.test(event.key)) return;
  event.preventDefault();
  // A quick typist presses Enter before the answer is here.
  await searching;
  if (step) show(shown, (current + step + shown.length) % shown.length);
  else choose(shown[event.key === "Enter" ? current : event.key - 1]);
});
