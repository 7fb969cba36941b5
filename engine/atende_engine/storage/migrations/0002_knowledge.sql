CREATE TABLE documents (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    created_at TEXT NOT NULL,
    body TEXT NOT NULL,
    title TEXT NOT NULL,
    visibility TEXT NOT NULL,
    external_id TEXT,
    UNIQUE (customer_id, external_id)
);
CREATE INDEX documents_in_order ON documents (customer_id, created_at, id);

CREATE TABLE document_texts (
    document_id TEXT PRIMARY KEY REFERENCES documents (id) ON DELETE CASCADE,
    text TEXT NOT NULL
);

CREATE TABLE chunks (
    id TEXT PRIMARY KEY,
    document_id TEXT NOT NULL REFERENCES documents (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    text TEXT NOT NULL,
    language TEXT NOT NULL,
    terms BYTEA NOT NULL,
    vectors BYTEA
);
CREATE INDEX chunks_in_order ON chunks (document_id, position);
CREATE INDEX chunks_to_embed ON chunks (document_id, position) WHERE vectors IS NULL;

-- A new random version with every change, so that what a server holds in memory can be checked in one read.
CREATE TABLE knowledge_versions (
    customer_id TEXT PRIMARY KEY REFERENCES customers (id) ON DELETE CASCADE,
    version TEXT NOT NULL
);
