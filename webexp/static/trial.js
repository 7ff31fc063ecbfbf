// One trial: a blank, the video, the question, and in practice the feedback.
import { ARROWS, nextPress } from "./keys.js";
import { nonce } from "./memory.js";
import { decode, Player } from "./player.js";
import { ask, fill, show, showProgress } from "./screens.js";
import { settings } from "./settings.js";
import { measurePeriod, sleep } from "./timing.js";

const section = document.getElementById("trial");
const player = new Player(section.querySelector("canvas"));

// Notes whether the page is hidden or loses the focus. `signal` aborts on hiding, until `pause` is over.
class Attention {
  hidden = false;
  unfocused = false;
  #visible = new AbortController();
  #watching = new AbortController();

  constructor() {
    const options = { signal: this.#watching.signal };
    document.addEventListener("visibilitychange", () => this.#look(), options);
    addEventListener("blur", () => (this.unfocused = true), options);
    this.#look();
  }

  #look() {
    this.unfocused ||= !document.hasFocus();
    if (document.hidden) {
      this.hidden = true;
      this.#visible.abort();
    }
  }

  get signal() {
    return this.#visible.signal;
  }

  async pause(why = "This page was hidden. Please keep it in view while the videos play.") {
    player.clear();
    await ask("paused", { why });
    this.#visible = new AbortController();
    this.#look();
    show("trial");
  }

  stop() {
    this.#watching.abort();
  }
}

function setStep(step, response = null) {
  section.dataset.step = step;
  for (const key of section.querySelectorAll("[data-response]")) {
    key.classList.toggle("pressed", +key.dataset.response === response);
  }
}

// Nobody can pick a dot up again halfway, so an interrupted video starts over, and counts as another play.
async function watch(frames, period, attention) {
  for (let plays = 0; ; await attention.pause()) {
    const timing = await player.play(frames, period, attention.signal);
    if (timing.moved) plays += 1;
    if (timing.ended !== null) return { ...timing, plays };
  }
}

async function respond(ended, attention) {
  const blank = setTimeout(() => player.clear(), settings.last_frame_ms);
  for (let since = ended; ; since = performance.now()) {
    const event = await nextPress(Object.keys(ARROWS), attention.signal, since);
    clearTimeout(blank);
    if (event) return event;
    await attention.pause();
  }
}

async function collectAnswer(session, position, attention) {
  const showing = nonce();
  const [bytes, period] = await Promise.all([
    session.post("video", { position, showing }),
    measurePeriod(settings.blank_ms),
  ]);
  const frames = decode(bytes);
  if (session.interrupted) await attention.pause("The connection is back, and your answers are saved.");
  session.interrupted = false;
  setStep("video");
  const { ended, duration, dropped, plays } = await watch(frames, period, attention);
  setStep("question");
  const event = await respond(ended, attention);
  return {
    position,
    showing,
    response: ARROWS[event.key],
    rt_ms: event.timeStamp - ended,
    duration_ms: duration,
    dropped_frames: dropped,
    refresh_hz: 1000 / period,
    size_px: player.fit(),
    plays,
    hidden: attention.hidden,
    unfocused: attention.unfocused,
    scripted: !event.isTrusted || Boolean(navigator.webdriver),
  };
}

async function giveFeedback(response, label) {
  const yours = settings.several_targets ? "One of your dots" : "Your dot";
  fill(section, {
    verdict: response === label ? "Correct" : "Not this time",
    truth: `${label ? yours : "Another dot"} ended in the blue square.`,
  });
  setStep(response === label ? "right" : "wrong");
  await sleep(settings.feedback_ms);
}

// Returns the state that the server sends once the answer is on its disk.
export async function runTrial(session, trial) {
  const count = `${trial.phase === "practice" ? "Practice" : "Video"} ${trial.done + 1} of ${trial.total}`;
  setStep("blank");
  player.clear();
  showProgress(show("trial", { count }), trial);
  section.dataset.position = trial.position;

  const attention = new Attention();
  const answer = await collectAnswer(session, trial.position, attention).finally(() => attention.stop());
  player.clear();
  setStep("answered", answer.response);
  const state = await session.answer(answer);
  if ("practice_label" in state) await giveFeedback(answer.response, state.practice_label);
  return state;
}
