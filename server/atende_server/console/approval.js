// A pending approval: what the agent would do or say, and the decision on it.

import { button, field, form, h, json } from "./dom.js";
import { t } from "./language.js";

const TIME_TO_NOTICE_MS = 1500;

/** `decide(approval, decision, card)` sends the decision. */
export function approvalView(approval, names, decide, isReplacement) {
  const { kind, draft, writes, agent_id, rule } = approval;
  const isAnswer = kind === "answer";
  const box = h("textarea", { rows: isAnswer ? 4 : 2, maxlength: 20_000 }, isAnswer && draft);
  const shown = box.value;
  // An emptied answer would go out as the agent wrote it.
  box.oninput = () => box.setCustomValidity(isAnswer && !box.value.trim() ? t("approval.blank").data : "");

  // An untouched draft is not sent back, which would flatten its buttons and cards into text.
  const approve = () => {
    const text = box.value !== shown && box.value.trim() ? box.value : undefined;
    decide(approval, { approve: true, text }, card);
  };
  // Never the first box's text, which is written for an approval: the API would say it on a rejection too.
  const refusal = h("textarea", { rows: 2, maxlength: 20_000 });
  const reject = () => decide(approval, { approve: false, text: refusal.value.trim() || undefined }, card);

  const card = form(
    { class: "approval" },
    approve,
    h("h3", {}, t(`approval.${kind}`, { agent: names.agent(agent_id) })),
    rule && h("p", { class: "note" }, t("approval.rule", { rule })),
    writes.map(writeView),
    field(isAnswer ? t("approval.draft") : t("approval.instead"), box),
    rule && field(t("approval.refusal"), refusal),
    h(
      "div",
      { class: "actions" },
      h("button", { class: "primary" }, t("approval.approve")),
      button(t("approval.reject"), reject, "danger"),
    ),
  );
  // Its buttons are where the last one's were, and a click may be on its way to those.
  for (const control of isReplacement ? card.querySelectorAll("button") : []) {
    control.disabled = true;
    setTimeout(() => (control.disabled = false), TIME_TO_NOTICE_MS);
  }
  return card;
}

function writeView({ action, params, summary }) {
  return h("div", {}, summary && h("p", {}, summary), h("h4", {}, action), json(params ?? {}));
}
