-- Team rules, statements and closed months.
BEGIN;
\i test/include/bill_rows.sql
CALL pg_temp.set('credit_price', '2');
CREATE TEMP VIEW teams AS SELECT value, queries, trim_scale(cost) AS cost FROM cost_by('team', '2025-01-01', '2025-02-01');

-- Conditions: only % is special.
SELECT value, pattern, snowcost_internal.matches(value, pattern)
FROM (VALUES ('', '%'), ('abab', '%AB'), ('aab', 'a%ab'), ('a\b', 'A\%'), ('a%b', 'a%%b'),
             ('ab', 'a_'), ('aba', '%ab'), ('ab', 'a%ab'), ('a', '')) AS cases (value, pattern);

-- $100 shared equally by three teams: 33.34, 33.33, 33.33.
CALL pg_temp.meter('one', '01-10 10:00', 50);
CALL pg_temp.run('one', '01-10 10:00', 'select a', who => 'BI_ANN');
CALL pg_temp.run('one', '01-10 10:10', 'select b', who => 'BILL', tag => '{"team": "red"}');
CALL pg_temp.run('one', '01-10 10:20', 'select c', who => 'CAT');
CALL pg_temp.rebuild();
INSERT INTO team_rules (team, user_name) VALUES ('x', 'bi_%'), ('y', 'bill'), ('z', 'CAT');
SELECT * FROM chargeback('2025-01-15');

-- The first match wins, by priority. A new tag pattern takes a refresh, and reports say so until then.
INSERT INTO team_rules (priority, team, query_tag) VALUES (1, 'red', '%"team": "red"%');
SELECT * FROM teams;
SELECT close_month('2025-01-01');
SELECT refresh();
SELECT * FROM teams;

-- CAT moves to x on the 20th. WH's idle hour and storage have no owner, ETL's idle hour has; DAN has none.
UPDATE team_rules SET valid_until = '2025-01-20' WHERE team = 'z';
INSERT INTO team_rules (team, user_name, valid_from) VALUES ('x', 'CAT', '2025-01-20');
INSERT INTO team_rules (team, warehouse_name) VALUES ('z', 'ETL');
INSERT INTO team_rules (team, user_name, account) VALUES ('red', 'DAN', 'two');
CALL pg_temp.meter('one', '01-20 10:00', 10);
CALL pg_temp.run('one', '01-20 10:00', 'select c', who => 'CAT');
CALL pg_temp.run('one', '01-20 10:10', 'select d', who => 'DAN');
CALL pg_temp.meter('one', '01-20 15:00', 3);
CALL pg_temp.meter('one', '01-20 15:00', 5, 'ETL');
CALL pg_temp.store('one', '01-31', 31);
CALL pg_temp.set('storage_price', '24');
CALL pg_temp.rebuild();
-- $160 in all. The teams have 130/3, 130/3 and 100/3, and the other $40 adds a third to each.
SELECT * FROM chargeback('2025-01-01');
SELECT * FROM chargeback('2025-01-01', spread => true);
SELECT value, queries, trim_scale(cost) AS cost FROM cost_by('pattern', '2025-01-01', '2025-02-01', team => 'z');
SELECT value, queries, trim_scale(cost) AS cost FROM cost_by('day', '2025-01-01', '2025-02-01', team => 'x');
SELECT * FROM cost_by('user', team => 'blue');
INSERT INTO team_rules (team) VALUES ('(shared)');

-- A closed month keeps its statements through new prices, rules, usage and names; health shows the drift.
SELECT close_month('2025-01-01');
SELECT close_month('2025-01-31');
SELECT close_month('2024-01-01');
SELECT close_month(NULL);
CALL pg_temp.set('credit_price', '3');
DELETE FROM team_rules;
CALL pg_temp.meter('two', '01-21 10:00', 1);
CALL pg_temp.rebuild();
SELECT rename_account('one', 'uno');
SELECT team, cost, closed FROM chargeback('2025-01-01');
SELECT team, cost FROM chargeback('2025-01-01', true, account => 'uno');
SELECT account, detail FROM health WHERE problem = 'closed month changed';

-- Forgotten and loaded again under its new name, the account has its statements once it is told the old one.
SAVEPOINT remembered;
SELECT count(*) > 0 AS forgotten FROM forget('uno');
INSERT INTO snowcost_internal.accounts (account) VALUES ('uno');
SELECT team, cost FROM chargeback('2025-01-01', true, account => 'uno');
SELECT rename_account('uno', 'one'), rename_account('one', 'uno');
SELECT team, cost FROM chargeback('2025-01-01', true, account => 'uno');
ROLLBACK TO remembered;

-- Reopened: 69 credits at $3 and $24 of storage. With no team to spread over, nothing is lost.
SELECT reopen_month('2025-01-01');
SELECT team, cost, closed FROM chargeback('2025-01-01', spread => true);
SELECT reopen_month('2025-01-01');
ROLLBACK;
