-- Reports that would mislead when an export covers only part of their period say so. Each case is an account.
BEGIN;
\i test/include/bill_rows.sql
\set VERBOSITY terse
CALL pg_temp.set('credit_price', '2');
CREATE PROCEDURE pg_temp.work(account text, day text) LANGUAGE plpgsql AS $$
BEGIN
    CALL pg_temp.run(account, day || ' 10:00', 'select a');
    CALL pg_temp.meter(account, day || ' 10:00', 1);
END
$$;
CREATE FUNCTION pg_temp.change(account text, before text, after text) RETURNS TABLE (reason text, cost numeric) LANGUAGE sql AS $$
    SELECT reason, trim_scale(cost) FROM spend_change(daterange(pg_temp.day(before), pg_temp.day(before), '[]'),
                                                      daterange(pg_temp.day(after), pg_temp.day(after), '[]'), account => account)
$$;

-- Every account here spends $2 a day on one query. The same two days: no change and no warning.
CALL pg_temp.work('steady', '01-01');
CALL pg_temp.work('steady', '01-02');
CALL pg_temp.rebuild();
SELECT * FROM pg_temp.change(NULL, '01-01', '01-02');
-- One of two accounts is loaded for only the second day. An account with queries in neither period does not matter.
CALL pg_temp.work('late', '01-02');
CALL pg_temp.rebuild();
SELECT * FROM pg_temp.change(NULL, '01-01', '01-02');
DO $$ BEGIN PERFORM forget('late'); END $$;
CALL pg_temp.work('later', '01-20');
CALL pg_temp.rebuild();
SELECT * FROM pg_temp.change(NULL, '01-01', '01-02');

-- Queries on February's first and last day. Between them nothing, or only one kind of total for each day.
DO $$
DECLARE
    account text;
    day text;
BEGIN
    FOREACH account IN ARRAY '{nothing, hourly, daily, billed, whole}'::text[] LOOP
        FOR day IN SELECT '02-' || to_char(generate_series(1, 28), 'FM00') LOOP
            IF account = 'whole' OR day IN ('02-01', '02-28') THEN
                CALL pg_temp.work(account, day);
            ELSIF account = 'hourly' THEN
                CALL pg_temp.meter(account, day || ' 10:00', 1);
            END IF;
            IF account = 'daily' THEN
                CALL pg_temp.daily(account, day, 'WAREHOUSE_METERING', 1);
            ELSIF account = 'billed' THEN
                CALL pg_temp.bill(account, day, 'WAREHOUSE_METERING', 'compute', 1, 2);
            END IF;
        END LOOP;
    END LOOP;
END
$$;
CALL pg_temp.rebuild();
SELECT * FROM pg_temp.change('nothing', '02-01', '02-10');
SELECT * FROM pg_temp.change('hourly', '02-01', '02-10');
SELECT * FROM pg_temp.change('daily', '02-01', '02-10');
SELECT * FROM pg_temp.change('billed', '02-01', '02-10');
-- A gap between the periods does not matter.
SELECT * FROM pg_temp.change('nothing', '02-01', '02-28');
-- All but the whole one are warned of.
SELECT close_month('2025-02-01');
SELECT account, problem, detail FROM health WHERE problem IN ('days missing', 'queries missing');

-- Neither storage, nor pipes, nor transfers grow: on the first day they lack a price, or the export that has them.
DO $$
DECLARE
    account text;
BEGIN
    FOREACH account IN ARRAY '{unpriced, storage, pipe, transfer}'::text[] LOOP
        CALL pg_temp.work(account, '03-01');
        CALL pg_temp.work(account, '03-02');
    END LOOP;
END
$$;
CALL pg_temp.store('unpriced', '03-01', 31);
CALL pg_temp.store('unpriced', '03-02', 31);
CALL pg_temp.store('storage', '03-02', 31);
INSERT INTO prices (service, valid_from, price) VALUES ('STORAGE', '2025-03-02', 23);
CALL pg_temp.daily('pipe', '03-02', 'WAREHOUSE_METERING', 1);
CALL pg_temp.daily('pipe', '03-02', 'PIPE', 4);
CALL pg_temp.bill('transfer', '03-02', 'WAREHOUSE_METERING', 'compute', 1, 2);
CALL pg_temp.bill('transfer', '03-02', 'DATA_TRANSFER', 'data transfer', 1, 5);
CALL pg_temp.rebuild();
SELECT * FROM pg_temp.change('unpriced', '03-01', '03-02');
SELECT * FROM pg_temp.change('storage', '03-01', '03-02');
SELECT * FROM pg_temp.change('pipe', '03-01', '03-02');
SELECT * FROM pg_temp.change('transfer', '03-01', '03-02');
ROLLBACK;
