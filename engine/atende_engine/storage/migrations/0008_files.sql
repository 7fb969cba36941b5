CREATE TABLE files (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    run_id TEXT NOT NULL,
    name TEXT NOT NULL,
    content_type TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    content BYTEA NOT NULL
);
CREATE INDEX files_by_run ON files (customer_id, run_id);

CREATE TABLE imports (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    collection TEXT NOT NULL,
    collection_id TEXT,
    filename TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (customer_id, collection, filename),
    FOREIGN KEY (customer_id, collection_id) REFERENCES collections (customer_id, id) ON DELETE CASCADE
);
