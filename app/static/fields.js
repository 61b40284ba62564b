// Remembers the form. Each tab has its own, and a new tab starts with what was typed last. The API key is never kept.

import { keep, kept, PREFIX } from "./storage.js";

const SETTINGS = ["threshold", "detector", "language", "expressions", "concepts"];
const TYPED = ["text", "context", "candidates", "edited"];

const property = (field) => (field.type === "checkbox" ? "checked" : "value");

export function store(name, value) {
  if (TYPED.includes(name)) keep(name, value || undefined);
  try {
    // So that a text too large to keep does not leave an older one to come back.
    sessionStorage.removeItem(PREFIX + name);
    sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch (error) {
    console.warn(`This tab cannot keep its ${name}: ${error.message}`);
  }
}

export function recall(name) {
  try {
    const own = sessionStorage.getItem(PREFIX + name);
    if (own !== null) return JSON.parse(own);
  } catch (error) {
    console.warn(`This tab cannot restore its ${name}: ${error.message}`);
  }
  return kept(name);
}

export function remember(field) {
  if ([...SETTINGS, ...TYPED].includes(field.id)) store(field.id, field[property(field)]);
}

// Gives the field its kept value, or else the usual one.
export function restore(field, usual) {
  field[property(field)] = recall(field.id) ?? usual;
  // A restarted server may no longer have that detector or language.
  if (field.selectedIndex === -1) field.value = usual;
}
