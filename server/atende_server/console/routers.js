// The routers view: trying a message on a router.

import { randomId } from "./api.js";
import { badge, emptyState, facts, field, fill, form, h, messageBox } from "./dom.js";
import { percent, t, term } from "./language.js";
import { recall, remember, remembering, setValue } from "./memory.js";
import { explanation, problemBox } from "./problems.js";
import { NO_INTENT, outcomeBadge } from "./routing.js";
import { oneAtATime } from "./updating.js";

const MOST_TRIALS_KEPT = 20;

export function routers(api, names) {
  const problem = problemBox();
  const element = h("section", { class: "view" }, h("h1", { class: "unseen" }, t("view.routers")), problem.element);

  problem.load(async () => {
    const all = await api.list("/ai/routers");
    element.append(all.length ? bench(api, names, all) : emptyState(t("routers.empty"), t("routers.emptyHint")));
  });
  return { element };
}

function bench(api, names, all) {
  const options = all.map(({ id, config }) => h("option", { value: id }, config.name));
  const select = remembering("routers.router", h("select", { onchange: choose }, options));
  const about = h("div", { class: "scroller" });
  const trials = h("section", { class: "panel" });

  function choose() {
    const router = all[select.selectedIndex];
    fill(about, routerView(router, names));
    fill(trials, trialsView(api, names, router.id));
  }

  choose();
  const bar = h("div", { class: "bar" }, field(t("routers.router"), select));
  return h("div", { class: "columns routers" }, h("section", { class: "panel" }, bar, about), trials);
}

function routerView({ active, config }, names) {
  const { provider, model } = config.classifier;
  const member = ({ agent_id, intent_name, intent_description }) =>
    h(
      "li",
      {},
      h("strong", {}, `${intent_name} → ${names.agent(agent_id)}`),
      agent_id === config.fallback_agent_id && [" ", badge(t("routers.fallback"))],
      h("p", { class: "hint" }, intent_description),
    );
  return [
    facts(
      [t("routers.state"), active ? badge(t("routers.active"), "good") : badge(t("routers.inactive"))],
      [t("playground.channel"), names.channel(config.channel_account_id)],
      [t("routers.classifier"), model ? `${provider}:${model}` : provider],
    ),
    h("h2", {}, t("routers.members")),
    h("ul", { class: "members" }, config.members.map(member)),
  ];
}

function trialsView(api, names, id) {
  const element = h("div", { class: "slot" });
  const welcome = emptyState(t("trial.empty"), t("trial.emptyHint"));
  const memory = `routers.trials.${id}`;
  const earlier = recall(memory, []).map((each) => trialView(each, names));
  const results = h("div", { class: "scroller", role: "log" }, earlier.length ? earlier : welcome);
  const problem = problemBox(element);
  const box = remembering("routers.message", messageBox(10_000));

  async function test() {
    const text = box.value;
    if (!text.trim()) return;
    const trial = await api.post(`/ai/routers/${id}/test`, { text, request_key: randomId() });
    const { config } = await api.get(`/ai/routers/${id}`); // Its threshold may have changed since the list was read.
    const result = { text, trial, threshold: config.min_confidence };
    remember(memory, [result, ...recall(memory, [])].slice(0, MOST_TRIALS_KEPT));
    welcome.remove();
    results.prepend(trialView(result, names));
    results.scrollTop = 0;
    if (box.value === text) setValue(box, "");
  }

  const composer = form(
    { class: "composer" },
    oneAtATime(element, () => problem.attempt(test)),
    field(t("trial.message"), box),
    h("button", { class: "primary" }, t("trial.submit")),
  );
  return fill(element, composer, problem.element, results);
}

function trialView({ text, trial, threshold }, names) {
  return h(
    "article",
    { class: "trial" },
    h("p", { class: "request" }, text),
    facts(
      [t("trial.outcome"), outcomeBadge(trial.outcome)],
      [t("trial.intent"), trial.intent_name === NO_INTENT ? t("trial.noIntent") : (trial.intent_name ?? "—")],
      [t("trial.agent"), trial.agent_id ? names.agent(trial.agent_id) : t("trial.nobody")],
      [t("trial.decidedBy"), term("decider", trial.decided_by)],
      [t("trial.error"), trial.error_code && explanation(trial.error_code)],
    ),
    reasonView(trial, threshold),
  );
}

/** The confidence is set against the threshold only where that is what decided the outcome. */
function reasonView({ outcome, intent_name, confidence }, threshold) {
  if (intent_name === NO_INTENT) return h("p", { class: "hint" }, t("trial.fitsNone"));
  if (!intent_name || confidence == null) return null;
  const isEnough = confidence >= threshold;
  const explains = isEnough ? ["classified"] : ["fallback", "no_match"];
  return explains.includes(outcome) && gauge(confidence, threshold, isEnough);
}

function gauge(confidence, threshold, isEnough) {
  const bar = h("div", { class: "gauge", "data-tone": isEnough ? "good" : "warn" });
  bar.style.setProperty("--value", confidence);
  bar.style.setProperty("--threshold", threshold);
  const values = { confidence: percent(confidence), threshold: percent(threshold) };
  return [bar, h("p", { class: "hint" }, isEnough ? t("trial.enough", values) : t("trial.tooLow", values))];
}
