// One conversation of the playground, on screen.

import { badge, button, emptyState, field, fill, form, h, messageBox } from "./dom.js";
import { t, term } from "./language.js";
import { partView, signalView } from "./parts.js";
import { problemBox } from "./problems.js";
import { routingView } from "./routing.js";
import { Turns } from "./turns.js";
import { followingTheEnd, oneAtATime, poll } from "./updating.js";

const LOOK_FOR_THE_RUN_MS = 400;

/** `showRun(id)` draws a run, and gives the element that holds it. */
export function chat({ api, names, channel, user, showRun }) {
  const turns = new Turns(api, channel, user);
  const element = h("div", { class: "slot" });
  const welcome = emptyState(t("chat.empty"), t("chat.emptyHint"));
  const log = h("div", { class: "log", role: "log", tabindex: 0 }, welcome);
  const reading = problemBox();
  const box = messageBox(10_000);

  const say = oneAtATime(element, (text) => {
    welcome.remove();
    for (const spent of log.querySelectorAll("button.answer")) spent.disabled = true;
    box.focus();
    return exchange(turns.message(text));
  });

  function submit() {
    if (!box.value.trim() || element.hasAttribute("data-busy")) return;
    say(box.value);
    box.value = "";
  }

  /** Shows a message, then its routing and its run as soon as they exist, and then its reply. */
  function exchange(message) {
    const trace = h("div", { class: "note trace" });
    const reply = h("div", { class: "reply" });
    const sending = problemBox();
    let isWaiting, isTraced;

    async function look() {
      const turn = await reading.attempt(() => turns.recordOf(message));
      if (turn && !isTraced) {
        isTraced = true;
        const runId = turn.run_id;
        const reveal = () => showRun(runId).scrollIntoView({ block: "nearest" });
        const runButton = runId && button(t("chat.showRun"), reveal, "link");
        followingTheEnd(log, () => fill(trace, routingView(turn, names), runButton));
        if (runId) showRun(runId);
      }
      return turn;
    }

    async function send() {
      [isWaiting, isTraced] = [true, false];
      fill(reply, h("p", { class: "bubble typing" }, t("chat.waiting")));
      log.scrollTop = log.scrollHeight;
      poll(reply, async () => (isWaiting && (await look()) === null ? LOOK_FOR_THE_RUN_MS : null));
      const answer = await sending.attempt(() => turns.send(message));
      isWaiting = false;
      if (!isTraced) await look();
      const mayRetry = !answer || answer.error?.retryable;
      followingTheEnd(log, () => fill(reply, answer && replyView(answer), mayRetry && retryButton()));
    }

    function retryButton() {
      const retry = () => {
        box.focus();
        return send();
      };
      return button(t("chat.retry"), oneAtATime(element, retry), "answer");
    }

    log.append(h("p", { class: "bubble own" }, message.text), trace, sending.element, reply);
    return send();
  }

  function replyView({ status, outputs, signals = [], error }) {
    const isSilent = status === "completed" && !outputs.length && !signals.length;
    const cause = error && `${error.message ?? ""} (${error.code})`;
    return [
      ...outputs.map((part) => partView(part, say)),
      ...signals.map((signal) => signalView(signal, turns.conversationId)),
      isSilent && h("p", { class: "note" }, t("chat.silence")),
      (error || status === "blocked") && h("p", { class: "note" }, badge(term("turn", status), "bad"), cause),
    ];
  }

  const sendButton = h("button", { class: "primary" }, t("chat.send"));
  const composer = form({ class: "composer" }, submit, field(t("chat.message"), box), sendButton);
  return fill(element, log, reading.element, composer);
}
