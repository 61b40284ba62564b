// What the user chose in place of the model's answers, and the two files that follow from it.

import { recall, store } from "./memory.js";

const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r]/;

// For each text with a pick: the model's names, and the picks, oldest first.
const documents = new Map(recall("picks") ?? []);
let latest = { text: null, names: [] };

const asLabel = ({ start, end, text, entity }) => ({ start, end, text, entity });
const overlap = (one, other) => one.start < other.end && other.start < one.end;
const isAt = (one, other) => one.start === other.start && one.end === other.end;
const allPicks = () => [...documents.values()].flatMap(({ picks }) => picks);

export const isName = (mention) => mention.value === undefined && !["DATE", "TIME", "MONEY", "PERCENT"].includes(mention.type);
export const pickCount = () => allPicks().length;

export function noteNames(text, mentions) {
  latest = { text, names: mentions.filter(isName).map(asLabel) };
}

// The mentions as the user would have them. One that is changed keeps the model's answer as an alternative.
export function withPicks(text, mentions) {
  return mentions.map((mention) => {
    const picked = documents.get(text)?.picks.find((other) => isAt(other, mention));
    if (!picked) return mention;
    const all = [...(mention.entity ? [mention] : []), ...mention.alternatives];
    const alternatives = all.filter((other) => other.entity.id !== picked.entity?.id);
    return { ...mention, entity: picked.entity, alternatives, isPicked: true };
  });
}

// Null is no entity, and undefined takes a pick back.
export function pick(text, mention, entity) {
  const earlier = documents.get(text);
  const picks = (earlier?.picks ?? []).filter((other) => !overlap(other, mention));
  if (entity !== undefined) picks.push(asLabel({ ...mention, entity }));
  documents.delete(text);
  if (picks.length) documents.set(text, { names: latest.text === text ? latest.names : (earlier?.names ?? []), picks });
  store("picks", [...documents]);
}

export function forgetPicks() {
  documents.clear();
  store("picks", []);
}

// A correction holds for every spelling of its name, so of two picks for one name the later stands.
export function correctionsFile() {
  const key = (name) => name.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  const rows = new Map(allPicks().map((picked) => [key(picked.text), picked]));
  rows.delete("");
  const cell = (text) => `"${(FORMULA.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
  const reference = (entity) => (entity && FORMULA.test(entity.id) ? (entity.url ?? entity.id) : (entity?.id ?? ""));
  const lines = [...rows.values()].map(({ text, entity }) => `${cell(text.replace(/\s+/g, " "))},${cell(reference(entity))},`);
  return `\ufeff${["name,entity,near", ...lines].join("\r\n")}\r\n`;
}

export function labelsFile() {
  const lines = [...documents].map(([text, { names, picks }]) => {
    const labels = [...picks, ...names.filter((name) => !picks.some((picked) => overlap(picked, name)))];
    let [units, codePoints] = [0, 0];
    const inCodePoints = (offset) => {
      codePoints += [...text.slice(units, offset)].length;
      units = offset;
      return codePoints;
    };
    const mentions = labels
      .sort((one, other) => one.start - other.start)
      .map(({ start, end, entity }) => ({ start: inCodePoints(start), end: inCodePoints(end), title: entity?.id ?? null }));
    return `${JSON.stringify({ text, mentions })}\n`;
  });
  return lines.join("");
}
