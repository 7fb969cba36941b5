// The playground: choosing a channel and who to be, with the chat beside its runs.

import { randomId } from "./api.js";
import { chat } from "./chat.js";
import { badge, button, emptyState, field, fill, form, h } from "./dom.js";
import { t } from "./language.js";
import { recall, remember } from "./memory.js";
import { problemBox } from "./problems.js";
import { runView } from "./run.js";
import { newConversation } from "./turns.js";

export function playground(api, names) {
  const problem = problemBox();
  const element = h("section", { class: "view" }, h("h1", { class: "unseen" }, t("view.playground")), problem.element);

  problem.load(async () => {
    const channels = (await api.list("/ai/channels")).filter((channel) => channel.owner);
    element.append(
      channels.length ? stage(api, names, channels) : emptyState(t("playground.empty"), t("playground.emptyHint")),
    );
  });
  return { element };
}

function stage(api, names, channels) {
  const channelOf = (conversation) => channels.find(({ id }) => id === conversation.channelId);
  let current = recall("playground") ?? newConversation(channels[0].id, newPerson({}));
  if (!channelOf(current)) current = newConversation(channels[0].id, current.user);

  const restart = (user) => {
    current = newConversation(select.value, user);
    show();
  };
  const again = () => restart(current.user);
  const select = h("select", { onchange: again }, channels.map(({ id, name }) => h("option", { value: id }, name)));
  const talk = h("div", { class: "slot" });
  const run = h("div", { class: "slot" });
  const save = () => remember("playground", current);

  // Each conversation draws in elements of its own, so a late answer of an earlier one shows nowhere.
  function show() {
    const slot = h("div", { class: "slot" }, emptyState(t("run.empty"), t("run.emptyHint")));
    const showRun = (id) => fill(slot, runView(api, id, names));
    select.value = current.channelId;
    save();
    fill(run, slot);
    fill(talk, chat({ api, names, channel: channelOf(current), conversation: current, save, showRun }));
  }

  show();
  const bar = h("div", { class: "bar" }, field(t("playground.channel"), select), button(t("playground.new"), again));
  return h(
    "div",
    { class: "columns playground" },
    h("section", { class: "panel" }, bar, personForm(() => current.user, restart), talk),
    h("section", { class: "panel" }, run),
  );
}

/** With a `ref` of their own, they see nothing of the last person's. */
function newPerson({ name = "", phone = "", email = "" }) {
  return { ref: `usr_console_${randomId().slice(0, 12)}`, name, phone, email };
}

/** `user()` is who is writing now. What is typed here counts only once it is sent to `become`. */
function personForm(user, become) {
  const inputs = Object.entries({ name: "text", phone: "tel", email: "email" }).map(([name, type]) =>
    h("input", { name, type, value: user()[name], maxlength: 200, autocomplete: "off" }),
  );
  const state = h("span", { role: "status" });
  const isEdited = () => inputs.some(({ name, value }) => value !== user()[name]);

  function paint() {
    const { name, phone, email } = user();
    const who = [name, phone, email].filter(Boolean).join(" · ");
    fill(state, who && `: ${who}`, isEdited() && [" ", badge(t("person.unused"), "warn")]);
  }

  function submit() {
    if (isEdited()) become(newPerson(Object.fromEntries(inputs.map(({ name, value }) => [name, value]))));
    paint();
  }

  paint();
  return h(
    "details",
    { class: "person", oninput: paint },
    h("summary", {}, t("person.title"), state),
    form(
      {},
      submit,
      h("div", { class: "fields" }, inputs.map((input) => field(t(`person.${input.name}`), input))),
      h("p", { class: "note" }, h("button", {}, t("person.become")), t("person.hint")),
    ),
  );
}
