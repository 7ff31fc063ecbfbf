// Talking to the server. Every request is safe to repeat, and is repeated until it gets through.
import { Memory, nonce } from "./memory.js";
import { settings } from "./settings.js";
import { sleep } from "./timing.js";

const GIVE_UP_MS = 10000; // on one try
const SLOW_MS = 2500;
const LONGEST_WAIT_MS = 3000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class Session {
  // Set when a request was slow, so that a video does not start while the person looks away.
  interrupted = false;

  constructor() {
    this.query = new URLSearchParams(location.search);
    this.id = settings.id_parameters.map((name) => this.parameter(name)).find(Boolean) ?? "";
    if (!this.id && settings.anonymous) {
      // In the address, a made-up id survives a closed tab, while the plain link still starts someone new.
      this.id = `anonymous-${nonce()}`;
      this.query.set(settings.id_parameters[0], this.id);
      history.replaceState(null, "", `?${this.query}`);
    }
    this.memory = new Memory(this.id);
  }

  parameter(name) {
    const found = [...this.query].find(([key, value]) => key.toLowerCase() === name.toLowerCase() && value);
    return found ? found[1].trim() : "";
  }

  async enter() {
    const { token, visit = nonce(), unsent } = this.memory.values;
    if (token) {
      if (unsent) await this.answer(unsent).catch(() => {}); // refused only if the study has moved on
      try {
        return await this.post("state");
      } catch (error) {
        if (error.status !== 401) throw error;
      }
    }
    this.memory.save({ visit });
    const [study, session] = [this.parameter("STUDY_ID"), this.parameter("SESSION_ID")];
    const state = await this.post("enter", { id: this.id, visit, study, session });
    this.memory.save({ token: state.token });
    return state;
  }

  async answer(answer) {
    this.memory.save({ unsent: answer });
    try {
      return await this.post("answer", answer);
    } finally {
      this.memory.save({ unsent: null });
    }
  }

  async post(step, body = {}) {
    const banner = document.getElementById("offline");
    const slow = setTimeout(() => {
      this.interrupted = true;
      banner.hidden = false;
    }, SLOW_MS);
    try {
      for (let wait = 250; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
        try {
          return await this.tryOnce(step, body);
        } catch (error) {
          if (error instanceof Refusal) throw error;
        }
        await sleep(wait * (0.5 + Math.random())); // so that not everyone returns to a restarted server at once
      }
    } finally {
      clearTimeout(slow);
      banner.hidden = true;
    }
  }

  async tryOnce(step, body) {
    const response = await fetch(`api/${step}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-Token": this.memory.values.token ?? "" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(GIVE_UP_MS),
    });
    if (response.status === 204) return null;
    if (response.ok && response.headers.get("Content-Type") === "application/octet-stream") {
      return new Uint8Array(await response.arrayBuffer());
    }
    // A page from a proxy or a hotel's network is not the server's word, and fails to parse here.
    const reply = await response.json();
    if (response.ok && reply.stage) return reply;
    throw response.status < 500 && reply.reason ? new Refusal(response.status, reply.message) : new Error();
  }
}
