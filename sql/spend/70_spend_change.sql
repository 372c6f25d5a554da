CREATE FUNCTION snowcost_internal.change_reasons(before snowcost_internal.key_total[], after snowcost_internal.key_total[],
                                                 n integer)
RETURNS TABLE (reason text, key bigint, runs_before bigint, runs_after bigint, credits float8, cost float8)
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 50;

-- What only one period has loaded or priced would pass for a change in spend.
CREATE FUNCTION snowcost_internal.warn_if_unlike(account_ids integer[], before daterange, after daterange,
                                                 bill snowcost_internal.bill_line[], in_money boolean) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    periods datemultirange := datemultirange(before, after);
    names text;
BEGIN
    IF (SELECT coalesce(bool_or(NOT periods <@ loaded) FILTER (WHERE periods && loaded), count(*) > 0)
        FROM (SELECT daterange(min(usage_date), max(usage_date), '[]') AS loaded FROM snowcost_internal.ledger_days
              WHERE account_id = ANY (account_ids) AND queries > 0 GROUP BY account_id) AS accounts)
       OR EXISTS (SELECT FROM snowcost_internal.unloaded_days WHERE account_id = ANY (account_ids) AND usage_date <@ periods) THEN
        RAISE WARNING 'the loaded queries do not cover both periods'
            USING DETAIL = 'Work on days that are not loaded counts as new or stopped.';
        RETURN;
    END IF;

    SELECT string_agg(DISTINCT source COLLATE "C", ' and ' ORDER BY source COLLATE "C") INTO names
    FROM (SELECT source
          FROM (SELECT account_id, usage_date, 'storage' FROM unnest(bill) WHERE service = 'STORAGE'
                UNION ALL
                SELECT account_id, usage_date, 'USAGE_IN_CURRENCY_DAILY' FROM unnest(bill) WHERE billed
                UNION ALL
                SELECT account_id, usage_date, 'METERING_DAILY_HISTORY' FROM snowcost_internal.metering_daily_history
                WHERE account_id = ANY (account_ids) AND usage_date <@ periods) AS loaded (account_id, usage_date, source)
          GROUP BY account_id, source
          HAVING bool_or(usage_date <@ before) <> bool_or(usage_date <@ after)) AS one_sided;
    IF names IS NOT NULL THEN
        RAISE WARNING 'only one of the periods has %', names
            USING DETAIL = 'A service that is loaded for one period only counts as a change of its whole cost.';
    END IF;

    SELECT string_agg(DISTINCT service COLLATE "C", ', ' ORDER BY service COLLATE "C") INTO names
    FROM (SELECT service FROM unnest(bill) WHERE in_money
          GROUP BY account_id, service HAVING bool_or(currency IS NULL) AND bool_or(currency IS NOT NULL)) AS partly_priced;
    IF names IS NOT NULL THEN
        RAISE WARNING 'only some days have a price for %', names
            USING DETAIL = 'The change in cost leaves out the other days.', HINT = 'The view snowcost.health says which.';
    END IF;
END
$$;

-- Both periods are valued again at the earlier one's average prices. What that changes is the effect
-- of price, and what is left is usage. src/pg/change_reasons.c does the same for each pattern.
CREATE FUNCTION snowcost.spend_change(before daterange DEFAULT NULL, after daterange DEFAULT NULL,
                                      n integer DEFAULT 10, account text DEFAULT NULL)
RETURNS TABLE (reason text, item text, credits numeric, cost numeric, currency text,
               fingerprint bigint, runs_before bigint, runs_after bigint)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED ROWS 80
SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    later record;
    earlier record;
    bill_before snowcost_internal.bill_line[];
    bill_after snowcost_internal.bill_line[];
    in_money boolean;
BEGIN
    IF isempty(before) OR isempty(after) OR lower_inf(before) OR upper_inf(before) OR lower_inf(after) OR upper_inf(after) THEN
        RAISE 'a period needs a start, an end and at least one day' USING ERRCODE = 'invalid_parameter_value',
            HINT = 'Write it as ''[2025-05-01,2025-06-01)''.';
    ELSIF n < 0 THEN
        RAISE 'n must not be negative' USING ERRCODE = 'invalid_parameter_value', HINT = 'NULL gives every item.';
    END IF;
    later := snowcost_internal.report_scope(account, lower(after), upper(after));
    earlier := snowcost_internal.report_period(later.account_ids,
        coalesce(lower(before), later.since - (later.until - later.since)), coalesce(upper(before), later.since));

    bill_before := ARRAY(SELECT snowcost_internal.bill_lines(later.account_ids, earlier.since, earlier.until));
    bill_after := ARRAY(SELECT snowcost_internal.bill_lines(later.account_ids, later.since, later.until));

    PERFORM snowcost_internal.warn_if_unmetered(later.account_ids, since, until),
            snowcost_internal.warn_if_partly_billed(later.account_ids, since, until)
    FROM (VALUES (earlier.since, earlier.until), (later.since, later.until)) AS periods (since, until);

    -- Work that only gained a price would otherwise count as new.
    in_money := NOT EXISTS (
        SELECT FROM (SELECT * FROM snowcost_internal.rollup_prices(later.account_ids, earlier.since, earlier.until, true)
                     UNION ALL
                     SELECT * FROM snowcost_internal.rollup_prices(later.account_ids, later.since, later.until, true)) AS days
        GROUP BY account_id
        HAVING bool_or(currency IS NULL) AND bool_or(currency IS NOT NULL));
    IF NOT in_money THEN
        RAISE WARNING 'only some days have a price, so the change is given in credits'
            USING HINT = 'The view snowcost.health says which.';
    END IF;
    PERFORM snowcost_internal.warn_if_unlike(later.account_ids, daterange(earlier.since, earlier.until),
                                             daterange(later.since, later.until), bill_before || bill_after, in_money);

    RETURN QUERY
    WITH periods (sign, since, until) AS (
        VALUES (-1, earlier.since, earlier.until), (1, later.since, later.until)
    ), lines AS (
        SELECT -1 AS sign, * FROM unnest(bill_before) UNION ALL SELECT 1, * FROM unnest(bill_after)
    ), old_prices AS (
        SELECT account_id, service, currency, (sum(price * abs(quantity)) / sum(abs(quantity)))::float8 AS old_price
        FROM lines WHERE sign < 0 AND price IS NOT NULL
        GROUP BY account_id, service, currency
    ), old_rollup_prices AS (
        SELECT account_id, currency,
               ARRAY[max(old_price) FILTER (WHERE service = 'WAREHOUSE_METERING'),
                     max(old_price) FILTER (WHERE service = 'CLOUD_SERVICES'),
                     max(old_price) FILTER (WHERE service = 'QUERY_ACCELERATION')] AS old
        FROM old_prices GROUP BY account_id, currency
    ), days AS (
        SELECT sign, account_id, usage_date, CASE WHEN in_money THEN currency END AS currency,
               ARRAY[prices[1] * in_money::integer, prices[2] * in_money::integer, prices[3] * in_money::integer] AS prices,
               CASE WHEN in_money THEN ARRAY[coalesce(old[1], prices[1]), coalesce(old[2], prices[2]),
                                             coalesce(old[3], prices[3])] END AS old
        FROM periods CROSS JOIN snowcost_internal.rollup_prices(later.account_ids, since, until, true)
        LEFT JOIN old_rollup_prices USING (account_id, currency)
    ), patterns AS (
        SELECT currency,
               snowcost_internal.sum_rollups(fingerprints, queries, compute_credits, cloud_services_credits, acceleration_credits,
                                             prices, old, NULL, NULL, usage_date, NULL) FILTER (WHERE sign < 0) AS before,
               snowcost_internal.sum_rollups(fingerprints, queries, compute_credits, cloud_services_credits, acceleration_credits,
                                             prices, old, NULL, NULL, usage_date, NULL) FILTER (WHERE sign > 0) AS after
        FROM days JOIN snowcost_internal.model_pattern_rollups USING (account_id, usage_date)
        GROUP BY currency
    ), others AS (
        SELECT service, line, CASE WHEN in_money THEN currency END AS currency,
               coalesce(sum(sign * credits), 0)::float8 AS added_credits,
               sum(sign * (cost - repriced)) AS added_cost, sum(sign * repriced) AS repriced
        FROM lines LEFT JOIN old_prices USING (account_id, service, currency),
             LATERAL (SELECT coalesce(quantity * (price - old_price), 0)) AS effect (repriced)
        WHERE line <> 'queries'
        GROUP BY 1, 2, 3
    ), parts AS (
        SELECT reason, NULL AS item, key, runs_before, runs_after, credits, cost, currency
        FROM patterns, snowcost_internal.change_reasons(patterns.before, patterns.after, n)
        UNION ALL
        SELECT reason, '(' || line || ')', NULL, NULL, NULL, sum(credits), sum(cost), currency
        FROM others,
             LATERAL (VALUES ('price', 0, repriced),
                             (CASE WHEN snowcost_internal.is_query_service(service) THEN 'remainders' ELSE 'other_services' END,
                              added_credits, added_cost)) AS part (reason, credits, cost)
        GROUP BY reason, line, currency
    ), ranked AS (
        SELECT *, key IS NULL AND item IS NULL AS is_rest,
               row_number() OVER (PARTITION BY currency, reason
                                  ORDER BY key IS NULL AND item IS NULL, CASE WHEN currency IS NOT NULL THEN abs(cost) END DESC,
                                           abs(credits) DESC, key, item COLLATE "C") AS place
        FROM parts
        WHERE abs(credits) > 1e-12 OR (currency IS NOT NULL AND abs(cost) > 1e-12)
    ), listed AS (
        SELECT reason, coalesce(item, (SELECT pattern FROM snowcost_internal.pattern_text(key))) AS item,
               key, runs_before, runs_after, credits, cost, currency, place
        FROM ranked WHERE (is_rest OR place > n) IS NOT TRUE
        UNION ALL
        SELECT reason, '(others)', NULL, sum(runs_before)::bigint, sum(runs_after)::bigint, sum(credits), sum(cost), currency, NULL
        FROM ranked WHERE is_rest OR place > n
        GROUP BY reason, currency
    )
    SELECT reason, item, snowcost_internal.as_credits(credits), snowcost_internal.as_money(cost, currency), currency,
           key, runs_before, runs_after
    FROM listed
    WHERE snowcost_internal.as_credits(credits) <> 0 OR snowcost_internal.as_money(cost, currency) <> 0
    ORDER BY currency COLLATE "C",
             array_position('{price,more_runs,dearer_runs,new_work,stopped_work,remainders,other_services}', reason), place;
END
$$;
COMMENT ON FUNCTION snowcost.spend_change IS
    'why spend differs between two periods: price, more or dearer runs, new or stopped work, remainders and other services';
