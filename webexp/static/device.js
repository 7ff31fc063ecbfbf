// The device check: a large enough window, a fast enough display, and both answer keys.
import { answerKeys, codeOf, nextPress } from "./keys.js";
import { choice, show, showCases } from "./screens.js";
import { settings } from "./settings.js";
import { measurePeriod } from "./timing.js";

const MEASURE_MS = 300;

export const windowFits = () => Math.min(innerWidth, innerHeight) >= settings.min_window;
const screenFits = () => Math.min(screen.availWidth, screen.availHeight) >= settings.min_window;

export const isTouchOnly = () => matchMedia("(pointer: coarse)").matches && !matchMedia("(any-pointer: fine)").matches;

// What is printed on a key that types `typed`. Null for an accent that waits for its letter, and the like.
function labelOf(typed) {
  if ([...(typed ?? "")].length !== 1) return null;
  return typed.toUpperCase().length === typed.length ? typed.toUpperCase() : typed;
}

// The drawn keyboard gets its letters from the browser or, where that will not tell, as keys are pressed.
// Printing the US ones would send people with another layout to the wrong key.
function labelKeyboard(section, labels, signal) {
  const note = (code, typed) => {
    const key = [...section.querySelectorAll("[data-code]")].find((key) => key.dataset.code === code);
    if (key && labelOf(typed)) key.textContent = labels[code] = labelOf(typed);
  };
  navigator.keyboard?.getLayoutMap().then(
    (layout) => layout.forEach((typed, code) => code in labels || note(code, typed)),
    () => {},
  );
  addEventListener("keydown", (event) => event.shiftKey || note(codeOf(event), event.key), { signal });
}

export async function checkDevice() {
  const section = show("device");
  const checking = new AbortController();
  const { signal } = checking;
  const pressed = new Set();
  const labels = {};
  let refreshHz = 0;

  function update() {
    const passed = { window: windowFits(), display: refreshHz >= settings.min_refresh_hz, keyboard: pressed.size === 2 };
    for (const [name, ok] of Object.entries(passed)) section.querySelector(`#check-${name}`).classList.toggle("ok", ok);
    for (const key of section.querySelectorAll("kbd")) {
      key.classList.toggle("pressed", pressed.has(key.dataset.code ?? answerKeys[key.dataset.key]));
    }
    showCases(section, [screenFits() ? "window" : "screen"]);
    const ready = Object.values(passed).every(Boolean);
    section.querySelector('[value="continue"]').disabled = !ready;
    section.querySelector('[value="unable"]').hidden = ready;
  }

  async function watchKeys() {
    for (let event; (event = await nextPress(settings.keys, signal, 0)); update()) pressed.add(codeOf(event));
  }

  async function watchDisplay() {
    for (; !signal.aborted && refreshHz < settings.min_refresh_hz; update()) {
      refreshHz = 1000 / (await measurePeriod(MEASURE_MS));
    }
  }

  addEventListener("resize", update, { signal });
  labelKeyboard(section, labels, signal);
  update();
  watchKeys();
  watchDisplay();
  await choice(section);
  refreshHz ||= 1000 / (await measurePeriod(0)); // so that a display is never blamed unmeasured
  checking.abort();
  return {
    keyboard: pressed.size === 2,
    key_labels: Object.fromEntries(settings.keys.map((code) => [code, labels[code] ?? settings.us_labels[code]])),
    automation: Boolean(navigator.webdriver),
    refresh_hz: Math.round(10 * refreshHz) / 10,
    pixel_ratio: devicePixelRatio,
    window_width: innerWidth,
    window_height: innerHeight,
    screen_fits: screenFits(),
    browser: navigator.userAgent.slice(0, 400),
    design: settings.design,
  };
}
