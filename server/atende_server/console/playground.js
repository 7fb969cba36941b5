// The playground: choosing a channel and who to be, with the chat beside its runs.

import { randomId } from "./api.js";
import { chat } from "./chat.js";
import { button, emptyState, field, fill, h } from "./dom.js";
import { t } from "./language.js";
import { problemBox } from "./problems.js";
import { runView } from "./run.js";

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
  const select = h("select", { onchange: restart }, channels.map(({ id, name }) => h("option", { value: id }, name)));
  const person = personForm(restart);
  const talk = h("div", { class: "slot" });
  const run = h("div", { class: "slot" });

  // Each conversation draws in elements of its own, so a late answer of an earlier one shows nowhere.
  function restart() {
    const slot = h("div", { class: "slot" }, emptyState(t("run.empty"), t("run.emptyHint")));
    const showRun = (id) => fill(slot, runView(api, id, names));
    fill(run, slot);
    fill(talk, chat({ api, names, channel: channels[select.selectedIndex], user: person.user(), showRun }));
  }

  restart();
  const bar = h("div", { class: "bar" }, field(t("playground.channel"), select), button(t("playground.new"), restart));
  return h(
    "div",
    { class: "columns playground" },
    h("section", { class: "panel" }, bar, person.element, talk),
    h("section", { class: "panel" }, run),
  );
}

/** Any change makes another person, with a `ref` of their own, who sees nothing of the last one's. */
function personForm(changed) {
  const inputs = Object.entries({ name: "text", phone: "tel", email: "email" }).map(([name, type]) =>
    h("input", { name, type, maxlength: 200, autocomplete: "off" }),
  );
  const newRef = () => `usr_console_${randomId().slice(0, 12)}`;
  let ref = newRef();
  const oninput = () => {
    ref = newRef();
    changed();
  };
  const element = h(
    "details",
    { class: "person", oninput },
    h("summary", {}, t("person.title")),
    h("div", { class: "fields" }, inputs.map((input) => field(t(`person.${input.name}`), input))),
    h("p", { class: "hint" }, t("person.hint")),
  );
  return { element, user: () => ({ ref, ...Object.fromEntries(inputs.map(({ name, value }) => [name, value])) }) };
}
