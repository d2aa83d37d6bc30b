/** An attempt's questions and answers: what the server holds, under what this browser has yet to deliver. */
import { getJson, request } from "../api.js";
import { outbox } from "../outbox.js";

const CLOCK_SLACK_S = 2;

export class Paper extends EventTarget {
  questions = [];
  /** When the time is up, by this computer's clock. The server keeps the true one. */
  deadline = null;
  isRunning = true;
  /** The latest message for each question's address. A reading of the server can be older than these. */
  #sent = new Map();
  #readings = 0;
  #refusals = 0;

  constructor(url) {
    super();
    this.url = url;
    for (const message of outbox.waiting) this.#sent.set(message.url, message);
    outbox.addEventListener("elsewhere", ({ detail }) => {
      this.#sent.set(detail.url, detail);
      this.#changed();
    });
    outbox.addEventListener("refused", ({ detail }) => {
      if (!detail.url.startsWith(url)) return;
      this.#refusals++;
      if (this.#sent.get(detail.url)?.id === detail.id) this.#sent.delete(detail.url);
      this.read();
    });
  }

  /** Ask the server, for as long as it takes. */
  async read() {
    const reading = ++this.#readings;
    try {
      const state = await getJson(this.url);
      if (reading !== this.#readings) return;
      this.questions = state.questions;
      this.isRunning = state.is_running;
      this.deadline = state.left_s === null ? null : Date.now() + 1000 * state.left_s;
      this.#changed();
    } catch (error) {
      this.dispatchEvent(new CustomEvent("trouble", { detail: error }));
      if (!error.isFinal) setTimeout(() => reading === this.#readings && this.read(), 2000);
    }
  }

  /** The name given for a question: "" for "don't know", and null for none yet. */
  given(question) {
    return this.#sent.get(this.#address(question))?.name ?? question.given;
  }

  get unanswered() {
    return this.questions.filter((question) => this.given(question) === null);
  }

  answer(question, { species, common_name }) {
    const [url, name] = [this.#address(question), common_name || species];
    const message = { url, method: "PUT", body: { species }, name, label: `question ${question.number}` };
    this.#sent.set(url, { ...message, id: outbox.add(message) });
    this.#changed();
  }

  /** Resolves once every answer is delivered: to false if one was refused meanwhile, which its owner may want to mend. */
  async delivered() {
    const refusals = this.#refusals;
    await outbox.drained();
    return this.#refusals === refusals;
  }

  finish() {
    return request(`${this.url}finish/`, { method: "POST" });
  }

  /** Hand in if the server agrees that the time is up: this computer's clock may have jumped. */
  async finishIfDue() {
    await outbox.drained();
    const { left_s } = await getJson(this.url);
    if (left_s !== null && left_s < CLOCK_SLACK_S) await this.finish();
  }

  #address(question) {
    return `${this.url}questions/${question.number}/`;
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
