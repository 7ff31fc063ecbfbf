// Fresh key presses. A key is known by its place, so it is the same on every layout, with Caps Lock or without.
import { settings } from "./settings.js";

// Small keyboards make arrows with Fn or on the number pad, and there only `key` says so.
export const codeOf = ({ key, code }) => (key?.startsWith("Arrow") ? key : code);

// This person's keys for no and for yes.
export let answerKeys = settings.keys;

// `labels` are what their keyboard prints on the keys, as the device check found.
export function setAnswerKeys(swapped = false, labels = {}) {
  answerKeys = swapped ? [...settings.keys].reverse() : settings.keys;
  for (const element of document.querySelectorAll("[data-key]")) {
    const code = answerKeys[element.dataset.key];
    element.textContent = labels[code] ?? settings.us_labels[code];
  }
  document.body.classList.toggle("yes-on-left", answerKeys[1] === settings.left_key);
}

const isShortcut = (event) => event.altKey || event.ctrlKey || event.metaKey;

// Some systems repeat a held key without marking it as a repeat.
const held = new Set();
const stale = new WeakSet();
addEventListener("keydown", (event) => {
  const code = codeOf(event);
  if (event.repeat || held.has(code)) stale.add(event);
  held.add(code);
  // An early answer must not scroll the video away, or open Firefox's quick find.
  const isOurs = code === "Space" || answerKeys.includes(code);
  if (isOurs && document.body.dataset.screen === "trial" && !isShortcut(event)) event.preventDefault();
});
addEventListener("keyup", (event) => held.delete(codeOf(event)));
addEventListener("blur", () => held.clear());

// The first press of one of `codes` that began after `since`, or null once `signal` aborts.
export function nextPress(codes, signal, since = performance.now()) {
  if (signal.aborted) return Promise.resolve(null);
  return new Promise((resolve) => {
    const finish = (event) => {
      removeEventListener("keydown", listen);
      resolve(event);
    };
    const listen = (event) => {
      if (!codes.includes(codeOf(event)) || isShortcut(event)) return;
      if (event.code === "Space" && event.target.closest?.("button")) return; // the button's own way to be pressed
      event.preventDefault();
      if (!stale.has(event) && event.timeStamp >= since) finish(event);
    };
    addEventListener("keydown", listen);
    signal.addEventListener("abort", () => finish(null), { once: true });
  });
}
