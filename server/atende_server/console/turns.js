// One conversation of the playground, on the wire.

import { randomId } from "./api.js";

const PLATFORMS = ["whatsapp", "facebook", "instagram", "web", "email", "sms"];
const LONGEST_DEADLINE_MS = 120_000;

/** Plain data, so that it can be remembered. It gets its `id` once the server has been seen to have it. */
export function newConversation(channelId, user) {
  return { key: `console:${randomId().slice(0, 12)}`, channelId, user, messages: [] };
}

/** However often a message is sent, it keeps its `inputId`, so the server does its work once. */
export function newMessage(text) {
  return { text, inputId: `inp_${randomId()}` };
}

export function takeTurn(api, { id, kind }, { key, user }, { text, inputId }) {
  return api.post(`/turns/${id}`, {
    turnId: `trn_${randomId()}`,
    inputId,
    conversation: { key, channel: PLATFORMS.includes(kind) ? kind : "other" },
    user,
    input: { parts: [{ type: "text", text }] },
    deadlineMs: LONGEST_DEADLINE_MS,
    trace: { executionId: key },
    interaction: "multi_turn",
  });
}

/** The message's routing and run, which the server stores as the run starts. Null until then. */
export async function findTurn(api, conversation, { inputId }) {
  conversation.id ??= (await api.get("/ai/conversations", { key: conversation.key })).data[0]?.id;
  if (!conversation.id) return null;
  const { turns } = await api.get(`/ai/conversations/${conversation.id}`, { page_size: 5 });
  return turns.find((turn) => turn.input_id === inputId) ?? null;
}
