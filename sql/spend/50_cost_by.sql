CREATE TYPE snowcost_internal.value_cost AS (value text, queries bigint, credits float8, cost float8, currency text,
                                             lacks_meter boolean);

-- The dimensions that the workload rollups hold. Any other leaves the queries' value NULL.
CREATE FUNCTION snowcost_internal.costs_by_workload(dimension text, account_ids integer[], since date, until date, only_team text)
RETURNS SETOF snowcost_internal.value_cost
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    bill snowcost_internal.bill_line[] := ARRAY(SELECT snowcost_internal.bill_lines(account_ids, since, until));
BEGIN
    RETURN QUERY
    SELECT coalesce(CASE dimension
                        WHEN 'warehouse' THEN warehouse_name
                        WHEN 'user' THEN user_name
                        WHEN 'role' THEN role_name
                        WHEN 'database' THEN database_name
                        WHEN 'query_type' THEN query_type
                        WHEN 'source' THEN source
                        WHEN 'asset' THEN asset
                        WHEN 'procedure' THEN procedure
                        WHEN 'team' THEN team
                        WHEN 'day' THEN to_char(usage_date::timestamp, 'YYYY-MM-DD')
                        WHEN 'account' THEN (SELECT account FROM snowcost_internal.accounts WHERE account_id = item.account_id)
                    END, '(' || line || ')'),
           sum(queries)::bigint, sum(credits), sum(cost), currency, bool_or(lacks_meter)
    FROM snowcost_internal.cost_items(bill, account_ids, since, until, dimension,
                                      dimension = 'team' OR only_team IS NOT NULL) AS item
    WHERE only_team IS NULL OR team = only_team
    GROUP BY 1, currency;
END
$$;

-- Days need no workloads: the bill's lines have the money, and the ledger the counts.
CREATE FUNCTION snowcost_internal.costs_by_day(account_ids integer[], since date, until date)
RETURNS SETOF snowcost_internal.value_cost
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT to_char(usage_date::timestamp, 'YYYY-MM-DD'), sum(queries)::bigint,
           coalesce(sum(credits), 0)::float8, sum(cost)::float8, currency, bool_or(lacks_meter)
    FROM (SELECT usage_date, 0 AS queries, credits, cost, currency, false AS lacks_meter
          FROM snowcost_internal.bill_lines(account_ids, since, until)
          UNION ALL
          SELECT usage_date, queries, 0, 0, currency, has_no_meter IS NOT NULL
          FROM snowcost_internal.rollup_prices(account_ids, since, until, true)
          JOIN snowcost_internal.ledger_days USING (account_id, usage_date)
          LEFT JOIN snowcost_internal.days_lacking_meter USING (account_id, usage_date)
          WHERE prices[1] IS NOT NULL AND queries > 0) AS lines
    GROUP BY usage_date, currency;
END
$$;

-- Sums by day of the queries themselves: by a metadata key, or for a NULL key by pattern.
CREATE FUNCTION snowcost_internal.query_sums(key text, account_ids integer[], since date, until date, by_workload boolean)
RETURNS TABLE (account_id integer, usage_date date, value text, fingerprint bigint, workload_id bigint,
               queries bigint, credits float8[], ran boolean)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    -- Naming the metadata takes a right that the patterns do not need.
    -- A query counts on the day it started; said by start_time, that can use the index and its statistics.
    RETURN QUERY EXECUTE format(
        'SELECT account_id, usage_date, %s, CASE WHEN $5 THEN workload_id END, sum(queries),
                ARRAY[sum(compute_credits), sum(cloud_services_credits), sum(acceleration_credits)], count(warehouse_size) > 0
         FROM snowcost_internal.query_days
         WHERE account_id = ANY ($2)
           AND CASE WHEN queries = 0 THEN usage_date >= $3 AND usage_date < $4
                    ELSE start_time >= snowcost_internal.midnight($3) AND start_time < snowcost_internal.midnight($4) END
         GROUP BY 1, 2, 3, 4, 5',
        CASE WHEN key IS NULL THEN 'NULL::text, fingerprint' ELSE 'metadata ->> $1, NULL::bigint' END)
    USING key, account_ids, since, until, by_workload;
END
$$;

-- For what no rollup holds. Whatever the rollups have beyond the queries stays in the total under its own name.
CREATE FUNCTION snowcost_internal.costs_from_queries(key text, account_ids integer[], since date, until date, only_team text)
RETURNS SETOF snowcost_internal.value_cost
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    WITH by_day AS (
        SELECT * FROM snowcost_internal.query_sums(key, account_ids, since, until, only_team IS NOT NULL)
    ), detail AS (
        SELECT value, fingerprint, sum(queries) FILTER (WHERE service = 1) AS queries,
               sum(credits[service]) AS credits, sum(credits[service] * prices[service]) AS cost, currency,
               bool_or(ran AND has_no_meter IS NOT NULL) AS lacks_meter
        FROM by_day
        LEFT JOIN snowcost_internal.days_lacking_meter USING (account_id, usage_date)
        JOIN snowcost_internal.rollup_prices(account_ids, since, until) USING (account_id, usage_date)
        LEFT JOIN snowcost_internal.workloads USING (workload_id)
        JOIN generate_series(1, 3) AS service ON prices[service] IS NOT NULL
        WHERE only_team IS NULL OR only_team = coalesce(
            (SELECT team FROM snowcost_internal.team(account_id, usage_date, user_name, role_name, warehouse_name,
                                                     database_name, source, asset, tag_matches)), '(unowned)')
        GROUP BY value, fingerprint, currency
    ), whole AS (
        SELECT * FROM snowcost_internal.costs_by_workload('none', account_ids, since, until, only_team)
    )
    SELECT CASE WHEN key IS NULL THEN (SELECT pattern FROM snowcost_internal.pattern_text(fingerprint)) ELSE value END,
           coalesce(queries, 0)::bigint, coalesce(credits, 0), coalesce(cost, 0), currency, lacks_meter
    FROM detail WHERE queries > 0 OR credits <> 0
    UNION ALL
    SELECT * FROM whole WHERE value IS NOT NULL
    UNION ALL
    SELECT '(no_query_detail)', sum(queries)::bigint, sum(credits), sum(cost), currency, false
    FROM (SELECT queries, credits, cost, currency FROM whole WHERE value IS NULL
          UNION ALL
          SELECT -queries, -credits, -cost, currency FROM detail) AS both_sides
    GROUP BY currency
    HAVING sum(queries) <> 0 OR abs(sum(credits)) > 1e-6;
END
$$;

CREATE FUNCTION snowcost_internal.listed_costs(dimension text, since date, until date, account text, team text)
RETURNS TABLE (value text, queries bigint, credits numeric, cost numeric, currency text)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    scope record := snowcost_internal.report_scope(account, since, until);
    fixed CONSTANT text[] := '{account,warehouse,user,role,database,query_type,pattern,source,asset,procedure,team,day}';
    name text := lower(dimension COLLATE "C");
    metadata_key text := CASE WHEN name <> ALL (fixed) THEN regexp_replace(dimension, '^metadata[.]', '') END;
    costs snowcost_internal.value_cost[];
BEGIN
    IF coalesce(dimension, '') = '' THEN
        RAISE 'a dimension is required' USING ERRCODE = 'invalid_parameter_value',
            HINT = format('Give a metadata key or one of %s.', array_to_string(fixed, ', '));
    END IF;
    IF team NOT IN ('(unowned)', '(shared)') AND NOT EXISTS (SELECT FROM snowcost.team_rules WHERE team = listed_costs.team) THEN
        RAISE 'no rule names team "%"', team USING ERRCODE = 'undefined_object',
            HINT = 'The teams are those in snowcost.team_rules, (unowned) and (shared).';
    END IF;
    PERFORM snowcost_internal.warn_if_unmetered(scope.account_ids, scope.since, scope.until),
            snowcost_internal.warn_if_partly_billed(scope.account_ids, scope.since, scope.until);

    IF name = 'day' AND team IS NULL THEN
        costs := ARRAY(SELECT snowcost_internal.costs_by_day(scope.account_ids, scope.since, scope.until));
    ELSIF metadata_key IS NULL AND name <> 'pattern' THEN
        costs := ARRAY(SELECT snowcost_internal.costs_by_workload(name, scope.account_ids, scope.since, scope.until, team));
    ELSE
        costs := ARRAY(SELECT snowcost_internal.costs_from_queries(metadata_key, scope.account_ids,
                                                                   scope.since, scope.until, team));
        IF metadata_key IS NOT NULL AND NOT EXISTS (SELECT FROM unnest(costs) WHERE value NOT LIKE '(%)') THEN
            RAISE WARNING 'no query in the period has the metadata key "%"', metadata_key
                USING HINT = format('The other dimensions are %s.', array_to_string(fixed, ', '));
        END IF;
    END IF;

    RETURN QUERY
    SELECT coalesce(value, '(none)'), queries, CASE WHEN known THEN snowcost_internal.as_credits(credits) END,
           snowcost_internal.as_money(cost, unit), unit
    FROM unnest(costs) AS found,
         LATERAL (SELECT NOT lacks_meter OR credits <> 0 OR cost <> 0) AS metered (known),
         LATERAL (SELECT CASE WHEN known THEN currency END) AS shown (unit)
    WHERE queries <> 0 OR abs(credits) > 1e-7 OR abs(cost) > 1e-6 OR (currency IS NULL AND value = '(storage)')
    ORDER BY CASE WHEN name = 'day' THEN value END COLLATE "C", unit COLLATE "C",
             found.cost DESC NULLS LAST, found.credits DESC, value COLLATE "C";
END
$$;

-- The planner inlines this. Why the call is in a select list: see src/pg/row_stream.h.
CREATE FUNCTION snowcost.cost_by(dimension text, since date DEFAULT NULL, until date DEFAULT NULL,
                                 account text DEFAULT NULL, team text DEFAULT NULL)
RETURNS TABLE (value text, queries bigint, credits numeric, cost numeric, currency text)
STABLE PARALLEL RESTRICTED
BEGIN ATOMIC
    SELECT (one_row).*
    FROM (SELECT snowcost_internal.pattern_costs((account, since, until)::snowcost_internal.report_request) AS one_row
          WHERE lower(dimension COLLATE "C") = 'pattern' AND team IS NULL) AS stream
    UNION ALL
    SELECT * FROM snowcost_internal.listed_costs(dimension, since, until, account, team)
    WHERE (lower(dimension COLLATE "C") = 'pattern' AND team IS NULL) IS NOT TRUE;
END;
COMMENT ON FUNCTION snowcost.cost_by IS
    'the whole bill by warehouse, user, role, database, query_type, pattern, source, asset, procedure, team, day, '
    'account or a metadata key';
