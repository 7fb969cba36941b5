ALTER TABLE messages ADD COLUMN by_operator INTEGER NOT NULL DEFAULT 0;

-- Each paused run of a channel gets the job that ends it once nobody can answer its question.
INSERT INTO jobs (id, kind, customer_id, subject, due_at, attempts)
SELECT id, 'lapse', customer_id, id, created_at, 0 FROM runs
WHERE body LIKE '%"status":"interrupted"%' AND body NOT LIKE '%"channel_id":""%';
