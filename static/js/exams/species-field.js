/** A field that searches for species as one types, and sends "choose". */
import { getJson } from "../api.js";
import { element } from "../dom.js";

const PATIENCE_MS = 3000;

export class SpeciesField extends EventTarget {
  /** Null when the search could not be reached. */
  #matches = [];
  #marked = 0;
  #searching = Promise.resolve();

  constructor(input, list, searchUrl) {
    super();
    Object.assign(this, { input, list, searchUrl });
    input.addEventListener("input", () => (this.#searching = this.#search()));
    input.addEventListener("keydown", (event) => this.#press(event));
  }

  get text() {
    return this.input.value.trim();
  }

  clear() {
    this.input.value = "";
    this.#show([]);
  }

  async #search() {
    const query = this.text;
    if (!query) return this.#show([]);
    const found = getJson(`${this.searchUrl}?q=${encodeURIComponent(query)}`).catch(() => null);
    const tooSlow = new Promise((done) => setTimeout(done, PATIENCE_MS, null));
    const show = (matches) => query === this.text && this.#show(matches);
    show(await Promise.race([found, tooSlow]));
    found.then((matches) => this.#matches === null && show(matches));
  }

  async #press(event) {
    const [query, step] = [this.text, { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!query || event.isComposing || !(step || /^([1-9]|Enter)$/.test(event.key))) return;
    event.preventDefault();
    // A quick typist presses Enter before the matches are here.
    await this.#searching;
    if (query !== this.text) return;
    const choices = this.#choices();
    if (step) this.#show(this.#matches, (this.#marked + step + choices.length) % choices.length);
    else this.#choose(choices[event.key === "Enter" ? this.#marked : event.key - 1]);
  }

  /** With no connection, what was typed is the answer. The server reads it later, and says if it cannot. */
  #choices() {
    return this.#matches ?? [{ species: this.text, code: "as typed" }];
  }

  #choose(taxon) {
    if (!taxon) return;
    this.clear();
    this.dispatchEvent(new CustomEvent("choose", { detail: taxon }));
  }

  #show(matches, marked = 0) {
    [this.#matches, this.#marked] = [matches, marked];
    const rows = this.#choices().map((taxon, index) => {
      const attributes = { type: "button", title: taxon.scientific_name, "aria-current": index === marked, onclick: () => this.#choose(taxon) };
      const code = element("span", { class: "muted small" }, taxon.code);
      return element("li", {}, element("button", attributes, element("kbd", {}, `${index + 1}`), taxon.common_name || taxon.species, code));
    });
    const note = matches === null ? "The search cannot be reached. Type a whole code or name." : this.text && !rows.length && "Nothing has a name like that.";
    this.list.replaceChildren(...rows, ...(note ? [element("li", { class: "muted small" }, note)] : []));
    rows[marked]?.scrollIntoView({ block: "nearest" });
  }
}
