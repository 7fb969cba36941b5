-- Read by records/spotlight_sqlite.py alone.
-- A write only notes an entry, which keeps runs and imports quick; a search first indexes the entries that wait.
CREATE TABLE spotlight_entries (
    number INTEGER PRIMARY KEY,
    customer_id TEXT NOT NULL,
    kind TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE,
    is_indexed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX spotlight_waiting ON spotlight_entries (customer_id, number) WHERE is_indexed = 0;

-- It keeps no text, so removing an entry takes the very words that were indexed: a change to this view rebuilds it.
CREATE VIRTUAL TABLE spotlight USING fts5 (scope, text, digits, content = '', tokenize = 'unicode61 remove_diacritics 2');

CREATE VIEW spotlight_texts AS
SELECT *, phone || ' ' || substr(phone, -8) || ' ' || legal_id AS digits FROM (
    SELECT
        entry.*,
        entry.kind || hex(entry.customer_id) AS scope,
        coalesce(messages.conversation_id, conversations.id) AS conversation_id,
        messages.run_id,
        coalesce(
            messages.text,
            conversations.key || coalesce(' · ' || nullif(conversations.ref, conversations.key), ''),
            (SELECT group_concat(atom, ' · ') FROM json_tree(records.body, '$.data')),
            ''
        ) AS text,
        replace(replace(replace(replace(replace(replace(coalesce(json_extract(records.body, '$.data.phone'), ''),
            ' ', ''), '-', ''), '.', ''), '(', ''), ')', ''), '+', '') AS phone,
        replace(replace(replace(replace(coalesce(json_extract(records.body, '$.data.legal_id'), ''),
            ' ', ''), '-', ''), '.', ''), '/', '') AS legal_id
    FROM spotlight_entries AS entry
    LEFT JOIN messages ON entry.kind = 'message' AND messages.id = entry.id
    LEFT JOIN conversations ON entry.kind = 'conversation' AND conversations.id = entry.id
    LEFT JOIN records ON entry.kind = 'lead' AND records.id = entry.id
);

CREATE TRIGGER spotlight_forgets BEFORE DELETE ON spotlight_entries WHEN old.is_indexed BEGIN
    INSERT INTO spotlight (spotlight, rowid, scope, text, digits)
    SELECT 'delete', number, scope, text, digits FROM spotlight_texts WHERE number = old.number;
END;

CREATE TRIGGER conversation_added AFTER INSERT ON conversations BEGIN
    INSERT INTO spotlight_entries (customer_id, kind, id) VALUES (new.customer_id, 'conversation', new.id);
END;
CREATE TRIGGER conversation_deleted BEFORE DELETE ON conversations BEGIN
    DELETE FROM spotlight_entries WHERE id = old.id;
END;

CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
    INSERT INTO spotlight_entries (customer_id, kind, id)
    SELECT customer_id, 'message', new.id FROM conversations WHERE id = new.conversation_id;
END;
CREATE TRIGGER message_deleted BEFORE DELETE ON messages BEGIN
    DELETE FROM spotlight_entries WHERE id = old.id;
END;

CREATE TRIGGER lead_added AFTER INSERT ON records WHEN new.collection = 'leads' BEGIN
    INSERT INTO spotlight_entries (customer_id, kind, id) VALUES (new.customer_id, 'lead', new.id);
END;
CREATE TRIGGER lead_changed BEFORE UPDATE OF body ON records WHEN old.collection = 'leads' BEGIN
    DELETE FROM spotlight_entries WHERE id = old.id;
    INSERT INTO spotlight_entries (customer_id, kind, id) VALUES (old.customer_id, 'lead', old.id);
END;
CREATE TRIGGER lead_deleted BEFORE DELETE ON records WHEN old.collection = 'leads' BEGIN
    DELETE FROM spotlight_entries WHERE id = old.id;
END;

INSERT INTO spotlight_entries (customer_id, kind, id)
SELECT customer_id, 'conversation', id FROM conversations
UNION ALL SELECT customer_id, 'message', messages.id FROM messages JOIN conversations ON conversations.id = conversation_id
UNION ALL SELECT customer_id, 'lead', id FROM records WHERE collection = 'leads';
