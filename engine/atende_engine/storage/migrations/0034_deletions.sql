-- What is marked is gone for every caller, and its rows are still being removed.
ALTER TABLE customers ADD COLUMN is_deleted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE collections ADD COLUMN is_deleted INTEGER NOT NULL DEFAULT 0;

CREATE INDEX spent_inputs_of_customer ON spent_inputs (customer_id);
CREATE INDEX received_ids_of_customer ON received_ids (customer_id);
