// Starts the page, and ties the form to the other modules.

import "./clicks.js";
import "./copying.js";
import { $, button } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { resume, startFrom } from "./editing.js";
import { EXAMPLES } from "./examples.js";
import { remember, restore } from "./fields.js";
import { link, settled } from "./linking.js";
import { detectLanguage, setCandidates, setContext } from "./options.js";
import { listPicks } from "./pick-list.js";
import { showStaleness } from "./result.js";
import { searchBox } from "./search.js";
import { followSelection, selectedSpan } from "./selection.js";
import { correctedText } from "./texts.js";
import { entityFacts } from "./views.js";

// Whether the form holds nothing that would be gone for good.
function isKept() {
  const text = $("text").value;
  const corrected = correctedText(text);
  const isTextKept = corrected || !text.trim() || Object.values(EXAMPLES).includes(text);
  return isTextKept && ["candidates", "context"].every((id) => !$(id).value.trim() || $(id).value === corrected?.[id]);
}

function openText({ text, candidates = "", context = "" }, at) {
  if (!isKept() && !confirm("Replace the text, context and candidates in the form? They are not kept.")) return;
  $("text").value = text;
  remember($("text"));
  setCandidates(candidates);
  setContext(context);
  detectLanguage();
  startFrom(text);
  followSelection();
  link({ at });
}

for (const [name, text] of Object.entries(EXAMPLES)) $("examples").append(button(name, () => openText({ text })));
$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  link();
});
$("text").addEventListener("keydown", (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && link());
$("text").addEventListener("input", showStaleness);
$("link-again").addEventListener("click", () => {
  $("link").focus({ preventScroll: true });
  link();
});
$("link-selection").addEventListener("click", () => link({ selection: selectedSpan() }));
for (const id of ["threshold", "detector", "language", "expressions", "concepts", "context", "candidates"]) {
  $(id).addEventListener("change", () => link());
}
searchBox($("search"), (entity) => $("search-result").replaceChildren(...entityFacts(entity)));
listPicks((corrected, pick) => openText(corrected, pick ?? corrected.picks[0]));
offerDownloads(settled);

restore($("text"), EXAMPLES.News);
resume($("text").value);
link();
