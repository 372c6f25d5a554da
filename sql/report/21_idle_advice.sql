-- Every warehouse under the auto-suspends worth weighing. Below a minute, Snowflake does not suspend on time.
CREATE FUNCTION snowcost_internal.suspend_curves(account_ids integer[], since date, until date)
RETURNS snowcost_internal.warehouse_replay[]
STABLE
RETURN ARRAY(SELECT replay
             FROM snowcost_internal.warehouse_replays(account_ids, since, until, NULL, '{60,120,300,600}') AS replay);

-- The longest auto-suspend that has nearly all of the best one's saving, since it keeps more of the cache.
-- A saving under 5% of the warehouse is within the replay's error.
CREATE FUNCTION snowcost_internal.better_suspends(scope snowcost_internal.advice_scope, curves snowcost_internal.warehouse_replay[])
RETURNS SETOF snowcost_internal.warehouse_replay
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT DISTINCT ON ((replay).warehouse_name) (replay).*
    FROM (SELECT replay, max(saved_credits) OVER (PARTITION BY warehouse_name) AS best
          FROM unnest(curves) AS replay WHERE account_id = (scope).account_id) AS tried
    WHERE (replay).saved_credits >= greatest(0.95 * best, 0.05 * (replay).current_credits)
      -- An inferred setting under which the replay costs more than the meter is longer than the real one.
      AND CASE (replay).auto_suspend_origin WHEN 'guessed' THEN false WHEN 'inferred' THEN (replay).meter_ratio >= 0.97 ELSE true END
      AND snowcost_internal.per_month((replay).saved_credits, (scope).length) >= (scope).least_credits
      -- IS TRUE keeps this a set that is built once. As a join, it is planned as a scan for each warehouse.
      AND (replay).warehouse_name IN (
              SELECT snowcost_internal.warehouse_key(warehouse_name, warehouse_id) FROM snowcost_internal.warehouse_days
              WHERE account_id = (scope).account_id AND snowcost_internal.is_recent(usage_date, scope) AND metered_credits > 0
              GROUP BY 1) IS TRUE
    ORDER BY (replay).warehouse_name, (replay).auto_suspend DESC;
END;

CREATE FUNCTION snowcost_internal.replay_confidence(replay snowcost_internal.warehouse_replay) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (replay).days < 7 OR (replay).auto_suspend_origin = 'guessed' THEN 'low'
            WHEN (replay).days < 14 OR (replay).auto_suspend_origin = 'inferred' OR (replay).replay_error > 0.05 THEN 'medium'
            ELSE 'high' END;

CREATE FUNCTION snowcost_internal.suspend_advice(scope snowcost_internal.advice_scope, better snowcost_internal.warehouse_replay[])
RETURNS SETOF snowcost_internal.advice
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT CASE current_auto_suspend WHEN 0 THEN 'never_suspends' ELSE 'auto_suspend' END, warehouse_name, NULL::bigint,
           format('Suspend an idle warehouse after %s', snowcost_internal.show_auto_suspend(auto_suspend)),
           snowcost_internal.per_month(saved_credits, (scope).length), snowcost_internal.replay_confidence(replay),
           format('It %s%s. With %s, the same queries over %s would have cost %s instead of %s.',
                  CASE current_auto_suspend WHEN 0 THEN 'never suspends'
                       ELSE 'now waits ' || snowcost_internal.show_auto_suspend(current_auto_suspend) END,
                  CASE auto_suspend_origin WHEN 'inferred' THEN ' (inferred from the meter)' END,
                  snowcost_internal.show_auto_suspend(auto_suspend), snowcost_internal.say_count((scope).days, 'day'),
                  snowcost_internal.say_worth(credits, scope), snowcost_internal.say_worth(current_credits, scope)),
           format('It resumes %s a day instead of %s, each time with an empty cache. %s',
                  snowcost_internal.say_count(resumes::numeric / (scope).length::numeric, 'time'),
                  snowcost_internal.show_number(current_resumes::numeric / (scope).length::numeric),
                  coalesce('First runs take ' || round(cold_slowdown::numeric, 1) || ' times as long; the saving allows for that.',
                           'How much that slows queries could not be measured.')),
           'ALTER WAREHOUSE ' || snowcost_internal.quote_warehouse(scope, warehouse_name) || ' SET AUTO_SUSPEND = ' || auto_suspend
           || CASE current_auto_suspend WHEN 0 THEN ' AUTO_RESUME = TRUE;' ELSE ';' END
    FROM unnest(better) AS replay;
END;

-- A pattern's busy credits, if it writes a table: those are the saving of that table's finding, should nobody read it.
CREATE FUNCTION snowcost_internal.credits_as_writer(scope snowcost_internal.advice_scope, key bigint) RETURNS float8
STABLE PARALLEL SAFE
RETURN (SELECT CASE WHEN bool_or(EXISTS (SELECT FROM snowcost_internal.table_access_days AS access
                                         WHERE (access.account_id, access.usage_date) = (rollups.account_id, rollups.usage_date)
                                           AND latest = ANY (writer_ids)))
                    THEN sum(credits - idle) END
        FROM snowcost_internal.pattern_rollups AS rollups,
             unnest(snowcost_internal.rollup_entries(fingerprints, ARRAY[key], causal_credits),
                    snowcost_internal.rollup_entries(fingerprints, ARRAY[key], causal_idle_credits),
                    snowcost_internal.rollup_entries(fingerprints, ARRAY[key], latest_query_ids)) AS entry (credits, idle, latest)
        WHERE account_id = (scope).account_id AND usage_date >= (scope).since AND usage_date < (scope).until);

-- A pattern that causes most of the idle time of a warehouse which is nearly always up and nearly always idle.
CREATE FUNCTION snowcost_internal.awake_advice(scope snowcost_internal.advice_scope, better snowcost_internal.warehouse_replay[])
RETURNS SETOF snowcost_internal.advice
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    awake record;
BEGIN
    FOR awake IN
        WITH idle AS (
            SELECT warehouse_name, sum(idle_credits) AS idle, sum(resumes) AS resumes
            FROM snowcost_internal.warehouse_days
            WHERE account_id = scope.account_id AND usage_date >= scope.since AND usage_date < scope.until
            GROUP BY warehouse_name
            HAVING sum(idle_credits) > 0.9 * sum(metered_credits)
        ), suspects AS (
            SELECT * FROM idle
            WHERE warehouse_name IN (
                SELECT warehouse_name FROM snowcost_internal.warehouse_hours
                WHERE account_id = scope.account_id AND usage_date >= scope.since AND usage_date < scope.until
                  AND warehouse_name IN (SELECT warehouse_name FROM idle) IS TRUE AND idle_credits > 0
                GROUP BY warehouse_name HAVING count(*) >= 0.75 * 24 * scope.length) IS TRUE
        ), idlers AS MATERIALIZED (
            SELECT total.*
            FROM (SELECT snowcost_internal.sum_rollups(fingerprints, queries, causal_idle_credits, cloud_services_credits,
                                                       acceleration_credits, '{1,NULL,NULL}', NULL, NULL, execution_ms, usage_date, 200
                                                       ORDER BY usage_date) AS totals
                  FROM snowcost_internal.pattern_rollups
                  WHERE account_id = scope.account_id AND usage_date >= scope.since AND usage_date < scope.until
                    AND EXISTS (SELECT FROM suspects)) AS summed,
                 unnest(totals) AS total
            WHERE total.credits > (SELECT min(idle) / 2 FROM suspects)
        )
        SELECT DISTINCT ON (warehouse_name) warehouse_name, key, queries, execution_ms, run.statement,
               (SELECT auto_suspend FROM unnest(better) AS advised WHERE advised.warehouse_name = run.warehouse_name) AS advised
        FROM idlers CROSS JOIN snowcost_internal.last_run(scope.account_id, last_day, key) AS run
        JOIN suspects USING (warehouse_name)
        WHERE credits > idle / 2 AND queries > 10 * resumes AND snowcost_internal.is_recent(last_day, scope)
        ORDER BY warehouse_name, credits DESC, key
    LOOP
        RETURN QUERY
        WITH replays AS (
            SELECT replay FROM snowcost_internal.warehouse_replays(ARRAY[scope.account_id], scope.since, scope.until,
                                                                   awake.warehouse_name, ARRAY[awake.advised], ARRAY[awake.key]) AS replay
        )
        SELECT 'keeps_warehouse_awake', pattern, awake.key,
               format('Stop or move the query that keeps %s awake', awake.warehouse_name),
               snowcost_internal.per_month(greatest(0, (together.replay).saved_credits - coalesce(writing, 0) - coalesce(
                   (SELECT saved_credits FROM unnest(better) WHERE warehouse_name = awake.warehouse_name), 0)), scope.length),
               snowcost_internal.replay_confidence(alone.replay),
               format('It runs %s a day for %s, so the warehouse hardly suspends. Without it, the warehouse costs %s a month less.%s%s',
                      snowcost_internal.say_count(awake.queries::numeric / scope.length::numeric, 'time'),
                      snowcost_internal.show_seconds(awake.execution_ms / 1000.0 / awake.queries),
                      snowcost_internal.say_worth(snowcost_internal.per_month((alone.replay).saved_credits, scope.length), scope),
                      CASE WHEN awake.advised IS NOT NULL THEN ' Counted here is only what that adds to the shorter auto-suspend.' END,
                      CASE WHEN writing > 0 THEN ' Its busy time is left out, as that may count with the table it writes.' END),
               'Its work stops, or moves to a warehouse that is up anyway. Ask its owner whether that will do.', awake.statement
        FROM replays AS alone, replays AS together, snowcost_internal.pattern_text(awake.key),
             snowcost_internal.credits_as_writer(scope, awake.key) AS writing
        WHERE snowcost_internal.is_one_statement(pattern) AND (alone.replay).auto_suspend = (alone.replay).current_auto_suspend
          AND (together.replay).auto_suspend = coalesce(awake.advised, (alone.replay).current_auto_suspend)
          AND (alone.replay).saved_credits > (alone.replay).current_credits / 2
          AND snowcost_internal.per_month((alone.replay).saved_credits, scope.length) >= scope.least_credits;
    END LOOP;
END
$$;
