// One trial: a blank, the video, the question, the confidence if it is asked, and in practice the feedback.
import { Attention } from "./attention.js";
import { answerKeys, codeOf, nextPress } from "./keys.js";
import { keepInTab, nonce } from "./memory.js";
import { decode, fingerprint, Player } from "./player.js";
import { show, showCases, showProgress } from "./screens.js";
import { settings } from "./settings.js";
import { measurePeriod, sleep } from "./timing.js";

const section = document.getElementById("trial");
const player = new Player(section.querySelector("canvas"));

function showTrial(trial) {
  showProgress(show("trial", { number: trial.done + 1, total: trial.total }, [trial.phase]), trial);
  section.dataset.position = trial.position;
  player.clear();
}

function setStep(step, response = null) {
  section.dataset.step = step;
  for (const key of section.querySelectorAll("[data-response]")) {
    key.classList.toggle("pressed", +key.dataset.response === response);
  }
}

// Nobody can pick a dot up again halfway, so an interrupted video starts over, and counts as another play.
async function watch(frames, period, attention, pause, onMove) {
  for (let plays = 0; ; await pause()) {
    const timing = await player.play(frames, period, attention.signal, onMove);
    if (timing.moved) plays += 1;
    if (timing.ended !== null) return { ...timing, plays };
  }
}

async function respond(ended, attention, pause) {
  const blank = setTimeout(() => player.clear(), settings.last_frame_ms);
  for (let since = ended; ; since = performance.now()) {
    const event = await nextPress(answerKeys, attention.signal, since);
    clearTimeout(blank);
    if (event) return event;
    await pause();
  }
}

// The server counts a video's showings. One that a reload cut short before the dots moved goes on as the same.
function showingFor(position) {
  const still = history.state?.still;
  const showing = still?.position === position ? still.showing : nonce();
  keepInTab({ still: { position, showing } });
  return showing;
}

async function collectAnswer({ memory, connection }, trial, fetchVideo, attention) {
  const pause = (why) => attention.pause(why).then(() => showTrial(trial));
  const showing = showingFor(trial.position);
  const [bytes, period] = await Promise.all([fetchVideo(showing), measurePeriod(settings.blank_ms)]);
  const [frames, video, seen] = [decode(bytes), fingerprint(bytes), memory.values.seen ?? []];
  if (connection.interrupted) await pause("connection");
  connection.interrupted = false;
  setStep("video");
  const { ended, duration, dropped, plays } = await watch(frames, period, attention, pause, () => {
    attention.begin();
    keepInTab({ still: null });
    memory.save({ seen: [...seen, video] }); // A server that is restored from a backup forgets what it sent.
  });
  setStep("question");
  const event = await respond(ended, attention, pause);
  const answer = {
    position: trial.position,
    showing,
    response: answerKeys.indexOf(codeOf(event)),
    rt_ms: event.timeStamp - ended,
    duration_ms: duration,
    dropped_frames: dropped,
    refresh_hz: 1000 / period,
    size_px: player.fit(),
    plays,
    seen_before: seen.includes(video),
    hidden: attention.hidden,
    unfocused: attention.unfocused,
    scripted: !event.isTrusted || Boolean(navigator.webdriver),
  };
  return { answer, lastFrame: frames.at(-1) };
}

// Adds the confidence to an answer, from a number key or a click.
async function rate(answer) {
  setStep("confidence");
  const [asked, listening] = [performance.now(), new AbortController()];
  const { signal } = listening;
  const buttons = [...section.querySelectorAll(".scale button")];
  const codes = buttons.flatMap(({ value }) => [`Digit${value}`, `Numpad${value}`]);
  const [level, at] = await new Promise((resolve) => {
    for (const button of buttons) button.addEventListener("click", (event) => resolve([button.value, event.timeStamp]), { signal });
    nextPress(codes, signal, asked).then((event) => event && resolve([event.code.at(-1), event.timeStamp]));
  });
  listening.abort();
  setStep("rated");
  section.focus({ preventScroll: true });
  return { ...answer, confidence: +level, confidence_rt_ms: Math.max(0, at - asked) };
}

async function giveFeedback(trial, response, lastFrame, { practice_label: label, practice_paths: paths = [] }) {
  const verdict = response === label ? "right" : "wrong";
  showCases(section, [trial.phase, verdict, label ? "yes" : "no", paths.length && "path"]);
  if (paths.length) player.drawPaths(lastFrame, paths);
  setStep(verdict);
  await sleep(settings.feedback_ms);
}

// Sends the answer that a reload caught. A rating that is asked for a second time has no response time.
export async function sendUnsent(session) {
  const { unsent, unsentTrial } = session.memory.values;
  if (!settings.confidence_levels || unsent.confidence) return session.answer(unsent);
  showTrial(unsentTrial);
  return session.answer({ ...(await rate(unsent)), confidence_rt_ms: null });
}

// Returns the state that the server sends once the answer is on its disk.
export async function runTrial(session, trial) {
  setStep("blank");
  showTrial(trial);
  const attention = new Attention();
  const fetchVideo = (showing) => session.post("video", { position: trial.position, showing });
  const { answer, lastFrame } = await collectAnswer(session, trial, fetchVideo, attention).finally(() => attention.stop());
  session.memory.save({ unsent: answer, unsentTrial: trial });
  setStep("answered", answer.response);
  player.clear();
  const state = await session.answer(settings.confidence_levels ? await rate(answer) : answer);
  if ("practice_label" in state) await giveFeedback(trial, answer.response, lastFrame, state);
  return state;
}
