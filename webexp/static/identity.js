// Whose session this tab is. A recruiter's link says so. On a lab's computer, people come one after another.
import { keepInBrowser, nonce, readInBrowser } from "./memory.js";
import { ask, fill } from "./screens.js";
import { settings } from "./settings.js";

const UNFINISHED = "unfinished sessions";
const MOST_OFFERED = 5;
const MADE_UP = "anonymous-";

const anonymous = () => ({ id: MADE_UP + nonce(), study: "", session: "" });

function fromLink() {
  const query = [...new URLSearchParams(location.search)];
  const parameter = (name) => query.find(([key, value]) => key.toLowerCase() === name.toLowerCase() && value)?.[1].trim();
  const id = settings.id_parameters.map(parameter).find(Boolean) ?? "";
  return { id, study: parameter("STUDY_ID") ?? "", session: parameter("SESSION_ID") ?? "" };
}

// A reload is the same person. The link, opened anew in their tab, may be the next one.
function fromTab() {
  const isOpenedAnew = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  return !isOpenedAnew && history.state?.mark === settings.mark ? history.state.identity : null;
}

export async function findIdentity() {
  const linked = fromLink();
  if (!settings.lab && !settings.preview) return linked;
  const identity = linked.id ? linked : (fromTab() ?? (await askWhose()));
  // The tab keeps the id and the address bar does not, so a link copied from there starts someone new.
  history.replaceState({ ...history.state, identity, mark: settings.mark }, "", location.pathname);
  return identity;
}

// Lets the plain link offer this session again, should its tab be closed.
export function setUnfinished(identity, unfinished) {
  if (!settings.lab) return;
  const all = readInBrowser(UNFINISHED) ?? [];
  const others = all.filter((each) => each.identity.id !== identity.id);
  if (!unfinished) keepInBrowser(UNFINISHED, others);
  else if (others.length === all.length) keepInBrowser(UNFINISHED, [{ identity, began: Date.now() }, ...others]);
}

async function askWhose() {
  const sessions = (readInBrowser(UNFINISHED) ?? []).slice(0, MOST_OFFERED);
  if (!sessions.length) return anonymous();
  const template = document.querySelector("#whose template");
  sessions.forEach(({ identity, began }, number) => {
    const button = Object.assign(template.content.firstElementChild.cloneNode(true), { value: number });
    const time = new Date(began).toLocaleString(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short" });
    fill(button, { time, id: identity.id.startsWith(MADE_UP) ? "" : `${identity.id}:` });
    template.before(button);
  });
  return sessions[await ask("whose")]?.identity ?? anonymous();
}

// Loads the page afresh for someone else. A lab that gives people ids is asked for the next one.
export async function startNextPerson(previous) {
  const identity = anonymous();
  if (!previous.id.startsWith(MADE_UP)) {
    await ask("next");
    identity.id = document.querySelector("#next input").value.trim() || identity.id;
  }
  history.replaceState({ identity, mark: settings.mark }, "");
  return reload();
}

// Never resolves.
export const reload = () => new Promise(() => location.reload());
