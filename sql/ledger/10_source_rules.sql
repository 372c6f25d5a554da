-- A tool that runs another's work comes after it: a dbt model started by Dagster is still that model.
CREATE VIEW snowcost.default_source_rules (place, source, field, pattern, asset) AS VALUES
    (1, 'dbt', 'metadata.app', '^dbt$', '{metadata.node_id}'),
    (2, 'dbt', 'metadata.dbt_version', NULL, '{metadata.node_id}'),
    (3, 'looker', 'metadata.history_slug', NULL, NULL),
    (4, 'looker', 'metadata.instance_slug', NULL, NULL),
    -- The comment names no dashboard. Columns are called "view.field", and the table after them as the explore is.
    (5, 'looker', 'statement', '[.]\w+" from (?:[^ (]+ as )?"?(\w+)"?(?:[ )]|$)', 'explore {1}'),
    (6, 'tableau', 'metadata.tableau-query-origins.dashboard-luid', NULL, 'dashboard {metadata.tableau-query-origins.dashboard-luid}'),
    (7, 'tableau', 'metadata.tableau-query-origins.workbook-luid', NULL, 'workbook {metadata.tableau-query-origins.workbook-luid}'),
    (8, 'tableau', 'metadata.tableau-query-origins', NULL, NULL),
    (9, 'tableau', 'query_tag', 'tableau-query-origins', NULL),
    (10, 'mode', 'metadata.url', '^https://(?:modeanalytics|app[.]mode)[.]com/(?:[^/]+/reports/([^/?]+))?', 'report {1}'),
    (11, 'metabase', 'metadata.client', '^Metabase$', 'dashboard {metadata.dashboardId}'),
    (12, 'metabase', 'metadata.client', '^Metabase$', 'question {metadata.cardId}'),
    (13, 'metabase', 'metadata.queryHash', NULL, NULL),
    (14, 'sigma', 'metadata.sourceUrl', '^https://[^/]*sigmacomputing[.]com/(?:[^/]+/((?:workbook|data-model)/[^/?]+))?', '{1}'),
    (15, 'hex', 'metadata.project_url', '^https://[^/]*hex[.]tech/', '{metadata.project_name}'),
    (16, 'hex', 'metadata.cell_type', NULL, '{metadata.project_name}'),
    (17, 'hex', 'metadata.cell_type', NULL, '{metadata.project_id}'),
    (18, 'redash', 'metadata.Query Hash', NULL, 'query {metadata.Query ID}'),
    (19, 'redash', 'metadata.Query Hash', NULL, 'query {metadata.query_id}'),
    (20, 'superset', 'metadata.sql_lab_user', NULL, 'SQL Lab'),
    (21, 'power_bi', 'metadata.PowerQuery', NULL, '{metadata.HostContext}'),
    (22, 'lightdash', 'metadata.query_context', NULL, 'dashboard {metadata.dashboard_uuid}'),
    (23, 'lightdash', 'metadata.query_context', NULL, 'chart {metadata.chart_uuid}'),
    (24, 'lightdash', 'metadata.query_context', NULL, 'explore {metadata.explore_name}'),
    -- A notebook has the tag of a Streamlit app.
    (25, 'notebook', 'statement', '^execute notebook ', '{metadata.StreamlitName}'),
    (26, 'notebook', 'statement', '^execute notebook (?:project )?((?:"[^"]*"|[^ (";])+)', '{1}'),
    (27, 'streamlit', 'metadata.StreamlitEngine', NULL, '{metadata.StreamlitName}'),
    (28, 'streamlit', 'metadata.streamlitName', NULL, '{metadata.streamlitName}'),
    (29, 'airflow', 'metadata.dag_id', NULL, '{metadata.dag_id}.{metadata.task_id}'),
    (30, 'airflow', 'metadata.dag_id', NULL, '{metadata.dag_id}'),
    (31, 'dagster', 'metadata.snowflake_dagster_dbt_v1_opaque_id', NULL, NULL),
    (32, 'sqlcommenter', 'metadata.route', NULL, '{metadata.route}'),
    (33, 'sqlcommenter', 'metadata.controller', NULL, '{metadata.controller}.{metadata.action}'),
    (34, 'sqlcommenter', 'metadata.traceparent', NULL, NULL),
    (35, 'snowpark', 'query_tag', '^\s*File "([^"]+)", line [0-9]', '{1}'),
    (36, 'fivetran', 'user_name', 'fivetran', NULL),
    (37, 'hightouch', 'user_name', 'hightouch', NULL),
    -- Query history lacks a task's name, unless its owner has put that in the tag.
    (38, 'task', 'warehouse_name', '^COMPUTE_SERVICE_WH_USER_TASKS', '{metadata.task_name}'),
    (39, 'snowflake', 'warehouse_name', '^COMPUTE_SERVICE_WH', NULL),
    (40, 'task', 'user_name', '^SYSTEM$', '{metadata.task_name}'),
    (41, 'task', 'statement', '^call (?:identifier ?[(]'')?((?:"[^"]*"|[^ ("''])+)', 'procedure {1}'),
    (42, 'task', 'statement', '^(?:(?:insert(?: overwrite)?|merge|copy) into|update|delete from|truncate(?: table)?|'
        'create(?: or replace)?(?: \w+)? table(?: if not exists)?) ((?:"[^"]*"|[\w$.])+)', 'table {1}');
COMMENT ON VIEW snowcost.default_source_rules IS 'the built-in rules, tried in order after those in source_rules';

CREATE VIEW snowcost_internal.ordered_source_rules AS
SELECT row_number() OVER (ORDER BY built_in, priority, rule_id) AS place, source, field, pattern, asset, built_in
FROM (SELECT false, priority, rule_id, source, field, pattern, asset FROM snowcost.source_rules
      UNION ALL
      SELECT true, 0, place, source, field, pattern, asset FROM snowcost.default_source_rules
) AS rules (built_in, priority, rule_id, source, field, pattern, asset);

-- A day that was costed under other rules awaits a refresh. Unlike a trigger, a hash also notices
-- a new release's default rules, and lets a restore be.
CREATE VIEW snowcost_internal.current_rules AS
SELECT hashtextextended(string_agg(ROW(source, field, pattern, asset)::text, '' ORDER BY place)
                        || coalesce(snowcost_internal.tag_patterns()::text, '') COLLATE "C", 0) AS rules_hash
FROM snowcost_internal.ordered_source_rules;

-- What a statement that has children is called in reports; NULL if it is no procedure.
CREATE FUNCTION snowcost_internal.procedure_name(pattern text) RETURNS text
IMMUTABLE STRICT PARALLEL SAFE
RETURN coalesce(
    substring(left(pattern, 1000) COLLATE "C" FROM '(?i)^call identifier ?[(]''([^'']+)'),
    substring(left(pattern, 1000) COLLATE "C" FROM '(?i)^call ((?:"[^"]*"|[^ ("])+)'),
    CASE WHEN left(pattern, 1000) COLLATE "C" ~* '^(execute immediate|begin .*;|declare |with \S+ as procedure)'
         THEN '(anonymous block)' END) COLLATE "default";
