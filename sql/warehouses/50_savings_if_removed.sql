-- The tables that each pattern names after FROM or JOIN, without database and schema, and without its own CTEs.
CREATE FUNCTION snowcost_internal.tables_named(fingerprints bigint[]) RETURNS TABLE (fingerprint bigint, name text)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT DISTINCT fingerprint, name
    FROM snowcost_internal.patterns,
         regexp_matches(pattern COLLATE "C", ' (?:FROM|JOIN) [^ ,()]+', 'g') AS clause,
         btrim(split_part(split_part(clause[1], ' ', 3), '.', -1), '"') AS name
    WHERE fingerprint = ANY (fingerprints) AND name NOT IN ('TABLE', 'LATERAL', 'VALUES', '?')
      AND strpos(pattern COLLATE "C", ' ' || name || ' AS (') = 0;
END;

-- One row for each warehouse that the queries of these workloads, or of this pattern, used on the day.
-- Those that are keys of habits are replayed from starts to ends, at list rates.
CREATE FUNCTION snowcost_internal.day_without(
    account_id integer, day date, workload_ids bigint[], fingerprint bigint, starts timestamptz, ends timestamptz,
    habits jsonb, slowdowns jsonb)
RETURNS TABLE (warehouse_name text, queries bigint, unpriced_queries bigint, hourly_credits float8, causal_credits float8,
               replayed_saving float8, adaptive_credits float8, gross_cloud_services float8, acceleration_credits float8)
AS 'MODULE_PATHNAME', 'snowcost_day_without'
LANGUAGE c STABLE PARALLEL SAFE COST 10000000 ROWS 3 SET search_path = pg_catalog, pg_temp SET enable_seqscan = off;

CREATE TYPE snowcost_internal.removal_day AS (
    account_id integer, usage_date date, workload_ids bigint[], starts timestamptz, ends timestamptz, habits jsonb, slowdowns jsonb);

-- day_without() for many days. A Parallel Append hands the branches of a UNION ALL to its workers.
CREATE FUNCTION snowcost_internal.days_without(days snowcost_internal.removal_day[], fingerprint bigint)
RETURNS TABLE (account_id integer, usage_date date, warehouse_name text, queries bigint, unpriced_queries bigint,
               hourly_credits float8, causal_credits float8, replayed_saving float8, adaptive_credits float8,
               gross_cloud_services float8, acceleration_credits float8)
LANGUAGE plpgsql STABLE ROWS 100 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    step integer := cardinality(days) / 32 + 1;
BEGIN
    RETURN QUERY EXECUTE (
        SELECT string_agg(format('
            SELECT account_id, usage_date, part.*
            FROM unnest($1[%s:%s]), snowcost_internal.day_without(account_id, usage_date, workload_ids, $2, starts, ends,
                                                                  habits, slowdowns) AS part', first, first + step - 1), ' UNION ALL ')
        FROM generate_series(1, greatest(cardinality(days), 1), step) AS first)
    USING days, fingerprint;
END
$$;

-- The days on which the value has queries or credits, with its workloads unless it is a pattern.
CREATE FUNCTION snowcost_internal.days_with(dimension text, value text, fingerprint bigint, account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, usage_date date, workload_ids bigint[])
STABLE PARALLEL SAFE ROWS 30
BEGIN ATOMIC
    SELECT rollup.account_id, rollup.usage_date, '{}'::bigint[]
    FROM snowcost_internal.pattern_rollups AS rollup
    WHERE dimension = 'pattern' AND rollup.account_id = ANY (account_ids) AND rollup.usage_date >= since AND rollup.usage_date < until
      AND fingerprint = ANY (fingerprints)
    UNION ALL
    SELECT rollup.account_id, rollup.usage_date, array_agg(workload_id)
    FROM snowcost_internal.workload_rollups AS rollup
    CROSS JOIN unnest(rollup.workload_ids) AS listed (workload_id)
    JOIN snowcost_internal.workloads USING (workload_id)
    WHERE dimension <> 'pattern' AND rollup.account_id = ANY (account_ids) AND rollup.usage_date >= since AND rollup.usage_date < until
      AND value = CASE dimension
                      WHEN 'asset' THEN asset
                      WHEN 'user' THEN user_name
                      WHEN 'role' THEN role_name
                      WHEN 'source' THEN source
                      WHEN 'procedure' THEN procedure
                      WHEN 'team' THEN (SELECT team FROM snowcost_internal.team(rollup.account_id, rollup.usage_date, user_name,
                                            role_name, warehouse_name, database_name, source, asset, tag_matches))
                  END
    GROUP BY 1, 2;
END;

-- Cloud services are billed beyond a tenth of the day's compute, so less compute also means less allowance.
CREATE FUNCTION snowcost_internal.saved_cloud_services(account_id integer, day date, less_gross float8, less_compute float8)
RETURNS float8
STABLE PARALLEL SAFE
RETURN coalesce((SELECT greatest(excess, 0) - greatest(excess - less_gross + less_compute / 10, 0)
                 FROM snowcost_internal.metered_cloud_services(
                          account_id, day, snowcost_internal.midnight(day), snowcost_internal.midnight(day + 1)),
                      LATERAL (SELECT (gross - compute / 10)::float8) AS beyond (excess)), 0);

CREATE FUNCTION snowcost_internal.removal_savings(dimension text, value text, account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, queries bigint, unpriced_queries bigint, hourly_credits float8, causal_credits float8, compute float8,
               cloud_services float8, acceleration float8, cost float8, currency text, misfits text, dropped_days bigint)
LANGUAGE plpgsql STABLE ROWS 1 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    fingerprint bigint;
BEGIN
    PERFORM snowcost_internal.require_queries();
    IF (dimension = ANY ('{pattern,asset,user,team,role,source,procedure}')) IS NOT TRUE OR value IS NULL THEN
        RAISE 'a dimension and its value are required' USING ERRCODE = 'invalid_parameter_value',
            HINT = 'The dimensions are pattern, asset, user, team, role, source and procedure.';
    END IF;
    IF dimension = 'pattern' THEN
        fingerprint := CASE WHEN value !~ '^-?[0-9]{1,19}$' THEN snowcost.query_fingerprint(value)
                            WHEN abs(value::numeric + 0.5) < 2::numeric ^ 63 THEN value::bigint END;
    END IF;

    RETURN QUERY
    WITH days AS MATERIALIZED (
        -- All the metered time counts, also after the last query began and on days when none began: a long run reaches there.
        SELECT account_id, usage_date, workload_ids, detail_dropped, starts, ends
        FROM snowcost_internal.days_with(dimension, value, fingerprint, account_ids, since, until)
        JOIN snowcost_internal.ledger_days USING (account_id, usage_date),
        LATERAL (SELECT (SELECT min(start_time) FROM snowcost_internal.warehouse_metering_history AS meter
                         WHERE meter.account_id = ledger_days.account_id),
                        (SELECT ledger_days.horizon FROM snowcost_internal.warehouse_hours AS hours
                         WHERE (hours.account_id, hours.usage_date) = (ledger_days.account_id, ledger_days.usage_date)
                         LIMIT 1)) AS metered (starts, ends)
    ), fitted AS MATERIALIZED (
        SELECT account_id, jsonb_object_agg(warehouse_name, habits) AS habits, jsonb_object_agg(warehouse_name, meter_ratio) AS ratios,
               jsonb_object_agg(warehouse_name, fits) AS verdicts, jsonb_object_agg(warehouse_name, cold_slowdown) AS slowdowns
        FROM snowcost_internal.warehouse_replays(account_ids, since, until, NULL, '{}')
        WHERE warehouse_name IS NOT NULL
        GROUP BY 1
    ), parts AS MATERIALIZED (
        SELECT part.*, coalesce((verdicts ->> warehouse_name)::boolean, causal_credits <= adaptive_credits + 1e-9) AS fits,
               adaptive_credits + coalesce(replayed_saving * (ratios ->> warehouse_name)::float8, 0) AS compute
        FROM snowcost_internal.days_without(ARRAY(
                 SELECT (account_id, usage_date, workload_ids, coalesce(starts, 'epoch'), coalesce(ends, 'epoch'),
                         coalesce(habits, '{}'), coalesce(slowdowns, '{}'))::snowcost_internal.removal_day
                 FROM days LEFT JOIN fitted USING (account_id) WHERE NOT detail_dropped), fingerprint) AS part
        LEFT JOIN fitted USING (account_id)
    ), misfits AS (
        -- A warehouse that does not fit is let pass if next to none of the credits are on it.
        SELECT account_id, string_agg(DISTINCT warehouse_name COLLATE "C", ', ') FILTER (WHERE NOT fits) COLLATE "default" AS misfits
        FROM parts
        GROUP BY 1
        HAVING sum(causal_credits) FILTER (WHERE NOT fits) > 0.02 * sum(causal_credits)
    ), by_day AS (
        SELECT account_id, usage_date, sum(queries) AS queries, sum(unpriced_queries) AS unpriced_queries,
               sum(hourly_credits) AS hourly, sum(causal_credits) AS causal,
               ARRAY[sum(compute), snowcost_internal.saved_cloud_services(account_id, usage_date, sum(gross_cloud_services), sum(compute)),
                     sum(acceleration_credits)] AS saved
        FROM parts
        GROUP BY 1, 2
    ), priced AS (
        SELECT account_id, usage_date, sum(saved[service] * prices[service]) AS cost, min(currency) AS least_currency,
               max(currency) AS greatest_currency, bool_and(currency IS NOT NULL) AS is_priced
        FROM by_day
        JOIN snowcost_internal.rollup_prices(account_ids, since, until) USING (account_id, usage_date)
        JOIN generate_series(1, 3) AS service ON prices[service] IS NOT NULL AND (service = 1 OR saved[service] <> 0)
        GROUP BY 1, 2
    )
    SELECT account_id, sum(queries)::bigint, sum(unpriced_queries)::bigint,
           sum(hourly ORDER BY usage_date), sum(causal ORDER BY usage_date),
           sum(saved[1] ORDER BY usage_date), sum(saved[2] ORDER BY usage_date), sum(saved[3] ORDER BY usage_date),
           sum(cost ORDER BY usage_date),
           CASE WHEN bool_and(is_priced) AND min(least_currency) = max(greatest_currency) THEN min(least_currency) END,
           min(misfits), count(*) FILTER (WHERE detail_dropped)
    FROM days
    LEFT JOIN by_day USING (account_id, usage_date)
    LEFT JOIN priced USING (account_id, usage_date)
    LEFT JOIN misfits USING (account_id)
    GROUP BY 1;

    IF NOT FOUND THEN
        RAISE WARNING 'no query from % until % has that %', to_char(since::timestamp, 'YYYY-MM-DD'), to_char(until::timestamp, 'YYYY-MM-DD'), dimension
            USING HINT = format('snowcost.cost_by(%L) lists the values. Their letter case matters.', dimension);
    END IF;
END
$$;

CREATE FUNCTION snowcost.savings_if_removed(dimension text, value text, since date = NULL, until date = NULL, account text = NULL)
RETURNS TABLE (account text, queries bigint, unpriced_queries bigint, saved_credits numeric, saved_cost numeric, currency text,
               saved_compute_credits numeric, saved_cloud_services_credits numeric, saved_acceleration_credits numeric,
               hourly_credits numeric, causal_credits numeric, fits boolean, assumptions text)
STABLE ROWS 1
BEGIN ATOMIC
    SELECT accounts.account, queries, unpriced_queries,
           snowcost_internal.as_credits(told * (compute + cloud_services + acceleration)),
           snowcost_internal.as_money(told * cost, currency), currency, snowcost_internal.as_credits(told * compute),
           snowcost_internal.as_credits(told * cloud_services), snowcost_internal.as_credits(told * acceleration),
           snowcost_internal.as_credits(hourly_credits), snowcost_internal.as_credits(causal_credits), told IS NOT NULL,
           CASE WHEN dropped_days > 0 THEN 'No estimate: the queries of ' || dropped_days || ' of these days were dropped. Choose a later period.'
                WHEN misfits IS NOT NULL THEN 'No estimate: the replay does not fit the meter of ' || misfits
                    || '. Check that all queries are loaded, and load SHOW WAREHOUSES or the warehouse events.'
                WHEN told IS NULL THEN 'No estimate: these queries ran outside the metered warehouse hours, or serverless.'
                ELSE 'The other queries arrive as they did, on the same sizes, clusters and auto-suspend. '
                    || 'Those whose tables only this job had cached run cold.'
                    || CASE WHEN unpriced_queries > 0 THEN ' What ' || unpriced_queries || ' queries cost outside the metered warehouse hours is not counted.' ELSE '' END
           END
    FROM snowcost_internal.report_scope(savings_if_removed.account, savings_if_removed.since, savings_if_removed.until) AS scope,
         snowcost_internal.removal_savings(lower(dimension COLLATE "C") COLLATE "default", value, scope.account_ids, scope.since, scope.until) AS saving
    JOIN snowcost_internal.accounts USING (account_id),
    LATERAL (SELECT CASE WHEN misfits IS NULL AND dropped_days = 0 AND (unpriced_queries = 0 OR hourly_credits > 0) THEN 1 END) AS verdict (told)
    ORDER BY 1;
END;
COMMENT ON FUNCTION snowcost.savings_if_removed(text, text, date, date, text) IS
    'what the bill would drop by without a pattern, asset, user, team, role, source or procedure';
