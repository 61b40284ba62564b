// Keeps the form's fields and the user's picks for as long as the tab lives. The API key is not among them.

const NAME = "deixis";
const FIELDS = ["text", "candidates", "threshold", "detector", "expressions", "concepts"];

const property = (field) => (field.type === "checkbox" ? "checked" : "value");

export function store(name, value) {
  try {
    // So that a text too large to keep does not leave an older one to come back.
    sessionStorage.removeItem(`${NAME}.${name}`);
    sessionStorage.setItem(`${NAME}.${name}`, JSON.stringify(value));
  } catch (error) {
    console.warn(`The ${name} will not outlast a reload: ${error.message}`);
  }
}

export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(`${NAME}.${name}`));
  } catch (error) {
    console.warn(`The ${name} cannot be restored: ${error.message}`);
    return null;
  }
}

export function remember(field) {
  if (FIELDS.includes(field.id)) store(field.id, field[property(field)]);
}

// Gives the field its kept value, or else the usual one.
export function restore(field, usual) {
  field[property(field)] = recall(field.id) ?? usual;
  // A restarted server may no longer have that detector.
  if (field.selectedIndex === -1) field.value = usual;
}
