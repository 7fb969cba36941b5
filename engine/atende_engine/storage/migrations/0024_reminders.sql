-- A reminder goes with its record, however that is deleted.
ALTER TABLE followups ADD COLUMN record_id TEXT REFERENCES records (id) ON DELETE CASCADE;
CREATE INDEX followups_of_record ON followups (record_id) WHERE record_id IS NOT NULL;
CREATE INDEX followups_of_end_user ON followups (customer_id, ref) WHERE ref IS NOT NULL;
CREATE INDEX conversations_of_end_user ON conversations (customer_id, channel_id, ref);

-- It outlasts the reminder, whose record may be deleted before the person replies.
ALTER TABLE conversations ADD COLUMN reminded_at TEXT NOT NULL DEFAULT '';

-- The end user's vouched contacts in one spelling, as of `contacts_revision`. They are filled in when a reminder needs them.
ALTER TABLE conversations ADD COLUMN phone TEXT;
ALTER TABLE conversations ADD COLUMN email TEXT;
ALTER TABLE conversations ADD COLUMN legal_id TEXT;
ALTER TABLE conversations ADD COLUMN contacts_revision INTEGER NOT NULL DEFAULT 0;
CREATE INDEX conversations_by_phone ON conversations (customer_id, phone) WHERE phone IS NOT NULL;
CREATE INDEX conversations_by_email ON conversations (customer_id, email) WHERE email IS NOT NULL;
CREATE INDEX conversations_by_legal_id ON conversations (customer_id, legal_id) WHERE legal_id IS NOT NULL;
CREATE INDEX conversations_with_old_contacts ON conversations (customer_id) WHERE contacts_revision <> revision;
