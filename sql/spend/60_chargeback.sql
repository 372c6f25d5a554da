-- Rounds amounts to cents that add up to the total: spare cents go to the largest remainders, then to the first.
CREATE FUNCTION snowcost_internal.apportion(amounts numeric[], total numeric) RETURNS numeric[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(
        SELECT round((cents + (row_number() OVER (ORDER BY rest = 0, round(rest, 2) DESC, place)
                               <= total * 100 - sum(cents) OVER ())::integer) / 100, 2) AS rounded
        FROM unnest(amounts) WITH ORDINALITY AS given (amount, place),
             LATERAL (SELECT floor(amount * 100), amount * 100 - floor(amount * 100)) AS split (cents, rest)
        ORDER BY place);
END
$$;

-- Each team's part of a month before rounding. The parts are sums of floats; the largest takes
-- up their last digits, so that the whole rounds to the same cent as the bill.
CREATE FUNCTION snowcost_internal.team_charges(account_ids integer[], first_day date)
RETURNS SETOF snowcost_internal.closed_charges
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    until date := first_day + interval '1 month';
    lines snowcost_internal.bill_line[] := ARRAY(SELECT snowcost_internal.bill_lines(account_ids, first_day, until));
BEGIN
    PERFORM snowcost_internal.warn_if_unmetered(account_ids, first_day, until),
            snowcost_internal.warn_if_partly_billed(account_ids, first_day, until);
    RETURN QUERY
    WITH items AS (
        -- A team whose queries all lack their metering owes an unknown amount, not 0.
        SELECT account_id, team, service, queries, credits, cost,
               CASE WHEN NOT bool_or(lacks_meter) OVER own OR bool_or(credits <> 0 OR cost <> 0) OVER own THEN currency END AS currency
        FROM (SELECT account_id, team, currency, service, sum(queries) AS queries,
                     sum(credits) AS credits, sum(cost) AS cost, bool_or(lacks_meter) AS lacks_meter
              FROM snowcost_internal.cost_items(lines, account_ids, first_day, until, 'team', true)
              GROUP BY account_id, team, currency, service) AS summed
        WINDOW own AS (PARTITION BY account_id, team, currency)
    ), charges AS (
        SELECT account_id, team, currency, snowcost_internal.as_credits(sum(credits)) AS credits,
               snowcost_internal.as_money(coalesce(sum(cost) FILTER (WHERE service IS NULL), 0), currency) AS query_cost,
               snowcost_internal.as_money(coalesce(sum(cost) FILTER (WHERE snowcost_internal.is_storage_service(service)), 0),
                                          currency) AS storage_cost,
               snowcost_internal.as_money(coalesce(sum(cost) FILTER (WHERE NOT snowcost_internal.is_storage_service(service)), 0),
                                          currency) AS other_cost
        FROM items
        GROUP BY account_id, team, currency
        HAVING sum(queries) > 0 OR abs(sum(credits)) > 1e-9 OR abs(sum(cost)) > 1e-9 OR currency IS NULL
    ), bill AS (
        SELECT account_id, currency, sum(cost) AS cost
        FROM unnest(lines)
        GROUP BY account_id, currency
    )
    SELECT first_day, account, team, currency, credits,
           query_cost + CASE WHEN row_number() OVER (same_bill ORDER BY query_cost DESC, team COLLATE "C") = 1
                             THEN coalesce(bill.cost - sum(query_cost + storage_cost + other_cost) OVER same_bill, 0) ELSE 0 END,
           storage_cost, other_cost
    FROM charges LEFT JOIN bill USING (account_id, currency) JOIN snowcost_internal.accounts USING (account_id)
    WINDOW same_bill AS (PARTITION BY account_id, currency);
END
$$;

CREATE FUNCTION snowcost_internal.first_of_month(day date) RETURNS date
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF isfinite(day) IS NOT TRUE THEN
        RAISE 'month must be a date in the month' USING ERRCODE = 'invalid_parameter_value';
    END IF;
    RETURN date_trunc('month', day::timestamp);
END
$$;

CREATE FUNCTION snowcost.chargeback(month date DEFAULT NULL, spread boolean DEFAULT false, account text DEFAULT NULL)
RETURNS TABLE (team text, credits numeric, cost numeric, currency text,
               query_cost numeric, storage_cost numeric, other_cost numeric, spread_cost numeric, closed boolean)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED ROWS 20
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    account_ids integer[] := snowcost_internal.report_accounts(account);
    first_day date := snowcost_internal.first_of_month(
        coalesce(month, (snowcost_internal.report_period(account_ids, NULL, NULL)).until - 1));
    is_closed boolean := EXISTS (SELECT FROM snowcost_internal.closed_months WHERE month = first_day);
    unknown text;
BEGIN
    IF NOT is_closed THEN
        PERFORM snowcost_internal.warn_if_stale();
    ELSIF account IS NOT NULL THEN
        -- Forgetting an account forgets its earlier names too.
        FOR unknown IN SELECT DISTINCT account COLLATE "C" FROM snowcost_internal.closed_charges
                       WHERE month = first_day AND snowcost_internal.find_account(account) IS NULL ORDER BY 1
        LOOP
            RAISE WARNING 'the month was closed with charges of account "%", which is no longer known', unknown
                USING HINT = 'If it is this account, give it that name and then its own again with snowcost.rename_account.';
        END LOOP;
    END IF;

    RETURN QUERY
    WITH own AS (
        SELECT team, currency, sum(credits) AS credits, sum(query_cost) AS query_cost, sum(storage_cost) AS storage_cost,
               sum(other_cost) AS other_cost, sum(query_cost + storage_cost + other_cost) AS cost,
               team IN ('(unowned)', '(shared)') AS pooled
        FROM (SELECT * FROM snowcost_internal.team_charges(account_ids, first_day) WHERE NOT is_closed
              UNION ALL
              SELECT * FROM snowcost_internal.closed_charges
              WHERE month = first_day
                AND (chargeback.account IS NULL OR snowcost_internal.find_account(account) = ANY (account_ids))) AS charges
        GROUP BY team, currency
    ), weighed AS (
        -- The share is NULL when nothing is spread: by request, or because no team has a cost to go by.
        SELECT own.*, round(sum(cost) OVER same_currency, 2) AS bill,
               coalesce(sum(cost) FILTER (WHERE pooled) OVER same_currency, 0) AS pooled_cost,
               coalesce(sum(credits) FILTER (WHERE pooled) OVER same_currency, 0) AS pooled_credits,
               CASE WHEN spread THEN weight / nullif(sum(weight) OVER same_currency, 0) END AS share
        FROM own, LATERAL (SELECT CASE WHEN pooled THEN 0 ELSE greatest(coalesce(cost, credits), 0) END) AS basis (weight)
        WINDOW same_currency AS (PARTITION BY currency)
    ), statements AS (
        SELECT team, currency, pooled, credits + coalesce(share * pooled_credits, 0) AS credits,
               ARRAY[query_cost, storage_cost, other_cost, coalesce(share * pooled_cost, 0)] AS parts,
               (snowcost_internal.apportion(array_agg(cost + coalesce(share * pooled_cost, 0)) OVER by_name, bill))
                   [row_number() OVER by_name] AS cost
        FROM weighed
        WHERE share IS NULL OR NOT pooled
        WINDOW by_name AS (PARTITION BY currency ORDER BY team COLLATE "C" ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
    )
    SELECT team, CASE WHEN currency IS NOT NULL OR credits <> 0 THEN round(credits, 6) END, cost, currency,
           cents[1], cents[2], cents[3], cents[4], is_closed
    FROM statements, snowcost_internal.apportion(parts, cost) AS cents
    ORDER BY currency COLLATE "C", pooled, cost DESC, credits DESC, team COLLATE "C";
END
$$;
COMMENT ON FUNCTION snowcost.chargeback IS
    'each team''s statement for a month, adding up to the bill to the cent; spread shares out what no team owns';

CREATE FUNCTION snowcost.close_month(month date) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    first_day date := snowcost_internal.first_of_month(month);
    until date := first_day + interval '1 month';
    name text := to_char(first_day::timestamp, 'YYYY-MM');
    account_ids integer[];
    partial text;
BEGIN
    -- Waits for loads and refreshes, and keeps them out until the statements are stored.
    LOCK snowcost_internal.accounts IN SHARE MODE;
    account_ids := snowcost_internal.report_accounts(NULL);

    INSERT INTO snowcost_internal.closed_months (month) VALUES (first_day) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE 'month % is already closed', name USING ERRCODE = 'object_not_in_prerequisite_state',
            HINT = 'To issue its statements again, call snowcost.reopen_month() first.';
    END IF;
    IF EXISTS (SELECT FROM snowcost_internal.due_days WHERE usage_date >= first_day AND usage_date < until) THEN
        RAISE 'days of % await a refresh', name USING ERRCODE = 'object_not_in_prerequisite_state',
            HINT = 'Call snowcost.refresh() first.';
    END IF;

    INSERT INTO snowcost_internal.closed_charges SELECT * FROM snowcost_internal.team_charges(account_ids, first_day);
    IF NOT FOUND THEN
        RAISE 'nothing is loaded for %', name USING ERRCODE = 'no_data_found';
    END IF;
    IF EXISTS (SELECT FROM snowcost_internal.closed_charges WHERE month = first_day AND currency IS NULL) THEN
        RAISE WARNING 'part of % was closed without a price', name USING HINT = 'The view snowcost.health says which.';
    END IF;
    FOR partial IN
        SELECT account FROM snowcost_internal.accounts JOIN snowcost_internal.ledger_days USING (account_id)
        GROUP BY account
        HAVING bool_or(usage_date >= first_day AND usage_date < until)
           AND (min(usage_date) > first_day OR max(usage_date) < until - 1
                OR bool_or(pending_queries > 0 AND usage_date >= first_day AND usage_date < until))
        UNION
        SELECT account FROM snowcost_internal.accounts JOIN snowcost_internal.unloaded_days USING (account_id)
        WHERE usage_date >= first_day AND usage_date < until
        ORDER BY account
    LOOP
        RAISE WARNING 'the loaded data of account "%" does not cover all of %', partial, name;
    END LOOP;
END
$$;
COMMENT ON FUNCTION snowcost.close_month IS 'keeps a month''s statements as they are now, whatever is loaded or changed later';

CREATE FUNCTION snowcost.reopen_month(month date) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    first_day date := snowcost_internal.first_of_month(month);
BEGIN
    DELETE FROM snowcost_internal.closed_months WHERE month = first_day;
    IF NOT FOUND THEN
        RAISE 'month % is not closed', to_char(first_day::timestamp, 'YYYY-MM') USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    DELETE FROM snowcost_internal.closed_charges WHERE month = first_day;
END
$$;
COMMENT ON FUNCTION snowcost.reopen_month IS 'discards the statements that close_month kept';
