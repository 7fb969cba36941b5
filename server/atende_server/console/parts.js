// The parts and the signals of a turn's reply.

import { badge, button, h, json } from "./dom.js";
import { t, term } from "./language.js";

/** `choose(label)` answers with one of the part's buttons. A picture is a link, since nothing loads from elsewhere. */
export function partView(part, choose) {
  const choice = ({ label }) => button(label, () => choose(label), "answer");
  const bubble = (...children) => h("div", { class: "bubble" }, ...children);
  const buttons = (children) => h("div", { class: "actions" }, children);

  switch (part.type) {
    case "text":
      return bubble(part.text);
    case "choices":
      return bubble(part.text, buttons(part.choices.map(choice)));
    case "card":
      return bubble(
        h("strong", {}, part.title),
        part.body,
        buttons([
          part.imageUrl && link(t("part.picture"), part.imageUrl),
          ...(part.actions ?? []).map((action) => (action.url ? link(action.label, action.url) : choice(action))),
        ]),
      );
    case "media":
      return bubble(part.caption, buttons([link(t("part.media", { type: part.mediaType }), part.url)]));
    default:
      return bubble(json(part.data ?? part));
  }
}

function link(label, url) {
  const isWeb = /^https?:\/\//i.test(url);
  return isWeb ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, label) : h("span", {}, label);
}

export function signalView({ type, name, reason, variables, data }, conversationId) {
  const isApproval = type === "action_required" && name === "approval";
  const needsAPerson = isApproval || type === "handoff_requested";
  const details = variables ?? data;
  return h(
    "div",
    { class: "note" },
    badge(term("signal", isApproval ? name : type), needsAPerson && "warn"),
    !isApproval && (reason ?? name),
    needsAPerson && conversationId && h("a", { href: `#inbox/${conversationId}` }, t("chat.openInInbox")),
    details && json(details),
  );
}
