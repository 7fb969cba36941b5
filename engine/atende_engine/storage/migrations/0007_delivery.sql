CREATE TABLE webhooks (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX webhooks_in_order ON webhooks (customer_id, created_at, id);

-- An event on its way to one webhook. The row goes once it is delivered or given up.
CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    webhook_id TEXT NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    created_at TEXT NOT NULL,
    due_at TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    last_error TEXT,
    payload TEXT NOT NULL
);
CREATE INDEX deliveries_due ON deliveries (webhook_id, due_at);

CREATE TABLE followups (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL,
    status TEXT NOT NULL,
    conversation_id TEXT REFERENCES conversations (id) ON DELETE CASCADE,
    ref TEXT
);
CREATE INDEX followups_in_order ON followups (customer_id, created_at, id);
CREATE INDEX followups_of_conversation ON followups (conversation_id);
