/** The verifier's latest verdicts, newest first. Each can be taken back or opened again. */
import { getJson } from "../api.js";
import { $, element } from "../dom.js";
import { outbox } from "../outbox.js";
import { inWords, queueApi } from "./screen.js";

const KEPT = 30;
const dialog = $("#recent");

export class Recent {
  /** Each has tag, verdict and taxon, and `message` until the server has it. */
  entries = [];

  constructor(reopen) {
    this.reopen = reopen;
    outbox.addEventListener("change", () => this.#show());
    outbox.addEventListener("refused", ({ detail }) => this.#set(this.entries.filter((entry) => entry.message !== detail.id)));
    this.#load().catch(() => {});
  }

  async #load() {
    await outbox.drained();
    const earlier = (await getJson(`${queueApi}reviews/`)).map(({ tag, verdict, species }) => ({ tag, verdict, taxon: species }));
    this.#set([...this.entries, ...earlier.filter((old) => !this.entries.some((entry) => entry.tag.tag === old.tag.tag))]);
  }

  add(entry) {
    this.#set([entry, ...this.entries.filter((old) => old.tag.tag !== entry.tag.tag)]);
  }

  takeLast() {
    const [last, ...rest] = this.entries;
    this.#set(rest);
    return last;
  }

  open() {
    dialog.showModal();
    this.#show();
    $("li button", dialog)?.focus();
  }

  #set(entries) {
    this.entries = entries.slice(0, KEPT);
    this.#show();
  }

  #show() {
    const waiting = new Set(outbox.waiting.map((message) => message.id));
    const words = (entry) => `${inWords(entry.verdict, entry.taxon)}${waiting.has(entry.message) ? " (not saved yet)" : ""}`;
    const [last] = this.entries;
    $("#last").textContent = last ? `Last: ${last.tag.common_name}, ${words(last)}` : "";
    for (const button of document.querySelectorAll("[data-action=undo]")) button.disabled = !last;
    if (!dialog.open || dialog.contains(document.activeElement.closest("li"))) return;
    const rows = this.entries.map((entry) => {
      const onclick = () => (dialog.close(), this.reopen(entry));
      const verdict = element("span", { class: `badge ${entry.verdict}` }, words(entry));
      return element("li", {}, element("button", { type: "button", onclick }, entry.tag.common_name, verdict));
    });
    $("ul", dialog).replaceChildren(...(rows.length ? rows : [element("li", { class: "muted" }, "None yet.")]));
  }
}

dialog.addEventListener("keydown", (event) => {
  const row = event.target.closest("li");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (next) $("button", next).focus();
});
