// The frame around the views, and which of them the address shows: `#VIEW` or `#VIEW/ID`.

import { button, h } from "./dom.js";
import { switchLanguage, t } from "./language.js";
import { loadNames } from "./names.js";
import { problemBox } from "./problems.js";
import { endSession } from "./session.js";

export function signedOutShell(content) {
  return [header(null, h("span", { class: "customer" })), h("main", {}, content)];
}

/** A view is `view(api, names)`, which gives `{element, open?(id)}`. Once made it stays, and so does its text. */
export function shell(api, views) {
  const link = (name) => h("a", { href: `#${name}` }, t(`view.${name}`));
  const tabbed = Object.keys(views).filter((name) => !views[name].hasNoTab);
  const tabs = new Map(tabbed.map((name) => [name, link(name)]));
  const made = new Map();
  const customer = h("span", { class: "customer" });
  const problem = problemBox();
  const main = h("main", {}, problem.element);

  function show(names) {
    const [, wanted, id] = location.hash.match(/^#(\w+)(?:\/([\w-]+))?$/) ?? [];
    const [current] = Object.hasOwn(views, wanted) ? [wanted] : tabbed;
    if (!made.has(current)) {
      made.set(current, views[current](api, names));
      main.append(made.get(current).element);
    }
    for (const [name, tab] of tabs) tab.ariaCurrent = name === current ? "page" : null;
    for (const [name, view] of made) view.element.hidden = name !== current;
    made.get(current).open?.(id);
  }

  problem.load(async () => {
    const names = await loadNames(api);
    problem.element.remove();
    customer.append(names.customer);
    addEventListener("hashchange", () => show(names));
    show(names);
  });
  return [header(h("nav", {}, ...tabs.values()), customer, button(t("signOut"), endSession, "quiet")), main];
}

function header(tabs, customer, signOut) {
  return h(
    "header",
    { class: "top" },
    h("span", { class: "brand" }, h("img", { src: "/console/icon.svg", alt: "" }), "atende"),
    tabs,
    customer,
    button(t("otherLanguage"), switchLanguage, "quiet"),
    signOut,
  );
}
