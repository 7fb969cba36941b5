// Building elements. A string is only ever a text node, so nothing that anybody wrote is read as HTML.

import { number, t } from "./language.js";

/** `h("p", {class: "note", onclick}, "text", child)`. An attribute or a child that is false or absent is left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "maxlength") limitLength(element, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** The browser's own `maxlength` cuts a paste in silence. This keeps it whole, says so, and holds the form back. */
function limitLength(control, most) {
  let wasTooLong = false;
  // After the control's own listeners, which may set its validity for reasons of their own.
  queueMicrotask(() => {
    control.addEventListener("input", check);
    check();
  });

  function check() {
    const { length } = control.value;
    if (length > most) control.setCustomValidity(t("tooLong", { length: number(length), most: number(most) }).data);
    else if (wasTooLong) control.setCustomValidity("");
    if (length > most && !wasTooLong && control.isConnected) control.reportValidity();
    wasTooLong = length > most;
  }
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function button(label, onclick, kind) {
  return h("button", { type: "button", class: kind, onclick }, label);
}

export function field(label, control) {
  return h("label", { class: "field" }, h("span", {}, label), control);
}

export function form(attributes, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h("form", { ...attributes, onsubmit }, ...children);
}

/** A box whose form is sent by Enter. Shift+Enter breaks the line. */
export function messageBox(maxlength) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  return h("textarea", { rows: 2, required: true, maxlength, onkeydown });
}

/** `tone` is `good`, `warn`, `bad` or `info`; without one it is grey. */
export function badge(label, tone) {
  return h("span", { class: "badge", "data-tone": tone }, label);
}

/** A list of `[name, value]`, without those that have no value. */
export function facts(...pairs) {
  const row = ([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "facts" }, pairs.map(row));
}

export function json(value) {
  return h("pre", { tabindex: 0 }, JSON.stringify(value, sortedKeys, 2));
}

/** For `JSON.stringify`. The server gives a free-form object's keys in any order, which may change between calls. */
export function sortedKeys(_, value) {
  if (!value || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)));
}

export function emptyState(title, hint) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, hint));
}

/** The second click of a double click would land on whatever the first one put in its place. So would a held key. */
export function ignoreRepeatedPresses(root) {
  const ignore = (isRepeat) => (event) => {
    if (!isRepeat(event) || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  root.addEventListener("click", ignore((click) => click.detail > 1), true);
  root.addEventListener("keydown", ignore((press) => press.repeat && press.key === "Enter"), true);
}
