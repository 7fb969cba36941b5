-- The person at the other end of a conversation that came through a connector.
CREATE TABLE peers (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations (id) ON DELETE CASCADE,
    address TEXT NOT NULL,
    last_wrote_at TEXT NOT NULL
);

-- Each name that their platform has for them, by a keyed hash.
CREATE TABLE peer_refs (
    digest TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE
);
CREATE INDEX peer_refs_of_conversation ON peer_refs (conversation_id);

-- Messages that wait for their reply. The columns after `body` count only in a conversation's first row, for its turn.
CREATE TABLE inbox (
    id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    received_at TEXT NOT NULL,
    body TEXT NOT NULL,
    last_position INTEGER NOT NULL DEFAULT 0,
    has_acted INTEGER NOT NULL DEFAULT 0,
    paused_run TEXT,
    restarts INTEGER NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    UNIQUE (conversation_id, position)
);

-- A keyed hash of each message's id, for as long as its platform may send it again. It outlives erasure.
CREATE TABLE received_ids (
    digest TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    received_at TEXT NOT NULL
);
CREATE INDEX received_ids_in_order ON received_ids (received_at);
