// A search box that completes entities' names.

import { element, typeWords } from "./views.js";

const WAIT_MILLISECONDS = 120;

// `find` gives the entities for some words, and `take` gets the one that is picked.
export function searchBox(input, find, take) {
  const list = element("ul", { id: `${input.id}-list`, role: "listbox", class: "found", hidden: "" });
  const note = element("p", { class: "quiet", "aria-live": "polite" });
  input.after(list, note);
  input.setAttribute("aria-controls", list.id);
  let [entities, active, timer, pending] = [[], 0, null, null];

  function show(found, words = "") {
    [entities, note.textContent] = [found, words];
    list.hidden = !found.length;
    input.ariaExpanded = found.length > 0;
    list.replaceChildren(
      ...found.map((entity, index) =>
        element("li", { id: `${list.id}-${index}`, role: "option" }, entity.title, " ", element("span", { class: "quiet" }, typeWords(entity))),
      ),
    );
    activate(0);
  }

  function activate(index) {
    active = index;
    [...list.children].forEach((option, place) => (option.ariaSelected = place === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  }

  function forget() {
    clearTimeout(timer);
    pending?.abort();
  }

  async function complete() {
    const { signal } = (pending = new AbortController());
    try {
      const found = input.value.trim() ? await find(input.value, signal) : null;
      if (!signal.aborted) show(found ?? [], found?.length === 0 ? "No entity has such a name." : "");
    } catch (error) {
      if (!signal.aborted) show([], error.message);
    }
  }

  function clear() {
    forget();
    input.value = "";
    show([]);
  }

  function pick(entity) {
    clear();
    take(entity);
  }

  input.addEventListener("input", () => {
    forget();
    timer = setTimeout(complete, WAIT_MILLISECONDS);
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: entities.length - 1 }[event.key];
    if (!entities.length || !(step !== undefined || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") pick(entities[active]);
    else if (event.key === "Escape") show([]);
    else activate((active + step) % entities.length);
  });
  list.addEventListener("click", (event) => {
    const option = event.target.closest("li");
    if (option) pick(entities[[...list.children].indexOf(option)]);
  });
  return clear;
}
