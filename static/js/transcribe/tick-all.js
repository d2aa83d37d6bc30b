import { $ } from "../dom.js";

$("[data-tick-all]")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll("tbody [type=checkbox]")) box.checked = target.checked;
});
