// What must outlive a reload, such as the token and an answer that the server has not yet acknowledged.
// The tab's history entry keeps it even with cookies blocked; local storage lets a second tab find it.
import { settings } from "./settings.js";

export function nonce() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function unlessBlocked(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

const keyOf = (name) => `pathtracker ${location.pathname}${settings.mark} ${name}`;
export const readInBrowser = (name) => unlessBlocked(() => JSON.parse(localStorage.getItem(keyOf(name))));
export const keepInBrowser = (name, value) => unlessBlocked(() => localStorage.setItem(keyOf(name), JSON.stringify(value)));
export const keepInTab = (changes) => unlessBlocked(() => history.replaceState({ ...history.state, ...changes }, ""));

export class Memory {
  constructor(id) {
    this.id = id;
    this.values = (history.state?.key === keyOf(id) ? history.state.values : null) ?? readInBrowser(id) ?? {};
  }

  save(changes) {
    Object.assign(this.values, changes);
    keepInTab({ key: keyOf(this.id), values: this.values });
    keepInBrowser(this.id, this.values);
  }
}
