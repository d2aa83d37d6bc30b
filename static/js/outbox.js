/**
 * Changes wait here, in the browser's storage, until the server has them. They go out in order, and each is safe to
 * send twice, so a reload, a second tab or a lost answer does no harm.
 */
import { newKey, request } from "./api.js";

const PREFIX = `pamqa.outbox.${document.body.dataset.user}.`;
const LONGEST_WAIT_MS = 4000;

class Outbox extends EventTarget {
  /** Why nothing is getting through: "offline", "login" or "". */
  trouble = "";
  #sending = false;
  #wait = 250;
  #timer;

  #names() {
    return Object.keys(localStorage).filter((name) => name.startsWith(PREFIX)).sort();
  }

  /** What has not been acknowledged, oldest first. */
  get waiting() {
    return this.#names().map((name) => JSON.parse(localStorage.getItem(name))).filter(Boolean);
  }

  /** `message` has url, method and body, a `label` for people, and whatever else its page wants back. */
  add(message) {
    // Never before the last one, even if the clock is put back.
    const last = Number(this.#names().at(-1)?.slice(PREFIX.length).split(".")[0] ?? 0);
    const id = `${Math.max(Date.now(), last + 1)}.${newKey()}`;
    localStorage.setItem(PREFIX + id, JSON.stringify({ method: "POST", ...message, id }));
    this.#tell("change");
    this.flush();
    return id;
  }

  async flush() {
    if (this.#sending) return;
    this.#sending = true;
    clearTimeout(this.#timer);
    for (let message; (message = this.waiting[0]); ) {
      if (!(await this.#deliver(message))) {
        this.#timer = setTimeout(() => this.flush(), (this.#wait = Math.min(2 * this.#wait, LONGEST_WAIT_MS)));
        break;
      }
    }
    this.#sending = false;
    this.#tell("change");
  }

  /** Resolves once nothing is waiting. */
  async drained() {
    while (this.waiting.length) await new Promise((done) => this.addEventListener("change", done, { once: true }));
  }

  async #deliver(message) {
    let refusal;
    try {
      await request(message.url, message);
    } catch (error) {
      if (!error.isFinal) {
        this.trouble = [401, 403].includes(error.status) ? "login" : "offline";
        return false;
      }
      refusal = error.message;
    }
    localStorage.removeItem(PREFIX + message.id);
    this.trouble = "";
    this.#wait = 250;
    this.#tell(refusal ? "refused" : "sent", { ...message, refusal });
    this.#tell("change");
    return true;
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }

  constructor() {
    super();
    addEventListener("online", () => this.flush());
    addEventListener("storage", ({ key, newValue }) => {
      if (!key?.startsWith(PREFIX)) return;
      if (newValue) this.#tell("elsewhere", JSON.parse(newValue));
      // The tab that added it sends it. If that tab closes first, this one does.
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.flush(), LONGEST_WAIT_MS);
      this.#tell("change");
    });
    this.addEventListener("refused", ({ detail }) => {
      const notice = document.createElement("p");
      notice.className = "notice error";
      notice.textContent = `Not saved: ${detail.label}. ${detail.refusal}`;
      const dismiss = Object.assign(document.createElement("button"), { className: "small", textContent: "Dismiss" });
      dismiss.onclick = () => notice.remove();
      notice.append(" ", dismiss);
      document.querySelector("#alerts").append(notice);
    });
  }
}

export const outbox = new Outbox();
