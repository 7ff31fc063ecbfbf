// Pausing a trial while the page is hidden or its window is too small, and noting that for the flags.
import { windowFits } from "./device.js";
import { choice, show } from "./screens.js";

// `signal` aborts when the video cannot be seen, until `pause` is over.
export class Attention {
  hidden = false;
  unfocused = false;
  #matters = false;
  #visible = new AbortController();
  #watching = new AbortController();

  constructor() {
    const options = { signal: this.#watching.signal };
    document.addEventListener("visibilitychange", () => this.#look(), options);
    addEventListener("resize", () => this.#look(), options);
    addEventListener("blur", () => (this.unfocused ||= this.#matters), options);
    this.#look();
  }

  // Until the dots move there is nothing to miss, so only what happens from now on is flagged.
  begin() {
    this.#matters = true;
    this.#look();
  }

  #look() {
    document.querySelector('#paused [value="continue"]').disabled = !windowFits();
    const why = document.hidden ? "hidden" : windowFits() ? null : "window";
    if (why) this.#visible.abort(why);
    if (why === "window" && document.body.dataset.screen === "paused") show("paused", {}, [why]);
    if (this.#matters) {
      this.hidden ||= why !== null;
      this.unfocused ||= !document.hasFocus();
    }
  }

  get signal() {
    return this.#visible.signal;
  }

  async pause(why = this.signal.reason) {
    await choice(show("paused", {}, [windowFits() ? why : "window"]));
    this.#visible = new AbortController();
    this.#look();
  }

  stop() {
    this.#watching.abort();
  }
}
