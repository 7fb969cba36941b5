// Drawing steps in rows, each below those that it waits for, with a curve for every edge.

import { h } from "./dom.js";
import { t } from "./language.js";
import { keyedList, whenChanged } from "./updating.js";

const SVG = "http://www.w3.org/2000/svg";
const PLAN = 0;
const THINKING = "thinking";

/** `create(node)` gives a step's `{element, update}`. A node has an `id`, and the API's `uses` and `after`. */
export function graphView(create) {
  const curves = document.createElementNS(SVG, "svg");
  const plan = h("span", { class: "plan", "data-place": PLAN }, t("run.plan"));
  const rows = h("div", { class: "rows" });
  const canvas = h("div", { class: "canvas" }, curves, plan, rows);
  const frame = h("div", { class: "graph" }, canvas);
  const key = (kind) => h("span", { "data-kind": kind }, t(`edge.${kind}`));
  const legend = h("p", { class: "legend" }, key("uses"), key("after"));
  let edges = [];

  function placeView(place) {
    if (place.isLane) return { element: h("span", { class: "lane" }) };
    if (place.id === THINKING) return { element: h("span", { class: "plan thinking" }, t("run.thinking")) };
    return create(place);
  }

  const showRows = keyedList(rows, () => {
    const element = h("div", { class: "row" });
    const showPlaces = keyedList(element, (place) => {
      const view = placeView(place);
      view.element.dataset.place = place.id;
      return view;
    });
    return { element, update: ({ places }) => showPlaces(places) };
  });

  const centre = whenChanged((excess) => (frame.scrollLeft = excess / 2));

  function draw() {
    curves.replaceChildren(...edges.map((edge) => curve(edge, canvas)));
    centre(canvas.offsetWidth - frame.clientWidth);
  }

  new ResizeObserver(draw).observe(canvas);

  function show(nodes, isThinking) {
    const layout = layOut(isThinking ? [...nodes, nextRound(nodes)] : nodes);
    edges = layout.edges;
    showRows(layout.rows.map((places, id) => ({ id, places })));
    draw();
  }

  return { element: h("div", {}, frame, legend), show };
}

/** Stands for the steps that the model has yet to give, which will wait for all of these. */
function nextRound(nodes) {
  const followed = new Set(nodes.flatMap(({ uses, after }) => [...uses, ...after]));
  return { id: THINKING, uses: [], after: nodes.map(({ id }) => id).filter((id) => !followed.has(id)) };
}

/** An edge that skips a row gets a lane in it, so that it never passes behind a step. */
function layOut(nodes) {
  const depths = new Map([[PLAN, -1]]);
  const rows = [];
  const edges = [];
  for (const node of nodes) {
    const sources = [...node.uses.map((from) => [from, "uses"]), ...node.after.map((from) => [from, "after"])];
    if (!sources.length) sources.push([PLAN, "after"]);
    const depth = 1 + Math.max(...sources.map(([from]) => depths.get(from)));
    let below;
    for (const [from, kind] of sources) {
      const path = [from];
      for (const row of rows.slice(depths.get(from) + 1, depth)) {
        const lane = { id: `${path.at(-1)}-lane`, isLane: true, below: path.at(-1) };
        if (!row.some((place) => place.id === lane.id)) row.push(lane);
        path.push(lane.id);
      }
      below ??= path.at(-1);
      edges.push({ kind, path: [...path, node.id] });
    }
    depths.set(node.id, depth);
    (rows[depth] ??= []).push({ ...node, below });
  }
  // Following the order of the row above keeps most edges from crossing.
  rows.slice(1).forEach((row, above) => {
    const column = ({ below }) => rows[above].findIndex((place) => place.id === below);
    row.sort((a, b) => column(a) - column(b));
  });
  return { rows, edges };
}

function curve({ kind, path }, canvas) {
  const [first, ...rest] = path.map((id) => {
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = canvas.querySelector(`[data-place="${id}"]`);
    return { x: offsetLeft + offsetWidth / 2, top: offsetTop, bottom: offsetTop + offsetHeight };
  });
  let from = first;
  let outline = `M${from.x},${from.bottom}`;
  for (const to of rest) {
    const middle = (from.bottom + to.top) / 2;
    outline += ` V${from.bottom} C${from.x},${middle} ${to.x},${middle} ${to.x},${to.top}`;
    from = to;
  }
  const element = document.createElementNS(SVG, "path");
  element.setAttribute("d", outline);
  Object.assign(element.dataset, { kind, from: path[0], to: path.at(-1) });
  return element;
}
