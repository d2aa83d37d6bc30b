/** How this person likes to look and listen, remembered in the browser. The first choice is the default. */
const ON_OFF = { off: false, on: true };
export const CHOICES = {
  autoplay: { on: true, off: false },
  loop: ON_OFF,
  context: { near: 1, wide: 3, widest: 8 },
  zoom: ON_OFF,
  band: ON_OFF,
  gain: { "0 dB": 1, "+6 dB": 2, "+12 dB": 4, "+20 dB": 10 },
  channel: { both: null, left: 0, right: 1 },
  speed: { "1×": 1, "½×": 0.5, "¼×": 0.25 },
  contrast: { normal: 1, high: 1.6, soft: 0.65 },
  fft: { auto: null, "256 pt": 256, "512 pt": 512, "1024 pt": 1024, "2048 pt": 2048 },
  grid: { "12 tags": 12, "24 tags": 24, "36 tags": 36, "48 tags": 48 },
};
const STORE = "pamqa.prefs";
const darkQuery = matchMedia("(prefers-color-scheme: dark)");

export function isDark() {
  const theme = document.documentElement.dataset.theme;
  return theme === "dark" || (theme !== "light" && darkQuery.matches);
}

class Prefs extends EventTarget {
  chosen = JSON.parse(localStorage.getItem(STORE)) ?? {};

  label(name) {
    return this.chosen[name] in CHOICES[name] ? this.chosen[name] : Object.keys(CHOICES[name])[0];
  }

  get(name) {
    return CHOICES[name][this.label(name)];
  }

  cycle(name) {
    const labels = Object.keys(CHOICES[name]);
    this.chosen[name] = labels[(labels.indexOf(this.label(name)) + 1) % labels.length];
    localStorage.setItem(STORE, JSON.stringify(this.chosen));
    this.announce(name);
  }

  announce(name) {
    this.dispatchEvent(new CustomEvent("change", { detail: name }));
  }

  /** Call `listener` when any of the named settings changes. */
  watch(names, listener) {
    this.addEventListener("change", ({ detail }) => names.includes(detail) && listener(detail));
  }
}

export const prefs = new Prefs();
darkQuery.addEventListener("change", () => prefs.announce("theme"));

// A button with data-pref steps through that setting's choices, and shows when it is off its default.
for (const button of document.querySelectorAll("[data-pref]")) {
  const name = button.dataset.pref;
  const show = () => {
    const value = prefs.get(name);
    const isSet = typeof value === "boolean" ? value : prefs.label(name) !== Object.keys(CHOICES[name])[0];
    button.setAttribute("aria-pressed", isSet);
    const output = button.querySelector("[data-value]");
    if (output) output.textContent = isSet || output.dataset.value === "always" ? prefs.label(name) : "";
  };
  button.addEventListener("click", () => prefs.cycle(name));
  prefs.watch([name], show);
  show();
}
