// Telling the person why a call failed.

import { ApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { whenChanged } from "./updating.js";

/** An alert, and `attempt(task)`, which gives what the task does, or else shows its failure there and gives nothing. */
export function problemBox() {
  const element = h("div", { class: "problem", role: "alert" });
  const show = whenChanged((code, message) => fill(element, code && explanation(code, message)));

  async function attempt(task) {
    try {
      const value = await task();
      show();
      return value;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      show(error.code, error.message);
    }
  }

  return { element, attempt };
}

function explanation(code, message) {
  const scope = code === "forbidden" && message.match(/needs the scope (.+)/)?.[1];
  if (scope) return t("problem.scope", { scope });
  if (["unreachable", "unauthenticated", "not_pending", "rate_limited"].includes(code)) return t(`problem.${code}`);
  return t("problem.other", { message, code });
}
