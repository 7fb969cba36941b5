ALTER TABLE sessions ADD COLUMN place_in_queue TEXT NOT NULL DEFAULT '9999';

-- A handoff used to be only a silence. One that outlasts the newest message, and that no operator has answered, is a wait.
UPDATE sessions SET body = json_set(body, '$.person_request', json_object('reason', NULL, 'since', COALESCE(
    (SELECT MAX(created_at) FROM messages WHERE conversation_id = sessions.id AND role = 'agent'), created_at
)))
WHERE needs_person_until > (SELECT MAX(last_message_at) FROM conversations)
AND json_extract(body, '$.handoff_until') > (SELECT MAX(last_message_at) FROM conversations)
AND json_type(body, '$.person_request') IS NULL AND NOT COALESCE(json_extract(body, '$.is_taken_over'), 0)
AND NOT EXISTS (
    SELECT 1 FROM (
        SELECT by_operator FROM messages WHERE conversation_id = sessions.id AND role = 'agent'
        ORDER BY position DESC LIMIT 1
    ) WHERE by_operator = 1
);

UPDATE sessions SET place_in_queue = COALESCE(
    json_extract(body, '$.person_request.since'),
    (SELECT MIN(created_at) FROM approvals WHERE conversation_id = sessions.id AND status = 'pending'),
    '9999'
) WHERE needs_person_until IS NOT NULL;

UPDATE sessions SET needs_person_until = '9999', body = json_set(body, '$.waiting_since', place_in_queue)
WHERE place_in_queue < '9999';

CREATE INDEX sessions_in_the_queue ON sessions (customer_id, place_in_queue, id) WHERE needs_person_until IS NOT NULL;
