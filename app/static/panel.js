// The details of a mention: beside the text on a wide screen, and over it, next to the name, on a narrow one.

const GAP = 8;
const panel = document.getElementById("details");
let opener = null;

export function openPanel(mark, takesFocus) {
  opener = mark;
  panel.classList.add("open");
  placePanel();
  if (takesFocus) (panel.querySelector("h2 a") ?? panel).focus({ preventScroll: true });
}

export function closePanel() {
  if (panel.contains(document.activeElement)) opener?.focus();
  panel.classList.remove("open");
  opener = null;
}

// Only the narrow layout reads these two properties.
export function placePanel() {
  if (!opener) return;
  const { top, bottom } = opener.getBoundingClientRect();
  const [above, below] = [top, innerHeight - bottom].map((room) => room - 2 * GAP);
  panel.style.setProperty("--room", `${Math.max(above, below, innerHeight / 3)}px`);
  const isBelow = panel.offsetHeight <= below || below >= above;
  panel.style.setProperty("--top", `${scrollY + (isBelow ? bottom + GAP : top - GAP - panel.offsetHeight)}px`);
}

document.getElementById("close").addEventListener("click", closePanel);
document.addEventListener("keydown", (event) => event.key === "Escape" && closePanel());
// Before the click is acted on, which may open the panel, or take its target off the page.
document.addEventListener("click", (event) => event.target.closest("mark, #details") || closePanel(), true);
addEventListener("resize", placePanel);
