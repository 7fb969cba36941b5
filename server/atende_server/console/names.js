// The names of a customer's channels and agents.

import { ApiError } from "./api.js";

/** Gives `{channel(id), agent(id)}`. A key that may not read them gets the ids, and can still do its own work. */
export async function loadNames(api) {
  const [channels, agents] = await Promise.all(["/ai/channels", "/ai/agents"].map((path) => byId(api, path)));
  return {
    channel: (id) => channels.get(id)?.name ?? id,
    agent: (id) => agents.get(id)?.config.name ?? id,
  };
}

async function byId(api, path) {
  try {
    return new Map((await api.list(path)).map((each) => [each.id, each]));
  } catch (error) {
    if (error instanceof ApiError) return new Map();
    throw error;
  }
}
