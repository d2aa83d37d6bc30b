/** What the three verifying screens share: their addresses, the saved light, the clock and the guard on keys. */
import { getJson, newKey, request } from "../api.js";
import { $, counted, element } from "../dom.js";
import "../saving.js";
import "../shortcuts.js";
import { player } from "../sound/player.js";

export const { queueApi, projectApi, tagPages } = $("[data-queue-api]").dataset;
export const NO_ANIMAL = { species: "NONE", common_name: "No animal" };
export const UNKNOWN = { species: "UNKN", common_name: "Unknown" };

const IDLE_AFTER_S = 30;
const DOUBLE_PRESS_MS = 200;
export const RENEW_MS = 4 * 60_000;

/** The body of a verdict. `taxon` is what the sound is instead; naming the tag's own species is agreeing. */
export function answerFor(tag, verdict, taxon, extra = {}) {
  const agrees = taxon?.species === tag.species;
  return { tag: tag.tag, verdict: agrees ? "agree" : verdict, species: agrees ? null : taxon?.species, key: newKey(), ...extra };
}

export function inWords(verdict, taxon) {
  return { agree: "✓ Agreed", disagree: `✗ ${taxon?.common_name}`, cannot_verify: "? Cannot verify", skip: "Skipped" }[verdict];
}

/** Counts the time spent on a tag. A long gap with no key, pointer or sound is a break, and is left out. */
class Stopwatch {
  #seconds = 0;
  #last = performance.now();
  lastActive = Date.now();

  constructor() {
    for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) addEventListener(type, () => this.#tick(), true);
    player.addEventListener("change", () => this.#tick());
    document.addEventListener("visibilitychange", () => (document.hidden ? this.#tick() : (this.#last = performance.now())));
  }

  #tick() {
    const gap_s = (performance.now() - this.#last) / 1000;
    this.#last = performance.now();
    this.lastActive = Date.now();
    if (gap_s <= IDLE_AFTER_S) this.#seconds += gap_s;
  }

  /** The seconds since the last lap. */
  lap() {
    this.#tick();
    const seconds = Number(this.#seconds.toFixed(1));
    this.#seconds = 0;
    return seconds;
  }
}
export const stopwatch = new Stopwatch();

/** Call `renew` now and then while someone is at the screen. The leases of one who walks away lapse. */
export function whileAttended(renew) {
  setInterval(() => Date.now() - stopwatch.lastActive < RENEW_MS && renew(), RENEW_MS);
}

let lastPress = -Infinity;
/** False for the second half of a double press, which would land on a tag that nobody has seen. */
export function isDeliberate() {
  const sincePress = performance.now() - lastPress;
  if (sincePress > DOUBLE_PRESS_MS) lastPress = performance.now();
  return sincePress > DOUBLE_PRESS_MS;
}

/** Put what the tag is likeliest to be instead on the number keys. */
export function offerConfusions(tag, choose) {
  const choices = (tag.confusions ?? []).map((taxon, index) =>
    element("button", { class: "small", "data-key": index + 1, onclick: () => choose(taxon) }, element("kbd", {}, `${index + 1}`), taxon.common_name),
  );
  $("#confusions").replaceChildren(choices.length ? element("span", { class: "muted small" }, "Or it is") : "", ...choices);
}

export function showLeft(left, noun = "tag") {
  $("#left").textContent = `${counted(Math.max(0, left), noun)} left`;
  $("#progress").value = $("#progress").max - left;
}

export function showWork(hasWork) {
  $("#work").hidden = !hasWork;
  $("#finished").hidden = hasWork;
}

export async function showFinished({ byRecording = false } = {}) {
  const progress = await getJson(queueApi);
  showWork(false);
  showLeft(byRecording ? 0 : progress.for_you, byRecording ? "recording" : "tag");
  $("#with-others").hidden = !progress.for_you;
  $("[data-action=unskip]").hidden = !progress.skipped;
}

/** Say why the next tags did not come. */
export function showTrouble(error) {
  $("#no-next").hidden = !error;
  $("#no-next").textContent = error?.isFinal ? error.message : "The server cannot be reached. Trying again…";
  if (error?.status === 401) $("#sign-in").hidden = false;
}

addEventListener("pagehide", () => request(`${queueApi}next/`, { method: "DELETE", keepalive: true }).catch(() => {}));
