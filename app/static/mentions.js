// What the page shows of a text: the model's answers with the editor's picks over them.

import { apartFrom, holds, inTextOrder, isAt, overlap } from "./spans.js";

const EXPRESSIONS = ["DATE", "TIME", "MONEY", "PERCENT"];
const TYPES = { Person: "PERSON", Organization: "ORGANIZATION", Place: "LOCATION" };

export const isName = (mention) => !EXPRESSIONS.includes(mention.type);

// The mention's type once it has this entity, as the server would give it.
export function typeWith(mention, entity) {
  if (mention.type === "CONCEPT" || !entity?.types.length) return mention.type;
  return TYPES[entity.types.at(-1)] ?? "MISC";
}

// `selection` is the answer for a stretch that the editor marked. It is a proposal until it is picked.
export function shownMentions({ mentions, entities, selection }, picks) {
  const answers = withSalience(mentions, entities);
  const known = selection ? [...answers, selection] : answers;
  const picked = picks.map((pick) => asMention(pick, known.find((answer) => isAt(answer, pick)), answers));
  const shown = overlaid(answers, picked);
  const isNew = selection && !shown.some((mention) => isName(mention) && isAt(mention, selection));
  return isNew ? overlaid(shown, [{ ...selection, isProposal: true }]) : shown;
}

// The other mentions of the same thing, but for those that have a pick of their own.
export function clusterOf(mention, mentions) {
  const isInCluster = (other) => mention.cluster !== undefined && other.cluster === mention.cluster;
  const belongs = (other) => (other.pick ? other.pick.group === mention.pick?.group : isInCluster(other));
  return mention.isProposal ? [] : mentions.filter((other) => other !== mention && belongs(other));
}

// Each linked entity once, most salient first. A name that the model did not link counts as an average one.
export function mainEntities(mentions) {
  const linked = mentions.filter((mention) => mention.entity && !mention.isProposal);
  const known = linked.flatMap((mention) => mention.salience ?? []);
  const average = known.length ? sum(known) / known.length : 1;
  const weight = (some) => sum(some.map((mention) => mention.salience ?? average));
  const total = weight(linked);
  return [...Map.groupBy(linked, (mention) => mention.entity.id).values()]
    .map((own) => ({ entity: own[0].entity, salience: weight(own) / total, first: own[0] }))
    .sort((one, other) => other.salience - one.salience);
}

// The reply's unlinked names, but for those that picks have linked or covered.
export function unlinkedNames({ mentions, unlinked }, shown) {
  const key = ({ start, end }) => `${start}-${end}`;
  const left = new Map(shown.filter((mention) => !mention.entity).map((mention) => [key(mention), mention]));
  const firstOf = (item) => item.mentions.map((at) => left.get(key(mentions[at]))).find(Boolean);
  return unlinked.map((item) => ({ ...item, first: firstOf(item) })).filter((item) => item.first);
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// An entity's salience is shared out among its mentions, so that a pick can take its share along.
function withSalience(mentions, entities) {
  const shares = new Map(entities.flatMap((item) => item.mentions.map((at) => [at, item.salience / item.mentions.length])));
  return mentions.map((mention, at) => ({ ...mention, salience: shares.get(at) }));
}

// The model's answer stays as an alternative.
function asMention(pick, answer, answers) {
  const offered = [...(answer?.entity ? [answer] : []), ...(answer?.alternatives ?? [])];
  return {
    ...pick,
    pick,
    alternatives: offered.filter((other) => other.entity.id !== pick.entity?.id),
    cluster: answer?.cluster,
    salience: answers.find((other) => other.entity && overlap(other, pick))?.salience,
  };
}

// An amount may hold a name, as "US$5" does. Whatever else is overlapped gives way.
function overlaid(mentions, over) {
  const isAround = (mention) => mention.type === "MONEY" && over.every((one) => holds(mention, one) || !overlap(mention, one));
  return [...new Set([...apartFrom(mentions, over), ...mentions.filter(isAround), ...over])].sort(inTextOrder);
}
