/** A key presses the button whose data-key names it, and ? lists them all. */
import { $, bindActions, element } from "./dom.js";

const REPEATABLE = /^(Arrow|Page)/;

document.addEventListener("keydown", (event) => {
  // A held key must not give its verdict to tags nobody has looked at.
  if ((event.repeat && !REPEATABLE.test(event.key)) || event.ctrlKey || event.metaKey || event.altKey) return;
  if ($("dialog[open]") || event.target.closest(":is(input, textarea, select):not(dialog *)")) return;
  // Someone who tabbed to a control means that control.
  if (["Enter", " "].includes(event.key) && event.target.matches(":is(a, button, summary):focus-visible:not(dialog *)")) return;

  const key = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const buttons = [...document.querySelectorAll(`[data-key~="${CSS.escape(key)}"]`)];
  const button = buttons.find((candidate) => !candidate.disabled && !candidate.parentElement.closest("[hidden]"));
  if (!button) return;
  event.preventDefault();
  button.click();
});

// After a click, the keys belong to the screen again, not to that button.
document.addEventListener("pointerup", ({ target }) => target.closest?.("button:not(dialog *)")?.blur());

bindActions({
  help() {
    const described = [...document.querySelectorAll("[data-help]")];
    const rows = described.map((button) =>
      element("div", {}, element("dt", {}, $("kbd", button).cloneNode(true)), element("dd", {}, button.dataset.help)),
    );
    $("#help dl").replaceChildren(...rows);
    $("#help").showModal();
  },
});
