// Telling the person why a call failed.

import { ApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { PROBLEM_TEXTS } from "./problem-texts.js";
import { poll, whenChanged } from "./updating.js";

const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 15_000;
// Their sentences cannot say which field or limit it was. The server's own words do, in English.
const WITH_DETAIL = ["invalid", "too_large"];

/**
 * An alert, which shows a failure until a task succeeds or `clear()` is called. For the failures of what a person
 * does, give a `scope`: the alert then also clears when they next type or press a button in that element.
 */
export function problemBox(scope) {
  const element = h("div", { class: "problem", role: "alert" });
  const show = whenChanged((code, message) => fill(element, code && explanation(code, message)));
  const clear = () => show();
  scope?.addEventListener("input", clear, true);
  scope?.addEventListener("click", ({ target }) => target.closest("button") && clear(), true);

  /** Gives what the task does, or else shows its failure and gives nothing. */
  async function attempt(task) {
    try {
      const value = await task();
      clear();
      return value;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      show(error.code, error.message);
    }
  }

  /** Attempts a task that only reads, again and again while its failure may pass and the alert is in the page. */
  function load(task) {
    let wait = FIRST_RETRY_MS / 2;
    poll(element, async () => {
      let mayPass = false;
      await attempt(() =>
        task().catch((error) => {
          mayPass = error.mayPass;
          throw error;
        }),
      );
      return mayPass ? (wait = Math.min(wait * 2, LONGEST_RETRY_MS)) : null;
    });
  }

  return { element, attempt, load, show, clear };
}

/** The sentence for one of the server's error codes, be it of a call, a turn, a run or a step. */
export function explanation(code, message) {
  const scope = code === "forbidden" && message?.match(/needs the scope (.+)/)?.[1];
  if (scope) return t("problem.scope", { scope: scope.replaceAll(" or ", " / ") });
  const isKnown = `problem.${code}` in PROBLEM_TEXTS;
  const detail = (!isKnown || WITH_DETAIL.includes(code)) && message && h("small", { lang: "en" }, ` (${message})`);
  return h("span", {}, isKnown ? t(`problem.${code}`) : t("problem.other", { code }), detail);
}
