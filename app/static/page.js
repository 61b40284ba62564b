import { remember, restore } from "./memory.js";
import { showNothing, shownText, showResult } from "./result.js";
import { ask, curlCommand } from "./service.js";
import { element } from "./views.js";

const EXAMPLES = {
  News:
    "Emmanuel Macron met Friedrich Merz in Strasbourg on Monday, hours before the European Parliament voted on a " +
    "€2.5 billion loan to Ukraine. Macron later told Reuters that Airbus and Siemens would share the work.",
  Namesakes:
    "Mercury is the planet closest to the Sun, and NASA sent two probes to map it. " +
    "Apple and Amazon rose on the Nasdaq, while Jordan signed a water treaty with Israel.",
  Sport: "Liverpool beat Barcelona 4-0 at Anfield in May 2019 to reach the final of the Champions League. 🎉 Klopp wept.",
  "Lower case": "just landed in tokyo, off to see radiohead before the train to kyoto",
};
const ALTERNATIVES = 5;
const RETRY_MILLISECONDS = 2000;

const $ = (id) => document.getElementById(id);
let selection = null;
let givenSpan = null;
let pending = null;
let info = null;

function showError(error) {
  const needsKey = error?.code === "unauthorized";
  const keyMessage = $("key").value ? "That is not this server's API key." : "Enter this server's API key.";
  $("error").textContent = needsKey ? keyMessage : (error?.message ?? "");
  $("error").hidden = !error;
  if (needsKey) {
    $("key-field").hidden = false;
    $("key").focus();
  }
}

async function connect() {
  info = await ask("info", $("key").value);
  $("about").textContent = `Names in text, linked to ${info.entities.toLocaleString("en")} entities`;
  $("detector").replaceChildren(...info.detectors.map((name) => element("option", {}, name)));
  restore($("detector"), info.detectors[0]);
  restore($("threshold"), info.threshold);
  $("concepts").parentElement.hidden = !info.concepts;
  showThreshold();
}

function listedCandidates() {
  return $("candidates").value.split("\n").map((line) => line.trim()).filter(Boolean);
}

function showCandidateCount() {
  const count = listedCandidates().length;
  $("candidate-count").textContent = count ? `(${count})` : "";
}

function request() {
  const candidates = listedCandidates();
  const body = {
    text: $("text").value,
    ...(givenSpan ? { spans: [givenSpan] } : { expressions: $("expressions").checked }),
    ...(!givenSpan && info.concepts && $("concepts").checked && { concepts: true }),
    ...(candidates.length && { candidates }),
    detector: $("detector").value,
    threshold: $("threshold").valueAsNumber,
    top_k: Math.min(ALTERNATIVES, info.limits.top_k),
    summary: true,
    offsets: "utf16",
  };
  return [candidates.length ? "link/candidates" : "link", body];
}

async function link() {
  pending?.abort();
  const { signal } = (pending = new AbortController());
  showRunning(true);
  try {
    if (!info) await connect();
    if (!$("text").value.trim()) throw new Error("Type or paste a text first, or pick an example.");
    const [route, body] = request();
    const began = performance.now();
    const reply = await ask(route, $("key").value, body, signal);
    if (signal.aborted) return;
    showReply(body, reply, performance.now() - began);
    $("curl").textContent = curlCommand(route, Boolean($("key").value), body);
    $("key-note").hidden = !$("key").value;
    const unknown = reply.unknown_candidates ?? [];
    showError(unknown.length ? { message: `The model does not know these candidates: ${unknown.join(", ")}` } : null);
  } catch (error) {
    if (signal.aborted) return;
    clearReply();
    const isLoading = error.code === "not_ready";
    showError(isLoading ? { message: "The model is still loading. This page will carry on by itself." } : error);
    if (isLoading) setTimeout(link, RETRY_MILLISECONDS);
  }
  showRunning(false);
}

function showRunning(isRunning) {
  $("running").hidden = !isRunning;
  $("result").ariaBusy = isRunning;
  if (!isRunning) return;
  showError(null);
  $("status").textContent = "Linking…";
}

function clearReply() {
  showNothing();
  $("wire").hidden = true;
  for (const id of ["status", "curl", "json"]) $(id).replaceChildren();
}

function showReply({ text, spans }, reply, milliseconds) {
  showResult(text, reply, !spans);
  $("wire").hidden = false;
  $("json").textContent = JSON.stringify(reply, null, 2);
  const linked = reply.mentions.filter((mention) => mention.entity).length;
  const counts = spans ? "Your selection only" : `${reply.mentions.length} found, ${linked} linked`;
  $("status").textContent = `${counts}, in ${Math.round(milliseconds)} ms`;
}

function selectedSpan() {
  const { value, selectionStart, selectionEnd } = $("text");
  if (document.activeElement === $("text")) return trimmed(value, selectionStart, selectionEnd);
  const range = getSelection().rangeCount ? getSelection().getRangeAt(0).cloneRange() : null;
  if (!range || !$("marked").contains(range.commonAncestorContainer) || shownText() !== value) return null;
  const length = range.toString().length;
  range.setStart($("marked"), 0);
  return trimmed(value, range.toString().length - length, range.toString().length);
}

function trimmed(text, start, end) {
  const words = text.slice(start, end);
  const first = end - words.trimStart().length;
  return words.trim() ? { start: first, end: first + words.trim().length } : null;
}

function followSelection() {
  // Moving to the button takes the selection away.
  if (document.activeElement?.matches("#link, #link-selection")) return;
  selection = selectedSpan();
  $("link-selection").disabled = !selection;
}

function showThreshold() {
  $("threshold-value").value = $("threshold").valueAsNumber.toFixed(2);
}

function linkSpan(span) {
  givenSpan = span;
  link();
}

for (const [name, text] of Object.entries(EXAMPLES)) {
  const button = element("button", { type: "button" }, name);
  button.addEventListener("click", () => {
    $("text").value = text;
    $("candidates").value = "";
    for (const id of ["text", "candidates"]) remember($(id));
    showCandidateCount();
    followSelection();
    linkSpan(null);
  });
  $("examples").append(button);
}
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  linkSpan(null);
});
$("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) linkSpan(null);
});
$("text").addEventListener("input", () => (givenSpan = null));
$("link-selection").addEventListener("mousedown", (event) => event.preventDefault());
$("link-selection").addEventListener("click", () => linkSpan(selection));
$("form").addEventListener("input", (event) => remember(event.target));
$("candidates").addEventListener("input", showCandidateCount);
$("threshold").addEventListener("input", showThreshold);
for (const id of ["threshold", "detector", "expressions", "concepts", "candidates"]) $(id).addEventListener("change", link);
for (const type of ["selectionchange", "select"]) document.addEventListener(type, followSelection);

restore($("text"), EXAMPLES.News);
restore($("candidates"), "");
restore($("expressions"), true);
restore($("concepts"), false);
$("candidate-field").open = listedCandidates().length > 0;
showCandidateCount();
link();
