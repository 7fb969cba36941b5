-- What happened in a conversation, and nobody said. `position` is that of the message before it.
CREATE TABLE conversation_events (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    position INTEGER NOT NULL,
    type TEXT NOT NULL,
    reason TEXT,
    approval_id TEXT,
    created_at TEXT NOT NULL
);
CREATE INDEX conversation_events_in_order ON conversation_events (conversation_id, position);
CREATE INDEX conversation_events_by_type ON conversation_events (customer_id, type, created_at);

ALTER TABLE deliveries ADD COLUMN message_id TEXT;

-- Noted with the contacts, so those are noted again.
ALTER TABLE conversations ADD COLUMN search_text TEXT NOT NULL DEFAULT '';
UPDATE conversations SET contacts_revision = 0 WHERE contacts_revision <> 0;
