// One conversation of the inbox: its messages, and what a person can do in it.

import { nullIfGone, randomId } from "./api.js";
import { approvalView } from "./approval.js";
import { badge, button, emptyState, field, fill, form, h, messageBox } from "./dom.js";
import { moment, t, term } from "./language.js";
import { problemBox } from "./problems.js";
import { followingTheEnd, keyedList, oneAtATime, poll, whenChanged } from "./updating.js";

const REFRESH_MS = 2000;
const PAGE_SIZE = 50;

export function titleOf({ user_name, key }) {
  return user_name ?? key;
}

/** Why it needs a person. None if it does not. */
export function standingBadges({ status, approval_id, person_requested_at }) {
  return [
    status !== "with_agent" && badge(term("standing", status), status === "taken_over" ? "info" : "warn"),
    status === "with_agent" && person_requested_at && badge(t("standing.waiting"), "warn"),
    approval_id && badge(t("signal.approval"), "warn"),
  ].filter(Boolean);
}

/** `changed` is called after anything that the person does. */
export function conversationView(api, names, id, changed) {
  const path = `/ai/conversations/${id}`;
  const element = h("div", { class: "slot" });
  const [reading, acting] = [problemBox(), problemBox()];
  const title = h("h2", { tabindex: -1 }, t("loading"));
  const standing = h("p", { class: "note", role: "status" });
  const messages = h("div", { class: "messages", role: "log" });
  const approvals = h("div", { "aria-live": "polite" });
  const box = messageBox(20_000);
  const hint = h("p", { class: "hint" });
  let pageCount = 1;
  let pagesShown = 1;
  /** The reply that may not have arrived. It keeps its key until it has, or the person gives it up. */
  let unconfirmed;
  box.oninput = () => {
    if (!box.value) unconfirmed = undefined;
  };

  /** Posts, and on success calls `done`. Either way, the screen then shows what the server has. */
  const act = oneAtATime(element, async (url, body, done) => {
    if (await acting.attempt(() => api.post(url, body))) done();
    refresh();
    changed();
  });

  function decide(approval, decision, card) {
    return act(`/ai/approvals/${approval.id}/decision`, decision, () => {
      if (card.contains(document.activeElement)) title.focus();
      card.hidden = true;
    });
  }

  function reply() {
    const text = box.value;
    if (!text.trim() || element.hasAttribute("data-busy")) return;
    if (unconfirmed?.text !== text) unconfirmed = { text, request_key: randomId() };
    act(`${path}/messages`, unconfirmed, () => {
      unconfirmed = undefined;
      if (box.value.startsWith(text)) box.value = box.value.slice(text.length); // What was typed meanwhile stays.
      log.scrollTop = log.scrollHeight;
    });
  }

  function showEarlier() {
    pageCount += 1;
    log.focus();
    refresh();
  }

  const takeOver = button(t("conversation.takeOver"), () => act(`${path}/takeover`, {}, () => box.focus()));
  const release = button(t("conversation.release"), () => act(`${path}/release`, {}, () => title.focus()));
  const earlier = button(t("conversation.earlier"), showEarlier, "more");
  const log = h("div", { class: "log", tabindex: 0 }, earlier, messages, approvals);
  const send = h("button", { class: "primary" }, t("chat.send"));
  const composer = form({ class: "composer" }, reply, field(t("conversation.reply"), box), send, hint);
  for (const control of [takeOver, release, earlier, composer]) control.hidden = true;

  const showMessages = keyedList(messages, (message) => ({ element: messageView(message) }));
  const showApprovals = keyedList(approvals, (approval) => ({
    element: approvalView(approval, names, decide, approvals.hasChildNodes()),
  }));
  const paintStanding = whenChanged((conversation) => {
    const { channel_id, status, handoff_until, person_requested_at } = conversation;
    const badges = standingBadges(conversation);
    fill(title, titleOf(conversation));
    fill(
      standing,
      channel_id ? names.channel(channel_id) : t("conversation.noChannel"),
      channel_id && (badges.length ? badges : badge(t("standing.with_agent"))),
      handoff_until && h("span", {}, t("conversation.until", { time: moment(handoff_until) })),
      !handoff_until &&
        person_requested_at &&
        h("span", {}, t("conversation.since", { time: moment(person_requested_at) })),
    );
    fill(hint, status === "with_agent" && t("conversation.replySilences"));
    composer.hidden = !channel_id;
    takeOver.hidden = !channel_id || status === "taken_over";
    release.hidden = status === "with_agent" && !person_requested_at;
  });

  /** Gives null once there is no such conversation. */
  async function read() {
    const pages = await api.pages(path, { page_size: PAGE_SIZE }, pageCount).catch(nullIfGone);
    if (!pages) return null;
    const { user_name, key, channel_id, status, handoff_until, person_requested_at, approval_id, approval_ids } = pages[0];
    const waiting = await Promise.all(approval_ids.map((each) => api.get(`/ai/approvals/${each}`).catch(nullIfGone)));
    const [focused, fromTheEnd] = [document.activeElement, log.scrollHeight - log.scrollTop];
    followingTheEnd(log, () => {
      paintStanding({ user_name, key, channel_id, status, handoff_until, person_requested_at, approval_id });
      earlier.hidden = !pages.at(-1).next_page_token;
      showMessages(pages.toReversed().flatMap((page) => page.messages));
      showApprovals(waiting.filter((approval) => approval?.status === "pending"));
    });
    if (pages.length > pagesShown) log.scrollTop = log.scrollHeight - fromTheEnd;
    pagesShown = pages.length;
    if (!focused.isConnected) title.focus();
  }

  const refresh = poll(element, async () => {
    if ((await reading.attempt(read)) !== null) return REFRESH_MS;
    fill(element, emptyState(t("conversation.gone"), [t("conversation.goneHint"), back]));
    return null;
  });

  const back = h("a", { href: "#inbox", class: "back" }, t("conversation.back"));
  const controls = h("div", { class: "actions" }, takeOver, release);
  const head = h("div", { class: "bar" }, back, h("div", { class: "heading" }, title, standing), controls);
  const isEdited = ({ value, defaultValue }) => value !== defaultValue;
  return {
    element: fill(element, head, reading.element, log, acting.element, composer),
    focus: () => title.focus(),
    hasWork: () => element.hasAttribute("data-busy") || [...element.querySelectorAll("textarea")].some(isEdited),
  };
}

function messageView({ role, author, text, created_at }) {
  const byline = h("small", {}, term("role", author), " · ", moment(created_at));
  return h("div", { class: role === "user" ? "bubble" : "bubble own" }, h("span", {}, text), byline);
}
