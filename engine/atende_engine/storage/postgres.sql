-- What postgres.py needs before any migration. It runs at every start.
CREATE TABLE IF NOT EXISTS versions AS SELECT 0 AS format, gen_random_uuid()::text AS settled;

-- A transaction is a list of [template for format(), rows of arguments, is guarded, unsettles].
-- One that fails is undone alone, and gives a row; `statement` counts from 0.
CREATE OR REPLACE FUNCTION commit_together(writers_lock bigint, transactions jsonb[])
RETURNS TABLE (place integer, statement integer, refused boolean, code text, message text) LANGUAGE plpgsql AS $$
DECLARE
    statements jsonb;
    step jsonb;
    args jsonb;
    changed bigint;
    touched bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(writers_lock);
    place := 0;
    FOREACH statements IN ARRAY transactions LOOP
        BEGIN
            statement := 0;
            FOR step IN SELECT jsonb_array_elements(statements) LOOP
                changed := 0;
                FOR args IN SELECT jsonb_array_elements(step -> 1) LOOP
                    EXECUTE format(step ->> 0, VARIADIC ARRAY(SELECT jsonb_array_elements_text(args)));
                    GET DIAGNOSTICS touched = ROW_COUNT;
                    changed := changed + touched;
                END LOOP;
                IF changed = 0 AND (step -> 2)::boolean THEN
                    RAISE integrity_constraint_violation;
                ELSIF (step -> 3)::boolean THEN
                    UPDATE versions SET settled = gen_random_uuid();
                END IF;
                statement := statement + 1;
            END LOOP;
        EXCEPTION
            WHEN transaction_rollback THEN RAISE;
            WHEN OTHERS THEN
                refused := SQLSTATE LIKE '23%' AND (step -> 2)::boolean;
                code := SQLSTATE;
                message := SQLERRM;
                RETURN NEXT;
        END;
        place := place + 1;
    END LOOP;
END $$;
