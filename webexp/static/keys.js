// Fresh key presses. Arrows and the space bar are the same on every layout, with Caps Lock or without.

export const ARROWS = { ArrowLeft: 0, ArrowRight: 1 };

// Some systems repeat a held key without marking it as a repeat.
const held = new Set();
const stale = new WeakSet();
addEventListener("keydown", (event) => {
  if (event.repeat || held.has(event.key)) stale.add(event);
  held.add(event.key);
});
addEventListener("keyup", (event) => held.delete(event.key));
addEventListener("blur", () => held.clear());

// The first press of one of `keys` that began after `since`, or null once `signal` aborts.
export function nextPress(keys, signal, since = performance.now()) {
  if (signal.aborted) return Promise.resolve(null);
  return new Promise((resolve) => {
    const finish = (event) => {
      removeEventListener("keydown", listen);
      resolve(event);
    };
    const listen = (event) => {
      if (!keys.includes(event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key === " " && event.target.closest?.("button")) return; // the button's own way to be pressed
      event.preventDefault();
      if (!stale.has(event) && event.timeStamp >= since) finish(event);
    };
    addEventListener("keydown", listen);
    signal.addEventListener("abort", () => finish(null), { once: true });
  });
}
