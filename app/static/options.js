// The form's options, and the request that they make.

import { $, element, say } from "./dom.js";
import { remember, restore, store } from "./fields.js";
import { ask } from "./service.js";
import { languageName } from "./words.js";

const ALTERNATIVES = 5;

let info = null;

// Asks the server what it offers, once.
export async function connect() {
  if (info) return;
  info = await ask("info");
  $("about").textContent = `Names in text, linked to ${info.entities.toLocaleString("en")} entities`;
  $("detector").replaceChildren(...info.detectors.map((name) => element("option", {}, name)));
  restore($("detector"), info.detectors[0]);
  const languages = info.languages.map((code) => element("option", { value: code }, languageName(code)));
  $("language").replaceChildren(element("option", { value: "auto" }, "Detect"), ...languages);
  restore($("language"), "auto");
  restore($("threshold"), info.threshold);
  showOptions();
}

// The route and the body for the whole text, or for one span of it.
export function request(text, span) {
  const candidates = listedCandidates();
  const hasConcepts = $("concepts").checked && !$("concepts").disabled;
  const body = {
    text,
    ...(span ? { spans: [span] } : { expressions: $("expressions").checked, ...(hasConcepts && { concepts: true }) }),
    ...(candidates.length && { candidates }),
    ...($("context").value.trim() && { context: $("context").value }),
    ...($("language").value !== "auto" && { language: $("language").value }),
    detector: $("detector").value,
    threshold: $("threshold").valueAsNumber,
    top_k: Math.min(ALTERNATIVES, info.limits.top_k),
    summary: true,
    explain: true,
    offsets: "utf16",
  };
  return { route: candidates.length ? "link/candidates" : "link", body };
}

export function setCandidates(lines) {
  $("candidates").value = lines;
  $("candidate-field").open = listedCandidates().length > 0;
  remember($("candidates"));
  showOptions();
}

export function setContext(text) {
  $("context").value = text;
  $("context-field").open = Boolean(text.trim());
  remember($("context"));
}

// For a text that is opened, whose language may be another.
export function detectLanguage() {
  $("language").value = "auto";
  store("language", "auto");
}

function listedCandidates() {
  return $("candidates").value.split("\n").map((line) => line.trim()).filter(Boolean);
}

function showOptions() {
  const count = listedCandidates().length;
  $("candidate-count").textContent = count ? `(${count})` : "";
  if (!info) return;
  $("threshold-value").value = $("threshold").valueAsNumber.toFixed(2);
  const hint = info.concepts ? $("detector").value !== "bert" && "only with bert" : "this model finds none";
  $("concepts").disabled = Boolean(hint);
  say($("concepts-hint"), hint && `(${hint})`);
}

$("form").addEventListener("input", (event) => {
  remember(event.target);
  showOptions();
});
restore($("expressions"), true);
restore($("concepts"), false);
restore($("candidates"), "");
setCandidates($("candidates").value);
restore($("context"), "");
setContext($("context").value);
