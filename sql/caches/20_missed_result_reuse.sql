-- Numbered as in src/compute/reuse.h.
CREATE VIEW snowcost_internal.reuse_causes (cause_id, cause, remedy) AS VALUES
    (1, 'identical_text', 'The data changed between runs, or USE_CACHED_RESULT is off. Run it less often, or switch reuse on.'),
    (2, 'case_or_comments', 'The runs differ only in case, spacing or comments. Send the same text, and put ids in the query tag.'),
    (3, 'non_reusable_function', 'It calls a function such as RANDOM or CURRENT_TIMESTAMP. Use CURRENT_DATE or a fixed value instead.'),
    (4, 'literals', 'The runs differ only in values. Round times, or fetch once and filter in the client.');

-- The hourly model's credits bound no saving: a short query can keep a warehouse up for far longer
-- than its share of the hour. Its causal credits do, as they hold all the up-time that it alone caused.
CREATE VIEW snowcost_internal.missed_reuse AS
SELECT account_id, usage_date, cause AS cause_id, fingerprint, runs,
       CASE WHEN (TABLE snowcost_internal.model) THEN causal ELSE hourly_credits + carried_hourly_credits END AS credits, causal AS most_saved
FROM snowcost_internal.missed_reuse_days,
     LATERAL (SELECT causal_busy_credits + causal_idle_credits + carried_causal_credits) AS whole (causal);

CREATE VIEW snowcost.missed_result_reuse AS
SELECT account, usage_date, cause, fingerprint, pattern, runs,
       snowcost_internal.as_credits(credits) AS credits, snowcost_internal.as_money(credits * price, currency) AS cost,
       snowcost_internal.as_credits(most_saved) AS credits_saved_at_most,
       snowcost_internal.as_money(most_saved * price, currency) AS cost_saved_at_most, currency, remedy
FROM snowcost_internal.missed_reuse
JOIN snowcost_internal.accounts USING (account_id)
JOIN snowcost_internal.reuse_causes USING (cause_id)
LEFT JOIN snowcost_internal.ledger_prices USING (account_id, usage_date),
snowcost_internal.pattern_text(fingerprint)
WHERE (SELECT snowcost_internal.warn_if_stale());
COMMENT ON VIEW snowcost.missed_result_reuse IS
    'SELECTs that ran on a warehouse again within 24 hours, by day, cause and pattern; savings are upper bounds';

-- To the nearest 2^-40. Sums of these are exact up to 8,192, so the order of rows decides no tie and no last digit.
CREATE FUNCTION snowcost_internal.summable(amount float8) RETURNS float8
IMMUTABLE PARALLEL SAFE
RETURN round(amount * 2::float8 ^ 40) / 2::float8 ^ 40;

-- One pass ranks the patterns, and a second sums those that are listed and the rest. Neither joins or sorts every row.
CREATE FUNCTION snowcost.top_missed_reuse(since date DEFAULT NULL, until date DEFAULT NULL, n integer DEFAULT 10,
                                          account text DEFAULT NULL)
RETURNS TABLE (cause text, fingerprint bigint, pattern text, runs bigint, credits numeric, cost numeric,
               credits_saved_at_most numeric, cost_saved_at_most numeric, currency text, remedy text)
LANGUAGE plpgsql STABLE ROWS 44
SET search_path = pg_catalog, pg_temp SET jit = off SET work_mem = '64MB' SET enable_sort = off AS $$
#variable_conflict use_column
DECLARE
    scope record := snowcost_internal.report_scope(account, since, until);
BEGIN
    IF n < 0 THEN
        RAISE 'n must not be negative' USING ERRCODE = 'invalid_parameter_value', HINT = 'NULL gives every pattern.';
    END IF;

    RETURN QUERY
    WITH prices AS MATERIALIZED (
        SELECT account_id, usage_date, price::float8, currency, dense_rank() OVER (ORDER BY currency COLLATE "C")::integer AS unit
        FROM snowcost_internal.day_prices('WAREHOUSE_METERING', scope.since, scope.until) WHERE account_id = ANY (scope.account_ids)
    ), missed AS NOT MATERIALIZED (
        SELECT account_id, usage_date, cause_id, fingerprint, runs,
               snowcost_internal.summable(credits) AS credits, snowcost_internal.summable(most_saved) AS most_saved
        FROM snowcost_internal.missed_reuse
        WHERE account_id = ANY (scope.account_ids) AND usage_date >= scope.since AND usage_date < scope.until
    ), patterns AS MATERIALIZED (
        SELECT fingerprint, cause_id, unit, sum(most_saved) AS most_saved
        FROM missed JOIN prices USING (account_id, usage_date) GROUP BY 1, 2, 3
    ), top AS MATERIALIZED (
        SELECT cause_id, unit, fingerprint, row_number() OVER (ORDER BY most_saved DESC, fingerprint, unit) AS place
        FROM snowcost_internal.reuse_causes AS known,
             LATERAL (SELECT unit, fingerprint, most_saved FROM patterns WHERE patterns.cause_id = known.cause_id
                      ORDER BY most_saved DESC, fingerprint, unit LIMIT n) AS largest
    ), days AS (
        SELECT account_id, usage_date, cause_id, CASE WHEN fingerprint IN (SELECT fingerprint FROM top) THEN fingerprint END AS fingerprint,
               sum(runs::float8) AS runs, sum(credits) AS credits, sum(most_saved) AS most_saved
        FROM missed GROUP BY 1, 2, 3, 4
    ), listed AS (
        SELECT cause_id, currency, top.fingerprint, place, sum(runs) AS runs, sum(credits) AS credits,
               sum(snowcost_internal.summable(credits * price)) AS cost,
               sum(most_saved) AS most_saved, sum(snowcost_internal.summable(most_saved * price)) AS most_cost_saved
        FROM days JOIN prices USING (account_id, usage_date) LEFT JOIN top USING (cause_id, unit, fingerprint)
        GROUP BY 1, 2, 3, 4
    )
    SELECT cause, fingerprint, coalesce(pattern, '(other patterns)'), runs::bigint,
           snowcost_internal.as_credits(credits), snowcost_internal.as_money(cost, currency),
           snowcost_internal.as_credits(most_saved), snowcost_internal.as_money(most_cost_saved, currency),
           currency, remedy
    FROM listed JOIN snowcost_internal.reuse_causes USING (cause_id), snowcost_internal.pattern_text(fingerprint)
    ORDER BY cause_id, place, currency COLLATE "C";
END
$$;
COMMENT ON FUNCTION snowcost.top_missed_reuse IS
    'missed_result_reuse over a period: for each cause its n largest patterns, and one row for the rest';
