// One person's session in this browser: their token, what they have yet to send, and how far they got.
import { Connection } from "./connection.js";
import { setUnfinished } from "./identity.js";
import { Memory, nonce } from "./memory.js";

export class Session {
  connection = new Connection();
  // Set when the server knows less than it once acknowledged, as after a backup was restored.
  lost = false;

  constructor(identity) {
    this.identity = identity;
    this.memory = new Memory(identity.id);
  }

  async enter() {
    const { token, visit = nonce() } = this.memory.values;
    if (token) {
      const state = await this.post("state");
      // Until consent the server holds no id, so only sending it shows that they are known, or were turned away.
      if (state.stage !== "consent" && state.stage !== "full") return state;
    }
    this.memory.save({ visit });
    const state = await this.post("enter", { ...this.identity, visit });
    this.memory.save({ token: state.token });
    return state;
  }

  // For a session that the server does not know. The record of the videos that were seen stays with the person.
  forget(isSomeoneElse) {
    this.memory.save({ token: null, visit: nonce(), reached: 0, replied: [], debriefed: false, unsent: null, unsentReply: null });
    if (isSomeoneElse) this.memory.save({ seen: [] });
    setUnfinished(this.identity, false);
  }

  async answer(answer) {
    // If it is refused, either another tab has answered this trial or the server has lost it.
    this.memory.save({ reached: Math.max(this.memory.values.reached ?? 0, answer.position + 1) });
    return this.#deliver("answer", "unsent", answer);
  }

  reply(reply) {
    this.memory.save({ replied: [...(this.memory.values.replied ?? []), reply.question] });
    return this.#deliver("reply", "unsentReply", reply);
  }

  async #deliver(step, slot, body) {
    this.memory.save({ [slot]: body });
    try {
      return await this.post(step, body);
    } finally {
      this.memory.save({ [slot]: null });
    }
  }

  async post(step, body = {}) {
    const reply = await this.connection.post(step, body, this.memory.values.token);
    if (reply?.stage) {
      const { reached, replied = [] } = this.memory.values;
      if (reply.position < reached || replied.includes(reply.question)) {
        this.lost = true;
        this.memory.save({ replied: [] });
      }
      if (reply.position !== reached) this.memory.save({ reached: reply.position });
      if (["question", "trial", "finished"].includes(reply.stage)) setUnfinished(this.identity, reply.stage !== "finished");
    }
    return reply;
  }
}
