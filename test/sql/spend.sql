-- top_patterns, cost_by and spend_change on figures that can be worked out by hand.
BEGIN;
\i test/include/bill_rows.sql
CREATE TEMP VIEW top AS
SELECT pattern, runs, trim_scale(credits) AS credits, trim_scale(cost) AS cost, annual_cost, trim_scale(naive_credits) AS naive,
       average_seconds, latest_query_id, warehouse_size
FROM top_patterns('2025-01-01', '2025-03-01');
CREATE FUNCTION pg_temp.change(n integer) RETURNS TABLE (reason text, item text, credits numeric, cost numeric, before bigint, after bigint)
LANGUAGE sql AS $$
    SELECT reason, item, trim_scale(credits), trim_scale(cost), runs_before, runs_after
    FROM spend_change('[2025-01-03,2025-01-04)', '[2025-01-06,2025-01-07)', n)
$$;

-- Friday the 3rd, and Monday the 6th.
CALL pg_temp.run('a', '01-03 10:00', 'select more', 15);
CALL pg_temp.run('a', '01-03 11:00', 'select dearer', 15);
CALL pg_temp.run('a', '01-03 12:00', 'select stopped', 45, who => 'BOB', tag => '{"user": "carl", "job": "x"}');
CALL pg_temp.run('a', '01-06 10:00', 'select more', 15);
CALL pg_temp.run('a', '01-06 10:20', 'select more', 15);
CALL pg_temp.run('a', '01-06 10:40', 'select more', 15);
CALL pg_temp.run('a', '01-06 11:00', 'select dearer', 15);
CALL pg_temp.run('a', '01-06 12:00', 'select new', 15);
CALL pg_temp.rebuild();
-- With no metering the simple estimate ranks them, and credits are unknown.
CALL pg_temp.set('credit_price', '2');
SELECT * FROM top;

CALL pg_temp.meter('a', '01-03 10:00', 1);
CALL pg_temp.meter('a', '01-03 11:00', 2);
CALL pg_temp.meter('a', '01-03 12:00', 4);
CALL pg_temp.meter('a', '01-03 13:00', 1);
CALL pg_temp.daily('a', '01-03', 'WAREHOUSE_METERING', 8);
CALL pg_temp.daily('a', '01-03', 'PIPE', 1);
CALL pg_temp.meter('a', '01-06 10:00', 3);
CALL pg_temp.meter('a', '01-06 11:00', 7);
CALL pg_temp.meter('a', '01-06 12:00', 6);
CALL pg_temp.meter('a', '01-06 13:00', 2);
CALL pg_temp.daily('a', '01-06', 'WAREHOUSE_METERING', 18);
CALL pg_temp.daily('a', '01-06', 'PIPE', 4);
CALL pg_temp.rebuild();
-- Four days are covered, the weekend among them: a year is 91.25 times as much.
SELECT * FROM top;
SELECT pattern FROM top_patterns(n => 2);
SELECT pattern FROM top_patterns('-infinity', 'infinity', 0);
SELECT pattern FROM top_patterns('2025-01-03', '2025-01-06');
SELECT pattern FROM top_patterns(since => '2025-01-04');

-- $62 every time. A remainder goes under its warehouse or day, and otherwise has a row of its own.
SELECT dimension, value, queries, trim_scale(cost) AS cost
FROM unnest('{warehouse,USER,role,day,job,metadata.user}'::text[]) AS dimension, cost_by(dimension);
SELECT value FROM cost_by('warehose');
SELECT * FROM cost_by(NULL);
SELECT * FROM cost_by('user', '2025-02-01', '2025-01-01');
SELECT * FROM cost_by('user', account => 'b');
SELECT * FROM top_patterns(n => -1);

-- $18 becomes $44 at one price, and $66 when the price also goes from $2 to $3.
SELECT * FROM pg_temp.change(10);
INSERT INTO prices (valid_from, price) VALUES ('2025-01-05', 3);
SELECT * FROM pg_temp.change(1);
-- Gaining a price is not new work.
CALL pg_temp.set('credit_price', NULL);
SELECT * FROM pg_temp.change(0);
CALL pg_temp.set('credit_price', '2');
SELECT count(*) > 0 FROM spend_change();
SELECT * FROM spend_change('empty', '[2025-01-06,2025-01-07)');

-- A month later, neither the gap counts nor a day that awaits its meter. The one hour between them usually has
-- 0.8 of a day's 5.55 credits: $25 in 4.144 days.
CALL pg_temp.run('a', '02-10 10:00', 'select dearer', 15);
CALL pg_temp.meter('a', '02-10 10:00', 0.000001);
CALL pg_temp.run('a', '02-11 10:00', 'select dearer', 15);
CALL pg_temp.rebuild();
SELECT * FROM top LIMIT 1;

-- Of the two months, only the one that is asked for is worked out, and once: 9 and 22 credits.
SET track_functions = pl;
SELECT usage_date, trim_scale(sum(credits)) AS credits FROM reconciliation WHERE usage_date < '2025-02-01' GROUP BY 1 ORDER BY 1;
SELECT calls FROM pg_stat_xact_user_functions WHERE funcname = 'bill_lines';

-- Totals outlive the queries, and say what can no longer be told apart: Friday's $14.
SELECT drop_detail('2025-01-05');
SELECT value, queries, cost::numeric(9, 2) FROM cost_by('user', '2025-01-01', '2025-02-01');
SELECT value, queries, cost::numeric(9, 2) FROM cost_by('job', '2025-01-01', '2025-02-01');

-- With two currencies credits decide, though 9 of them cost more than 10.
CALL pg_temp.run('eu', '03-01 10:00', 'select most');
CALL pg_temp.run('eu', '03-02 10:00', 'select dearest');
CALL pg_temp.run('a', '03-01 10:00', 'select least');
CALL pg_temp.meter('eu', '03-01 10:00', 10);
CALL pg_temp.meter('eu', '03-02 10:00', 9);
CALL pg_temp.meter('a', '03-01 10:00', 1);
INSERT INTO prices (account, valid_from, price, currency) VALUES ('eu', '2025-03-01', 1, 'EUR'), ('eu', '2025-03-02', 3, 'EUR');
CALL pg_temp.rebuild();
SELECT pattern FROM top_patterns('2025-03-01', n => 1);
SELECT value, trim_scale(cost) AS cost, currency FROM cost_by('pattern', '2025-03-01');
ROLLBACK;
