CREATE TABLE customers (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL
);

CREATE TABLE keys (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE
);
CREATE INDEX keys_in_order ON keys (customer_id, created_at, id);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    subject TEXT NOT NULL,
    due_at TEXT NOT NULL,
    attempts INTEGER NOT NULL
);
CREATE INDEX jobs_due ON jobs (kind, due_at);
