-- A conversation on a day of the customer's time zone. `reason` is why it first needed a person that day.
CREATE TABLE conversation_days (
    customer_id TEXT NOT NULL,
    day TEXT NOT NULL,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    reason TEXT,
    PRIMARY KEY (customer_id, day, conversation_id)
);
CREATE INDEX days_of_conversation ON conversation_days (conversation_id);

-- `group_id` and `vector` are filled in after the turn. `document_id` is the answer that an operator has given.
CREATE TABLE unanswered_questions (
    id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    day TEXT NOT NULL,
    created_at TEXT NOT NULL,
    group_id TEXT,
    document_id TEXT REFERENCES documents (id) ON DELETE SET NULL,
    gist TEXT NOT NULL,
    text TEXT NOT NULL,
    vector BYTEA
);
CREATE INDEX questions_by_day ON unanswered_questions (customer_id, day);
CREATE INDEX questions_by_group ON unanswered_questions (customer_id, group_id, created_at);
CREATE INDEX questions_of_conversation ON unanswered_questions (conversation_id);
CREATE INDEX questions_of_document ON unanswered_questions (document_id) WHERE document_id IS NOT NULL;
