// The names of a customer, and of their channels and agents.

/** Gives `{customer, channel(id), agent(id)}`. A key that may not read the last two gets ids, and can still work. */
export async function loadNames(api) {
  const [customer, channels, agents] = await Promise.all([
    api.get("/ai/customer"),
    byId(api, "/ai/channels"),
    byId(api, "/ai/agents"),
  ]);
  return {
    customer: customer.name,
    channel: (id) => channels.get(id)?.name ?? id,
    agent: (id) => agents.get(id)?.config.name ?? id,
  };
}

async function byId(api, path) {
  try {
    return new Map((await api.list(path)).map((each) => [each.id, each]));
  } catch (error) {
    if (error.code === "forbidden") return new Map();
    throw error;
  }
}
