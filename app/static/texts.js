// The editor's work: the list of corrected texts. Highlights, counts and downloads are all drawn from it.
//
// A corrected text is { id, text, candidates, context, names, picks, lost }.
//   names  the model's answers as last shown: { start, end, entity }, where entity is an id or null
//   picks  what the editor chose instead: see picks.js
//   lost   picks whose name an edit took out of the text

import { keep, kept, keptNames, onOutsideChange } from "./storage.js";

const TEXT = "corrected.";
const WITHDRAWN = "withdrawn";

const listeners = [];
let texts = load();

// Ids sort by age. A page over plain HTTP has no crypto.randomUUID.
export const newId = () => `${Date.now().toString(36)}-${Math.random().toString(36).slice(2)}`;
export const correctedTexts = () => [...texts.values()];
export const textWithId = (id) => texts.get(id);
export const correctedText = (text) => correctedTexts().find((item) => item.text === text);
export const allPicks = ({ picks, lost }) => [...picks, ...lost];
export const onChange = (listener) => listeners.push(listener);

// Corrections that the layer should lose: { name, entity }.
export const withdrawn = () => kept(WITHDRAWN) ?? [];

// A text with no pick leaves the list.
export function save(...changed) {
  for (const item of changed) {
    const isKept = allPicks(item).length > 0;
    if (isKept) texts.set(item.id, item);
    else texts.delete(item.id);
    keep(TEXT + item.id, isKept ? item : undefined);
  }
  announce();
}

export function saveWithdrawn(corrections) {
  keep(WITHDRAWN, corrections.length ? corrections : undefined);
  announce();
}

function load() {
  const stored = keptNames().filter((name) => name.startsWith(TEXT)).sort().map(kept);
  return new Map(stored.filter(Boolean).map((item) => [item.id, item]));
}

function announce() {
  for (const listener of listeners) listener();
}

onOutsideChange((name) => {
  if (name && name !== WITHDRAWN && !name.startsWith(TEXT)) return;
  texts = load();
  announce();
});
