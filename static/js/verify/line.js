/** The tags that are leased and waiting their turn, kept topped up so that the next one is always at hand. */
import { getJson } from "../api.js";
import { outbox } from "../outbox.js";
import { queueApi, showTrouble, whileAttended } from "./screen.js";

const AHEAD = 8;
const RETRY_MS = 2000;

export class Line extends EventTarget {
  tags = [];
  /** Whether the server has said that there is nothing more. */
  isExhausted = false;
  /** Tags dealt with here or in another tab, which an answer already on its way may still list. */
  #dealtWith = new Set();
  #returned = new Set();
  #filling = false;

  constructor() {
    super();
    outbox.waiting.forEach((message) => this.#note(message));
    outbox.addEventListener("elsewhere", ({ detail }) => {
      this.#note(detail);
      this.#set(this.tags);
    });
    whileAttended(() => this.fill());
    document.addEventListener("visibilitychange", () => document.hidden || this.fill());
  }

  #note({ body }) {
    for (const answer of body?.reviews ?? [body ?? {}]) {
      if (answer.verdict === "undo") this.#dealtWith.delete(answer.tag);
      else this.#dealtWith.add(answer.tag);
    }
  }

  #set(tags) {
    this.tags = tags.filter((tag) => !this.#dealtWith.has(tag.tag));
    this.dispatchEvent(new Event("change"));
  }

  /** Be done with the first tag. */
  advance() {
    this.#dealtWith.add(this.tags[0].tag);
    this.#returned.delete(this.tags[0].tag);
    this.#set(this.tags);
    if (this.tags.length <= AHEAD - 3) this.fill();
  }

  /** Put a tag at the front again. */
  putBack(tag) {
    this.#dealtWith.delete(tag.tag);
    this.#returned.add(tag.tag);
    this.#set([tag, ...this.tags.filter((other) => other.tag !== tag.tag)]);
  }

  forget() {
    this.#dealtWith.clear();
    return this.fill();
  }

  async fill() {
    if (this.#filling) return;
    this.#filling = true;
    // The server counts the tags whose verdicts have not reached it as still ours.
    const unsent = outbox.waiting.length;
    try {
      const leased = await getJson(`${queueApi}next/?count=${Math.min(100, AHEAD + unsent)}`);
      showTrouble(null);
      const ids = new Set(leased.map((tag) => tag.tag));
      // The tag on screen stays. Those behind it go if their lease has passed to someone else.
      const kept = this.tags.filter((tag, place) => place === 0 || ids.has(tag.tag) || this.#returned.has(tag.tag));
      const fresh = leased.filter((tag) => !kept.some((old) => old.tag === tag.tag) && !this.#dealtWith.has(tag.tag));
      this.isExhausted = !kept.length && !fresh.length && !unsent && !outbox.waiting.length;
      if (this.isExhausted && leased.length) this.#dealtWith.clear();
      this.#set([...kept, ...(this.isExhausted ? leased : fresh)]);
    } catch (error) {
      // While there are tags at hand, the saved light says enough.
      if (!this.tags.length || error.isFinal) showTrouble(error);
      if (!error.isFinal) setTimeout(() => this.fill(), RETRY_MS);
      return;
    } finally {
      this.#filling = false;
    }
    if (!this.tags.length && !this.isExhausted) outbox.drained().then(() => this.fill());
  }
}
