// What the page knows and the server does not. It outlasts a reload, and is wiped with the session.

import { storedSession } from "./session.js";

const PREFIX = "atende.memory.";

export function recall(name, fallback) {
  return JSON.parse(sessionStorage.getItem(PREFIX + name)) ?? fallback;
}

/** Keeps any JSON value, or forgets the name if there is none. */
export function remember(name, value) {
  sessionStorage.removeItem(PREFIX + name);
  // An answer may come after the session has ended.
  if (value == null || !storedSession()) return;
  try {
    sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch (error) {
    // With the tab's storage full, the page still works until it is reloaded.
    if (error.name !== "QuotaExceededError") throw error;
  }
}

/** Gives `control`, which now keeps what is typed, ticked or chosen in it. Code changes it with `setValue`. */
export function remembering(name, control) {
  const property = control.type === "checkbox" ? "checked" : "value";
  const initial = control[property];
  control[property] = recall(name, initial);
  if (control.selectedIndex === -1) control.value = initial;
  control.dispatchEvent(new Event("input"));
  control.addEventListener("input", () => remember(name, control[property] === initial ? null : control[property]));
  return control;
}

/** Sets a control's text as typing would. */
export function setValue(control, value) {
  control.value = value;
  control.dispatchEvent(new Event("input"));
}
