-- The last change to each record of a catalogue, numbered in the order of the commits, so that a server which holds the
-- catalogue's index in memory reads only what is new. A deleted record stays here with the revision 0.
CREATE TABLE catalogue_changes (
    record_id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    collection TEXT NOT NULL,
    revision INTEGER NOT NULL,
    number INTEGER NOT NULL,
    is_waiting INTEGER NOT NULL,
    FOREIGN KEY (customer_id, collection) REFERENCES collections (customer_id, id) ON DELETE CASCADE
);
CREATE INDEX catalogue_changes_in_order ON catalogue_changes (customer_id, collection, number, record_id);
CREATE INDEX catalogue_changes_to_embed ON catalogue_changes (customer_id, collection, record_id) WHERE is_waiting = 1;

-- `digest` is that of the text that was embedded.
CREATE TABLE catalogue_vectors (
    record_id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    digest TEXT NOT NULL,
    vectors BYTEA NOT NULL
);

INSERT INTO catalogue_changes (record_id, customer_id, collection, revision, number, is_waiting)
SELECT records.id, records.customer_id, collection, records.revision, 1, 1
FROM collections JOIN records ON records.customer_id = collections.customer_id AND collection = collections.id
WHERE collections.id NOT IN ('leads', 'tickets') AND collections.body NOT LIKE '%"end_user_access":"own"%';

INSERT INTO jobs (id, kind, customer_id, subject, due_at, attempts)
SELECT 'catalogue ' || customer_id || ' ' || id, 'embed_catalogue', customer_id, id, created_at, 0 FROM collections
WHERE (customer_id, id) IN (SELECT customer_id, collection FROM catalogue_changes);
