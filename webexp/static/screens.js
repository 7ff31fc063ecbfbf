// The page's sections, of which one shows at a time. Every word is already in them.
import { nextPress } from "./keys.js";

// A double click or a second press is meant for the screen before, and must not answer this one.
const DEAF_MS = 400;

export function fill(section, fields) {
  for (const [name, text] of Object.entries(fields)) {
    for (const element of section.querySelectorAll(`[data-field="${name}"]`)) element.textContent = text ?? "";
  }
}

// Of the elements that name cases in `data-when`, shows those that name one of these.
export function showCases(section, cases) {
  for (const element of section.querySelectorAll("[data-when]")) {
    element.hidden = !element.dataset.when.split(" ").some((name) => cases.includes(name));
  }
}

export function show(name, fields = {}, cases = []) {
  const section = document.getElementById(name);
  fill(section, fields);
  showCases(section, cases);
  if (section.hidden) {
    for (const other of document.querySelectorAll("main > section")) other.hidden = other !== section;
    section.tabIndex = -1;
    // Screen readers start here, and no old button keeps the focus.
    (section.querySelector("textarea, input:not([type])") ?? section).focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  document.body.dataset.screen = name;
  return section;
}

// The value of the button that the person picks. The space bar stands for "continue", and Enter for "submit".
export function choice(section, deafMs = DEAF_MS) {
  const listening = new AbortController();
  const { signal } = listening;
  const buttons = [...section.querySelectorAll("button")];
  const setDeaf = (deaf) => buttons.forEach((button) => button.setAttribute("aria-disabled", deaf));
  setDeaf(true);
  setTimeout(() => setDeaf(false), deafMs);
  return new Promise((resolve) => {
    for (const button of buttons) {
      const isDeaf = () => button.getAttribute("aria-disabled") === "true";
      button.addEventListener("click", () => isDeaf() || resolve(button.value), { signal });
    }
    const submit = ({ key, target, isComposing }) => {
      if (key === "Enter" && target.matches("input") && !isComposing) section.querySelector('[value="submit"]')?.click();
    };
    section.addEventListener("keydown", submit, { signal });
    (async () => {
      const onward = buttons.find((button) => button.value === "continue");
      while (onward && (await nextPress(["Space"], signal))) {
        // While there is more to read below, the space bar scrolls, as on any other page.
        if (onward.getBoundingClientRect().top > innerHeight) scrollBy(0, 0.8 * innerHeight);
        else onward.click();
      }
    })();
  }).finally(() => listening.abort());
}

export const ask = (name, fields, cases) => choice(show(name, fields, cases));

export function showProgress(section, { done, total }) {
  const bar = section.querySelector("progress");
  if (bar) Object.assign(bar, { max: total, value: done });
}
