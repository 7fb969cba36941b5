-- What records hold that no other record may. Values are kept only as digests, and go with their record.
CREATE TABLE unique_values (
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    collection TEXT NOT NULL,
    digest TEXT NOT NULL,
    record_id TEXT NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    PRIMARY KEY (customer_id, collection, digest)
);
CREATE INDEX unique_values_by_record ON unique_values (record_id);

-- `place` stands for the `per` values. Times are seconds since 1970.
CREATE TABLE bookings (
    record_id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    collection TEXT NOT NULL,
    place TEXT NOT NULL,
    starts_at INTEGER NOT NULL,
    ends_at INTEGER NOT NULL
);
CREATE INDEX bookings_by_end ON bookings (customer_id, collection, ends_at, starts_at);
