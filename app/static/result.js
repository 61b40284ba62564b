// Draws a linked text with its picks: the highlights, the counts, the main entities and the selected mention.

import { showDetails } from "./details.js";
import { $, button, element, say } from "./dom.js";
import { drawHighlights, highlight, markOf, onHighlights } from "./highlights.js";
import { clusterOf, mainEntities, shownMentions, unlinkedNames } from "./mentions.js";
import { anchorPanel, closePanel, openPanel } from "./panel.js";
import { isAt, overlap } from "./spans.js";
import { correctedText, onChange } from "./texts.js";
import { legend, score } from "./views.js";
import { showWire } from "./wire.js";
import { asSentence, languageName } from "./words.js";

const MOST_SALIENT = 8;

// The reply with its text, as `linkText` gives it, or null.
let linked = null;
let mentions = [];
let chosen = null;

export const shownText = () => linked?.text;

export function showNothing() {
  [linked, mentions] = [null, []];
  $("result").hidden = true;
  for (const id of ["marked", "legend", "main-entities", "unlinked-names", "status"]) $(id).replaceChildren();
  showWire(null);
  choose(null);
}

// With a span, the details of the mention there are opened.
export function showResult(next, span) {
  chosen = span ?? (next.text === linked?.text ? chosen : null);
  linked = next;
  $("result").hidden = false;
  $("marked").lang = linked.language;
  $("text-language").textContent = `in ${languageName(linked.language)}`;
  say($("warnings"), linked.warnings?.map(asSentence).join(" "));
  closePanel();
  draw();
  showStaleness();
  if (span && chosen) reveal(chosen);
}

export function showStaleness() {
  const isStale = Boolean(linked) && linked.text !== $("text").value;
  $("stale").hidden = !isStale;
  $("result").classList.toggle("stale", isStale);
}

function draw() {
  if (!linked) return;
  mentions = shownMentions(linked, correctedText(linked.text)?.picks ?? []);
  const type = offerTypes();
  const passes = ({ entity, isProposal }) => !type || isProposal || Boolean(entity?.types.includes(type));
  const passing = mentions.filter(passes);
  const hadFocus = drawHighlights(linked.text, mentions, passes);
  $("legend").replaceChildren(...legend(passing));
  showCounts(passing, type);
  showSalient($("main-entities"), mainEntities(mentions).filter(passes));
  showSalient($("unlinked-names"), type ? [] : unlinkedNames(linked, mentions));
  showWire(linked.exchange, type);
  // A mention that a pick has just taken out of the filter stays selected, so that the pick can be undone.
  const same = chosen && (mentions.find((one) => isAt(one, chosen)) ?? mentions.find((one) => overlap(one, chosen)));
  choose(same ?? passing[0] ?? null);
  if (hadFocus) markOf(chosen)?.focus();
}

function offerTypes() {
  const wanted = $("type").value;
  const types = [...new Set(mentions.flatMap((mention) => mention.entity?.types ?? []))].sort();
  $("type").replaceChildren(element("option", { value: "" }, "All"), ...types.map((name) => element("option", {}, name)));
  $("type").value = types.includes(wanted) ? wanted : "";
  $("type-field").hidden = !types.length;
  return $("type").value;
}

function showCounts(passing, type) {
  const count = (some, test = () => true) => some.filter((mention) => !mention.isProposal && test(mention)).length;
  const picked = count(passing, (mention) => mention.pick);
  $("status").textContent = [
    type ? `${count(passing)} of ${count(mentions)} found` : `${count(mentions)} found`,
    `${count(passing, (mention) => mention.entity)} linked`,
    ...(picked ? [`${picked} picked`] : []),
    ...(mentions.some((mention) => mention.isProposal) ? ["and your selection"] : []),
    `in ${Math.round(linked.milliseconds)} ms`,
  ].join(", ");
}

function showSalient(list, items) {
  const row = ({ entity, name = entity.title, salience, first }) =>
    element("li", { class: "row" }, button(name, () => reveal(first), { class: "plain" }), score(salience));
  list.replaceChildren(...items.slice(0, MOST_SALIENT).map(row));
  list.parentElement.hidden = !items.length;
}

function choose(mention) {
  chosen = mention;
  // A selection that was not picked goes when the editor moves on.
  if (linked?.selection && !(mention && isAt(mention, linked.selection)) && mentions.some((one) => one.isProposal)) {
    linked = { ...linked, selection: null };
    return draw();
  }
  const cluster = mention ? clusterOf(mention, mentions) : [];
  highlight(mention, cluster);
  showDetails(linked, mention, cluster);
  anchorPanel(markOf(mention));
}

function reveal(mention) {
  choose(mention);
  markOf(chosen).scrollIntoView({ block: "nearest" });
  openPanel(true);
}

onHighlights({
  move(mention) {
    closePanel();
    choose(mention);
    markOf(chosen).focus({ preventScroll: true });
    markOf(chosen).scrollIntoView({ block: "nearest" });
  },
  open(mention, isByKey) {
    choose(mention);
    openPanel(isByKey);
  },
});
onChange(draw);
$("type").addEventListener("change", () => {
  chosen = null;
  draw();
});
choose(null);
