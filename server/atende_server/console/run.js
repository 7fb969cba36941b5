// A run, live: its totals, its graph, and the step that is open.

import { badge, emptyState, facts, fill, h, json } from "./dom.js";
import { graphView } from "./graph.js";
import { dollars, duration, number, t, term } from "./language.js";
import { explanation, problemBox } from "./problems.js";
import { poll, whenChanged } from "./updating.js";

const LIVE_REFRESH_MS = 400;
// A paused or failed run may go on, after an answer, an approval or a retry.
const IDLE_REFRESH_MS = 2000;

const TONES = { running: "info", completed: "good", interrupted: "warn", unknown: "warn", failed: "bad" };

/** The view at `#run/ID`. */
export function runPage(api, names) {
  const panel = h("section", { class: "panel slot", tabindex: -1 });
  const open = (id) => fill(panel, id ? runView(api, id, names) : emptyState(t("run.empty"), t("run.none"))).focus();
  return { element: h("div", { class: "view" }, panel), open };
}
runPage.hasNoTab = true;

export function runView(api, id, names) {
  const status = h("span", { role: "status" });
  const totals = h("div");
  const detail = h("div", { class: "step-detail", id: "step-detail" });
  const problem = problemBox();
  const graph = graphView(stepButton);
  const head = h("div", { class: "bar" }, h("h2", {}, t("run.title")), status);
  const body = h("div", { class: "scroller" }, totals, graph.element, detail);
  const element = h("div", { class: "slot run" }, head, problem.element, body);
  let latest, opened;

  const paintStatus = whenChanged((state) => fill(status, stateBadge(state)));
  const paintTotals = whenChanged((run, error) => fill(totals, totalsView(run, error, names)));
  const paintDetail = whenChanged((node) => fill(detail, node ? stepDetail(node) : hint()));
  const hint = () => h("p", { class: "hint" }, t("run.hint"));

  function paint() {
    const { run, nodes, error } = latest;
    const states = statesOf(run, nodes);
    paintStatus(run.status);
    paintTotals(run, error);
    graph.show(
      nodes.map((node) => ({ ...node, id: node.step.step_number, state: states.get(node.step.step_number) })),
      run.status === "running" && !nodes.some(({ step }) => isOpen(step)),
    );
    paintDetail(nodes.find(({ step }) => step.step_number === opened));
  }

  function stepButton({ id }) {
    const onclick = () => {
      opened = opened === id ? undefined : id;
      paint();
      if (opened) detail.scrollIntoView({ block: "nearest" });
    };
    const element = h("button", { type: "button", class: "step", "aria-controls": detail.id, onclick });
    const label = whenChanged((action, round, effect, state, ms, rule) => {
      element.dataset.tone = TONES[state] ?? "";
      fill(
        element,
        h("span", { class: "step-name" }, h("b", {}, `${id}`), " ", breakable(action)),
        h(
          "span",
          { class: "step-facts" },
          stateBadge(state),
          " ",
          hasRun(state) && [h("span", {}, duration(ms)), " "],
          h("span", { class: "round" }, t("step.round", { round })),
        ),
        ["write", "outside"].includes(effect) && h("span", { class: "hint" }, term("effect", effect)),
        rule && h("span", { class: "hint" }, t("step.rule", { rule })),
      );
    });
    const update = ({ step, round, effect, state }) => {
      element.ariaExpanded = String(opened === id);
      label(step.action, round, effect, state, step.duration_ms, step.rule);
    };
    return { element, update };
  }

  poll(element, async () => {
    const read = await problem.attempt(() => api.get(`/ai/runs/${id}/graph`));
    if (!read) return IDLE_REFRESH_MS;
    latest = read;
    paint();
    if (read.run.status === "completed") return null;
    return read.run.status === "running" ? LIVE_REFRESH_MS : IDLE_REFRESH_MS;
  });
  return element;
}

/** The server stores only how a step ended. In a run under way, one that waits for nothing more is running. */
function statesOf(run, nodes) {
  const open = new Set(nodes.filter(({ step }) => isOpen(step)).map(({ step }) => step.step_number));
  return new Map(
    nodes.map(({ step, uses, after }) => {
      const isRunning = run.status === "running" && isOpen(step) && ![...uses, ...after].some((n) => open.has(n));
      return [step.step_number, isRunning ? "running" : step.status];
    }),
  );
}

function isOpen({ status }) {
  return status === "pending" || status === "unknown";
}

/** A name that may wrap between its words, as `findTicket` and `bank.get_balance` have no spaces. */
function breakable(name) {
  return name.split(/(?=[A-Z._])/).map((word) => [h("wbr"), word]);
}

function hasRun(state) {
  return !["pending", "running", "skipped"].includes(state);
}

function stateBadge(state) {
  return badge(term("state", state), TONES[state]);
}

function totalsView(run, error, names) {
  const { instructions, metrics, agent_id, agent_version, conversation_id } = run;
  const { prompt, completion } = metrics.total_tokens_used;
  const cost = metrics.total_cost_in_dollars;
  return [
    h("p", { class: "request" }, instructions),
    facts(
      [t("run.agent"), agent_id && names.agent(agent_id)],
      [t("run.version"), agent_id && (agent_version ? number(agent_version) : t("run.draft"))],
      [t("run.time"), duration(metrics.total_duration_ms)],
      [t("run.calls"), number(metrics.total_llm_calls)],
      [t("run.tokens"), [number(prompt), " / ", number(completion)]],
      [t("run.cost"), cost == null ? t("run.unknownCost") : dollars(cost)],
    ),
    conversation_id && h("p", { class: "note" }, h("a", { href: `#inbox/${conversation_id}` }, t("run.conversation"))),
    error && failure(run.error_code, error),
  ];
}

/** The server's own words follow, since they name the cause. */
function failure(code, words) {
  return h("p", { class: "problem" }, code && [explanation(code), " "], h("small", {}, words));
}

function stepDetail({ step, uses, after }) {
  return [
    h("h3", {}, `${step.step_number} · ${step.action}`),
    step.summary && h("p", {}, step.summary),
    step.rule && h("p", { class: "hint" }, t("step.rule", { rule: step.rule })),
    uses.length > 0 && h("p", { class: "hint" }, t("step.uses", { steps: uses.join(", ") })),
    after.length > 0 && h("p", { class: "hint" }, t("step.after", { steps: after.join(", ") })),
    step.error && failure(step.error_code, step.error),
    h("h4", {}, t("step.params")),
    json(step.params ?? {}),
    step.result && [h("h4", {}, t("step.result")), json(step.result)],
  ];
}
