// Makes and undoes picks.
//
// A pick is { start, end, text, type, entity }, where a null entity is "no entity", and:
//   group         shared by the picks that were made together, for one cluster
//   follows       the name that the editor picked for, if this one only shares its cluster
//   isAlone       the editor left the rest of its cluster out
//   isDetected    the detector finds it without help
//   around        the longer detected name that it stands in
//   isDownloaded  a layer may have it, so undoing it must also withdraw it

import { isName, typeWith } from "./mentions.js";
import { apartFrom, holds, inTextOrder, isAt } from "./spans.js";
import { allPicks, correctedText, newId, save, saveWithdrawn, withdrawn } from "./texts.js";

export const isSameCorrection = (one, other) => one.name === other.name && one.entity?.id === other.entity?.id;
export const asCorrection = ({ text, entity }) => ({ name: text, entity });

// `linked` is a reply with its request's text, candidates and context. `others` are mentions that get the same entity.
export function pick(linked, mention, entity, { others, isAlone }) {
  const earlier = correctedText(linked.text) ?? { id: newId(), text: linked.text, picks: [], lost: [] };
  const group = newId();
  const made = [mention, ...others].map((target) => ({
    ...detection(target, linked.mentions),
    start: target.start,
    end: target.end,
    text: target.text,
    type: typeWith(target, entity),
    entity,
    group,
    follows: target.text === mention.text ? null : mention.text,
    isAlone,
  }));
  const kept = apartFrom(earlier.picks, made);
  withdraw(earlier.picks.filter((old) => old.isDownloaded && !kept.includes(old)));
  save({ ...earlier, ...answers(linked), picks: [...kept, ...made].sort(inTextOrder) });
}

export function undo(corrected, undone) {
  const stays = (one) => !undone.includes(one);
  withdraw(undone.filter((one) => one.isDownloaded));
  save({ ...corrected, picks: corrected.picks.filter(stays), lost: corrected.lost.filter(stays) });
}

// Unlike undoing, this leaves the layer as it is.
export function forget(texts) {
  const standing = texts.flatMap(allPicks).map(asCorrection);
  saveWithdrawn(withdrawn().filter((one) => !standing.some((other) => isSameCorrection(one, other))));
  save(...texts.map((corrected) => ({ ...corrected, picks: [], lost: [] })));
}

// The next table of corrections removes these mentions' from the layer.
export function withdraw(mentions) {
  const all = [...withdrawn(), ...mentions.map(asCorrection)];
  if (mentions.length) saveWithdrawn([...new Map(all.map((one) => [`${one.name}\n${one.entity?.id}`, one])).values()]);
}

// Keeps the labels of a corrected text as the page shows them.
export function noteAnswers(linked) {
  const corrected = correctedText(linked.text);
  if (corrected) save({ ...corrected, ...answers(linked) });
}

function answers({ mentions, candidates, context }) {
  const names = mentions.filter(isName).map(({ start, end, entity }) => ({ start, end, entity: entity?.id ?? null }));
  return { names, candidates, context };
}

function detection(target, found) {
  // Once a pick is applied, the reply no longer shows what the detector does without it.
  if (target.pick) return { isDetected: target.pick.isDetected, around: target.pick.around };
  return {
    isDetected: found.some((answer) => isAt(answer, target) && answer.found_by === "bert"),
    around: found.find((answer) => isName(answer) && holds(answer, target))?.text,
  };
}
