-- cost_by('pattern'), which src/pg/pattern_costs.c sums and sorts.

CREATE TYPE snowcost_internal.report_request AS (account text, since date, until date);

-- By currency: each day as sum_rollups takes it, and the bill's lines that no query carries.
CREATE FUNCTION snowcost_internal.pattern_cost_inputs(request snowcost_internal.report_request)
RETURNS TABLE (keys bigint[], queries bigint[], compute float8[], cloud_services float8[], acceleration float8[],
               prices float8[], other_prices float8[], naive_credits float8[], execution_ms bigint[], day date,
               currency_number bigint, currency text, line text, credits float8, cost float8)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    scope record := snowcost_internal.report_scope(request.account, request.since, request.until);
BEGIN
    PERFORM snowcost_internal.warn_if_unmetered(scope.account_ids, scope.since, scope.until),
            snowcost_internal.warn_if_partly_billed(scope.account_ids, scope.since, scope.until);
    RETURN QUERY
    SELECT fingerprints, queries, compute_credits, cloud_services_credits, acceleration_credits, prices, NULL::float8[],
           naive_credits, execution_ms, usage_date, dense_rank() OVER (ORDER BY currency COLLATE "C") AS number,
           currency, line, credits, cost
    FROM (SELECT account_id, fingerprints, queries, compute_credits, cloud_services_credits, acceleration_credits, prices,
                 CASE WHEN has_no_meter IS NOT NULL THEN naive_credits END AS naive_credits,
                 CASE WHEN has_no_meter THEN execution_ms END AS execution_ms, usage_date,
                 currency, NULL AS line, NULL AS credits, NULL AS cost
          FROM snowcost_internal.rollup_prices(scope.account_ids, scope.since, scope.until, true)
          JOIN snowcost_internal.model_pattern_rollups USING (account_id, usage_date)
          LEFT JOIN snowcost_internal.days_lacking_meter USING (account_id, usage_date)
          UNION ALL
          SELECT NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                 currency, '(' || line || ')', sum(credits)::float8, sum(cost)::float8
          FROM snowcost_internal.bill_lines(scope.account_ids, scope.since, scope.until)
          WHERE line <> 'queries'
          GROUP BY line, currency) AS inputs
    ORDER BY number, line COLLATE "C", account_id;
END
$$;

CREATE TYPE snowcost_internal.cost_row AS (value text, queries bigint, credits numeric, cost numeric, currency text);

CREATE FUNCTION snowcost_internal.pattern_costs(snowcost_internal.report_request) RETURNS SETOF snowcost_internal.cost_row
AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 1000 ROWS 10000;
