// The session from start to end. The server says what comes next, so a reload can land anywhere.
import { Refusal } from "./connection.js";
import { checkDevice, isTouchOnly } from "./device.js";
import { findIdentity, reload, startNextPerson } from "./identity.js";
import { introduce } from "./instructions.js";
import { setAnswerKeys } from "./keys.js";
import { askQuestion } from "./questions.js";
import { ask, choice, show } from "./screens.js";
import { Session } from "./session.js";
import { settings } from "./settings.js";
import { runTrial, sendUnsent } from "./trial.js";

let session;
let betweenTrials = false; // If not, a trial never starts without a screen before it.

async function arrive() {
  const { unsent, unsentReply } = session.memory.values;
  // These are refused only if the study has moved on, which the state then shows.
  if (unsent) await sendUnsent(session).catch(() => {});
  if (unsentReply) await session.reply(unsentReply).catch(() => {});
  return session.enter();
}

// A phone hears at once that it will not do, and not after reading the consent form.
const unlessPhone = (stage) => () => (isTouchOnly() && !session.memory.values.hasKeyboard ? session.post("touch_only") : stage());

async function consent() {
  const agreed = (await ask("consent")) === "agree";
  return session.post("consent", { ...session.identity, agreed, texts: settings.texts });
}

async function device() {
  const found = await checkDevice();
  session.memory.save({ labels: found.key_labels });
  return session.post("device", found);
}

async function trial({ trial }) {
  const screen = trial.before ?? (betweenTrials ? null : "welcome_back");
  if (screen) {
    await introduce(session, screen, trial);
    session.connection.interrupted = false;
  }
  return runTrial(session, trial);
}

async function finished(state) {
  if (!session.memory.values.debriefed) await ask("debrief", state, ["score" in state && "score"]);
  session.memory.save({ debriefed: true });
  return leave(state);
}

// Shows the code and the way back. Resolves only if the person asks to try again.
async function leave(state) {
  const { stage, reason, code, return_url: link, observer, position } = state;
  const section = show(stage, state, [reason, code && "code", link && "link", observer && "observer", position && "started"]);
  section.querySelector("a")?.setAttribute("href", link ?? "");
  if ((await choice(section)) === "next") await startNextPerson(session.identity);
  if (reason === "touch") session.memory.save({ hasKeyboard: true });
  await session.post("retry");
  return session.enter();
}

// Each takes the present state and returns the next.
const stages = {
  consent: unlessPhone(consent),
  device: unlessPhone(device),
  question: async (state) => session.reply(await askQuestion(state)),
  trial,
  finished,
  declined: leave,
  incompatible: leave,
  full: leave,
  closed: leave,
};

// The state after a refusal that need not end the session.
async function recover(error) {
  if (error.reason === "outdated") return reload();
  if (error.status === 401) {
    // They may have been erased, so nothing is sent until they ask for it.
    const isSomeoneElse = !settings.preview && (await ask("unknown")) === "next";
    session.forget(isSomeoneElse); // A lab may give an erased person's id to another.
    return isSomeoneElse ? startNextPerson(session.identity) : session.enter();
  }
  const state = await session.post("state");
  if (session.lost) return state;
  await ask("elsewhere");
  return session.post("state");
}

async function run() {
  setAnswerKeys();
  session = new Session(await findIdentity());
  for (let next = arrive; ; ) {
    try {
      const state = await next();
      if (session.lost) await ask("lost");
      session.lost = false;
      setAnswerKeys(state.swapped_keys, session.memory.values.labels);
      next = () => stages[state.stage](state).finally(() => (betweenTrials = state.stage === "trial"));
    } catch (error) {
      if (error.status !== 401 && error.status !== 409) throw error;
      next = () => recover(error);
    }
  }
}

run().catch((error) => {
  show("problem", {}, [error.reason === "no_id" ? "no_id" : "other"]);
  if (!(error instanceof Refusal)) throw error;
  console.error(error);
});
