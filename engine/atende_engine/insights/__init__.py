"""How the agents did: conversations, who needed a person, and what went unanswered."""
