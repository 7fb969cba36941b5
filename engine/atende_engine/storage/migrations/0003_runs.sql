CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    lease_until TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX runs_in_order ON runs (customer_id, created_at, id);
CREATE INDEX runs_leased ON runs (id) WHERE lease_until <> '';

CREATE TABLE steps (
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (run_id, position)
);

CREATE TABLE request_keys (
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    request_key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    run_id TEXT NOT NULL,
    PRIMARY KEY (customer_id, request_key)
);
