CREATE TYPE snowcost.recommendation AS (
    rank integer, account text, kind text, subject text, action text, monthly_saving numeric, currency text,
    monthly_credits numeric, saved_bytes numeric, confidence text, evidence text, trade_off text, statement text,
    fingerprint bigint
);
COMMENT ON TYPE snowcost.recommendation IS 'one thing to do, with its evidence, saving, trade-off and Snowflake statement';

CREATE FUNCTION snowcost_internal.advice_scopes(account_ids integer[], since date, until date)
RETURNS SETOF snowcost_internal.advice_scope
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT id, since, until, days, length, last_day, greatest(1, 0.002 * snowcost_internal.per_month(metered, length)), price, currency
    FROM unnest(account_ids) AS id,
         LATERAL (SELECT count(*)::integer, sum(share), max(usage_date)
                  FROM unnest(snowcost_internal.covered_shares(ARRAY[id], since, until))) AS covered (days, length, last_day),
         LATERAL (SELECT sum(metered_credits - no_queries_credits) FROM snowcost_internal.warehouse_days
                  WHERE account_id = id AND usage_date >= since AND usage_date < until) AS used (metered),
         snowcost_internal.price(id, coalesce(last_day, until - 1), 'WAREHOUSE_METERING');
END;

CREATE FUNCTION snowcost_internal.compute_advice(scope snowcost_internal.advice_scope, curves snowcost_internal.warehouse_replay[])
RETURNS SETOF snowcost_internal.advice
LANGUAGE plpgsql STABLE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    better snowcost_internal.warehouse_replay[] := ARRAY(SELECT snowcost_internal.better_suspends(scope, curves));
    awake snowcost_internal.advice[] := ARRAY(SELECT snowcost_internal.awake_advice(scope, better));
    -- Stopping these already saves all that they cost.
    counted bigint[] := ARRAY(SELECT fingerprint FROM unnest(awake));
BEGIN
    RETURN QUERY SELECT * FROM snowcost_internal.suspend_advice(scope, better);
    RETURN QUERY SELECT * FROM unnest(awake);
    RETURN QUERY SELECT * FROM snowcost_internal.failure_advice(scope, counted);
    RETURN QUERY SELECT * FROM snowcost_internal.reuse_advice(scope, counted);
    RETURN QUERY SELECT * FROM snowcost_internal.spike_advice(scope);
END
$$;

CREATE FUNCTION snowcost_internal.ranked_advice(account text, account_ids integer[], since date, until date,
                                                curves snowcost_internal.warehouse_replay[])
RETURNS SETOF snowcost.recommendation
LANGUAGE plpgsql STABLE ROWS 20 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    -- Only orders rows that have no price in common: at list prices, a TB-month costs about this many credits.
    credits_per_tb CONSTANT numeric := 8;
BEGIN
    RETURN QUERY
    WITH found AS (
        SELECT account, kind, subject, action, round(monthly_credits::numeric * price, 2) AS saving, currency,
               round(monthly_credits::numeric, 3) AS credits, NULL AS bytes,
               CASE WHEN days < 7 AND monthly_credits IS NOT NULL THEN 'low' ELSE confidence END AS confidence,
               evidence, trade_off, statement, fingerprint
        FROM snowcost_internal.advice_scopes(account_ids, since, until) AS scope
        JOIN snowcost_internal.accounts USING (account_id), snowcost_internal.compute_advice(scope, curves)
        UNION ALL
        SELECT account, finding, subject,
               CASE finding
                   WHEN 'high_churn' THEN 'Make a much-rewritten table transient'
                   WHEN 'long_retention' THEN 'Keep one day of Time Travel'
                   WHEN 'transient_time_travel' THEN 'Switch off Time Travel on a transient table'
                   WHEN 'never_read' THEN 'Drop a table that nobody reads'
                   WHEN 'written_never_read' THEN 'Stop building a table that nobody reads'
                   WHEN 'clone_holds_dropped_data' THEN 'Free the deleted data that a clone holds'
               END,
               monthly_saving, currency, round(saved_credits, 3), saved_bytes, confidence, evidence, trade_off, statement, NULL
        FROM snowcost.storage_findings(ranked_advice.account)
        WHERE included_in IS NULL
    ), sized AS (
        SELECT *, CASE WHEN (SELECT count(DISTINCT currency) = 1 AND every(saving IS NOT NULL) FROM found
                             WHERE credits IS NOT NULL OR bytes IS NOT NULL) THEN saving
                       ELSE coalesce(credits, 0) + coalesce(bytes, 0) / snowcost_internal.bytes_per_tb() * credits_per_tb
                  END AS size
        FROM found
    )
    SELECT (row_number() OVER (ORDER BY size DESC NULLS LAST, account COLLATE "C", kind COLLATE "C" DESC,
                                        subject COLLATE "C", evidence COLLATE "C"))::integer,
           account, kind, subject, action, saving, CASE WHEN saving IS NOT NULL THEN currency END, credits, bytes,
           confidence, evidence, trade_off, statement, fingerprint
    FROM sized
    ORDER BY 1;
END
$$;

CREATE FUNCTION snowcost.recommendations(since date DEFAULT NULL, until date DEFAULT NULL, account text DEFAULT NULL)
RETURNS SETOF snowcost.recommendation
STABLE ROWS 20
BEGIN ATOMIC
    SELECT advice.*
    FROM snowcost_internal.report_scope(recommendations.account, recommendations.since, recommendations.until) AS scope,
         snowcost_internal.ranked_advice(recommendations.account, account_ids, scope.since, scope.until,
                                         snowcost_internal.suspend_curves(account_ids, scope.since, scope.until)) AS advice
    ORDER BY rank;
END;
COMMENT ON FUNCTION snowcost.recommendations(date, date, text) IS
    'what to do next about compute, caches and storage, largest saving first; the savings add up';

CREATE VIEW snowcost.recommendations AS SELECT * FROM snowcost.recommendations();
COMMENT ON VIEW snowcost.recommendations IS 'recommendations() for every account over the last 30 days of the loaded queries';
