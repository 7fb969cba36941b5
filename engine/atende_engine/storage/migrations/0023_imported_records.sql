-- Which file made a record, so that `remove_missing` deletes no other.
CREATE TABLE imported_records (
    record_id TEXT PRIMARY KEY REFERENCES records (id) ON DELETE CASCADE,
    import_id TEXT NOT NULL REFERENCES imports (id) ON DELETE CASCADE
);
CREATE INDEX imported_records_by_import ON imported_records (import_id);

-- Earlier imports left no mark, but only an import gives its records ids in a row, which start alike. Which file that
-- was is certain only where a collection has had one. Leads are also made by the imports into other collections.
INSERT INTO imported_records (record_id, import_id)
SELECT id, import_id FROM (
    SELECT records.id, files.id AS import_id, COUNT(*) OVER (PARTITION BY files.id, substr(records.id, 1, 23)) AS alike
    FROM (
        SELECT customer_id, collection, MIN(id) AS id FROM imports WHERE collection <> 'leads'
        GROUP BY customer_id, collection HAVING COUNT(*) = 1
    ) AS files
    JOIN records ON records.customer_id = files.customer_id AND records.collection = files.collection
    WHERE records.external_id IS NOT NULL
) AS keyed WHERE alike > 1;
