CREATE FUNCTION snowcost.top_patterns(since date DEFAULT NULL, until date DEFAULT NULL, n integer DEFAULT 100,
                                      account text DEFAULT NULL)
RETURNS TABLE (fingerprint bigint, pattern text, runs bigint, credits numeric, cost numeric, annual_cost numeric,
               currency text, naive_credits numeric, average_seconds numeric,
               latest_query_id text, warehouse_name text, warehouse_size text)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED ROWS 100
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    scope record := snowcost_internal.report_scope(account, since, until);
    metered boolean := snowcost_internal.is_metered(scope.account_ids, scope.since, scope.until);
    lacks_meter boolean := EXISTS (SELECT FROM snowcost_internal.days_lacking_meter
                                   WHERE account_id = ANY (scope.account_ids) AND usage_date >= scope.since AND usage_date < scope.until);
    covered snowcost_internal.day_share[] := snowcost_internal.covered_shares(scope.account_ids, scope.since, scope.until);
BEGIN
    IF n < 0 THEN
        RAISE 'n must not be negative' USING ERRCODE = 'invalid_parameter_value', HINT = 'NULL gives every pattern.';
    END IF;
    PERFORM snowcost_internal.warn_if_unmetered(scope.account_ids, scope.since, scope.until);
    IF EXISTS (SELECT FROM unnest(covered) WHERE is_guess) THEN
        RAISE WARNING 'annual_cost rests on less than a day of queries'
            USING DETAIL = 'The other hours of the day may have been quiet, or left out of the export.',
                  HINT = 'Load two days or more.';
    END IF;

    RETURN QUERY
    WITH days AS (
        SELECT account_id, usage_date, currency,
               CASE WHEN metered THEN prices WHEN prices[1] IS NOT NULL THEN '{0,NULL,NULL}' END AS prices,
               365 / coalesce(nullif(sum(share) OVER same_bill, 0), 1) AS per_year
        FROM (SELECT account_id, usage_date, coalesce(priced.currency, quiet_currency) AS currency, prices, share
              FROM snowcost_internal.rollup_prices(scope.account_ids, scope.since, scope.until, true) AS priced
              FULL JOIN unnest(covered) AS shares USING (account_id, usage_date),
              -- A quiet day has no row in the ledger, and so no price yet.
              LATERAL (SELECT CASE WHEN prices IS NULL
                                   THEN (snowcost_internal.price(account_id, usage_date, 'WAREHOUSE_METERING')).currency END
                      ) AS quiet (quiet_currency)) AS known
        WINDOW same_bill AS (PARTITION BY account_id, currency)
    ), contenders (most) AS (
        -- Several currencies rank by credits, and where a price varies the dearest need not have used most.
        SELECT CASE WHEN count(*) = 1 OR NOT bool_or(varies) THEN n END
        FROM (SELECT min(price) < max(price) AS varies FROM days, unnest(prices) AS price WHERE price IS NOT NULL GROUP BY currency) AS bills
    ), top AS MATERIALIZED (
        SELECT currency, total.*,
               row_number() OVER (ORDER BY CASE WHEN one_currency THEN total.cost END DESC, total.credits DESC,
                                           total.naive_credits DESC, key, currency) AS place
        FROM (SELECT CASE WHEN metered THEN currency END AS currency, count(*) OVER () = 1 AS one_currency,
                     snowcost_internal.sum_rollups(
                         fingerprints, queries, compute_credits, cloud_services_credits, acceleration_credits, prices,
                         ARRAY[prices[1] * per_year, prices[2] * per_year, prices[3] * per_year],
                         naive_credits, execution_ms, usage_date, (TABLE contenders)) AS totals
              FROM days JOIN snowcost_internal.model_pattern_rollups USING (account_id, usage_date)
              WHERE account_id = ANY (scope.account_ids) AND usage_date >= scope.since AND usage_date < scope.until
              GROUP BY 1) AS summed,
             unnest(totals) AS total
        ORDER BY place
        LIMIT n
    ), latest AS (
        SELECT DISTINCT ON (place) run.*
        FROM (SELECT last_day, array_agg(key) AS keys, array_agg(place) AS places FROM top GROUP BY last_day) AS wanted
        JOIN snowcost_internal.pattern_rollups ON account_id = ANY (scope.account_ids) AND usage_date = last_day,
        unnest(places,
               snowcost_internal.rollup_entries(fingerprints, keys, latest_starts),
               snowcost_internal.rollup_entries(fingerprints, keys, latest_query_ids),
               snowcost_internal.rollup_entries(fingerprints, keys, latest_warehouse_names),
               snowcost_internal.rollup_entries(fingerprints, keys, latest_warehouse_sizes)
              ) AS run (place, start_time, query_id, warehouse_name, warehouse_size)
        ORDER BY place, start_time DESC NULLS LAST, query_id COLLATE "C" DESC
    )
    SELECT key, pattern, queries, CASE WHEN known THEN snowcost_internal.as_credits(credits) END,
           snowcost_internal.as_money(cost, unit), round(snowcost_internal.as_money(other_cost, unit), 2), unit,
           snowcost_internal.as_credits(naive_credits), round(execution_ms / 1000.0 / nullif(queries, 0), 3),
           query_id, warehouse_name, warehouse_size
    FROM top FULL JOIN latest USING (place), snowcost_internal.pattern_text(key),
         LATERAL (SELECT metered AND NOT (lacks_meter AND credits = 0 AND naive_credits > 0)) AS priced (known),
         LATERAL (SELECT CASE WHEN known THEN currency END) AS shown (unit)
    ORDER BY place;
END
$$;
COMMENT ON FUNCTION snowcost.top_patterns IS 'the n query patterns that cost most, with what a year of each would cost';
