/** Asks for corrections that are not about the species, and for a comment. */
import { $ } from "../dom.js";

const dialog = $("#details");
const form = $("form", dialog);
const NUMBERS = ["start_s", "end_s", "low_hz", "high_hz"];
const TEXTS = ["vocalization", "abundance", "comment"];

// Checked here, because a verdict that the server refuses later would have to be given again.
form.addEventListener("input", () => {
  const value = (name) => form.elements[name].valueAsNumber;
  form.elements.end_s.setCustomValidity(value("end_s") > value("start_s") ? "" : "The box must end after it starts.");
  form.elements.high_hz.setCustomValidity(value("high_hz") <= (value("low_hz") || 0) ? "The top must be above the bottom." : "");
});

/** Resolves to the fields' values, or to null if the dialog is dismissed. */
export function askDetails(tag, focus) {
  for (const name of [...NUMBERS, ...TEXTS]) form.elements[name].value = tag[name] ?? "";
  form.elements.start_s.max = tag.sound ? tag.sound.duration_s - 0.001 : "";
  form.dispatchEvent(new Event("input"));
  dialog.showModal();
  form.elements[focus].select();
  form.elements[focus].focus();
  return new Promise((resolve) => {
    dialog.onclose = () => dialog.open || resolve(null);
    form.onsubmit = () => {
      const text = (name) => form.elements[name].value.trim();
      const numbers = NUMBERS.map((name) => [name, text(name) ? Number(text(name)) : null]);
      resolve(Object.fromEntries([...numbers, ...TEXTS.map((name) => [name, text(name)])]));
    };
  });
}
