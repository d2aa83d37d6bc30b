/** The individuals tagged so far, each with the times of its tags. A time plays its tag. */
import { $, clock, counted, element } from "../dom.js";
import { nameOf } from "./sheet.js";

const list = $("#tags");

export function individualsOf(tags) {
  const groups = Map.groupBy(tags, (tag) => (tag.species ? `${tag.species} ${tag.individual}` : tag.key));
  return [...groups.values()].sort(([a], [b]) => Boolean(a.species) - Boolean(b.species) || nameOf(a).localeCompare(nameOf(b)) || a.individual - b.individual);
}

export function showIndividuals(tags, chosenKey) {
  const individuals = individualsOf(tags);
  const rows = individuals.map((own) => {
    const name = own[0].species ? `${nameOf(own[0])} ${own[0].individual}` : nameOf(own[0]);
    const times = own.map(({ key, start_s, needs_review }) => {
      const label = `Play ${name} at ${clock(start_s, 0)}${needs_review ? ", needs review" : ""}`;
      const attributes = { class: "small", "data-action": "choose", value: key, "aria-current": key === chosenKey, "aria-label": label };
      return element("button", attributes, `▶ ${clock(start_s, 0)}${needs_review ? " ?" : ""}`);
    });
    return element("li", {}, element("span", { class: own[0].species ? null : "badge pending" }, name), ...times);
  });
  const focused = list.contains(document.activeElement) && document.activeElement.value;
  list.replaceChildren(...rows);
  if (focused) $(`[value="${focused}"]`, list)?.focus();
  $("#count").textContent = tags.length ? counted(individuals.length, "individual") : "No tags yet";
}

export function revealChosen() {
  $("[aria-current=true]", list)?.scrollIntoView({ block: "nearest" });
}
