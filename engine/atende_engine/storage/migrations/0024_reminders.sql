-- A reminder goes with its record, however that is deleted.
ALTER TABLE followups ADD COLUMN record_id TEXT REFERENCES records (id) ON DELETE CASCADE;
CREATE INDEX followups_of_record ON followups (record_id) WHERE record_id IS NOT NULL;
CREATE INDEX followups_of_end_user ON followups (customer_id, ref) WHERE ref IS NOT NULL;
CREATE INDEX conversations_of_end_user ON conversations (customer_id, channel_id, ref);
