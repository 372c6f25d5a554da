-- The arithmetic of these views is in C. As SQL it took a lookup for each row, and its estimated
-- cost made JIT spend three seconds on every statement: a view cannot switch that off.

-- A query's credits on the day it started. All NULL if no refresh has seen it.
CREATE FUNCTION snowcost_internal.first_day_cost(
    account_id integer, query_id text, start_time timestamptz, end_time timestamptz, gross_cloud_services float8, costs bytea,
    OUT workload_id bigint, OUT compute_credits float8, OUT cloud_services_credits float8, OUT acceleration_credits float8)
LANGUAGE c STABLE PARALLEL SAFE
AS 'MODULE_PATHNAME', 'snowcost_first_day_cost';

-- Its credits on all days, each at that day's prices.
CREATE FUNCTION snowcost_internal.whole_cost(
    account_id integer, query_id text, start_time timestamptz, end_time timestamptz, gross_cloud_services float8, costs bytea,
    OUT workload_id bigint, OUT compute_credits float8, OUT cloud_services_credits float8, OUT acceleration_credits float8,
    OUT credits float8, OUT cost float8, OUT currency text, OUT causal_busy_credits float8, OUT causal_idle_credits float8,
    OUT served_from text, OUT status text)
LANGUAGE c STABLE PARALLEL SAFE
AS 'MODULE_PATHNAME', 'snowcost_whole_cost';

-- The next three are what those read, once for each day. They run under the caller's search_path,
-- so the statements in C are bare calls of them.
CREATE FUNCTION snowcost_internal.day_terms(account integer, day date)
RETURNS TABLE (is_causal boolean, cloud_services_rate float8)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT (TABLE snowcost_internal.model), cloud_services_rate
    FROM snowcost_internal.ledger_days WHERE account_id = account AND usage_date = day;
END;

CREATE FUNCTION snowcost_internal.day_quotes(account integer, day date)
RETURNS TABLE (place integer, price float8, currency text)
STABLE PARALLEL SAFE ROWS 3
BEGIN ATOMIC
    SELECT array_position(services, service) - 1, price, currency
    FROM (VALUES ('{WAREHOUSE_METERING, CLOUD_SERVICES, QUERY_ACCELERATION}'::text[])) AS wanted (services),
         snowcost_internal.price_list(ARRAY[account, account, account], ARRAY[day, day, day], services)
    WHERE price IS NOT NULL;
END;

CREATE FUNCTION snowcost_internal.carried_from(account integer, day date)
RETURNS TABLE (query_id text, usage_date date, hourly float8, busy float8, idle float8, acceleration float8, status smallint)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT query_id, usage_date, hourly_credits, causal_busy_credits, causal_idle_credits, acceleration_credits, status
    FROM snowcost_internal.carried_costs WHERE account_id = account AND start_date = day
    ORDER BY usage_date;
END;

CREATE FUNCTION snowcost_internal.workload_team(account integer, day date, workload bigint) RETURNS text
STABLE STRICT PARALLEL SAFE
RETURN (SELECT team
        FROM snowcost_internal.workloads,
             snowcost_internal.team(account, day, user_name, role_name, warehouse_name, database_name, source, asset, tag_matches)
        WHERE workload_id = workload);

-- workload_team(), asked only once for each workload and set of rules.
CREATE FUNCTION snowcost_internal.query_team(account_id integer, start_time timestamptz, workload_id bigint) RETURNS text
LANGUAGE c STABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'snowcost_query_team';

CREATE VIEW snowcost_internal.packed_queries AS
SELECT query.*, costs
FROM snowcost_internal.whole_queries AS query
LEFT JOIN snowcost_internal.minute_costs AS packed
       ON packed.account_id = query.account_id AND packed.minute = date_bin('1 minute', start_time, '2000-01-01 00:00+00')
WHERE (SELECT snowcost_internal.require_queries());

-- The rollups' rows before they were summed: one for each query and day on which it used credits.
CREATE VIEW snowcost_internal.query_days AS
SELECT account_id, snowcost_internal.utc_day(start_time) AS usage_date, query_id, start_time, workload_id, fingerprint, metadata,
       1 AS queries, compute_credits, cloud_services_credits, acceleration_credits, warehouse_size
FROM snowcost_internal.packed_queries,
     snowcost_internal.first_day_cost(account_id, query_id, start_time, end_time, credits_used_cloud_services, costs)
WHERE workload_id IS NOT NULL
UNION ALL
SELECT account_id, usage_date, query_id, start_time, workload_id, fingerprint, metadata, 0,
       CASE WHEN (TABLE snowcost_internal.model) THEN causal_busy_credits + causal_idle_credits ELSE hourly_credits END,
       0, acceleration_credits, warehouse_size
FROM snowcost_internal.carried_costs JOIN snowcost_internal.query_history USING (account_id, query_id);

CREATE VIEW snowcost_internal.costed_queries AS
SELECT query.*, account, source, asset, procedure, snowcost_internal.query_team(account_id, query.start_time, workload_id) AS team,
       served_from, compute_credits, cloud_services_credits, acceleration_credits, credits,
       snowcost_internal.float_as_numeric(cost) AS cost, currency,
       causal_busy_credits, causal_idle_credits, status,
       -- Not a join, which the WHERE clause would keep in plans that do not need it.
       CASE WHEN EXISTS (SELECT FROM snowcost_internal.query_attribution_history) THEN
           (SELECT credits_attributed_compute FROM snowcost_internal.query_attribution_history AS snowflake
            WHERE (snowflake.account_id, snowflake.query_id) = (query.account_id, query.query_id))
       END AS snowflake_compute_credits
FROM snowcost_internal.packed_queries AS query
JOIN snowcost_internal.accounts USING (account_id)
CROSS JOIN snowcost_internal.whole_cost(account_id, query_id, query.start_time, query.end_time, credits_used_cloud_services, costs)
LEFT JOIN snowcost_internal.workloads USING (workload_id)
WHERE (SELECT snowcost_internal.warn_if_stale());

CREATE VIEW snowcost.query_cost AS
SELECT account, query_id, start_time, end_time, warehouse_name, user_name, role_name, fingerprint, source, asset, team,
       served_from, compute_credits, cloud_services_credits, acceleration_credits, credits, cost, currency,
       causal_busy_credits, causal_idle_credits, status, procedure, snowflake_compute_credits
FROM snowcost_internal.costed_queries;
COMMENT ON VIEW snowcost.query_cost IS 'one row for every loaded query, with what it cost and who ran it';
COMMENT ON COLUMN snowcost.query_cost.served_from IS
    'warehouse, or by inference result_cache or metadata: Snowflake does not record the difference';
COMMENT ON COLUMN snowcost.query_cost.status IS 'allocated, no_warehouse, pending, unmetered, running or awaiting_refresh';
COMMENT ON COLUMN snowcost.query_cost.snowflake_compute_credits IS
    'from QUERY_ATTRIBUTION_HISTORY, where loaded; it leaves out idle time';

DO $$
BEGIN
    EXECUTE format(
        'CREATE VIEW snowcost.query_history_enriched AS
         SELECT %s, pattern, metadata FROM snowcost_internal.costed_queries LEFT JOIN snowcost_internal.patterns USING (fingerprint)',
        (SELECT string_agg(quote_ident(attname), ', ' ORDER BY place)
         FROM (SELECT attname, min(attnum + CASE relname WHEN 'query_cost' THEN 1000 ELSE 0 END) AS place
               FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
               WHERE attrelid IN ('snowcost.query_history'::regclass, 'snowcost.query_cost'::regclass) AND attnum > 0
               GROUP BY attname) AS columns));
END
$$;
COMMENT ON VIEW snowcost.query_history_enriched IS 'query_history with the columns of query_cost, the normalized text and the metadata';
