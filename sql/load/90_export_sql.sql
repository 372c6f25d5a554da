-- How each view is asked of Snowflake. Those that some accounts may not read come last, because
-- Snowflake's clients stop at the first error.
--   filter_column  selects the period; NULL for a snapshot. A run is filed under its end, so that
--                  one that began before the period still takes its share of the period's first hour
--   overlap        how far before the latest loaded row others may still arrive or change: twice the
--                  documented latency, plus the longest run where only its start is known
CREATE VIEW snowcost_internal.export_sources (position, view, schema, filter_column, overlap) AS
VALUES
    (1, 'query_history', 'account_usage', 'end_time', interval '90 minutes'),
    (2, 'warehouse_metering_history', 'account_usage', 'start_time', '12 hours'),
    (3, 'metering_daily_history', 'account_usage', 'usage_date', '12 hours'),
    (4, 'warehouses', NULL, NULL, NULL),
    (5, 'warehouse_events_history', 'account_usage', 'timestamp', '6 hours'),
    (6, 'metering_history', 'account_usage', 'start_time', '24 hours'),
    (7, 'query_attribution_history', 'account_usage', 'end_time', '16 hours'),
    (8, 'table_storage_metrics', 'account_usage', NULL, NULL),
    (9, 'tables', 'account_usage', NULL, NULL),
    (10, 'storage_usage', 'account_usage', 'usage_date', '4 hours'),
    (11, 'database_storage_usage_history', 'account_usage', 'usage_date', '6 hours'),
    (12, 'stage_storage_usage_history', 'account_usage', 'usage_date', '4 hours'),
    (13, 'query_acceleration_history', 'account_usage', 'start_time', '6 hours'),
    (14, 'query_metering_history', 'account_usage', 'query_metering_hour', '50 hours'),
    (15, 'access_history', 'account_usage', 'query_start_time', '54 hours'),
    -- A day's prices can be restated until its month has closed.
    (16, 'rate_sheet_daily', 'organization_usage', 'date', '45 days'),
    (17, 'usage_in_currency_daily', 'organization_usage', 'usage_date', '45 days'),
    (18, 'storage_daily_history', 'organization_usage', 'usage_date', '48 hours');

-- The first and last time in an account's rows of a view, in UTC.
CREATE FUNCTION snowcost_internal.loaded_span(account_id integer, view_name text, OUT first timestamp, OUT last timestamp)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' AS $$
BEGIN
    EXECUTE (SELECT format('SELECT min(%1$I)::timestamp, max(%1$I)::timestamp FROM snowcost_internal.%2$I '
                           'WHERE account_id = $1', time_column, view)
             FROM snowcost_internal.export_views WHERE view = view_name)
    INTO first, last USING account_id;
END
$$;

-- Where the first gap of a whole day between loaded files begins. Exporting from there closes it even
-- if the account was merely quiet. Snowflake keeps a year, so older gaps are past mending.
CREATE FUNCTION snowcost_internal.first_gap(account_id integer, view text, first timestamp, last timestamp) RETURNS timestamp
STABLE STRICT
RETURN (SELECT min(lower(gap))
        FROM (SELECT range_agg(tsrange(first_time AT TIME ZONE 'UTC', last_time AT TIME ZONE 'UTC', '[]'))
                         FILTER (WHERE NOT is_forgotten) AS covered
              FROM snowcost_internal.load_log AS log
              WHERE (log.account_id, log.view) = (first_gap.account_id, first_gap.view) AND first_time IS NOT NULL
              HAVING count(*) > 0) AS files,
             unnest(tsmultirange(tsrange(first, last)) - coalesce(covered, '{}')) AS gap
        WHERE upper(gap)::date - lower(gap)::date > 1 AND lower(gap) > last - interval '365 days');

-- The first day to ask for. A view that was never loaded starts with the account's meter; NULL if nothing does.
CREATE FUNCTION snowcost_internal.first_missing_day(account_ids integer[], view text, overlap interval) RETURNS date
STABLE
RETURN (SELECT min(greatest(coalesce(least(span.last, gap) - overlap, meter.first, queries.first)::date,
                            CASE WHEN view = 'query_history' THEN detail_since END))
        FROM snowcost_internal.accounts,
             snowcost_internal.loaded_span(account_id, view) AS span,
             snowcost_internal.first_gap(account_id, view, span.first, span.last) AS gap,
             snowcost_internal.loaded_span(account_id, 'warehouse_metering_history') AS meter,
             snowcost_internal.loaded_span(account_id, 'query_history') AS queries
        WHERE account_id = ANY (account_ids));

-- The files name their account and a snapshot's date, so that loading them needs no arguments. They also count
-- their rows, since nothing else shows that an unload's last part is missing or a download was cut short.
CREATE FUNCTION snowcost_internal.export_query(source snowcost_internal.export_sources, since date, named boolean)
RETURNS text
STABLE
RETURN concat_ws(E'\n',
    'SELECT ' || concat(
        CASE WHEN named AND source.schema IS DISTINCT FROM 'organization_usage'
             THEN 'CURRENT_ACCOUNT_NAME() AS account_name, CURRENT_ACCOUNT() AS account_locator, ' END,
        CASE WHEN source.filter_column IS NULL THEN 'CURRENT_DATE() AS snapshot_date, ' END,
        'COUNT(*) OVER () AS export_rows, *'),
    'FROM ' || coalesce('snowflake.' || source.schema || '.' || source.view, 'TABLE(RESULT_SCAN(LAST_QUERY_ID()))'),
    'WHERE ' || source.filter_column || ' >= ' || coalesce(
        '''' || to_char(since::timestamp, 'YYYY-MM-DD') || '''::DATE',
        'DATE_TRUNC(''month'', DATEADD(month, -2, CURRENT_DATE()))'),
    CASE WHEN source.schema = 'organization_usage' THEN '  AND account_locator = CURRENT_ACCOUNT()' END);

-- The query id keeps the parts of two unloads from being taken for one export.
CREATE FUNCTION snowcost_internal.export_unload(query text, file_prefix text) RETURNS text
STABLE
RETURN concat_ws(E'\n',
    'COPY INTO ' || file_prefix || ' FROM (',
    '  ' || replace(query, E'\n', E'\n  '),
    ') FILE_FORMAT = (TYPE = CSV COMPRESSION = GZIP FIELD_OPTIONALLY_ENCLOSED_BY = ''"'' NULL_IF = ())',
    '  MAX_FILE_SIZE = 268435456 INCLUDE_QUERY_ID = TRUE HEADER = TRUE');

CREATE FUNCTION snowcost.export_sql(since date = NULL, account text = NULL, views text[] = NULL, stage text = '@~')
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    account_ids integer[] := snowcost_internal.report_accounts(account);
    known text[] := ARRAY(SELECT view FROM snowcost_internal.export_sources ORDER BY position);
    wanted text[] := ARRAY(SELECT lower(name) FROM unnest(coalesce(views, known)) AS name);
    -- Beside an account that was loaded without Snowflake's name for it, named files would start a second one.
    named boolean := NOT EXISTS (SELECT FROM snowcost_internal.accounts AS loaded
                                 WHERE account_id = ANY (account_ids) AND account_locator IS NULL
                                   AND loaded.account <> '(organization)');
    -- The script empties this folder, so it is never the one that the user named.
    folder text := rtrim(stage, '/') || '/snowcost/';
BEGIN
    -- Only a shard knows which queries it lacks.
    PERFORM snowcost_internal.require_queries();
    IF since NOT BETWEEN '0001-01-01' AND '9999-12-31' THEN
        RAISE 'since is not a date that Snowflake can read' USING ERRCODE = 'invalid_parameter_value',
            HINT = 'Snowflake keeps a year of history: give a date in the last year.';
    ELSIF wanted = '{}' OR NOT wanted <@ known THEN
        RAISE 'views must name views that can be exported' USING ERRCODE = 'invalid_parameter_value',
            DETAIL = format('It is %s.', views), HINT = format('Choose from: %s.', array_to_string(known, ', '));
    ELSIF stage !~ '^@(~|[A-Za-z_][A-Za-z0-9_$]*(\.[A-Za-z_][A-Za-z0-9_$]*){0,2})(/[A-Za-z0-9_]+([-.=][A-Za-z0-9_]+)*)*/?$' THEN
        RAISE '"%" is not a plain stage name', stage USING ERRCODE = 'invalid_parameter_value',
            HINT = 'Give @~ or @database.schema.stage, with or without a path, or NULL for statements to run in a worksheet.';
    END IF;

    RETURN concat_ws(E'\n\n',
        E'ALTER SESSION SET TIMEZONE = ''UTC'', DATE_OUTPUT_FORMAT = ''YYYY-MM-DD'',\n'
        '  TIMESTAMP_LTZ_OUTPUT_FORMAT = ''YYYY-MM-DD HH24:MI:SS.FF3 TZHTZM'';',
        'REMOVE ' || folder || ';',
        (SELECT string_agg(concat(CASE WHEN view = 'warehouses' THEN E'SHOW WAREHOUSES;\n' END,
                                  CASE WHEN stage IS NULL THEN query
                                       ELSE snowcost_internal.export_unload(query, folder || view) END, ';'),
                           E'\n\n' ORDER BY position)
         FROM snowcost_internal.export_sources AS source,
              snowcost_internal.export_query(source, CASE WHEN filter_column IS NOT NULL THEN
                  coalesce(since, snowcost_internal.first_missing_day(account_ids, view, overlap)) END, named) AS query
         WHERE view = ANY (wanted)));
END
$$;
COMMENT ON FUNCTION snowcost.export_sql IS
    'a Snowflake script that exports what load reads: from since, or by default what is still missing';
