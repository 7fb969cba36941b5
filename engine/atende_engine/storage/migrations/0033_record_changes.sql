-- The latest changes to single records, each with the collection's version before and after it. A server that holds
-- something built from a collection follows them, and reads only those records again.
CREATE TABLE record_changes (
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    collection TEXT NOT NULL,
    number BIGINT NOT NULL,
    old_version TEXT NOT NULL,
    new_version TEXT NOT NULL,
    record_id TEXT NOT NULL,
    PRIMARY KEY (customer_id, collection, number)
);
