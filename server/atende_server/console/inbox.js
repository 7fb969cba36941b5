// The inbox: the list of conversations, beside the one that is open.

import { ApiError } from "./api.js";
import { conversationView, standingBadges, titleOf } from "./conversation.js";
import { badge, button, emptyState, fill, h } from "./dom.js";
import { moment, number, t } from "./language.js";
import { remembering } from "./memory.js";
import { problemBox } from "./problems.js";
import { keyedList, poll, whenChanged } from "./updating.js";

const REFRESH_MS = 3000;
const SLOW_REFRESH_MS = 15_000;
const TYPING_PAUSE_MS = 250;
const PAGE_SIZE = 25;

export function inbox(api, names) {
  const list = conversationList(api, names);
  const welcome = emptyState(t("inbox.choose"), t("inbox.chooseHint"));
  const reader = h("section", { class: "panel reader" }, welcome);
  const columns = h("div", { class: "columns inbox" }, list.element, reader);
  const views = new Map();
  let current;

  // Each conversation has elements of its own, so neither its answers nor its draft can show in another.
  function open(id) {
    for (const [other, view] of views) {
      if (other === current && other !== id) view.leave();
      view.element.hidden = other !== id;
      if (other === id || view.hasWork()) continue;
      view.element.remove();
      views.delete(other);
    }
    if (id && !views.has(id)) {
      views.set(id, conversationView(api, names, id, list.refresh));
      reader.append(views.get(id).element);
    }
    welcome.hidden = columns.toggleAttribute("data-reading", Boolean(id));
    list.mark(id);
    if (id) views.get(id).focus();
    else if (document.activeElement === document.body) list.linkTo(current)?.focus();
    current = id;
  }

  const heading = h("h1", { class: "unseen" }, t("view.inbox"));
  return { element: h("section", { class: "view" }, heading, channelFaults(api), columns), open };
}

/** A warning for each channel whose connector has stopped working. A key that may not read channels gets none. */
function channelFaults(api) {
  const element = h("div", { class: "faults", role: "status" });
  const warning = ([channel, { reason, at }]) =>
    h("p", { class: "problem" }, t("inbox.fault", { channel, time: moment(at), reason }));
  const paint = whenChanged((faults) => fill(element, faults.map(warning)));

  poll(element, async () => {
    try {
      const channels = await api.list("/ai/channels");
      paint(channels.filter((channel) => channel.last_fault).map(({ name, last_fault }) => [name, last_fault]));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (error.code === "forbidden") return null;
    }
    return SLOW_REFRESH_MS;
  });
  return element;
}

function conversationList(api, names) {
  const rows = h("ul", { class: "conversations" });
  const empty = h("div");
  const problem = problemBox();
  const filter = remembering("inbox.filter", h("input", { type: "checkbox", onchange: () => load(1) }));
  const search = remembering("inbox.search", h("input", { type: "search" }));
  const count = h("span", { role: "status" });
  const more = button(t("inbox.more"), () => load(pageCount + 1), "more");
  const element = h(
    "section",
    { class: "panel list" },
    h(
      "div",
      { class: "bar finding" },
      h("label", { class: "field" }, h("span", {}, t("inbox.search")), search),
      h("label", { class: "filter" }, filter, t("inbox.filter")),
      count,
    ),
    problem.element,
    h("div", { class: "scroller" }, rows, empty, more),
  );
  let pageCount = 1;
  let marked, typing;
  more.hidden = true;
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => load(1), TYPING_PAUSE_MS);
  };

  const linkTo = (id) => rows.querySelector(`[href="#inbox/${id}"]`);
  const showRows = keyedList(rows, ({ id }) => conversationRow(id, names));
  const paintEmpty = whenChanged((key) => fill(empty, key && emptyState(t(key), t(`${key}Hint`))));
  const paintCount = whenChanged((waiting) =>
    fill(count, waiting > 0 && badge(t("inbox.waiting", { count: number(waiting) }), "warn")),
  );

  const refresh = poll(element, async () => {
    const [q, needs_person] = [search.value.trim(), filter.checked];
    const order_by = needs_person ? "waiting_since" : "last_message_at";
    const query = { page_size: PAGE_SIZE, q, needs_person, order_by };
    const pages = await problem.attempt(() => api.pages("/ai/conversations", query, pageCount));
    if (pages && needs_person === filter.checked && q === search.value.trim()) {
      showRows(pages.flatMap((page) => page.data));
      paintEmpty(!rows.children.length && (q ? "inbox.noMatch" : needs_person ? "inbox.nobodyWaits" : "inbox.empty"));
      paintCount(pages[0].waiting_count);
      more.hidden = !pages.at(-1).next_page_token;
      mark(marked);
    }
    return pages && q ? SLOW_REFRESH_MS : REFRESH_MS;
  });

  function load(count) {
    pageCount = count;
    refresh();
  }

  function mark(id) {
    marked = id;
    for (const link of rows.querySelectorAll("a")) link.ariaCurrent = link.hash === `#inbox/${id}` ? "true" : null;
  }

  return { element, refresh, mark, linkTo };
}

function conversationRow(id, names) {
  const link = h("a", { href: `#inbox/${id}` });
  const update = whenChanged((conversation) => {
    const { channel_id, user_name, phone, last_message, created_at, waiting_since } = conversation;
    const badges = standingBadges(conversation);
    link.classList.toggle("waiting", badges.length > 0);
    fill(
      link,
      h("strong", {}, titleOf(conversation)),
      h("span", { class: "hint" }, moment(last_message?.created_at ?? created_at)),
      h("span", { class: "preview" }, last_message?.text),
      h("span", { class: "note" }, [names.channel(channel_id), user_name && phone].filter(Boolean).join(" · "), badges),
      waiting_since && h("span", { class: "note" }, t("inbox.waitingSince", { time: moment(waiting_since) })),
    );
  });
  return { element: h("li", {}, link), update };
}
