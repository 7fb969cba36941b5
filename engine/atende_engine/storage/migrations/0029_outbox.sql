-- One row for each call to a platform. It goes with its message, and holds words only while they may be needed.
CREATE TABLE outbox (
    id TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    message_id TEXT REFERENCES messages (id) ON DELETE CASCADE,
    customer_id TEXT NOT NULL,
    channel_id TEXT NOT NULL,
    position INTEGER NOT NULL,
    kind TEXT NOT NULL,
    body TEXT,
    state TEXT NOT NULL DEFAULT 'pending',
    reason TEXT,
    attempts INTEGER NOT NULL DEFAULT 0,
    is_template INTEGER NOT NULL DEFAULT 0,
    platform_id TEXT,
    sent_at TEXT,
    -- Null once there is nothing more to do about it.
    due_at TEXT
);
CREATE INDEX outbox_in_order ON outbox (conversation_id, position);
CREATE INDEX outbox_to_do ON outbox (conversation_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX outbox_of_message ON outbox (message_id);
CREATE INDEX outbox_by_platform_id ON outbox (platform_id) WHERE platform_id IS NOT NULL;
CREATE INDEX outbox_sending ON outbox (customer_id, channel_id) WHERE state = 'sending';

-- A receipt that came before the call that it is about had returned. The platform's id is kept as a keyed hash.
CREATE TABLE early_receipts (
    digest TEXT NOT NULL,
    status TEXT NOT NULL,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    reason TEXT,
    is_window_closed INTEGER NOT NULL,
    received_at TEXT NOT NULL,
    PRIMARY KEY (digest, status)
);
CREATE INDEX early_receipts_in_order ON early_receipts (received_at);
