-- Each tool's comment or tag, in its documented shape, gives a source and an asset.
BEGIN;
\pset null '-'
CREATE TEMP TABLE export (query_id text, query_text text, query_tag text, user_name text DEFAULT 'ADA',
    warehouse_name text DEFAULT 'WH', warehouse_size text DEFAULT 'Small', query_type text, session_id bigint,
    start_time timestamptz DEFAULT '2025-01-31 10:00+00', end_time timestamptz DEFAULT '2025-01-31 10:01+00');
INSERT INTO export (query_id, query_text) VALUES
    ('dbt', 'select 1 /* {"dbt_version": "1.10.3", "app": "dbt", "node_id": "model.shop.sales"} */'),
    ('dbt, no node', 'select 1 /* {"app": "dbt", "connection_name": "master"} */'),
    ('dbt from dagster', E'select 1 /* {"app": "dbt", "node_id": "model.shop.sales"} */\n-- snowflake_dagster_dbt_v1_opaque_id[[[1f]]]'),
    ('dagster', E'select 1\n-- snowflake_dagster_dbt_v1_opaque_id[[[1f]]]'),
    ('looker', E'select 1\n-- Looker Query Context ''{"user_id":41,"history_slug":"0a1b","instance_slug":"9988"}'''),
    ('looker explore', E'select extract(year from o.at) as "o.year", count(*) as "users.count" from shop.t_orders as orders '
        'left join shop.users as users on true\n-- Looker Query Context ''{"history_slug":"0a1c"}'''),
    ('looker, derived', E'with big as (select a from shop.t as t) select big.a as "big.a" from big limit 5\n'
        '-- Looker Query Context ''{"history_slug":"0a1d"}'''),
    ('not looker', 'select a as "o.a" from shop.t_orders as orders'),
    ('not a task', 'call load_all()'),
    ('mode', E'select 1\n-- {"user":"@ada","url":"https://modeanalytics.com/acme/reports/aa11/runs/dd44/queries/01","scheduled":false}'),
    ('not mode', E'select 1\n-- {"url":"https://example.com/acme/reports/aa11"}'),
    ('metabase dashboard', E'select 1\n-- {"client":"Metabase","cardId":310,"dashboardId":12}'),
    ('metabase question', E'select 1\n-- {"client":"Metabase","cardId":310,"dashboardId":null}'),
    ('metabase, old', E'-- Metabase:: userID: 7 queryType: native queryHash: ab12\nselect 1'),
    ('sigma', E'select 1\n-- Sigma Σ {"sourceUrl":"https://app.sigmacomputing.com/acme/workbook/Café-1Ab?:displayNodeId=x","kind":"adhoc"}'),
    ('hex', E'select 1\n-- Hex query metadata: {"cell_type": "SQL", "project_name": "Margins", "project_url": "https://app.hex.tech/acme/hex/1"}'),
    ('redash', '/* Username: ada@example.com, Query ID: 88, Queue: queries, Job ID: 7c, Query Hash: ab12, Scheduled: False */ select 1'),
    ('superset', E'-- [SQL LAB] ada 2026-03-04T05:06:07.089000\nselect 1'),
    ('sqlcommenter', 'select 1 /*action=''list'',controller=''orders'',framework=''django'',route=''%2Forders''*/'),
    ('nothing', 'select 1 /* a remark */');
INSERT INTO export (query_id, query_text, query_tag) SELECT id, 'select 1', tag FROM (VALUES
    ('dbt tag', '{"app": "dbt", "thread_id": "Thread-3", "is_incremental": true}'),
    ('tableau dashboard', '{ "tableau-query-origins": { "workbook-luid": "w1", "dashboard-luid": "d1", "worksheet-luid": "" } }'),
    ('tableau workbook', '{ "tableau-query-origins": { "workbook-luid": "w1", "dashboard-luid": "" } }'),
    ('tableau, broken', '{ "tableau-query-origins": { "workbook-luid": "w1'),
    ('power bi', '{"PowerQuery":true,"Host":"PBI_SemanticModel_MWC","HostContext":"PowerBIPremium-DirectQuery"}'),
    ('lightdash', '{"project_uuid":"p1","chart_uuid":"c1","explore_name":"orders","query_context":"chartView"}'),
    ('airflow', '{"dag_id": "nightly", "dag_run_id": "scheduled__2026-03-04", "task_id": "load", "operator": "SnowparkOperator"}'),
    ('streamlit', '{"StreamlitEngine": "ExecuteStreamlit", "StreamlitName": "APPS.PUBLIC.SALES", "ChildQuery": "true"}'),
    ('streamlit, old', 'ExecuteStreamlit,streamlitName: APPS.PUBLIC.SALES,streamlitId:4242'),
    ('snowpark', E'  File "/jobs/train.py", line 12, in <module>\n    frame.collect()'),
    ('own tag', 'büro-job=rechnungen-2025-01-31')) AS tags (id, tag);
INSERT INTO export (query_id, query_text, user_name, warehouse_name) VALUES
    ('fivetran', 'select 1', 'FIVETRAN_USER', 'WH'),
    ('hightouch', 'select 1', 'HIGHTOUCH_USER', 'WH'),
    ('task', 'select 1', 'SYSTEM', 'WH'),
    ('serverless task', 'select 1', 'SYSTEM', 'COMPUTE_SERVICE_WH_USER_TASKS_POOL_XSMALL_0'),
    ('upkeep', 'select 1', 'SYSTEM', 'COMPUTE_SERVICE_WH_SNOWFLAKEDB_UPGRADE_POOL_XLARGE_0');
INSERT INTO export (query_id, query_text, query_tag, user_name, query_type, session_id) VALUES
    ('task, named', 'call load_all()', '{"task_name": "NIGHTLY"}', 'SYSTEM', 'CALL', NULL),
    ('task, merging', 'merge into shop."Daily sales" using s on true', NULL, 'SYSTEM', 'MERGE', NULL),
    ('task, creating', 'create or replace transient table shop.t(a) as select 1', NULL, 'SYSTEM', 'CREATE_TABLE_AS_SELECT', NULL),
    ('task, calling', 'call shop.load_all(1)', NULL, 'SYSTEM', 'CALL', 1),
    ('task, called', 'insert into shop.t select 1', NULL, 'SYSTEM', 'INSERT', 1),
    ('notebook', 'execute notebook "LAB"."P"."Churn"()', '{"StreamlitEngine": "ExecuteStreamlit", "StreamlitName": "LAB.P.\"Churn\""}',
     'ADA', 'EXECUTE_STREAMLIT', 2),
    ('notebook cell', 'select 1', '{"StreamlitEngine": "ExecuteStreamlit", "StreamlitName": "LAB.P.\"Churn\""}', 'ADA', 'SELECT', 2),
    ('notebook, scheduled', 'execute notebook lab.p.scores()', NULL, 'SYSTEM', 'EXECUTE_STREAMLIT', NULL),
    ('notebook project', 'execute notebook project lab.p.ml main_file = ''a.ipynb''', NULL, 'ADA', 'EXECUTE_NOTEBOOK', NULL);
SELECT rows_added FROM snowcost.load_table('export');
SELECT snowcost.refresh();
SELECT query_id, source, asset FROM snowcost.query_cost ORDER BY query_id COLLATE "C";

-- Users' rules come first, and one that gives no asset leaves it to the next of its source.
CREATE TEMP TABLE before AS SELECT query_id, source, asset FROM snowcost.query_cost;
INSERT INTO snowcost.source_rules (source, field, pattern, asset) VALUES
    ('office', 'query_tag', '^BüRO-job=([a-z]+)', '{1} by {user_name}'),
    ('looker', 'metadata.history_slug', NULL, 'user {metadata.user_id}'),
    ('shop', 'statement', '^select a as .* from shop[.](\w+)', '{1}'),
    ('dbt', 'metadata.dbt_version', NULL, '{metadata.absent}');
INSERT INTO snowcost.team_rules (team, query_tag) VALUES ('Office', 'büro%');
SELECT problem, detail FROM snowcost_internal.ledger_health ORDER BY 1;
SELECT snowcost.refresh();
SELECT query_id, source, asset FROM snowcost.query_cost EXCEPT TABLE before ORDER BY 1;
SELECT query_id, team, pattern, metadata FROM snowcost.query_history_enriched WHERE team IS NOT NULL OR query_id = 'looker' ORDER BY 1;
ROLLBACK;

-- A rule that refresh could not apply is refused.
\set VERBOSITY terse
INSERT INTO snowcost.source_rules (source, field) VALUES ('x', 'query_text');
INSERT INTO snowcost.source_rules (source, field, pattern) VALUES ('x', 'user_name', '(');
INSERT INTO snowcost.source_rules (source, field, asset) VALUES ('x', 'user_name', '{user}');
