-- Read by records/spotlight_postgres.py alone.
-- A write only notes an entry, which keeps runs and imports quick; a search first indexes the entries that wait.
CREATE TABLE spotlight_entries (
    number BIGSERIAL PRIMARY KEY,
    customer_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE,
    words TSVECTOR
);
CREATE INDEX spotlight_waiting ON spotlight_entries (customer_id, number) WHERE words IS NULL;
CREATE INDEX spotlight_words ON spotlight_entries USING gin (words) WHERE words IS NOT NULL;

-- A lead's text is its whole record, as JSON.
CREATE VIEW spotlight_texts AS
SELECT
    entry.*,
    coalesce(messages.conversation_id, conversations.id) AS conversation_id,
    messages.run_id,
    coalesce(
        messages.text,
        conversations.key || coalesce(' · ' || nullif(conversations.ref, conversations.key), ''),
        records.body
    ) AS text
FROM spotlight_entries AS entry
LEFT JOIN messages ON entry.kind = 'message' AND messages.id = entry.id
LEFT JOIN conversations ON entry.kind = 'conversation' AND conversations.id = entry.id
LEFT JOIN records ON entry.kind = 'lead' AND records.id = entry.id;

CREATE FUNCTION spotlight_note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN
        DELETE FROM spotlight_entries WHERE id = old.id;
    END IF;
    IF TG_OP = 'DELETE' THEN
        RETURN NULL;
    ELSIF TG_ARGV[0] = 'message' THEN
        INSERT INTO spotlight_entries (customer_id, kind, id)
        SELECT customer_id, 'message', new.id FROM conversations WHERE id = new.conversation_id;
    ELSE
        INSERT INTO spotlight_entries (customer_id, kind, id) VALUES (new.customer_id, TG_ARGV[0], new.id);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER spotlight AFTER INSERT OR DELETE ON conversations
FOR EACH ROW EXECUTE FUNCTION spotlight_note('conversation');
CREATE TRIGGER spotlight AFTER INSERT OR DELETE ON messages
FOR EACH ROW EXECUTE FUNCTION spotlight_note('message');
CREATE TRIGGER spotlight AFTER INSERT OR UPDATE OF body ON records
FOR EACH ROW WHEN (new.collection = 'leads') EXECUTE FUNCTION spotlight_note('lead');
CREATE TRIGGER spotlight_forgets AFTER DELETE ON records
FOR EACH ROW WHEN (old.collection = 'leads') EXECUTE FUNCTION spotlight_note('lead');
