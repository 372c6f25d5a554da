-- A pattern that keeps failing has a row of its own. All other failures share one, with no saving: some always happen.
CREATE FUNCTION snowcost_internal.failure_advice(scope snowcost_internal.advice_scope, counted bigint[])
RETURNS SETOF snowcost_internal.advice
STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH failed AS MATERIALIZED (
        SELECT fingerprint, sum(runs) AS runs, sum(credits) AS credits,
               count(*) FILTER (WHERE runs > 0) AS days, max(usage_date) FILTER (WHERE runs > 0) AS last_day
        FROM (SELECT fingerprint, usage_date, sum(runs) AS runs, sum(causal_busy_credits) AS credits
              FROM snowcost_internal.failed_days
              WHERE account_id = (scope).account_id AND usage_date >= (scope).since AND usage_date < (scope).until
                AND fingerprint <> ALL (counted)
              GROUP BY 1, 2) AS by_day
        GROUP BY fingerprint
    ), all_runs AS MATERIALIZED (
        SELECT fingerprint, sum(entry.queries) AS all_runs
        FROM (SELECT array_agg(fingerprint) FROM failed
              WHERE CASE WHEN days >= 3 AND snowcost_internal.is_recent(last_day, scope)
                              AND snowcost_internal.per_month(credits, (scope).length) >= (scope).least_credits
                         THEN (SELECT snowcost_internal.is_one_statement(pattern) FROM snowcost_internal.pattern_text(fingerprint))
                    END) AS repeated (keys),
             snowcost_internal.pattern_rollups AS rollups,
             unnest(keys, snowcost_internal.rollup_entries(fingerprints, keys, rollups.queries)) AS entry (fingerprint, queries)
        WHERE account_id = (scope).account_id AND usage_date >= (scope).since AND usage_date < (scope).until
        GROUP BY fingerprint
    ), failures AS MATERIALIZED (
        SELECT *, runs >= 0.1 * all_runs IS TRUE AS is_habit FROM failed FULL JOIN all_runs USING (fingerprint)
    )
    SELECT 'failing_query', pattern, fingerprint, 'Fix or stop a query that keeps failing',
           snowcost_internal.per_month(credits, (scope).length), 'medium',
           format('%s of its %s failed, on %s, and their busy time cost %s.', snowcost_internal.show_number(runs),
                  snowcost_internal.say_count(all_runs, 'run'),
                  snowcost_internal.say_count(days, 'day'), snowcost_internal.say_worth(credits, scope)),
           'The saving needs it stopped: once fixed, it still has to run. Expect less if other queries keep the warehouse up.',
           (SELECT statement FROM snowcost_internal.last_run((scope).account_id, last_day, fingerprint))
    FROM failures, snowcost_internal.pattern_text(fingerprint)
    WHERE is_habit
    UNION ALL
    SELECT 'failed_queries', NULL, NULL, 'Look into occasional failures', NULL, 'high',
           format('%s failed, and their busy time cost %s.', snowcost_internal.say_count(sum(runs), 'query', 'queries'),
                  snowcost_internal.say_worth(sum(credits), scope)),
           'They need not happen again, so no saving is counted.',
           format(E'SELECT user_name, error_code, count(*), sum(execution_time) / 60000 AS minutes\n'
                  'FROM snowflake.account_usage.query_history\n'
                  'WHERE upper(execution_status) <> ''SUCCESS''\n'
                  '  AND start_time >= ''%s 00:00:00 +00:00'' AND start_time < ''%s 00:00:00 +00:00''\n'
                  'GROUP BY 1, 2 ORDER BY 4 DESC;', snowcost_internal.iso_date((scope).since), snowcost_internal.iso_date((scope).until))
    FROM failures WHERE NOT is_habit
    HAVING snowcost_internal.per_month(sum(credits), (scope).length) >= 5 * (scope).least_credits;
END;

-- Runs that differ in their values ask different questions, so they are no finding.
CREATE FUNCTION snowcost_internal.reuse_advice(scope snowcost_internal.advice_scope, counted bigint[])
RETURNS SETOF snowcost_internal.advice
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT 'missed_result_reuse', pattern, fingerprint, 'Let a repeated query reuse its result',
           snowcost_internal.per_month(credits, (scope).length), 'low',
           format('It ran again within 24 hours %s, and that busy time cost %s. %s', snowcost_internal.say_count(runs, 'time'),
                  snowcost_internal.say_worth(credits, scope), remedy),
           'A result is only reused while its tables are unchanged. The saving takes every repeat to be a hit, so expect less.',
           (SELECT statement FROM snowcost_internal.last_run((scope).account_id, last_day, fingerprint))
    FROM (SELECT fingerprint, cause AS cause_id, sum(runs) AS runs, sum(causal_busy_credits) AS credits,
                 max(usage_date) FILTER (WHERE runs > 0) AS last_day
          FROM snowcost_internal.missed_reuse_days
          WHERE account_id = (scope).account_id AND usage_date >= (scope).since AND usage_date < (scope).until
            AND cause <> (SELECT cause_id FROM snowcost_internal.reuse_causes AS known WHERE known.cause = 'literals')
          GROUP BY 1, 2
          HAVING snowcost_internal.per_month(sum(causal_busy_credits), (scope).length) >= (scope).least_credits) AS repeated
    JOIN snowcost_internal.reuse_causes USING (cause_id), snowcost_internal.pattern_text(fingerprint)
    WHERE fingerprint <> ALL (counted) AND snowcost_internal.is_recent(last_day, scope);
END;
