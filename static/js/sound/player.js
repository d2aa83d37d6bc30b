/** The page's one player. Times are seconds of the recording, whatever the speed. */
import { clamp } from "../dom.js";
import { prefs } from "../prefs.js";

const FILTER_STAGES = 3;

class Player extends EventTarget {
  #context;
  #now = null;
  #turn = 0;

  constructor() {
    super();
    prefs.watch(["loop", "band", "gain", "channel", "speed"], () => {
      if (this.#now) this.play({ ...this.#now.options, at_s: this.position });
    });
  }

  /** Whatever asked for the sound that is playing, or null. */
  get owner() {
    return this.#now?.options.owner ?? null;
  }

  get position() {
    const { options, began, first_s, rate, loops } = this.#now;
    const heard = this.#context.currentTime - (this.#context.outputLatency || 0);
    const at = first_s + Math.max(0, heard - began) * rate;
    const length = options.to_s - options.from_s;
    return loops ? options.from_s + ((at - options.from_s) % length) : Math.min(at, options.to_s);
  }

  /**
   * Play from `from_s` (or `at_s`) to `to_s`. `clipAt(seconds)` gives the clip that holds a time, so a long
   * recording is fetched as it plays. `band` is what the band-pass keeps, and `owner.playhead` follows the sound.
   * With `once` it never loops.
   */
  async play(options) {
    this.stop();
    const turn = this.#turn;
    const first_s = clamp(options.at_s ?? options.from_s, options.from_s, options.to_s);
    let clip = await options.clipAt(first_s);
    if (turn !== this.#turn) return;

    const context = (this.#context ??= new AudioContext());
    context.resume();
    const speed = prefs.get("speed");
    const rate = speed / clip.slowdown;
    const repeats = prefs.get("loop") && !options.once;
    const loops = repeats && clip.start_s <= options.from_s && options.to_s <= clip.end_s;
    const { input, output } = this.#chain(options.band, rate, clip.buffer.numberOfChannels);
    const now = (this.#now = { options, began: context.currentTime + 0.02, first_s, rate, loops, output, sources: [] });
    this.dispatchEvent(new Event("change"));
    this.#follow(turn);

    for (let at_s = first_s; ; at_s = clip.end_s, clip = await options.clipAt(at_s)) {
      if (turn !== this.#turn) return;
      // A piece that came late moves the clock on, so that the playhead stays with the sound.
      now.began += Math.max(0, context.currentTime - (now.began + (at_s - first_s) / rate));
      const inClip = (seconds) => Math.max(0, seconds - clip.start_s) * clip.slowdown;
      const source = new AudioBufferSourceNode(context, { buffer: clip.buffer, playbackRate: speed, loop: loops });
      Object.assign(source, { loopStart: inClip(options.from_s), loopEnd: inClip(options.to_s) }).connect(input);
      const [when, end_s] = [now.began + (at_s - first_s) / rate, Math.min(clip.end_s, options.to_s)];
      source.start(when, inClip(at_s));
      now.sources.push(source);
      if (loops) return;
      source.stop(when + (end_s - at_s) / rate);
      if (end_s >= options.to_s) {
        source.onended = () => turn === this.#turn && (repeats ? this.play({ ...options, at_s: null }) : this.stop());
        return;
      }
      await new Promise((done) => setTimeout(done, 1000 * (when - context.currentTime)));
    }
  }

  stop() {
    this.#turn++;
    if (!this.#now) return;
    const { options, sources, output } = this.#now;
    options.owner.playhead(null, this.position);
    for (const source of sources) source.stop();
    output.disconnect();
    this.#now = null;
    this.dispatchEvent(new Event("change"));
  }

  #follow(turn) {
    if (turn !== this.#turn) return;
    this.owner.playhead(this.position);
    requestAnimationFrame(() => this.#follow(turn));
  }

  #chain(band, rate, channels) {
    const context = this.#context;
    const input = new GainNode(context, { gain: prefs.get("gain") });
    let node = input;
    if (channels > 1 && prefs.get("channel") !== null) {
      node = node.connect(new ChannelSplitterNode(context)).connect(new GainNode(context), prefs.get("channel"));
    }
    if (prefs.get("band") && band?.high_hz) {
      for (const [type, hz] of [["highpass", band.low_hz * 0.85], ["lowpass", band.high_hz * 1.15]]) {
        const frequency = clamp(hz * rate, 10, context.sampleRate / 2 - 1);
        for (let stage = 0; stage < FILTER_STAGES; stage++) {
          node = node.connect(new BiquadFilterNode(context, { type, frequency, Q: -3 }));
        }
      }
    }
    // A limiter, so that gain on a loud clip does not hurt.
    const output = node.connect(new DynamicsCompressorNode(context, { threshold: -3, knee: 0, ratio: 20, attack: 0.001 }));
    output.connect(context.destination);
    return { input, output };
  }
}

export const player = new Player();

player.addEventListener("change", () => {
  for (const label of document.querySelectorAll("[data-playing]")) label.textContent = player.owner ? "Stop" : "Play";
});
