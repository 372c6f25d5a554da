CREATE FUNCTION snowcost_internal.replay_assumptions(
    fits boolean, origin text, meter_ratio float8, replay_error float8, cold_slowdown float8)
RETURNS text
STABLE PARALLEL SAFE
RETURN CASE
    WHEN meter_ratio IS NULL THEN 'No estimate: none of the loaded queries ran in this warehouse''s metered hours.'
    WHEN NOT fits AND origin = 'guessed' THEN
        'No estimate: the meter does not show the present auto-suspend. Load SHOW WAREHOUSES or the warehouse events.'
    WHEN NOT fits THEN
        'No estimate: the replay does not fit the meter, which is ' || round(meter_ratio::numeric, 2) || ' times the replay'
        || CASE WHEN replay_error >= 0.01 THEN ' and strays from that by ' || round(100 * replay_error::numeric) || '% on an average day' ELSE '' END
        || '. Check that all queries are loaded, and load SHOW WAREHOUSES or the warehouse events.'
    ELSE 'Queries arrive as they did, on the same sizes and clusters. Each resume bills at least 60 seconds. '
        || 'Credits are the replay times ' || round(meter_ratio::numeric, 2) || ', to match the meter. '
        || coalesce('A pattern''s first run after a resume takes ' || round(cold_slowdown::numeric, 2) || ' times as long, as measured here.',
                    'Too few patterns ran both warm and cold to measure what losing the cache costs, so run times are left unchanged.')
END;

-- Missing queries or an outdated auto-suspend raise the meter over the replay just as a Snowpark rate does. This is the most
-- that the snapshots leave room for, with a tenth for the model's error, or NULL if the warehouse may be of any kind.
CREATE VIEW snowcost_internal.highest_meter_ratios AS
SELECT account_id, name,
       CASE WHEN bool_and((upper(type COLLATE "C") = 'STANDARD' AND coalesce(max_cluster_count, 1) = 1) IS TRUE)
            THEN 1.1 * max(CASE WHEN generation = '1' OR resource_constraint = 'STANDARD_GEN_1' THEN 1 ELSE 1.35 END) END::float8 AS highest
FROM snowcost_internal.warehouses
GROUP BY account_id, name;

CREATE TYPE snowcost_internal.warehouse_replay AS (
    account_id integer, warehouse_name text, auto_suspend integer, credits float8, cost numeric, resumes bigint,
    cold_queries bigint, saved_credits float8, saved_cost numeric, currency text, added_seconds float8,
    current_auto_suspend integer, auto_suspend_origin text, current_credits float8, current_cost numeric,
    current_resumes bigint, current_cold_queries bigint, cold_slowdown float8,
    days integer, metered_credits float8, meter_ratio float8, replay_error float8, fits boolean, assumptions text,
    habits integer
);

-- Replays a warehouse, or all for NULL, under each auto-suspend and under its latest. The replay is scaled to the meter
-- under the settings that were in force on each day, but savings are against the latest: a change already made saves no more.
-- Grouping by a hash would hold every warehouse's activity at once.
CREATE FUNCTION snowcost_internal.warehouse_replays(
    account_ids integer[], since date, until date, warehouse text, auto_suspends integer[], without_patterns bigint[] = '{}')
RETURNS SETOF snowcost_internal.warehouse_replay
LANGUAGE plpgsql STABLE ROWS 100 SET search_path = pg_catalog, pg_temp SET jit = off
SET enable_seqscan = off SET enable_hashagg = off AS $$
#variable_conflict use_column
DECLARE
    span record;
BEGIN
    FOR span IN
        SELECT account_id, array_agg(usage_date ORDER BY usage_date) AS days, array_agg(starts ORDER BY usage_date) AS starts,
               array_agg(ends ORDER BY usage_date) AS ends, array_agg(coalesce(price, 0)::float8 ORDER BY usage_date) AS prices,
               CASE WHEN bool_and(price IS NOT NULL) AND min(currency) = max(currency) THEN min(currency) END AS currency
        FROM snowcost_internal.replayable_days(account_ids, since, until)
        GROUP BY 1 ORDER BY 1
    LOOP
        RETURN QUERY
        SELECT span.account_id, key, auto_suspend, told.credits, told.cost, resumes, cold_queries,
               told.current_credits - told.credits, told.current_cost - told.cost, span.currency,
               CASE WHEN cold_slowdown > 0 THEN added_seconds END, latest, origin, told.current_credits, told.current_cost,
               current_resumes, current_cold_queries, slowdown, days, metered_credits, ratio, error, is_fit,
               snowcost_internal.replay_assumptions(is_fit, origin, ratio, error, slowdown), habits
        FROM (SELECT *, (SELECT highest FROM snowcost_internal.highest_meter_ratios WHERE account_id = span.account_id AND name = key)
              FROM snowcost_internal.warehouses_to_replay(span.account_id, warehouse, span.days, span.starts[1], span.ends[cardinality(span.ends)])
              OFFSET 0) AS this,
             snowcost_internal.replay_warehouse(
                 activity, dates, in_force, metered, span.starts, span.ends, span.prices, sized, origin IS NOT DISTINCT FROM 'guessed', latest,
                 ARRAY(SELECT DISTINCT coalesce(tried, latest) FROM unnest(auto_suspends || latest) AS tried), without_patterns),
             LATERAL (SELECT fits AND (sized AND meter_ratio > highest) IS NOT TRUE, nullif(meter_ratio, 0),
                             CASE WHEN meter_ratio > 0 THEN replay_error END, nullif(cold_slowdown, 0)) AS verdict (is_fit, ratio, error, slowdown),
             LATERAL (SELECT CASE WHEN is_fit THEN credits END, CASE WHEN is_fit THEN current_credits END,
                             CASE WHEN is_fit THEN snowcost_internal.as_money(cost, span.currency) END,
                             CASE WHEN is_fit THEN snowcost_internal.as_money(current_cost, span.currency) END
                     ) AS told (credits, current_credits, cost, current_cost)
        ORDER BY key, nullif(auto_suspend, 0);
    END LOOP;
END
$$;

-- A name as it is given, or else in capitals, as Snowflake stores one that was not quoted.
CREATE FUNCTION snowcost_internal.known_warehouse(account_ids integer[], warehouse text) RETURNS text
LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    spelling text;
BEGIN
    FOREACH spelling IN ARRAY ARRAY[warehouse, upper(warehouse COLLATE "C")] LOOP
        IF EXISTS (SELECT FROM snowcost_internal.warehouse_days
                   WHERE account_id = ANY (account_ids) AND snowcost_internal.warehouse_key(warehouse_name, warehouse_id) = spelling) THEN
            RETURN spelling;
        END IF;
    END LOOP;
    RAISE 'warehouse "%" is not in the ledger', warehouse USING ERRCODE = 'undefined_object',
        HINT = 'The view snowcost.warehouse_usage lists the warehouses, once snowcost.refresh() has run.';
END
$$;

CREATE FUNCTION snowcost.simulate_warehouse(
    warehouse text = NULL, auto_suspend integer = NULL, since date = NULL, until date = NULL, account text = NULL)
RETURNS TABLE (
    account text, warehouse_name text, auto_suspend integer, credits float8, cost numeric, resumes bigint,
    cold_queries bigint, saved_credits float8, saved_cost numeric, currency text, added_seconds float8,
    current_auto_suspend integer, auto_suspend_origin text, current_credits float8, current_cost numeric,
    current_resumes bigint, current_cold_queries bigint, cold_slowdown float8,
    days integer, metered_credits float8, meter_ratio float8, replay_error float8, fits boolean, assumptions text)
STABLE ROWS 100
BEGIN ATOMIC
    SELECT accounts.account, replay.warehouse_name, replay.auto_suspend, credits, cost, resumes, cold_queries, saved_credits,
           saved_cost, currency, added_seconds, current_auto_suspend, auto_suspend_origin, current_credits, current_cost,
           current_resumes, current_cold_queries, cold_slowdown, days, metered_credits, meter_ratio, replay_error, fits, assumptions
    FROM snowcost_internal.report_scope(simulate_warehouse.account, simulate_warehouse.since, simulate_warehouse.until) AS scope,
         snowcost_internal.warehouse_replays(
             scope.account_ids, scope.since, scope.until, snowcost_internal.known_warehouse(scope.account_ids, warehouse),
             CASE WHEN simulate_warehouse.auto_suspend IS NULL THEN '{30, 60, 90, 120, 180, 300, 600, 900, 1800, 3600}'
                  ELSE ARRAY[simulate_warehouse.auto_suspend] END) AS replay
    JOIN snowcost_internal.accounts USING (account_id)
    WHERE simulate_warehouse.auto_suspend IS NULL OR replay.auto_suspend = simulate_warehouse.auto_suspend
    ORDER BY 1, 2, nullif(replay.auto_suspend, 0);
END;
COMMENT ON FUNCTION snowcost.simulate_warehouse(text, integer, date, date, text) IS
    'replays the queries of a warehouse under another auto-suspend, beside the present one';
