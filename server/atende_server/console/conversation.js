// One conversation of the inbox: who it is with, and what an operator can do in it.

import { nullIfGone, randomId } from "./api.js";
import { approvalList } from "./approval.js";
import { saveFile } from "./attachment.js";
import { badge, button, emptyState, field, fill, form, h, messageBox } from "./dom.js";
import { history, reasonText } from "./history.js";
import { moment, t, term } from "./language.js";
import { recall, remember, remembering, setValue } from "./memory.js";
import { problemBox } from "./problems.js";
import { followingTheEnd, keepTheEndInSight, oneAtATime, poll, whenChanged } from "./updating.js";

const REFRESH_MS = 2000;

export function titleOf({ user_name, phone, key }) {
  return user_name ?? phone ?? key;
}

/** Why it needs a person. None if it does not. */
export function standingBadges({ status, approval_id, person_requested_at }) {
  return [
    status !== "with_agent" && badge(term("standing", status), status === "taken_over" ? "info" : "warn"),
    status === "with_agent" && person_requested_at && badge(t("standing.waiting"), "warn"),
    approval_id && badge(t("signal.approval"), "warn"),
  ].filter(Boolean);
}

/** `changed` is called after anything that the operator does. */
export function conversationView(api, names, id, changed) {
  const path = `/ai/conversations/${id}`;
  const memory = { reply: `inbox.${id}.reply`, unconfirmed: `inbox.${id}.unconfirmed`, edits: `inbox.${id}.edits` };
  const element = h("div", { class: "slot" });
  const [reading, acting] = [problemBox(), problemBox(element)];
  const title = h("h2", { tabindex: -1 }, t("loading"));
  const standing = h("p", { class: "note", role: "status" });
  const box = remembering(memory.reply, messageBox(20_000));
  const hint = h("p", { class: "hint" });
  const past = history(api, path);
  const approvals = approvalList({ api, names, memoryName: memory.edits, act, replyBox: box, title });
  let wantsEarlier = false;

  /** Posts, and tells whether it worked. Either way, the screen then shows what the server has. */
  async function act(url, body) {
    const reply = await acting.attempt(() => api.post(url, body));
    refresh();
    changed();
    return Boolean(reply);
  }

  /** A reply that may not have arrived keeps its key until it has, or until the box is emptied. */
  async function reply() {
    const text = box.value;
    if (!text.trim()) return;
    const unconfirmed = recall(memory.unconfirmed);
    const message = unconfirmed?.text === text ? unconfirmed : { text, request_key: randomId() };
    remember(memory.unconfirmed, message);
    if (!(await act(`${path}/messages`, message))) return;
    remember(memory.unconfirmed);
    if (box.value.startsWith(text)) setValue(box, box.value.slice(text.length)); // What was typed meanwhile stays.
    log.scrollTop = log.scrollHeight;
  }
  box.oninput = () => {
    if (!box.value) remember(memory.unconfirmed);
  };

  async function saveScenario() {
    const scenario = await acting.attempt(() => api.get(`${path}/scenario`));
    if (scenario) saveFile(scenario.yaml, scenario.filename);
  }

  function showEarlier() {
    wantsEarlier = true;
    log.focus();
    refresh();
  }

  // The controls, the reply and each approval are busy by themselves, so a slow one never holds up a takeover.
  const controls = h("div", { class: "actions" });
  const move = oneAtATime(controls, async (to, focused) => (await act(`${path}/${to}`, {})) && focused.focus());
  const takeOver = button(t("conversation.takeOver"), () => move("takeover", box));
  const release = button(t("conversation.release"), () => move("release", title));
  const save = button(t("conversation.saveScenario"), saveScenario, "quiet");
  const earlier = button(t("conversation.earlier"), showEarlier, "more");
  const log = h("div", { class: "log", tabindex: 0 }, earlier, past.element, approvals.element);
  keepTheEndInSight(log);
  const sendButton = h("button", { class: "primary" }, t("chat.send"));
  const composer = form({ class: "composer" }, () => send(), field(t("conversation.reply"), box), sendButton, hint);
  const send = oneAtATime(composer, reply);
  for (const control of [takeOver, release, earlier, composer]) control.hidden = true;

  const paintStanding = whenChanged((conversation) => {
    const { channel_id, user_name, phone, status, handoff_until, handoff_reason, waiting_since } = conversation;
    const badges = standingBadges(conversation);
    fill(title, titleOf(conversation));
    fill(
      standing,
      user_name && phone && h("span", {}, phone),
      channel_id ? names.channel(channel_id) : t("conversation.noChannel"),
      channel_id && (badges.length ? badges : badge(t("standing.with_agent"))),
      handoff_until && h("span", {}, t("conversation.until", { time: moment(handoff_until) })),
      waiting_since && h("span", {}, t("inbox.waitingSince", { time: moment(waiting_since) })),
      handoff_reason && h("span", { class: "why" }, reasonText(handoff_reason)),
    );
    fill(hint, status === "with_agent" && t("conversation.replySilences"));
    composer.hidden = !channel_id;
    takeOver.hidden = !channel_id || status === "taken_over";
    release.hidden = status === "with_agent" && !conversation.person_requested_at;
  });

  async function read() {
    const addsEarlier = wantsEarlier && past.hasEarlier();
    if (addsEarlier) await past.readEarlier();
    if (addsEarlier) wantsEarlier = false;
    const { messages, events, turns, next_page_token, ...conversation } = await past.readNewest();
    await approvals.read(conversation.approval_ids);
    const [focused, fromTheEnd] = [document.activeElement, log.scrollHeight - log.scrollTop];
    followingTheEnd(log, () => {
      paintStanding(conversation);
      earlier.hidden = !past.hasEarlier();
      past.paint();
      approvals.paint();
    });
    if (addsEarlier) log.scrollTop = log.scrollHeight - fromTheEnd;
    if (!focused.isConnected) title.focus();
  }

  const refresh = poll(element, async () => {
    if ((await reading.attempt(() => read().catch(nullIfGone))) !== null) return REFRESH_MS;
    for (const name of Object.values(memory)) remember(name);
    fill(element, emptyState(t("conversation.gone"), [t("conversation.goneHint"), back]));
    return null;
  });

  const back = h("a", { href: "#inbox", class: "back" }, t("conversation.back"));
  const heading = h("div", { class: "heading" }, title, standing);
  const head = h("div", { class: "bar" }, back, heading, fill(controls, takeOver, release, save));
  const isEdited = ({ value, defaultValue }) => value !== defaultValue;
  return {
    element: fill(element, head, reading.element, log, acting.element, composer),
    focus: () => title.focus(),
    leave: acting.clear,
    hasWork: () => element.querySelector("[data-busy]") || [...element.querySelectorAll("textarea")].some(isEdited),
  };
}
