// The screens between trials: the instructions with their example, rests, and the start of each part.
import { startNextPerson } from "./identity.js";
import { decode, Player } from "./player.js";
import { choice, show, showProgress } from "./screens.js";
import { measurePeriod, sleep } from "./timing.js";

const EXAMPLE_GAP_MS = 1200;
const SHORTEST_READING_MS = 1500;

async function loopExample(session, section, signal) {
  const bytes = await session.post("example").catch(() => null); // The next step meets the same refusal.
  section.querySelector("figure").hidden = !bytes;
  const player = new Player(section.querySelector("canvas"));
  for (const frames = bytes && decode(bytes); frames && !signal.aborted; await sleep(EXAMPLE_GAP_MS)) {
    await player.play(frames, await measurePeriod(0), signal);
  }
}

async function showInstructions(session, isFirst) {
  const section = show("instructions", {}, [isFirst ? "first" : "again"]);
  const showing = new AbortController();
  loopExample(session, section, showing.signal);
  await choice(section, isFirst ? SHORTEST_READING_MS : undefined);
  showing.abort();
}

export async function introduce(session, name, trial) {
  if (name === "instructions") return showInstructions(session, true);
  for (;;) {
    const section = show(name, { done: trial.done, score: trial.score });
    showProgress(section, trial);
    const picked = await choice(section);
    if (picked === "continue") return;
    await (picked === "next" ? startNextPerson(session.identity) : showInstructions(session, false));
  }
}
