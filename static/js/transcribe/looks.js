/** The tagging screen's own settings, remembered with the rest. */
import { $, bindActions } from "../dom.js";
import { CHOICES, prefs } from "../prefs.js";
import { wantsStillness } from "../sound/timeline.js";

const LOOKS = {
  lanes: { on: true, off: false },
  range: { usual: 1, all: Infinity, low: 1 / 3 },
  glide: wantsStillness ? { off: false, on: true } : { on: true, off: false },
};
Object.assign(CHOICES, LOOKS);

export function bindLooks(timeline) {
  function apply() {
    Object.assign(timeline, { splits: prefs.get("lanes"), reach: prefs.get("range"), glides: prefs.get("glide") });
    for (const name of Object.keys(LOOKS)) {
      $(`#looks [data-action=${name}]`).setAttribute("aria-pressed", name === "range" ? timeline.reach !== 1 : prefs.get(name));
    }
    if (timeline.sound) timeline.refresh();
  }
  bindActions(Object.fromEntries(Object.keys(LOOKS).map((name) => [name, () => prefs.cycle(name)])));
  prefs.watch(Object.keys(LOOKS), apply);
  apply();
}
