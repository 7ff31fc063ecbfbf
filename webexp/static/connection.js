// Talking to the server. Every request is safe to repeat, and is repeated until it gets through.
import { showCases } from "./screens.js";
import { sleep } from "./timing.js";

const FIRST_PATIENCE_MS = 10000; // with one try
const MOST_PATIENCE_MS = 80000;
const SLOW_MS = 2500;
const CONTACT_MS = 15000;
const LONGEST_WAIT_MS = 3000;

export class Refusal extends Error {
  constructor(status, { reason, message }) {
    super(message);
    Object.assign(this, { status, reason });
  }
}

export class Connection {
  // Set after an outage, so that a video does not start while the person looks away. Slowness is no outage.
  interrupted = false;
  #patience = FIRST_PATIENCE_MS;

  async post(step, body, token) {
    const banner = document.getElementById("offline");
    const began = performance.now();
    const waited = () => performance.now() - began;
    let trouble = "slow";
    const watch = setInterval(() => {
      if (waited() < SLOW_MS) return;
      const needsHelp = trouble === "storage" || waited() > CONTACT_MS;
      showCases(banner, [trouble, needsHelp && "contact"]);
      Object.assign(banner, { hidden: false, className: trouble });
    }, 250);
    try {
      for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
        try {
          return await this.#tryOnce(step, body, token);
        } catch (error) {
          if (error instanceof Refusal && error.status < 500) throw error;
          trouble = error instanceof Refusal ? "storage" : "offline";
          // A server that needs longer than this for every answer would otherwise never be heard.
          if (["TimeoutError", "AbortError"].includes(error.name)) {
            this.#patience = Math.min(2 * this.#patience, MOST_PATIENCE_MS);
          }
        }
        await sleep(wait * (0.5 + Math.random())); // so that not everyone returns to a restarted server at once
      }
    } finally {
      clearInterval(watch);
      banner.hidden = true;
      if (waited() < SLOW_MS) this.#patience = FIRST_PATIENCE_MS;
      else if (trouble !== "slow") this.interrupted = true;
    }
  }

  async #tryOnce(step, body, token) {
    const response = await fetch(`api/${step}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Token": token ?? "" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(this.#patience),
    });
    if (response.status === 204) return null;
    if (response.ok && response.headers.get("Content-Type") === "application/octet-stream") {
      return new Uint8Array(await response.arrayBuffer());
    }
    // A page from a proxy or a hotel's network is not the server's word, and fails to parse here.
    const reply = await response.json();
    if (response.ok && reply.stage) return reply;
    throw reply.reason ? new Refusal(response.status, reply) : new Error();
  }
}
