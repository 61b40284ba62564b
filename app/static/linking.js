// Links the text in the box, and shows the result or why there is none.

import { $, say } from "./dom.js";
import { carryPicks } from "./editing.js";
import { connect, request } from "./options.js";
import { noteAnswers } from "./picks.js";
import { showNothing, shownText, showResult } from "./result.js";
import { ask } from "./service.js";
import { counted } from "./words.js";

const RETRY_MILLISECONDS = 2000;

let pending = null;
let running = null;

// `selection` is a span to link beside the names that are found. `at` is a span whose details are then opened.
export function link({ selection, at = selection } = {}) {
  pending?.abort();
  pending = new AbortController();
  running = run(selection, at, pending.signal);
}

export async function settled() {
  for (let awaited; awaited !== running; ) await (awaited = running);
}

async function run(selection, at, signal) {
  showRunning(true);
  try {
    await connect();
    if (signal.aborted) return;
    if (!$("text").value.trim()) throw new Error("Type or paste a text first, or pick an example.");
    const lost = carryPicks();
    const linked = await linkText($("text").value, selection, signal);
    if (signal.aborted) return;
    showRunning(false);
    noteAnswers(linked);
    showResult(linked, at);
    showWarnings(linked.unknown_candidates ?? [], lost);
  } catch (error) {
    if (signal.aborted) return;
    showRunning(false);
    showNothing();
    showError(error);
  }
}

// The whole text is linked even for a selection, since its labels need every name.
async function linkText(text, selection, signal) {
  const [candidates, context, began] = [$("candidates").value, $("context").value, performance.now()];
  const send = async ({ route, body }) => ({ route, body, reply: await ask(route, body, signal) });
  const [all, part] = await Promise.all([send(request(text)), selection && send(request(text, selection))]);
  const milliseconds = performance.now() - began;
  return { ...all.reply, text, candidates, context, selection: part?.reply.mentions[0], exchange: part ?? all, milliseconds };
}

function showRunning(isRunning) {
  $("running").hidden = !isRunning;
  $("result").ariaBusy = isRunning;
  // The picks have moved on to the edited text, so none may be made on the earlier one.
  $("details").inert = isRunning && shownText() !== $("text").value;
  if (!isRunning) return;
  say($("error"), null);
  $("status").textContent = "Linking…";
}

function showWarnings(unknown, lost) {
  const warnings = [
    unknown.length && `The model does not know these candidates: ${unknown.join(", ")}.`,
    lost && `The edit took the name of ${counted(lost, "pick")} out of the text. See “Your picks”.`,
  ];
  say($("error"), warnings.filter(Boolean).join(" "));
}

function showError({ code, message }) {
  if (code === "not_ready") {
    say($("error"), "The model is still loading. This page will carry on by itself.");
    setTimeout(link, RETRY_MILLISECONDS);
  } else if (code === "unauthorized") {
    say($("error"), $("key").value ? "That is not this server's API key." : "Enter this server's API key.");
    $("key-field").hidden = false;
    $("key").focus();
  } else {
    say($("error"), message);
  }
}
