// One conversation of the playground, on the wire.

import { randomId } from "./api.js";

const PLATFORMS = ["whatsapp", "facebook", "instagram", "web", "email", "sms"];
const LONGEST_DEADLINE_MS = 120_000;

export class Turns {
  /** Known once the server has been seen to have the conversation. */
  conversationId;
  #key = `console:${randomId().slice(0, 12)}`;
  #api;
  #channel;
  #user;

  constructor(api, channel, user) {
    this.#api = api;
    this.#channel = channel;
    this.#user = user;
  }

  /** However often a message is sent, it keeps its `inputId`, so the server does its work once. */
  message(text) {
    return { text, inputId: `inp_${randomId()}` };
  }

  send({ text, inputId }) {
    const { id, kind } = this.#channel;
    return this.#api.post(`/turns/${id}`, {
      turnId: `trn_${randomId()}`,
      inputId,
      conversation: { key: this.#key, channel: PLATFORMS.includes(kind) ? kind : "other" },
      user: this.#user,
      input: { parts: [{ type: "text", text }] },
      deadlineMs: LONGEST_DEADLINE_MS,
      trace: { executionId: this.#key },
      interaction: "multi_turn",
    });
  }

  /** The message's routing and run, which the server stores as the run starts. Null until then. */
  async recordOf({ inputId }) {
    this.conversationId ??= (await this.#api.get("/ai/conversations", { key: this.#key })).data[0]?.id;
    if (!this.conversationId) return null;
    const { turns } = await this.#api.get(`/ai/conversations/${this.conversationId}`, { page_size: 5 });
    return turns.find((turn) => turn.input_id === inputId) ?? null;
  }
}
