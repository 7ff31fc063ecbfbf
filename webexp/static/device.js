// The device check: a large enough window, a fast enough display, and both arrow keys.
import { ARROWS, nextPress } from "./keys.js";
import { choice, show } from "./screens.js";
import { settings } from "./settings.js";
import { measurePeriod } from "./timing.js";

const MEASURE_MS = 300;

export async function checkDevice() {
  const section = show("device");
  const checking = new AbortController();
  const { signal } = checking;
  const pressed = new Set();
  let refreshHz = 0;

  function update() {
    const passed = {
      window: Math.min(innerWidth, innerHeight) >= settings.min_window,
      display: refreshHz >= settings.min_refresh_hz,
      keyboard: pressed.size === 2,
    };
    for (const [name, ok] of Object.entries(passed)) section.querySelector(`#check-${name}`).classList.toggle("ok", ok);
    for (const key of section.querySelectorAll("kbd")) key.classList.toggle("pressed", pressed.has(+key.dataset.response));
    const ready = Object.values(passed).every(Boolean);
    section.querySelector('[value="continue"]').disabled = !ready;
    section.querySelector('[value="unable"]').hidden = ready;
  }

  async function watchKeys() {
    for (let event; (event = await nextPress(Object.keys(ARROWS), signal, 0)); update()) pressed.add(ARROWS[event.key]);
  }

  async function watchDisplay() {
    for (; !signal.aborted && refreshHz < settings.min_refresh_hz; update()) {
      refreshHz = 1000 / (await measurePeriod(MEASURE_MS));
    }
  }

  addEventListener("resize", update, { signal });
  update();
  watchKeys();
  watchDisplay();
  await choice(section);
  checking.abort();
  return {
    keyboard: pressed.size === 2,
    automation: Boolean(navigator.webdriver),
    refresh_hz: Math.round(10 * refreshHz) / 10,
    pixel_ratio: devicePixelRatio,
    window_width: innerWidth,
    window_height: innerHeight,
    browser: navigator.userAgent.slice(0, 400),
  };
}
