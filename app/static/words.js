// Wording that several views share.

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const typeName = (type) => (type === "MISC" ? "Other" : type[0] + type.slice(1).toLowerCase());
export const entityName = (entity) => entity?.title ?? "No entity";
export const languageName = (code) => new Intl.DisplayNames("en", { type: "language" }).of(code);
// A warning starts with the option that it is about.
export const asSentence = (warning) => warning.replace(/^\w+: (.)/, (_, first) => first.toUpperCase());
export const quoted = (words) => `“${shortened(words, 60)}”`;

export function shortened(words, length) {
  const letters = [...words.slice(0, 4 * length).trim().replace(/\s+/g, " ")];
  return letters.length > length ? `${letters.slice(0, length).join("")}…` : letters.join("");
}
