-- Exports that are late, partial or do not quite agree. Each case is an account.
BEGIN;
\i test/include/bill_rows.sql
CALL pg_temp.set('credit_price', '2');
CREATE TEMP VIEW lines AS
SELECT account, usage_date, service, line, trim_scale(credits) AS credits, trim_scale(cost) AS cost, estimated
FROM reconciliation ORDER BY 1, 2, 3, 4;

-- The two meters differ in their last digit on a day with no queries: $20 once, and all of it the warehouse's team's.
CALL pg_temp.meter('digits', '01-01 10:00', 10);
CALL pg_temp.daily('digits', '01-01', 'WAREHOUSE_METERING', 10.000000001);
INSERT INTO team_rules (rule_id, team, account, warehouse_name) VALUES (1, 'x', 'digits', 'WH');
CALL pg_temp.rebuild();
SELECT value, trim_scale(cost) AS cost FROM cost_by('warehouse', account => 'digits');
SELECT team, credits, cost, query_cost, other_cost FROM chargeback('2025-01-01', account => 'digits');

-- ANN's $8 is known. BOB's warehouse has no metering, nor has CAT's day: their cost is unknown, not 0.
CALL pg_temp.meter('gap', '02-01 10:00', 4);
CALL pg_temp.run('gap', '02-01 10:00', 'select a', tag => '{"job": "a"}');
CALL pg_temp.run('gap', '02-01 10:00', 'select b', warehouse => 'OTHER', who => 'BOB', tag => '{"job": "b"}');
CALL pg_temp.run('gap', '02-02 10:00', 'select c', who => 'CAT', tag => '{"job": "c"}');
CALL pg_temp.meter('gap', '02-09 10:00', 1);
INSERT INTO team_rules (rule_id, team, user_name) VALUES (2, 'a', 'ANN'), (3, 'b', 'BOB');
CALL pg_temp.rebuild();
SET client_min_messages = error;
SELECT dimension, value, queries, trim_scale(credits) AS credits, trim_scale(cost) AS cost, currency
FROM unnest('{user,pattern,job,day}'::text[]) AS dimension, cost_by(dimension, '2025-02-01', '2025-02-03', 'gap');
SELECT pattern, trim_scale(credits) AS credits, trim_scale(cost) AS cost, annual_cost, currency
FROM top_patterns('2025-02-01', '2025-02-03', account => 'gap');
RESET client_min_messages;
SELECT team, credits, cost, currency FROM chargeback('2025-02-01', account => 'gap');
SELECT team, credits, cost, currency FROM chargeback('2025-02-01', true, 'gap');
SELECT severity, problem, detail FROM health WHERE account = 'gap' AND problem ~ '(days|queries|metering) missing';

-- A day without metering is not made final, even though later days have some.
CALL pg_temp.run('gap', '02-09 10:00', 'select a');
CALL pg_temp.rebuild();
SELECT drop_detail('2025-02-05', 'gap');

-- Nor is the day on which the exports end. Its later query halves its 2 credits.
CALL pg_temp.meter('final', '03-01 10:00', 1);
CALL pg_temp.run('final', '03-01 10:00', 'select a');
CALL pg_temp.meter('final', '03-05 10:00', 2);
CALL pg_temp.run('final', '03-05 10:00', 'select a');
CALL pg_temp.rebuild();
SELECT drop_detail('2025-04-01', 'final');
CALL pg_temp.run('final', '03-05 10:30', 'select b');
-- Metering that arrives for a final day is still on the bill.
CALL pg_temp.meter('final', '03-01 15:00', 3);
CALL pg_temp.rebuild();
SELECT query_id, credits FROM query_cost WHERE account = 'final' ORDER BY 1;
SELECT * FROM lines WHERE account = 'final';

-- 100 credits a day at $3. Of the 2nd only storage is posted, and of the 3rd only a transfer: the rest is not free.
CALL pg_temp.meter('posting', '04-01 10:00', 100);
CALL pg_temp.meter('posting', '04-02 10:00', 100);
CALL pg_temp.store('posting', '04-02', 30);
CALL pg_temp.store('posting', '04-03', 30);
CALL pg_temp.bill('posting', '04-01', 'WAREHOUSE_METERING', 'compute', 100, 300);
CALL pg_temp.bill('posting', '04-02', 'STORAGE', 'storage', 1, 23);
CALL pg_temp.bill('posting', '04-03', 'DATA_TRANSFER', 'data transfer', 1, 5);
CALL pg_temp.set('credit_price', NULL);
CALL pg_temp.rebuild();
SELECT * FROM lines WHERE account = 'posting';
-- With 40 of the 100 posted the day comes to the billed amount, and reports say that it is short.
CALL pg_temp.bill('posting', '04-02', 'WAREHOUSE_METERING', 'compute', 40, 120);
SELECT value, trim_scale(cost) AS cost FROM cost_by('day', account => 'posting');
SELECT close_month('2025-04-01');

-- $0.05 for 0.018 credits does not say that the price went from $2.80 to $3: the 3rd costs $280.
CALL pg_temp.bill('quiet', '05-01', 'WAREHOUSE_METERING', 'compute', 100, 280);
CALL pg_temp.bill('quiet', '05-02', 'WAREHOUSE_METERING', 'compute', 0.018, 0.05);
CALL pg_temp.meter('quiet', '05-03 10:00', 100);
-- The hourly meter has only 10 of the 100 credits that were billed, and there is no daily one.
CALL pg_temp.meter('quiet', '05-01 10:00', 10);
CALL pg_temp.rebuild();
SELECT * FROM lines WHERE account = 'quiet';

-- METERING_HISTORY alone: 100 credits of compute and 15 of cloud services bill 105.
INSERT INTO snowcost_internal.metering_history (account_id, service_type, start_time, entity_id,
                                                credits_used_compute, credits_used_cloud_services, credits_used)
VALUES (pg_temp.id('hourly'), 'WAREHOUSE_METERING', pg_temp.at('06-01 10:00'), 1, 100, 15, 115);
CALL pg_temp.rebuild();
SELECT * FROM lines WHERE account = 'hourly';

-- The per-query meter has only the middle hour. Time decides the other two: 3, 2 and 5.
CALL pg_temp.meter('adaptive', '07-01 09:00', 3);
CALL pg_temp.meter('adaptive', '07-01 10:00', 2);
CALL pg_temp.meter('adaptive', '07-01 11:00', 5);
CALL pg_temp.run('adaptive', '07-01 09:00', 'select a');
CALL pg_temp.run('adaptive', '07-01 10:00', 'select a');
CALL pg_temp.run('adaptive', '07-01 11:00', 'select a');
UPDATE snowcost_internal.query_history SET warehouse_size = 'ADAPTIVE' WHERE account_id = snowcost_internal.find_account('adaptive');
INSERT INTO snowcost_internal.query_metering_history (account_id, query_id, warehouse_name, query_metering_hour, credits_used_compute)
VALUES (pg_temp.id('adaptive'), '07-01 10:00 ANN', 'WH', pg_temp.at('07-01 10:00'), 2);
CALL pg_temp.rebuild();
SELECT query_id, credits, causal_busy_credits, status FROM query_cost WHERE account = 'adaptive' ORDER BY 1;
-- An hour that only the per-query meter has stays on the bill when its day is made final: 10 credits.
DELETE FROM snowcost_internal.warehouse_metering_history WHERE start_time = pg_temp.at('07-01 10:00');
CALL pg_temp.run('adaptive', '07-05 10:00', 'select a');
CALL pg_temp.rebuild();
SELECT drop_detail('2025-07-03', 'adaptive');
SELECT * FROM lines WHERE account = 'adaptive';
ROLLBACK;
