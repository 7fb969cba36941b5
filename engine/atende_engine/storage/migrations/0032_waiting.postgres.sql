ALTER TABLE sessions ADD COLUMN place_in_queue TEXT NOT NULL DEFAULT '9999';

-- A handoff used to be only a silence. One that outlasts the newest message, and that no operator has answered, is a wait.
-- A body is added to as text: PostgreSQL refuses a whole document for one NUL, which an agent's variables may hold.
WITH parsed AS (
    SELECT id, CAST(replace(body, '\u0000', '\u0020') AS json) AS session FROM sessions
    WHERE needs_person_until IS NOT NULL
)
UPDATE sessions SET body = left(body, -1) || ',"person_request":{"reason":null,"since":"' || COALESCE(
    (SELECT MAX(created_at) FROM messages WHERE conversation_id = sessions.id AND role = 'agent'), created_at
) || '"}}'
FROM parsed WHERE parsed.id = sessions.id
AND session ->> 'handoff_until' > (SELECT MAX(last_message_at) FROM conversations)
AND session -> 'person_request' IS NULL AND session ->> 'is_taken_over' IS DISTINCT FROM 'true'
AND 1 IS DISTINCT FROM (
    SELECT by_operator FROM messages WHERE conversation_id = sessions.id AND role = 'agent' ORDER BY position DESC LIMIT 1
);

UPDATE sessions SET place_in_queue = COALESCE(
    CAST(replace(body, '\u0000', '\u0020') AS json) -> 'person_request' ->> 'since',
    (SELECT MIN(created_at) FROM approvals WHERE conversation_id = sessions.id AND status = 'pending'),
    '9999'
) WHERE needs_person_until IS NOT NULL;

UPDATE sessions SET needs_person_until = '9999', body = left(body, -1) || ',"waiting_since":"' || place_in_queue || '"}'
WHERE place_in_queue < '9999';

CREATE INDEX sessions_in_the_queue ON sessions (customer_id, place_in_queue, id) WHERE needs_person_until IS NOT NULL;
