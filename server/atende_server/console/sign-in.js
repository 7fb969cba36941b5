// Signing in with a customer's key, or as the admin, who then chooses a customer.

import { Api, ApiError } from "./api.js";
import { emptyState, field, fill, form, h } from "./dom.js";
import { t } from "./language.js";
import { problemBox } from "./problems.js";
import { startSession } from "./session.js";
import { oneAtATime } from "./updating.js";

/** `refusal` is the error that ended the last session, if one did. */
export function signIn(refusal) {
  const card = h("section", { class: "panel sign-in" });
  const problem = problemBox();
  const key = h("input", { type: "password", autocomplete: "off", "aria-describedby": "key-hint" });
  if (refusal) problem.show(refusal.code);

  async function check() {
    const token = key.value.trim();
    if (/[^ -~]/.test(token)) throw new ApiError({ code: "unauthenticated" }); // No header could carry it.
    const customers = await customersOfTheAdmin(token);
    if (!customers) return startSession({ token });
    if (!customers.length) return fill(card, emptyState(t("signIn.noCustomers"), t("signIn.noCustomersHint")));
    fill(card, customerForm(token, customers)).querySelector("select").focus();
  }

  return fill(
    card,
    form(
      {},
      oneAtATime(card, () => problem.attempt(check)),
      h("h1", {}, t("signIn.title")),
      field(t("signIn.key"), key),
      h("p", { id: "key-hint", class: "hint" }, t("signIn.hint")),
      problem.element,
      h("button", { class: "primary" }, t("signIn.submit")),
    ),
  );
}

/** Null for a customer's key, which is valid but may not list them. */
async function customersOfTheAdmin(token) {
  try {
    return await new Api({ token }).list("/ai/customers");
  } catch (error) {
    if (token && error.code === "forbidden") return null;
    throw error;
  }
}

function customerForm(token, customers) {
  const select = h("select", {}, customers.map(({ id, name }) => h("option", { value: id }, `${name} (${id})`)));
  const choose = () => startSession({ token, customer: { id: select.value } });
  return form(
    {},
    choose,
    h("h1", {}, t("signIn.choose")),
    field(t("signIn.customer"), select),
    h("button", { class: "primary" }, t("signIn.open")),
  );
}
