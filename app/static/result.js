// Shows a reply, and lets the user filter it and pick other entities.

import { closePanel, openPanel, placePanel } from "./panel.js";
import { correctionsFile, forgetPicks, isName, labelsFile, noteNames, pick, pickCount, withPicks } from "./picks.js";
import { searchBox } from "./search.js";
import { ask } from "./service.js";
import { details, element, entityFacts, legend, mainEntities, markedText } from "./views.js";

const FOUND = 8;
const MAIN_ENTITIES = 8;
const NOTHING = { text: "", answers: [], mentions: [], entities: [] };

const $ = (id) => document.getElementById(id);
const markOf = (index) => $("marked").querySelector(`mark[data-index="${index}"]`);
let shown = { ...NOTHING };

export const shownText = () => shown.text;

export function showNothing() {
  shown = { ...NOTHING };
  $("result").hidden = true;
  for (const id of ["marked", "legend", "main-entities"]) $(id).replaceChildren();
  closePanel();
  choose(0);
}

export function showResult(text, { mentions, entities }, isWhole) {
  const start = text === shown.text ? shown.mentions[shown.index]?.start : null;
  shown = { text, answers: mentions, entities };
  if (isWhole) noteNames(text, mentions);
  $("result").hidden = false;
  closePanel();
  draw(Math.max(0, mentions.findIndex((mention) => mention.start === start)));
}

function draw(index) {
  shown.mentions = withPicks(shown.text, shown.answers);
  $("marked").replaceChildren(markedText(shown.text, shown.mentions));
  $("legend").replaceChildren(...legend(shown.mentions));
  const wanted = $("type").value;
  const types = [...new Set(shown.mentions.flatMap((mention) => mention.entity?.types ?? []))].sort();
  $("type").replaceChildren(element("option", { value: "" }, "All"), ...types.map((name) => element("option", {}, name)));
  $("type").value = types.includes(wanted) ? wanted : "";
  $("type-field").hidden = !types.length;
  filter();
  choose(index);
}

function filter() {
  const passes = (entity) => !$("type").value || Boolean(entity?.types.includes($("type").value));
  for (const mark of $("marked").querySelectorAll("mark")) {
    const isShown = passes(shown.mentions[mark.dataset.index].entity);
    mark.classList.toggle("filtered", !isShown);
    mark.tabIndex = isShown ? 0 : -1;
  }
  const main = shown.entities.filter(({ entity }) => passes(entity)).slice(0, MAIN_ENTITIES);
  $("main-entities").replaceChildren(...mainEntities(main));
  $("main-field").hidden = !main.length;
}

function choose(index) {
  shown.index = index;
  const mention = shown.mentions[index];
  for (const mark of $("marked").querySelectorAll("mark")) mark.ariaPressed = Number(mark.dataset.index) === index;
  $("keys").hidden = !mention;
  $("facts").replaceChildren(...details(mention));
  $("picking").hidden = !(mention && isName(mention));
  $("pick-none").hidden = !mention?.entity;
  $("pick-undo").hidden = !mention?.isPicked;
  clearSearch();
}

function take(entity) {
  pick(shown.text, shown.answers[shown.index], entity);
  draw(shown.index);
  showPickCount();
  openPanel(markOf(shown.index), true);
}

function showPickCount() {
  $("picks").hidden = !pickCount();
  $("pick-count").textContent = `Your picks: ${pickCount()}`;
}

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function onMark(event) {
  const mark = event.target.closest("mark:not(.filtered)");
  if (!mark || (event.type === "keydown" && ![" ", "Enter"].includes(event.key))) return;
  event.preventDefault();
  choose(Number(mark.dataset.index));
  openPanel(mark, event.type === "keydown");
}

async function find(words, signal) {
  const query = new URLSearchParams({ q: words, limit: FOUND });
  return (await ask(`entities?${query}`, $("key").value, undefined, signal)).entities;
}

const clearSearch = searchBox($("pick-search"), find, take);
searchBox($("search"), find, (entity) => $("search-result").replaceChildren(...entityFacts(entity)));
new ResizeObserver(placePanel).observe($("picking"));
for (const type of ["click", "keydown"]) $("marked").addEventListener(type, onMark);
$("type").addEventListener("change", filter);
$("main-entities").addEventListener("click", (event) => {
  const index = Number(event.target.closest("button")?.dataset.index);
  if (Number.isNaN(index)) return;
  choose(index);
  markOf(index).scrollIntoView({ block: "nearest" });
  openPanel(markOf(index), true);
});
$("facts").addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button) take(shown.mentions[shown.index].alternatives[button.dataset.index].entity);
});
$("pick-none").addEventListener("click", () => take(null));
$("pick-undo").addEventListener("click", () => take(undefined));
$("save-corrections").addEventListener("click", () => download("corrections.csv", "text/csv", correctionsFile()));
$("save-labels").addEventListener("click", () => download("labels.jsonl", "application/jsonl", labelsFile()));
$("forget-picks").addEventListener("click", () => {
  if (!confirm("Forget all your picks?")) return;
  forgetPicks();
  draw(shown.index);
  showPickCount();
});
showPickCount();
choose(0);
