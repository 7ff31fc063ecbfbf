// What must outlive a reload: the token, and an answer that the server has not yet acknowledged.
// The tab's history entry keeps it even with cookies blocked; local storage lets a second tab find it.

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

export class Memory {
  constructor(id) {
    this.key = `pathtracker ${location.pathname} ${id}`;
    const inTab = history.state?.key === this.key ? history.state.values : null;
    this.values = inTab ?? unlessBlocked(() => JSON.parse(localStorage.getItem(this.key))) ?? {};
  }

  save(changes) {
    Object.assign(this.values, changes);
    unlessBlocked(() => history.replaceState({ key: this.key, values: this.values }, ""));
    unlessBlocked(() => localStorage.setItem(this.key, JSON.stringify(this.values)));
  }
}
