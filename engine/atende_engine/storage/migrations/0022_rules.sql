CREATE TABLE rules (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (customer_id, name)
);
