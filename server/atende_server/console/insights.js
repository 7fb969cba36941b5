// Insights: a period's conversations, why some needed a person, the cost, and what went unanswered.

import { chartView } from "./chart.js";
import { emptyState, facts, field, fill, h } from "./dom.js";
import { calendarDay, dollars, number, percent, t, term } from "./language.js";
import { remembering } from "./memory.js";
import { problemBox } from "./problems.js";
import { unansweredView } from "./unanswered.js";
import { poll, whenChanged } from "./updating.js";

const PERIODS = [7, 30, 90, 365];
const REFRESH_MS = 60_000;
const RETRY_MS = 3000;
const DAY_MS = 86_400_000;

export function insights(api) {
  const options = PERIODS.map((days) => h("option", { value: days }, t("insights.lastDays", { days })));
  const period = remembering("insights.days", h("select", { onchange: reload }, options));
  const problem = problemBox();
  const figures = h("div", { class: "scroller figures", tabindex: 0 }, h("p", { class: "hint" }, t("loading")));
  const unanswered = unansweredView(api, reload);
  const bar = h("div", { class: "bar" }, field(t("insights.period"), period));
  const overview = h("section", { class: "panel" }, bar, problem.element, figures);
  const element = h("div", { class: "view" }, h("div", { class: "columns insights" }, overview, unanswered.element));
  const paint = whenChanged((report) => fill(figures, figuresView(report)));
  let changes = 0;

  /** Only the server knows which day it is for the customer, and its own period is the first of `PERIODS`. */
  async function read(days) {
    const week = await api.get("/ai/insights");
    if (days === PERIODS[0]) return week;
    const from = new Date(Date.parse(week.to) - (days - 1) * DAY_MS).toISOString().slice(0, 10);
    return api.get("/ai/insights", { from, to: week.to });
  }

  const refresh = poll(element, async () => {
    const changesBefore = changes;
    const report = await problem.attempt(() => read(Number(period.value)));
    if (!report) return RETRY_MS;
    if (changes !== changesBefore) return 0;
    paint({ ...report, unanswered: null });
    unanswered.show(report.unanswered, report.unanswered_groups);
    return REFRESH_MS;
  });

  function reload() {
    changes += 1;
    refresh();
  }

  let wasOpened = false;
  const open = () => (wasOpened ? reload() : (wasOpened = true));
  return { element, open };
}

function figuresView(report) {
  const { conversations, without_a_person, days, handoffs, counted_since, time_zone } = report;
  const chart = {
    title: t("insights.eachDay"),
    columns: [t("insights.day"), t("insights.conversations"), t("insights.withoutAPerson")],
    rows: days.map((each) => [calendarDay(each.day), each.conversations, each.without_a_person]),
  };
  return [
    facts(
      [t("insights.conversations"), number(conversations)],
      [t("insights.withoutAPerson"), conversations ? percent(without_a_person / conversations) : "—"],
      [t("insights.cost"), cost(report)],
    ),
    conversations ? chartView(chart) : emptyState(t("insights.empty"), t("insights.emptyHint")),
    handoffs.length > 0 && h("div", {}, h("h2", {}, t("insights.why")), reasons(handoffs)),
    h(
      "p",
      { class: "hint" },
      t("insights.counting", { zone: time_zone }),
      counted_since > report.from && [" ", t("insights.since", { day: calendarDay(counted_since) })],
    ),
  ];
}

function cost({ cost_usd, unpriced_calls }) {
  if (cost_usd == null) return t("run.unknownCost");
  return unpriced_calls ? t("insights.atLeast", { cost: dollars(cost_usd) }) : dollars(cost_usd);
}

function reasons(handoffs) {
  const max = handoffs.reduce((sum, { count }) => sum + count, 0);
  const row = ({ reason, count }) =>
    h(
      "li",
      {},
      h("span", {}, term("reason", reason)),
      h("strong", {}, number(count)),
      h("progress", { max, value: count, "aria-hidden": "true" }),
    );
  return h("ul", { class: "reasons" }, handoffs.map(row));
}
