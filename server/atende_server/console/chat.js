// One conversation of the playground, on screen.

import { ApiError } from "./api.js";
import { badge, button, emptyState, field, fill, form, h, messageBox } from "./dom.js";
import { reasonText } from "./history.js";
import { t, term } from "./language.js";
import { remembering, setValue } from "./memory.js";
import { partView, signalView } from "./parts.js";
import { explanation, problemBox } from "./problems.js";
import { routingView } from "./routing.js";
import { findTurn, newMessage, takeTurn } from "./turns.js";
import { followingTheEnd, oneAtATime, poll } from "./updating.js";

const LOOK_FOR_THE_RUN_MS = 400;
// A slow model can need several deadlines for one answer. Each try goes on with the same run.
const MOST_DEADLINES = 5;

/**
 * Draws `conversation`, and calls `save()` after each change to it. Each of its messages gets a `turn`, and an `answer`
 * or the `failure` of its call. `showRun(id)` draws a run, and gives the element that holds it.
 */
export function chat({ api, names, channel, conversation, save, showRun }) {
  const { messages } = conversation;
  const element = h("div", { class: "slot" });
  const welcome = emptyState(t("chat.empty"), t("chat.emptyHint"));
  const log = h("div", { class: "log", role: "log", tabindex: 0 }, welcome);
  const reading = problemBox(element);
  const box = remembering("playground.message", messageBox(10_000));

  const say = oneAtATime(element, (text) => {
    messages.push(newMessage(text));
    box.focus();
    return exchange(messages.at(-1)).send();
  });

  function submit() {
    if (!box.value.trim() || element.hasAttribute("data-busy")) return;
    say(box.value);
    setValue(box, "");
  }

  /** Shows a message, then its routing and its run as soon as they exist, and then its reply. */
  function exchange(message) {
    const trace = h("div", { class: "note trace" });
    const reply = h("div", { class: "reply" });
    let isWaiting = false;

    function showTrace() {
      if (!message.turn) return;
      const runId = message.turn.run_id;
      const reveal = () => showRun(runId).scrollIntoView({ block: "nearest" });
      const runButton = runId && button(t("chat.showRun"), reveal, "link");
      followingTheEnd(log, () => fill(trace, routingView(message.turn, names), runButton));
    }

    function showReply() {
      const { answer, failure } = message;
      const problem = failure && h("p", { class: "problem", role: "alert" }, explanation(failure.code, failure.message));
      const mayRetry = !answer || answer.error?.retryable;
      followingTheEnd(log, () => fill(reply, problem, answer && replyView(answer), mayRetry && retryButton()));
    }

    async function look() {
      const turn = await findTurn(api, conversation, message);
      if (turn && !message.turn) {
        message.turn = turn;
        save();
        showTrace();
        if (turn.run_id && message === messages.at(-1)) showRun(turn.run_id);
      }
      return turn;
    }

    async function untilAnswered() {
      for (let tries = 1; ; tries += 1) {
        const answer = await takeTurn(api, channel, conversation, message);
        const mayGoOn = answer.status === "timed_out" && answer.error?.retryable && element.isConnected;
        if (!mayGoOn || tries === MOST_DEADLINES) return answer;
        fill(reply, h("p", { class: "bubble typing" }, t("chat.slow")));
      }
    }

    async function send() {
      isWaiting = true;
      message.turn = message.answer = message.failure = undefined;
      save();
      fill(reply, h("p", { class: "bubble typing" }, t("chat.waiting")));
      log.scrollTop = log.scrollHeight;
      poll(reply, async () => (isWaiting && (await reading.attempt(look)) === null ? LOOK_FOR_THE_RUN_MS : null));
      try {
        message.answer = await untilAnswered();
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        message.failure = { code: error.code, message: error.message };
      }
      isWaiting = false;
      save();
      if (!message.turn && (await reading.attempt(look)) === undefined) reading.load(look);
      showReply();
    }

    function retryButton() {
      const retry = () => {
        box.focus();
        return send();
      };
      return button(t("chat.retry"), oneAtATime(element, retry), "answer");
    }

    welcome.remove();
    for (const spent of log.querySelectorAll("button.answer")) spent.disabled = true;
    log.append(h("p", { class: "bubble own" }, message.text), trace, reply);
    showTrace();
    showReply();
    return { send };
  }

  function replyView({ status, outputs, signals = [], error }) {
    const isSilent = status === "completed" && !outputs.length && !signals.length;
    return [
      ...outputs.map((part) => partView(part, say)),
      ...signals.map(({ reason, ...rest }) =>
        signalView({ ...rest, reason: reason && reasonText(reason) }, conversation.id),
      ),
      isSilent && h("p", { class: "note" }, t("chat.silence")),
      (error || status === "blocked") &&
        h("p", { class: "note" }, badge(term("turn", status), "bad"), error && causeOf(error)),
    ];
  }

  /** Shows what was said before a reload, and sends again a message that the reload cut off. */
  function restore() {
    const latest = messages.map(exchange).at(-1);
    if (!latest) return;
    const { answer, failure } = messages.at(-1);
    const runId = messages.findLast(({ turn }) => turn?.run_id)?.turn.run_id;
    if (runId) showRun(runId);
    if (!answer && (!failure || failure.code === "unreachable")) oneAtATime(element, latest.send)();
    requestAnimationFrame(() => (log.scrollTop = log.scrollHeight));
  }

  restore();
  const sendButton = h("button", { class: "primary" }, t("chat.send"));
  const composer = form({ class: "composer" }, submit, field(t("chat.message"), box), sendButton);
  return fill(element, log, reading.element, composer);
}

/** The turn's contract has one code for any service that fails. The message ends in atende's own, finer code. */
function causeOf({ code, message }) {
  const finer = code === "provider_error" && message?.match(/(?:failed|routed): (\w+)$/)?.[1];
  return explanation(finer || code, message);
}
