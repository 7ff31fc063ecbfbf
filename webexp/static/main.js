// The session from start to end. The server says what comes next, so a reload can land anywhere.
import { checkDevice } from "./device.js";
import { decode, Player } from "./player.js";
import { ask, choice, show, showProgress } from "./screens.js";
import { Refusal, Session } from "./session.js";
import { measurePeriod, sleep } from "./timing.js";
import { runTrial } from "./trial.js";

const EXAMPLE_GAP_MS = 1200;
const session = new Session();
let arriving = true;

async function loopExample(section, signal) {
  const bytes = await session.post("example");
  section.querySelector("figure").hidden = !bytes;
  const player = new Player(section.querySelector("canvas"));
  for (const frames = bytes && decode(bytes); frames && !signal.aborted; await sleep(EXAMPLE_GAP_MS)) {
    await player.play(frames, await measurePeriod(0), signal);
  }
}

async function introduce(trial) {
  const name = trial.before ?? (arriving ? "welcome_back" : null);
  if (!name) return;
  const section = show(name, { done: trial.done });
  showProgress(section, trial);
  const showing = new AbortController();
  if (name === "instructions") loopExample(section, showing.signal);
  await choice(section);
  showing.abort();
  session.interrupted = false;
}

// Shows the code and the way back. Resolves only if the screen has a button to try again.
function leave({ stage, code, return_url, observer }) {
  const section = show(stage, { observer });
  section.querySelector(".code").hidden = !code;
  section.querySelector(".hint")?.toggleAttribute("hidden", !observer);
  section.querySelector("output").textContent = code;
  Object.assign(section.querySelector("a"), { hidden: !return_url, href: return_url ?? "" });
  return choice(section);
}

// Each takes the present state and returns the next.
const stages = {
  consent: async () => session.post("consent", { agreed: (await ask("consent")) === "agree" }),
  device: async () => session.post("device", await checkDevice()),
  trial: ({ trial }) => introduce(trial).then(() => runTrial(session, trial)),
  finished: (state) => ask("debrief").then(() => leave(state)),
  declined: (state) => leave(state).then(stages.consent),
  incompatible: (state) => leave(state).then(stages.device),
  full: () => ask("full"),
};

async function run() {
  for (let state = await session.enter(); ; arriving = false) {
    try {
      state = await stages[state.stage](state);
    } catch (error) {
      if (error.status !== 409) throw error;
      await ask("elsewhere");
      state = await session.post("state");
    }
  }
}

run().catch((error) => {
  const reload = "Something went wrong on this page. Please reload it; your answers are saved.";
  show("problem", { message: error instanceof Refusal ? error.message : reload });
  if (!(error instanceof Refusal)) throw error;
});
