// The questions that the agents could not answer, each with a form that makes a public document of its answer.

import { badge, emptyState, field, fill, form, h } from "./dom.js";
import { number, t } from "./language.js";
import { recall, remember } from "./memory.js";
import { problemBox } from "./problems.js";
import { keyedList, oneAtATime, whenChanged } from "./updating.js";

const DRAFTS = "insights.drafts";

/** `changed()` is called once an answer is published. */
export function unansweredView(api, changed) {
  const list = h("ul", { class: "questions" });
  const notice = h("p", { class: "hint", role: "status", tabindex: -1 });
  const footer = h("div");
  const bar = h("div", { class: "bar" }, h("h2", {}, t("unanswered.title")));
  const element = h("section", { class: "panel" }, bar, h("div", { class: "scroller" }, notice, list, footer));
  const paint = keyedList(list, row);
  // A group's id changes with its commonest wording, so one that is being answered is kept as it was.
  const drafts = recall(DRAFTS, {});
  let latest = { groups: [], total: 0 };

  function show(groups, total) {
    latest = { groups, total };
    const begun = Object.values(drafts).map(({ group }) => group);
    paint([...begun.filter(({ id }) => !groups.some((group) => group.id === id)), ...groups]);
    const counts = { shown: number(groups.length), total: number(total) };
    fill(
      footer,
      !list.children.length && emptyState(t("unanswered.empty"), t("unanswered.emptyHint")),
      total > groups.length && h("p", { class: "hint" }, t("unanswered.more", counts)),
    );
  }

  function keep(id, draft) {
    if (draft) drafts[id] = draft;
    else delete drafts[id];
    remember(DRAFTS, drafts);
  }

  function row(group) {
    const { id } = group;
    const about = h("div");
    const title = h("input", { required: true, maxlength: 256, value: drafts[id]?.title ?? group.suggested_title });
    const text = h("textarea", { rows: 3, required: true, maxlength: 10_000 }, drafts[id]?.text);
    const item = h("li");
    const problem = problemBox(item);
    const publish = oneAtATime(item, async () => {
      const answer = { title: title.value, text: text.value };
      if (!(await problem.attempt(() => api.post(`/ai/insights/unanswered/${id}/answer`, answer)))) return;
      keep(id);
      show(latest.groups.filter((each) => each.id !== id), latest.total - 1);
      fill(notice, t("unanswered.published", answer)).focus();
      changed();
    });
    const answering = form(
      { oninput: () => keep(id, text.value && { group, title: title.value, text: text.value }) },
      publish,
      field(t("unanswered.question"), title),
      field(t("unanswered.answer"), text),
      h("p", { class: "hint" }, t("unanswered.public")),
      problem.element,
      h("button", { class: "primary" }, t("unanswered.publish")),
    );
    fill(item, about, h("details", { open: id in drafts }, h("summary", {}, t("unanswered.reply")), answering));
    return { element: item, update: whenChanged((now) => fill(about, groupView(now))) };
  }

  return { element, show };
}

function groupView({ question, count, other_wordings, conversation_ids }) {
  const link = (id, index) => h("a", { href: `#inbox/${id}` }, t("unanswered.conversation", { n: index + 1 }));
  const links = h("p", { class: "note" }, conversation_ids.map(link));
  const times = count === 1 ? t("unanswered.once") : t("unanswered.times", { count: number(count) });
  return [
    h("h3", {}, question, " ", badge(times)),
    other_wordings.length > 0 && h("ul", { class: "hint" }, other_wordings.map((each) => h("li", {}, h("q", {}, each)))),
    conversation_ids.length > 3 ? h("details", {}, h("summary", {}, t("unanswered.conversations")), links) : links,
  ];
}
