ALTER TABLE sessions ADD COLUMN needs_person_until TEXT;

-- PostgreSQL refuses a whole document for one NUL, and an agent's variables may hold any character.
WITH parsed AS (SELECT id, CAST(replace(body, '\u0000', '\u0020') AS json) AS session FROM sessions),
waiting AS (
    SELECT id, CASE
        WHEN session ->> 'is_taken_over' = 'true' OR session ->> 'approval_id' IS NOT NULL THEN '9999'
        ELSE session ->> 'handoff_until'
    END AS until FROM parsed
)
UPDATE sessions SET needs_person_until = until FROM waiting WHERE waiting.id = sessions.id AND until <> '';

CREATE INDEX sessions_needing_a_person ON sessions (customer_id, needs_person_until, id)
WHERE needs_person_until IS NOT NULL;
