-- A turn that was erased or has expired, by a keyed hash of its conversation's key and its input id.
CREATE TABLE spent_inputs (
    digest TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE
);
CREATE INDEX request_keys_by_run ON request_keys (customer_id, run_id);
