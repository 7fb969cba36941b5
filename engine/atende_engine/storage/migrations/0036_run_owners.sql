-- Whose each run is, noted after the fact by privacy/run_owners.py.
ALTER TABLE runs ADD COLUMN channel_id TEXT;
ALTER TABLE runs ADD COLUMN ref TEXT;
ALTER TABLE runs ADD COLUMN user_name TEXT;
ALTER TABLE runs ADD COLUMN phone TEXT;
ALTER TABLE runs ADD COLUMN email TEXT;
ALTER TABLE runs ADD COLUMN legal_id TEXT;
ALTER TABLE runs ADD COLUMN is_operators INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN noted_revision INTEGER NOT NULL DEFAULT 0;

CREATE INDEX runs_to_note ON runs (customer_id) WHERE noted_revision <> revision;
CREATE INDEX runs_of_operators ON runs (customer_id, is_operators, created_at, id) WHERE is_operators = 1;
CREATE INDEX runs_by_ref ON runs (customer_id, ref, created_at, id) WHERE ref IS NOT NULL;
CREATE INDEX runs_by_phone ON runs (customer_id, phone) WHERE phone IS NOT NULL;
CREATE INDEX runs_by_email ON runs (customer_id, email) WHERE email IS NOT NULL;
CREATE INDEX runs_by_legal_id ON runs (customer_id, legal_id) WHERE legal_id IS NOT NULL;

-- With `channel_id`, or SQLite would sooner go through an index that has it.
CREATE INDEX conversations_by_ref ON conversations (customer_id, ref, created_at, id, channel_id);
CREATE INDEX lead_refs_by_ref ON lead_refs (ref, customer_id, channel_id);
