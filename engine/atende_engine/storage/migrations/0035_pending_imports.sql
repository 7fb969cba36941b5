-- An import that has begun and has yet to end. A customer's imports take turns.
CREATE TABLE pending_imports (
    customer_id TEXT PRIMARY KEY REFERENCES customers (id) ON DELETE CASCADE,
    body TEXT NOT NULL
);

-- Its writes that wait. They are stored first, so those with no pending import are of one that never began.
CREATE TABLE import_batches (
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (customer_id, number)
);
