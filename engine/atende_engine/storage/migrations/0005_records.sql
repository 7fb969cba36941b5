CREATE TABLE collections (
    id TEXT NOT NULL,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (customer_id, id)
);

CREATE TABLE collection_versions (
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    collection TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (customer_id, collection)
);

CREATE TABLE records (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    collection TEXT NOT NULL,
    lead_id TEXT REFERENCES records (id),
    external_id TEXT,
    protocol TEXT,
    body TEXT NOT NULL
);
CREATE INDEX records_in_order ON records (customer_id, collection, created_at, id);
CREATE INDEX records_by_owner ON records (lead_id, customer_id, collection, created_at, id) WHERE lead_id IS NOT NULL;
CREATE UNIQUE INDEX records_by_external_id ON records (customer_id, collection, external_id) WHERE external_id IS NOT NULL;
CREATE UNIQUE INDEX records_by_protocol ON records (customer_id, collection, protocol) WHERE protocol IS NOT NULL;

CREATE TABLE lead_contacts (
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    lead_id TEXT NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    PRIMARY KEY (customer_id, kind, value, lead_id)
);
CREATE INDEX lead_contacts_by_lead ON lead_contacts (lead_id, kind);

CREATE TABLE lead_refs (
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    channel_id TEXT NOT NULL,
    ref TEXT NOT NULL,
    lead_id TEXT NOT NULL REFERENCES records (id) ON DELETE CASCADE,
    matched_by TEXT,
    PRIMARY KEY (customer_id, channel_id, ref)
);
CREATE INDEX lead_refs_by_lead ON lead_refs (lead_id);
