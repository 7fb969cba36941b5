ALTER TABLE conversations ADD COLUMN last_message_at TEXT NOT NULL DEFAULT '';

UPDATE conversations SET last_message_at = COALESCE(
    (SELECT created_at FROM messages WHERE conversation_id = conversations.id ORDER BY position DESC LIMIT 1), ''
);

CREATE INDEX conversations_by_last_message ON conversations (customer_id, last_message_at, id);
