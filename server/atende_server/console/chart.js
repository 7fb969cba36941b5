// A chart of bars, lines or a pie, with its numbers in a table for whoever cannot see it.

import { h } from "./dom.js";
import { number, t } from "./language.js";

const SIZE = 100;
const MOST_LABELS = 6;

/** A row is a label, and then a number or null for each column after the first. A text may be a node from `t`. */
export function chartView({ title, kind = "bar", columns, rows }) {
  const isPie = kind === "pie" && rows.every(([, value]) => value >= 0);
  const legend = isPie ? rows.map(([label]) => label) : columns.slice(1);
  return h(
    "figure",
    { class: "chart" },
    title && h("figcaption", {}, title),
    isPie ? pie(rows) : plot(kind === "line" ? lines : bars, rows, columns.length - 1),
    h("ul", { class: "legend" }, legend.map((label, index) => colored(h("li", {}, words(label)), index))),
    h("details", {}, h("summary", {}, t("chart.numbers")), table(columns, rows)),
  );
}

function plot(draw, rows, seriesCount) {
  const values = rows.flatMap((row) => row.slice(1)).filter((value) => value != null);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const y = (value) => (high === low ? SIZE : (SIZE * (high - value)) / (high - low));
  const marks = Array.from({ length: seriesCount }, (_, series) =>
    colored(svg("g", {}, ...draw(rows, series, seriesCount, SIZE / rows.length, y)), series),
  );
  const zero = svg("path", { class: "zero", d: `M0 ${y(0)}H${SIZE}` });
  return h(
    "div",
    { class: "plot", "aria-hidden": "true" },
    h("div", { class: "scale" }, [high, low].map((value) => h("span", {}, words(value)))),
    svg("svg", { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none" }, zero, ...marks),
    labels(rows),
  );
}

function bars(rows, series, seriesCount, band, y) {
  const width = (band * 0.8) / seriesCount;
  return rows.flatMap(([label, ...values], index) => {
    const value = values[series];
    if (value == null) return [];
    const x = band * (index + 0.1) + width * series;
    const box = { x, width, y: Math.min(y(value), y(0)), height: Math.abs(y(value) - y(0)) };
    return svg("rect", box, tip(label, value));
  });
}

/** A missing value breaks the line. */
function lines(rows, series, _, band, y) {
  const points = rows.map((row, index) => row[series + 1] != null && `${band * (index + 0.5)} ${y(row[series + 1])}`);
  const d = points.map((point, index) => (point ? `${points[index - 1] ? "L" : "M"}${point}` : "")).join("");
  const dot = (point, index) =>
    point ? svg("path", { class: "dot", d: `M${point}h0` }, tip(rows[index][0], rows[index][series + 1])) : [];
  return [svg("path", { class: "line", d }), ...points.flatMap(dot)];
}

/** Each slice is a dash of a circle's outline, which is thick enough to fill it. A browser mismeasures a tiny circle. */
function pie(rows) {
  const total = rows.reduce((sum, [, value]) => sum + value, 0) || 1;
  let start = 0;
  const slices = rows.map(([label, value], index) => {
    const share = (SIZE * value) / total;
    const dash = { "stroke-dasharray": `${share} ${SIZE}`, "stroke-dashoffset": -start };
    start += share;
    return colored(svg("circle", { r: SIZE, pathLength: SIZE, ...dash }, tip(label, value)), index);
  });
  return svg("svg", { class: "pie", viewBox: "-200 -200 400 400", "aria-hidden": "true" }, ...slices);
}

/** As many as fit, each under its own row. */
function labels(rows) {
  const step = Math.ceil(rows.length / MOST_LABELS);
  const label = ([text], index) => {
    if (index % step) return null;
    const element = h("span", {}, words(text));
    element.style.width = `${(100 * step) / rows.length}%`;
    return element;
  };
  return h("div", { class: "labels", "data-sparse": step > 1 }, rows.map(label));
}

function table(columns, rows) {
  const row = (tag, cells) => h("tr", {}, cells.map((cell) => h(tag, {}, words(cell))));
  return h("div", { class: "numbers", tabindex: 0 }, h("table", {}, row("th", columns), rows.map((each) => row("td", each))));
}

function tip(label, value) {
  return svg("title", {}, words(label), ": ", words(value));
}

function words(cell) {
  if (cell instanceof Text) return t("chart.label", { label: cell }); // A node can be in only one place.
  return typeof cell === "number" ? number(cell, { maximumSignificantDigits: 15 }) : String(cell ?? "—");
}

/** Steps of the golden angle keep neighbours apart, however many there are. */
function colored(element, index) {
  element.style.setProperty("--hue", 175 + index * 137.5);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
