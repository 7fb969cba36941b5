// A conversation's history: its messages, and the lines for what happened among them.

import { badge, fill, h } from "./dom.js";
import { moment, t, term } from "./language.js";
import { personPart, replyPart } from "./parts.js";
import { keyedList, whenChanged } from "./updating.js";

const PAGE_SIZE = 50;
const DELIVERY_TONES = { failed: "bad", unknown: "warn", pending: "warn" };

/** What has been shown stays, so that a new message never takes away one that is being read. */
export function history(api, path) {
  const element = h("div", { class: "messages", role: "log" });
  const show = keyedList(element, (entry) => (entry.role ? messageView(entry, api) : eventView(entry, api)));
  const page = (page_token = "") => api.get(path, { page_size: PAGE_SIZE, page_token });
  let entries = [];
  let earlierToken;

  /** Reads back as far as what is already known, and gives the conversation. */
  async function readNewest() {
    const known = new Set(entries.map(({ id }) => id));
    const pages = [await page()];
    const leavesAGap = ({ messages, next_page_token }) => next_page_token && !messages.some(({ id }) => known.has(id));
    while (known.size && leavesAGap(pages[0])) pages.unshift(await page(pages[0].next_page_token));
    if (!known.size || !pages[0].next_page_token) [entries, earlierToken] = [[], pages[0].next_page_token];
    entries = joined(entries, pages.flatMap(inOrder));
    return pages.at(-1);
  }

  async function readEarlier() {
    const earlier = await page(earlierToken);
    [entries, earlierToken] = [joined(inOrder(earlier), entries), earlier.next_page_token];
  }

  return { element, readNewest, readEarlier, hasEarlier: () => Boolean(earlierToken), paint: () => show(entries) };
}

function joined(older, newer) {
  const ids = new Set(newer.map(({ id }) => id));
  return [...older.filter(({ id }) => !ids.has(id)), ...newer];
}

function inOrder({ messages, events }) {
  const after = (id) => events.filter((event) => event.after_message_id === id);
  return [...after(undefined), ...messages.flatMap((message) => [message, ...after(message.id)])];
}

function messageView({ role, author, text, parts, run_id, created_at }, api) {
  const isOwn = role !== "user";
  const all = parts.length ? parts : [{ type: "text", text }];
  const state = h("div", { class: "note delivery" });
  const element = h(
    "div",
    { class: isOwn ? "bubble own" : "bubble", "data-author": author },
    all.map((part) => (isOwn ? replyPart(part) : personPart(part, api))),
    h(
      "small",
      {},
      h("b", {}, term("role", author)),
      " · ",
      moment(created_at),
      isOwn && run_id && [" · ", h("a", { href: `#run/${run_id}` }, t("chat.showRun"))],
    ),
    state,
  );
  const paint = whenChanged((delivery, reason) => {
    element.dataset.delivery = delivery ?? "";
    fill(state, delivery && badge(term("delivery", delivery), DELIVERY_TONES[delivery]), reason && reasonText(reason));
  });
  return { element, update: ({ delivery, delivery_reason }) => paint(delivery, delivery_reason) };
}

function eventView({ type, created_at, approval_id }, api) {
  const element = h("div", { class: "event" });
  const paint = whenChanged(async (reason) => {
    const wentWrong = type === "approval" && reason;
    element.dataset.tone = wentWrong ? "bad" : "";
    fill(
      element,
      h("strong", {}, wentWrong ? term("decided", reason) : term("event", type)),
      " · ",
      moment(created_at),
      !wentWrong && reason && h("p", {}, reasonText(reason)),
    );
    if (!wentWrong) return;
    // The line already says what matters, so it can do without these.
    const { failure, text } = (await api.get(`/ai/approvals/${approval_id}`).catch(() => null)) ?? {};
    if (failure) element.append(h("p", {}, t("decided.cause", { cause: reasonText(failure) })));
    if (text) element.append(h("p", {}, t("decided.unsaid", { text })));
  });
  return { element, update: ({ reason }) => void paint(reason) };
}

/** A reason is one of atende's own, an error's code, or the words of an agent or a platform. */
export function reasonText(reason) {
  const known = term("reason", reason);
  return known === reason ? term("problem", reason) : known;
}
