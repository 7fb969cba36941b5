-- What postgres.py needs before any migration. It runs at a start that migrates, or finds that this file has changed.
CREATE TABLE IF NOT EXISTS versions AS SELECT 0 AS format;

-- A commit that changes what replicas cache gives any one row a new mark. It adds a row rather than wait for one.
CREATE TABLE IF NOT EXISTS cache_marks (id uuid PRIMARY KEY, mark uuid NOT NULL);

-- A server from before `cache_marks` would go on serving a revoked key. This makes its calls fail.
DO $$ BEGIN
    IF to_regprocedure('commit_together(bigint, jsonb[])') IS NOT NULL THEN
        DROP FUNCTION commit_together(bigint, jsonb[]);
        ALTER TABLE versions DROP COLUMN IF EXISTS settled;
    END IF;
END $$;

-- Makes a function that runs a statement once for each row of arguments, and counts the rows changed. That is the only
-- form in which a stored function can bind values to a statement whose plan is kept, on any connection of a pooler.
-- `numbered` has $1 where `named` has argument_1.
CREATE OR REPLACE FUNCTION define_statement(writers_lock bigint, called text, numbered text, named text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    probe text := gen_random_uuid();
    arguments text;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(writers_lock);
    PERFORM pg_advisory_xact_lock(0, hashtext(called));
    IF EXISTS (SELECT FROM pg_proc WHERE proname = called::name AND pg_function_is_visible(oid)) THEN
        RETURN;
    END IF;
    EXECUTE 'PREPARE ' || quote_ident(probe) || ' AS ' || numbered;
    SELECT string_agg('argument_' || n || ' ' || type || ' := arguments ->> ' || n - 1 || ';', ' ') INTO arguments
    FROM pg_prepared_statements, unnest(parameter_types) WITH ORDINALITY AS each (type, n) WHERE name = probe;
    EXECUTE 'DEALLOCATE ' || quote_ident(probe);
    EXECUTE 'CREATE FUNCTION ' || quote_ident(called) || '(jsonb) RETURNS bigint LANGUAGE plpgsql AS ' || quote_literal(
        '#variable_conflict use_column
        DECLARE arguments jsonb; touched bigint; changed bigint := 0;
        BEGIN
            FOR place IN 0 .. jsonb_array_length($1) - 1 LOOP
                arguments := $1 -> place;
                DECLARE ' || arguments || ' BEGIN ' || named || '; END;
                GET DIAGNOSTICS touched = ROW_COUNT;
                changed := changed + touched;
            END LOOP;
            RETURN changed;
        END'
    );
END $$;

-- A migration may change the types that they were made for. Each is made again when it is next needed.
CREATE OR REPLACE FUNCTION forget_statements() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    made regprocedure;
BEGIN
    FOR made IN SELECT oid FROM pg_proc WHERE proname ~ '^statement_[0-9a-f]{32}$' AND pg_function_is_visible(oid) LOOP
        EXECUTE 'DROP FUNCTION ' || made;
    END LOOP;
END $$;

-- One customer's transactions. Each is a list of [SQL, rows of arguments, is guarded, invalidates the cache], where
-- the SQL either calls a statement's function with $1 or, if the rows are null, is a statement that takes no values.
-- One that fails is undone alone, and gives a row; `statement` counts from 0.
CREATE OR REPLACE FUNCTION commit_together(writers_lock bigint, customer_lock bigint, transactions jsonb[])
RETURNS TABLE (place integer, statement integer, refused boolean, code text, message text) LANGUAGE plpgsql AS $$
DECLARE
    statements jsonb;
    step jsonb;
    changed bigint;
    invalidates boolean := false;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(writers_lock);
    PERFORM pg_advisory_xact_lock(customer_lock);
    -- A plan made for a small table would be kept until autovacuum comes by, however fast the table grows.
    -- So a connection plans anew about once for each half megabyte that it writes.
    IF random() * 500000 < pg_column_size(transactions) THEN
        DISCARD PLANS;
    END IF;
    place := 0;
    FOREACH statements IN ARRAY transactions LOOP
        BEGIN
            statement := 0;
            WHILE statement < jsonb_array_length(statements) LOOP
                step := statements -> statement;
                IF step -> 1 = 'null' THEN
                    EXECUTE step ->> 0;
                    GET DIAGNOSTICS changed = ROW_COUNT;
                ELSE
                    EXECUTE step ->> 0 INTO changed USING step -> 1;
                END IF;
                IF changed = 0 AND (step -> 2)::boolean THEN
                    RAISE integrity_constraint_violation;
                END IF;
                invalidates := invalidates OR (step -> 3)::boolean;
                statement := statement + 1;
            END LOOP;
        EXCEPTION
            WHEN transaction_rollback OR undefined_function THEN RAISE;
            WHEN OTHERS THEN
                refused := SQLSTATE LIKE '23%' AND (step -> 2)::boolean;
                code := SQLSTATE;
                message := SQLERRM;
                RETURN NEXT;
        END;
        place := place + 1;
    END LOOP;
    IF invalidates THEN
        INSERT INTO cache_marks
        VALUES (coalesce((SELECT id FROM cache_marks LIMIT 1 FOR UPDATE SKIP LOCKED), gen_random_uuid()), gen_random_uuid())
        ON CONFLICT (id) DO UPDATE SET mark = excluded.mark;
    END IF;
END $$;
