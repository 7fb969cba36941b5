CREATE TABLE sessions (
    id TEXT PRIMARY KEY REFERENCES conversations (id) ON DELETE CASCADE,
    customer_id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE turns (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    input_id TEXT NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (conversation_id, input_id)
);
CREATE INDEX turns_in_order ON turns (conversation_id, created_at);

CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    status TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX approvals_in_order ON approvals (customer_id, created_at, id);
CREATE INDEX approvals_of_conversation ON approvals (conversation_id);
