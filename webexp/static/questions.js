// The researcher's questions, one on each screen.
import { choice, fill, show, showCases } from "./screens.js";

// With a point or a comma before the decimals. "1,000" could be either a thousand or one, and is sent back.
function readNumber(input) {
  const typed = input.value.normalize("NFKC").trim().replace("−", "-");
  if (!typed) return { mistake: "empty" };
  if (!/^[+-]?\d*[.,]?\d+$/.test(typed) || /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/.test(typed)) return { mistake: "not_a_number" };
  const value = Number(typed.replace(",", "."));
  if (value < Number(input.dataset.min)) return { mistake: "too_low", limit: Number(input.dataset.min) };
  if (value > Number(input.dataset.max)) return { mistake: "too_high", limit: Number(input.dataset.max) };
  return { value };
}

function read(section) {
  const field = section.querySelector("input, textarea");
  if (field.type === "text") return readNumber(field);
  if (field.type === "radio") {
    const picked = section.querySelector("input:checked");
    return picked ? { value: Number(picked.value) } : { mistake: "empty" };
  }
  // Half an emoji, as cutting a text can leave, is no JSON that the server reads.
  const value = field.value.replace(/\p{Surrogate}/gu, "").trim();
  return value ? { value } : { mistake: "empty" };
}

export async function askQuestion({ question, done, total }) {
  const section = show(`question-${question}`, { number: done + 1, total });
  for (;;) {
    if ((await choice(section)) === "skip") return { question, value: null };
    const { value, mistake, limit } = read(section);
    showCases(section, [mistake]);
    if (!mistake) return { question, value };
    fill(section, { limit: limit?.toLocaleString(document.documentElement.lang, { useGrouping: false }) });
  }
}
