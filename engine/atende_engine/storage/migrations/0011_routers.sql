CREATE TABLE routers (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL,
    archived BOOLEAN NOT NULL
);
CREATE INDEX routers_in_order ON routers (customer_id, created_at, id);

-- A row with no body yet is the claim of whoever is making that test.
CREATE TABLE router_tests (
    id TEXT PRIMARY KEY,
    router_id TEXT NOT NULL REFERENCES routers (id) ON DELETE CASCADE,
    request_key TEXT NOT NULL,
    request_hash TEXT NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (router_id, request_key)
);
