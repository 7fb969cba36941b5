// The inbox: the list of conversations, beside the one that is open.

import { conversationView, standingBadges, titleOf } from "./conversation.js";
import { button, emptyState, fill, h } from "./dom.js";
import { moment, t } from "./language.js";
import { problemBox } from "./problems.js";
import { keyedList, poll, whenChanged } from "./updating.js";

const REFRESH_MS = 3000;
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

  return { element: h("section", { class: "view" }, h("h1", { class: "unseen" }, t("view.inbox")), columns), open };
}

function conversationList(api, names) {
  const rows = h("ul", { class: "conversations" });
  const empty = h("div");
  const problem = problemBox();
  const filter = h("input", { type: "checkbox", onchange: () => load(1) });
  const more = button(t("inbox.more"), () => load(pageCount + 1), "more");
  const element = h(
    "section",
    { class: "panel list" },
    h("label", { class: "bar filter" }, filter, t("inbox.filter")),
    problem.element,
    h("div", { class: "scroller" }, rows, empty, more),
  );
  let pageCount = 1;
  let marked;
  more.hidden = true;

  const linkTo = (id) => rows.querySelector(`[href="#inbox/${id}"]`);
  const showRows = keyedList(rows, ({ id }) => conversationRow(id, names));
  const paintEmpty = whenChanged((isEmpty, isFiltered) => {
    const key = isFiltered ? "inbox.nobodyWaits" : "inbox.empty";
    fill(empty, isEmpty && emptyState(t(key), t(`${key}Hint`)));
  });

  const refresh = poll(element, async () => {
    const query = { page_size: PAGE_SIZE, needs_person: filter.checked, order_by: "last_message_at" };
    const pages = await problem.attempt(() => api.pages("/ai/conversations", query, pageCount));
    if (pages && query.needs_person === filter.checked) {
      showRows(pages.flatMap((page) => page.data));
      paintEmpty(!rows.children.length, filter.checked);
      more.hidden = !pages.at(-1).next_page_token;
      mark(marked);
    }
    return REFRESH_MS;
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
    const { channel_id, last_message, created_at } = conversation;
    const badges = standingBadges(conversation);
    link.classList.toggle("waiting", badges.length > 0);
    fill(
      link,
      h("strong", {}, titleOf(conversation)),
      h("span", { class: "hint" }, moment(last_message?.created_at ?? created_at)),
      h("span", { class: "preview" }, last_message?.text),
      h("span", { class: "note" }, names.channel(channel_id), badges),
    );
  });
  return { element: h("li", {}, link), update };
}
