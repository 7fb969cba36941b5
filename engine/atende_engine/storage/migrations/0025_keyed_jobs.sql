-- A job with a key has the id 'kind:key'. `version` changes each time that it is asked for.
ALTER TABLE jobs ADD COLUMN version TEXT NOT NULL DEFAULT '';
ALTER TABLE jobs ADD COLUMN latest_at TEXT;
DROP INDEX jobs_due;
CREATE INDEX jobs_due ON jobs (kind, customer_id, due_at);

DELETE FROM jobs WHERE kind = 'webhook';
INSERT INTO jobs (id, kind, customer_id, subject, due_at, attempts)
SELECT 'webhook:' || webhooks.id, 'webhook', webhooks.customer_id, webhooks.id, MIN(deliveries.due_at), 0
FROM webhooks JOIN deliveries ON deliveries.webhook_id = webhooks.id GROUP BY webhooks.id, webhooks.customer_id;
