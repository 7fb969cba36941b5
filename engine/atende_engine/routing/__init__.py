"""Who answers a channel: agents, and the routers that choose among them."""
