// Builds what the page shows of a reply. Text only ever becomes text nodes.

import { readable } from "./values.js";

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const typeName = (type) => (type === "MISC" ? "Other" : type[0] + type.slice(1).toLowerCase());

// Mentions come in text order, outer ones first, with offsets in the UTF-16 units of JavaScript's strings.
export function markedText(text, mentions) {
  const whole = document.createDocumentFragment();
  const open = [{ node: whole, end: Infinity }];
  let written = 0;
  const write = (end) => {
    open.at(-1).node.append(text.slice(written, end));
    written = end;
  };
  const writeUntil = (end) => {
    for (; open.at(-1).end <= end; open.pop()) write(open.at(-1).end);
    write(end);
  };
  mentions.forEach((mention, index) => {
    writeUntil(mention.start);
    const mark = element("mark", {
      role: "button",
      tabindex: 0,
      "aria-pressed": false,
      "data-index": index,
      "data-type": mention.type,
      title: `${typeName(mention.type)}: ${headline(mention)}`,
    });
    mark.classList.toggle("unlinked", !mention.entity && mention.value === undefined);
    mark.classList.toggle("picked", Boolean(mention.isPicked));
    open.at(-1).node.append(mark);
    open.push({ node: mark, end: mention.end });
  });
  writeUntil(text.length);
  return whole;
}

export function legend(mentions) {
  const types = new Set(mentions.map((mention) => mention.type));
  return [...types].map((type) => element("li", { "data-type": type }, typeName(type)));
}

export function details(mention) {
  if (!mention) return [element("p", { class: "quiet" }, "Select a mention to see its entity and alternatives.")];
  const { entity, alternatives } = mention;
  const chip = element("span", { class: "chip", "data-type": mention.type }, typeName(mention.type));
  const scored = mention.isPicked ? "Your pick" : score(mention.score);
  const others = alternatives.map((other, index) => {
    const use = element("button", { type: "button", "data-index": index, "aria-label": `Use ${other.entity.title}` }, "Use");
    return element("li", {}, link(other.entity.title, other.entity.url), score(other.score), use);
  });
  const othersTitle = entity || mention.isPicked ? "Alternatives" : "Below the threshold";
  return [
    element("p", { class: "quiet" }, `“${mention.text.slice(0, 200)}”`, chip),
    element("h2", {}, link(headline(mention), entity?.url)),
    factList({
      Score: mention.value === undefined ? scored : null,
      Value: typeof mention.value === "string" && element("code", {}, mention.value),
      ...(entity && identity(entity)),
      Span: `${mention.start}–${mention.end} (UTF-16)`,
    }),
    ...(others.length ? [element("h3", {}, othersTitle), element("ol", {}, ...others)] : []),
  ];
}

export function entityFacts(entity) {
  return [element("h2", {}, link(entity.title, entity.url)), factList(identity(entity))];
}

export function mainEntities(summary) {
  return summary.map(({ entity, salience, mentions }) => {
    const name = element("button", { type: "button", "data-index": mentions[0] }, entity.title);
    return element("li", {}, name, score(salience));
  });
}

export const typeWords = (entity) => entity.types.join(", ");

function identity(entity) {
  return {
    Types: typeWords(entity),
    About: entity.description,
    Id: entity.id,
    "Page id": entity.page_id,
    Wikidata: entity.wikidata_id && link(entity.wikidata_id, `https://www.wikidata.org/wiki/${entity.wikidata_id}`),
  };
}

function factList(facts) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return element("dl", {}, ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function headline(mention) {
  return mention.value === undefined ? (mention.entity?.title ?? "No entity") : readable(mention);
}

// A custom entity's URL can be any string.
function link(words, url) {
  const isWeb = /^https?:\/\//i.test(url ?? "");
  return isWeb ? element("a", { href: url, target: "_blank", rel: "noreferrer" }, words) : element("span", {}, words);
}

function score(value) {
  return element("span", { class: "score" }, element("meter", { value, "aria-hidden": true }), value.toFixed(2));
}
