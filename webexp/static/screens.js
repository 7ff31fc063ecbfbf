// The page's sections, of which one shows at a time.
import { nextPress } from "./keys.js";

export function fill(section, fields) {
  for (const [name, text] of Object.entries(fields)) {
    for (const element of section.querySelectorAll(`[data-field="${name}"]`)) element.textContent = text;
  }
}

export function show(name, fields = {}) {
  const section = document.getElementById(name);
  fill(section, fields);
  if (section.hidden) {
    for (const other of document.querySelectorAll("main > section")) other.hidden = other !== section;
    section.tabIndex = -1;
    section.focus({ preventScroll: true }); // screen readers start here, and no old button keeps the focus
    scrollTo(0, 0);
  }
  document.body.dataset.screen = name;
  return section;
}

// The value of the button that the person picks. The space bar stands for "continue".
export function choice(section) {
  const listening = new AbortController();
  const { signal } = listening;
  return new Promise((resolve) => {
    for (const button of section.querySelectorAll("button")) {
      button.addEventListener("click", () => resolve(button.value), { signal });
    }
    const onward = section.querySelector('button[value="continue"]');
    (async () => {
      while (onward && (await nextPress([" "], signal))) onward.click();
    })();
  }).finally(() => listening.abort());
}

export const ask = (name, fields) => choice(show(name, fields));

export function showProgress(section, { done, total }) {
  const bar = section.querySelector("progress");
  if (bar) Object.assign(bar, { max: total, value: done });
}
