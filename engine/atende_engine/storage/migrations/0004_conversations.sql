CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    key TEXT NOT NULL,
    ref TEXT,
    message_count INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL,
    UNIQUE (customer_id, key, channel_id)
);
CREATE INDEX conversations_in_order ON conversations (customer_id, created_at, id);

CREATE TABLE messages (
    id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    role TEXT NOT NULL,
    text TEXT NOT NULL,
    is_foreign INTEGER NOT NULL,
    run_id TEXT,
    created_at TEXT NOT NULL,
    UNIQUE (conversation_id, position)
);
