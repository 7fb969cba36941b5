// A conversation's approvals: what the agent would do or say, and the decision on it.

import { nullIfGone } from "./api.js";
import { button, field, fill, form, h, json } from "./dom.js";
import { reasonText } from "./history.js";
import { t } from "./language.js";
import { recall, remember, setValue } from "./memory.js";
import { replyPart } from "./parts.js";
import { keyedList, oneAtATime, whenChanged } from "./updating.js";

const TIME_TO_NOTICE_MS = 1500;

/**
 * Shows those that are pending, those that are being carried out, and any that ended while the operator was editing it.
 * `act(url, body)` posts and tells whether it worked. `replyBox` takes an edit that has no draft left to go to,
 * and `title` takes the focus from a card that leaves.
 */
export function approvalList({ api, names, memoryName, act, replyBox, title }) {
  const element = h("div", { "aria-live": "polite" });
  const edits = recall(memoryName, {});
  const decided = new Set();
  let approvals = [];

  function keepEdit(id, text) {
    if (text) edits[id] = text;
    else delete edits[id];
    remember(memoryName, Object.keys(edits).length ? edits : null);
  }

  async function decide(id, decision) {
    if (!(await act(`/ai/approvals/${id}/decision`, decision))) return false;
    if (element.contains(document.activeElement)) title.focus();
    decided.add(id);
    keepEdit(id);
    return true;
  }

  function discard(id) {
    keepEdit(id);
    paint();
    title.focus();
  }

  function reuse(id) {
    const draft = element.querySelector('[data-state="pending"][data-kind="answer"] textarea');
    const box = draft ?? replyBox;
    setValue(box, [!draft && box.value, edits[id]].filter(Boolean).join("\n"));
    discard(id);
    box.focus();
  }

  function stateOf({ id, status, outcome }) {
    if (status === "pending") return "pending";
    if (id in edits) return "outdated";
    return status === "approved" && !outcome ? "working" : null;
  }

  const show = keyedList(element, (approval) => {
    const actions = { keepEdit, decide, discard, reuse };
    return approvalView(approval, names, edits[approval.id], actions, element.hasChildNodes());
  });
  const paint = () => show(approvals.map((each) => ({ ...each, state: stateOf(each) })).filter(({ state }) => state));

  async function read(waitingIds) {
    const ids = new Set([...Object.keys(edits), ...decided, ...waitingIds]);
    const found = await Promise.all([...ids].map((id) => api.get(`/ai/approvals/${id}`).catch(nullIfGone)));
    // By age, so that a card does not move when it is edited.
    approvals = found.filter(Boolean).sort((a, b) => a.created_at.localeCompare(b.created_at));
    for (const approval of approvals) {
      const { id, text } = approval;
      if (text && text.trim() === edits[id]?.trim()) keepEdit(id); // It arrived, though its answer was lost.
      if (!stateOf(approval)) decided.delete(id);
    }
  }

  return { element, read, paint };
}

function approvalView(approval, names, edit, { keepEdit, decide, discard, reuse }, isReplacement) {
  const { id, kind, words, parts, writes, agent_id, rule, run_id } = approval;
  const isAnswer = kind === "answer";
  const box = h("textarea", { rows: isAnswer ? 4 : 2, maxlength: 20_000 }, isAnswer && words);
  const shown = box.value;
  box.value = edit ?? shown;
  const edited = () => (box.value !== shown && box.value.trim() ? box.value : undefined);
  box.oninput = () => {
    // An emptied answer would go out as the agent wrote it.
    box.setCustomValidity(shown && !box.value.trim() ? t("approval.blank").data : "");
    keepEdit(id, edited());
  };
  // Never the first box's text, which is written for an approval: the API would say it on a rejection too.
  const refusal = h("textarea", { rows: 2, maxlength: 20_000 });
  const reject = () => send({ approve: false, text: refusal.value.trim() || undefined });

  /** What is shown only in one of the card's states. */
  const only = (state, ...children) => h("div", { "data-only": state }, ...children);
  const actions = (...buttons) => h("div", { class: "actions" }, buttons);
  const failure = h("p", { class: "note" });
  // The box holds the words of the texts and of the choices.
  const extras = parts.filter(({ type }) => type !== "text").map((part) => replyPart({ ...part, text: undefined }));
  const card = form(
    { class: "approval", "data-kind": kind },
    () => card.dataset.state === "pending" && send({ approve: true, text: edited() }),
    only(
      "pending",
      h("h3", {}, t(`approval.${kind}`, { agent: names.agent(agent_id) })),
      rule && h("p", { class: "note" }, t("approval.rule", { rule })),
      writes.map(writeView),
    ),
    only("outdated", h("h3", {}, t("approval.outdated")), h("p", { class: "note" }, t("approval.outdatedHint"))),
    only("working", h("h3", {}, t("approval.working")), failure),
    field(isAnswer ? t("approval.draft") : t("approval.instead"), box),
    only(
      "pending",
      isAnswer && extras.map((extra) => h("div", { class: "bubble" }, extra)),
      rule && field(t("approval.refusal"), refusal),
      actions(
        h("button", { class: "primary" }, t("approval.approve")),
        button(t("approval.reject"), reject, "danger"),
        run_id && h("a", { href: `#run/${run_id}`, class: "hint" }, t("chat.showRun")),
      ),
    ),
    only(
      "outdated",
      actions(
        button(t("approval.reuse"), () => reuse(id)),
        button(t("approval.discard"), () => discard(id)),
      ),
    ),
  );
  const send = oneAtATime(card, async (decision) => {
    if (await decide(id, decision)) card.hidden = true; // Until the server says what became of it.
  });

  // Buttons have just come where others were, and a click may be on its way to those.
  function holdButtons() {
    for (const control of card.querySelectorAll("button")) {
      control.disabled = true;
      setTimeout(() => (control.disabled = false), TIME_TO_NOTICE_MS);
    }
  }

  const paint = whenChanged((state, why) => {
    if (state === "outdated" && card.dataset.state) holdButtons();
    card.hidden = false;
    card.dataset.state = state;
    for (const part of card.querySelectorAll("[data-only]")) part.hidden = part.dataset.only !== state;
    box.parentElement.hidden = state === "working";
    fill(failure, why && t("approval.retrying", { cause: reasonText(why) }));
  });

  if (isReplacement) holdButtons();
  // While a decision is on its way, only its own answer says what became of it.
  return { element: card, update: ({ state, failure }) => card.hasAttribute("data-busy") || paint(state, failure) };
}

function writeView({ action, params, summary }) {
  return h("div", {}, summary && h("p", {}, summary), h("h4", {}, action), json(params ?? {}));
}
