-- A year's cost from exports that are cut at any hour. Each case is an account, and a credit costs $1.
BEGIN;
\i test/include/bill_rows.sql
CALL pg_temp.set('credit_price', '1');
-- A query in each of the given hours of the day, from first up to next.
CREATE PROCEDURE pg_temp.work(account text, first text, next text, hours int4range = '[0,24)', credits numeric = 1)
LANGUAGE plpgsql AS $$
DECLARE
    hour text;
BEGIN
    FOR hour IN SELECT to_char(moment, 'MM-DD HH24:MI')
                FROM generate_series(('2025-' || first)::timestamp, ('2025-' || next)::timestamp - interval '1 hour', '1 hour') AS moment
                WHERE extract(hour FROM moment)::integer <@ hours
    LOOP
        CALL pg_temp.run(account, hour, 'select a');
        CALL pg_temp.meter(account, hour, credits);
    END LOOP;
END
$$;

-- $1 an hour is $8,760 a year, wherever the exports begin and end.
CALL pg_temp.work('late start', '03-03 18:00', '03-06 00:00');
CALL pg_temp.work('early end', '03-03 00:00', '03-05 06:00');
CALL pg_temp.work('both ends', '03-03 06:00', '03-05 18:00');
CALL pg_temp.work('one night', '03-03 18:00', '03-04 18:00');
CALL pg_temp.work('long gap', '03-03 00:00', '03-04 12:00');
CALL pg_temp.work('long gap', '03-20 15:00', '03-22 00:00');
CALL pg_temp.work('short gap', '03-03 00:00', '03-04 12:00');
CALL pg_temp.work('short gap', '03-07 15:00', '03-09 00:00');
CALL pg_temp.work('meter ends first', '03-03 00:00', '03-06 00:00');
DELETE FROM snowcost_internal.warehouse_metering_history
WHERE account_id = snowcost_internal.find_account('meter ends first') AND start_time >= pg_temp.at('03-04 09:00');
CALL pg_temp.work('queries end first', '03-03 00:00', '03-06 00:00');
DELETE FROM snowcost_internal.query_history
WHERE account_id = snowcost_internal.find_account('queries end first') AND start_time >= pg_temp.at('03-04 09:00');
CALL pg_temp.rebuild();
SET client_min_messages = error;
SELECT account, trim_scale(cost) AS cost, annual_cost FROM accounts, top_patterns(account => account) ORDER BY 1;
RESET client_min_messages;
-- So it is for a period that holds only the part day, and once the queries are dropped.
SELECT trim_scale(cost) AS cost, annual_cost FROM top_patterns('2025-03-03', '2025-03-04', account => 'late start');
SELECT drop_detail('2025-03-05', 'late start');
SELECT trim_scale(cost) AS cost, annual_cost FROM top_patterns(account => 'late start');

-- Quiet hours are not missing ones. $1 each night is $365 a year.
CALL pg_temp.work('nightly', '04-01 00:00', '04-04 00:00', '[2,3)');
-- $1 an hour from 9 to 13 and $3 from 13 to 17 is $5,840 a year. The last morning is a quarter of a day: $36 in 2.25.
CALL pg_temp.work('office', '04-01 00:00', '04-03 13:00', '[9,13)');
CALL pg_temp.work('office', '04-01 00:00', '04-03 13:00', '[13,17)', 3);
-- $1 each weekday. The weekend counts, and the Wednesday of which nothing is loaded does not: $9 in 11 days.
CALL pg_temp.work('weekdays', '04-07 00:00', '04-12 00:00', '[9,10)');
CALL pg_temp.work('weekdays', '04-14 00:00', '04-16 00:00', '[9,10)');
CALL pg_temp.work('weekdays', '04-17 00:00', '04-19 00:00', '[9,10)');
CALL pg_temp.rebuild();
SELECT account, trim_scale(cost) AS cost, annual_cost
FROM unnest('{nightly,office,weekdays}'::text[]) AS account, top_patterns(account => account);

-- The export begins at 19:00, with a query that needed no warehouse. 10:00 usually costs $1, and 20:00 has cost
-- $2 in three days, so that evening is 0.4 of a day: $4 in 2.4.
CALL pg_temp.work('free start', '04-01 12:00', '04-04 00:00', '[10,11)');
CALL pg_temp.work('free start', '04-02 00:00', '04-04 00:00', '[20,21)');
CALL pg_temp.run('free start', '04-01 19:00', 'select a', 0, NULL);
UPDATE snowcost_internal.query_history SET warehouse_size = NULL WHERE warehouse_name IS NULL;
CALL pg_temp.rebuild();
SELECT trim_scale(cost) AS cost, annual_cost FROM top_patterns(account => 'free start');

-- Under a day is a guess, and says so: six busy hours go on around the clock, and a lone run is the day's only one.
CALL pg_temp.work('six hours', '05-01 06:00', '05-01 12:00');
CALL pg_temp.work('one run', '05-01 06:00', '05-01 07:00');
CALL pg_temp.rebuild();
SELECT annual_cost FROM top_patterns(account => 'six hours');
SELECT annual_cost FROM top_patterns(account => 'one run');

-- The same eight hours on two days far apart are those days' whole work: $8 a day.
CALL pg_temp.work('far apart', '05-01 09:00', '05-01 17:00');
CALL pg_temp.work('far apart', '05-15 09:00', '05-15 17:00');
CALL pg_temp.rebuild();
SELECT annual_cost FROM top_patterns(account => 'far apart');
ROLLBACK;
