// What a router made of a message.

import { badge, h } from "./dom.js";
import { percent, term } from "./language.js";

/** What a classifier answers when no intent fits. Its confidence is then in that. */
export const NO_INTENT = "none";

const TONES = {
  classified: "good",
  reclassified: "good",
  fallback: "warn",
  no_match: "warn",
  classifier_failed: "bad",
};

export function outcomeBadge(outcome) {
  return badge(term("outcome", outcome), TONES[outcome]);
}

/** In one line, for a turn. One on a channel with no router has only its agent. */
export function routingView({ outcome, agent_id, intent_name, confidence }, names) {
  return [
    agent_id && h("strong", {}, `→ ${names.agent(agent_id)}`),
    outcome && outcomeBadge(outcome),
    intent_name && intent_name !== NO_INTENT &&
      h("span", {}, intent_name, confidence != null && [" · ", percent(confidence)]),
  ];
}
