// The parts of a message, and the signals of a turn's reply.

import { attachmentView } from "./attachment.js";
import { chartView } from "./chart.js";
import { badge, button, h, json } from "./dom.js";
import { t, term } from "./language.js";

/** A part of a turn's reply, in a bubble. `choose(label)` answers with one of its buttons. */
export function partView(part, choose) {
  return h("div", { class: "bubble" }, replyPart(part, choose));
}

/** What a part of an agent's or an operator's message holds. Without `choose`, its buttons are only shown. */
export function replyPart(part, choose) {
  const choice = ({ label }) => (choose ? button(label, () => choose(label), "answer") : badge(label));
  const buttons = (children) => h("div", { class: "actions" }, children);

  switch (part.type) {
    case "text":
      return words(part.text);
    case "choices":
      return [words(part.text), buttons(part.choices.map(choice))];
    case "card":
      return [
        part.imageUrl && outsideFile(part.imageUrl, "image/*"),
        h("strong", {}, part.title),
        words(part.body),
        buttons((part.actions ?? []).map((action) => (action.url ? link(action.label, action.url) : choice(action)))),
      ];
    case "media":
      return [outsideFile(part.url, part.mediaType), words(part.caption)];
    default:
      return isChart(part.data) ? chartView(part.data) : json(part.data ?? part);
  }
}

/** What a part of a person's message holds. Only files that atende has stored are loaded. */
export function personPart(part, api) {
  const note = (...children) => h("div", { class: "note" }, ...children);

  switch (part.type) {
    case "text":
      return [part.transcript && note(t("part.transcript")), words(part.text)];
    case "media":
      return [
        part.attachmentId ? attachmentView(api, part) : note(term("file", part.kind)),
        part.fault && note(badge(term("fault", part.fault), "warn")),
      ];
    case "location":
      return locationView(part);
    default:
      return note(t("part.unknown"));
  }
}

/** An external agent's data may be anything. */
function isChart(data) {
  const { type, columns, rows } = data ?? {};
  const isRow = (row) => Array.isArray(row) && row.slice(1).every((value) => value === null || Number.isFinite(value));
  return type === "chart" && Array.isArray(columns) && columns.length > 1 && Array.isArray(rows) && rows.every(isRow);
}

function words(text) {
  return text && h("span", { class: "words" }, text);
}

function locationView({ latitude, longitude, name, address }) {
  const map = `https://www.openstreetmap.org/?${new URLSearchParams({ mlat: latitude, mlon: longitude, zoom: 17 })}`;
  return [
    h("strong", {}, name ?? t("part.location")),
    words(address),
    h("div", { class: "note" }, `${latitude}, ${longitude}`, link(t("part.map"), map)),
  ];
}

/** The link is also what is left if the file does not load. */
function outsideFile(src, type) {
  const kind = /^https:\/\//i.test(src) && type.split("/")[0];
  const onerror = (event) => event.target.remove();
  return [
    kind === "image" && h("img", { src, alt: "", loading: "lazy", onerror }),
    ["audio", "video"].includes(kind) && h(kind, { src, controls: true, preload: "none", onerror }),
    h("div", { class: "note" }, link(kind === "image" ? t("part.picture") : t("part.media", { type }), src)),
  ];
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
