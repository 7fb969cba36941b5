ALTER TABLE sessions ADD COLUMN needs_person_until TEXT;

UPDATE sessions SET needs_person_until = '9999'
WHERE json_extract(body, '$.is_taken_over') OR json_extract(body, '$.approval_id') IS NOT NULL;
UPDATE sessions SET needs_person_until = json_extract(body, '$.handoff_until')
WHERE needs_person_until IS NULL AND json_extract(body, '$.handoff_until') <> '';

CREATE INDEX sessions_needing_a_person ON sessions (customer_id, needs_person_until, id)
WHERE needs_person_until IS NOT NULL;
