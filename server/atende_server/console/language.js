// Words and numbers in the chosen language. Each is a text node that follows a switch, so nothing is drawn again.

import { TEXTS } from "./texts.js";

const NAME = "atende.language";
const LOCALES = { pt: "pt-BR", en: "en" };

const root = document.documentElement;
const tellers = new WeakMap();

const wishes = [localStorage.getItem(NAME), ...navigator.languages.map((tag) => tag.split("-")[0])];
root.lang = wishes.find((wish) => wish in LOCALES) ?? "en";

export function switchLanguage() {
  root.lang = root.lang === "pt" ? "en" : "pt";
  localStorage.setItem(NAME, root.lang);
  const texts = document.createNodeIterator(root, NodeFilter.SHOW_TEXT);
  for (let node; (node = texts.nextNode()); ) node.data = tellers.get(node)?.() ?? node.data;
}

function localized(tell) {
  const node = new Text(tell());
  tellers.set(node, tell);
  return node;
}

/** A text of the catalogue, with its `{blanks}` filled. */
export function t(key, values = {}) {
  const value = (_, name) => tellers.get(values[name])?.() ?? values[name];
  return localized(() => TEXTS[key][root.lang].replace(/\{(\w+)\}/g, value));
}

/** The words for one of the API's values, or the value itself if the catalogue has none. */
export function term(kind, value) {
  return `${kind}.${value}` in TEXTS ? t(`${kind}.${value}`) : value;
}

export function number(value, options) {
  return localized(() => value.toLocaleString(LOCALES[root.lang], options));
}

/** Rounded down, so that a confidence just below a threshold does not read as equal to it. */
export function percent(share) {
  return number(share, { style: "percent", maximumFractionDigits: 1, roundingMode: "floor" });
}

export function dollars(amount) {
  return number(amount, { style: "currency", currency: "USD", maximumSignificantDigits: 3 });
}

export function duration(ms) {
  const [value, unit] = ms < 1000 ? [ms, "millisecond"] : [ms / 1000, "second"];
  return number(value, { style: "unit", unit, maximumFractionDigits: 1 });
}

/** A day such as `2026-03-01`, which is the same in every time zone. */
export function calendarDay(day) {
  const options = { day: "numeric", month: "numeric", timeZone: "UTC" };
  return localized(() => new Date(day).toLocaleDateString(LOCALES[root.lang], options));
}

export function moment(timestamp) {
  const options = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
  return localized(() => new Date(timestamp).toLocaleString(LOCALES[root.lang], options));
}
