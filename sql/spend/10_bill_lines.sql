-- What Snowflake's account-wide meters say of each service, in billed credits. A day in the daily view
-- has a figure for the three services that the ledger shares out, if only 0; other days use the hourly view.
-- Failing that, a final day's warehouse metering is summed here: the ledger no longer follows it.
CREATE FUNCTION snowcost_internal.metered_services(account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, usage_date date, service text, credits numeric)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH daily AS (
        SELECT metered.account_id, metered.usage_date, snowcost_internal.service_name(service_type) AS service,
               credits_used_compute AS compute,
               coalesce(credits_billed,
                        coalesce(credits_used, coalesce(credits_used_compute, 0) + coalesce(credits_used_cloud_services, 0))
                        + coalesce(credits_adjustment_cloud_services, 0)) AS billed
        FROM snowcost_internal.metering_daily_history AS metered
        WHERE metered.account_id = ANY (account_ids) AND metered.usage_date >= since AND metered.usage_date < until
    ), days AS (
        SELECT id, since + step AS day,
               (id, since + step) IN (SELECT daily.account_id, daily.usage_date FROM daily) AS in_daily
        FROM unnest(account_ids) AS id, generate_series(0, until - since - 1) AS step
    )
    SELECT daily.account_id, daily.usage_date, daily.service,
           CASE WHEN daily.service = 'WAREHOUSE_METERING' THEN coalesce(compute, billed) ELSE billed END
    FROM daily
    UNION ALL
    SELECT daily.account_id, daily.usage_date, 'CLOUD_SERVICES', billed - compute
    FROM daily WHERE daily.service = 'WAREHOUSE_METERING' AND compute IS NOT NULL
    UNION ALL
    SELECT id, day, shared, 0
    FROM days, unnest('{WAREHOUSE_METERING,CLOUD_SERVICES,QUERY_ACCELERATION}'::text[]) AS shared WHERE in_daily
    UNION ALL
    SELECT id, day, snowcost_internal.service_name(service_type), used
    FROM days, LATERAL (
        SELECT service_type,
               sum(CASE WHEN service_type = 'WAREHOUSE_METERING' THEN credits_used_compute
                        ELSE coalesce(credits_used, credits_used_compute + coalesce(credits_used_cloud_services, 0)) END) AS used
        FROM snowcost_internal.metering_history AS metered
        WHERE metered.account_id = id
          AND start_time >= snowcost_internal.midnight(day) AND start_time < snowcost_internal.midnight(day + 1)
        GROUP BY service_type) AS hourly
    WHERE NOT in_daily AND used IS NOT NULL
    UNION ALL
    SELECT id, day, 'WAREHOUSE_METERING', used
    FROM days, LATERAL (SELECT snowcost_internal.midnight(day), snowcost_internal.midnight(day + 1)) AS bounds (first, next),
         LATERAL (SELECT sum(credits_used_compute) AS used FROM snowcost_internal.warehouse_metering_history AS metered
                  WHERE metered.account_id = id AND start_time >= first AND start_time < next
                    AND NOT in_daily AND day < (SELECT detail_since FROM snowcost_internal.accounts WHERE accounts.account_id = id)
                    AND NOT EXISTS (SELECT FROM snowcost_internal.metering_history AS hourly
                                    WHERE hourly.account_id = id AND start_time >= first AND start_time < next
                                      AND service_type = 'WAREHOUSE_METERING')) AS final
    -- The ledger may rightly have more, from adaptive queries' own meter.
    WHERE CASE WHEN used IS NOT NULL THEN used > (
        SELECT coalesce(sum(hourly_credits), 0) FROM snowcost_internal.day_lines AS lines
        WHERE (lines.account_id, lines.usage_date, lines.service) = (id, day, 'WAREHOUSE_METERING')) END;
END;

-- What was used, before prices: the ledger's lines, storage, and whatever the meters hold beyond them.
-- The quantity is in credits, or for storage in TB-months.
CREATE FUNCTION snowcost_internal.usage_lines(account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, usage_date date, service text, line text, quantity numeric, estimated boolean)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH ledger AS (
        SELECT lines.account_id, lines.usage_date, lines.service, lines.line,
               snowcost_internal.round_float(sum(lines.credits), 10) AS credits
        FROM snowcost_internal.daily_lines AS lines
        WHERE lines.account_id = ANY (account_ids) AND lines.usage_date >= since AND lines.usage_date < until
        GROUP BY 1, 2, 3, 4
    ), beyond AS (
        SELECT id, day, name, sum(credits) AS credits,
               CASE WHEN bool_or(ledger_line = 'queries') THEN 'queries' ELSE min(ledger_line) END AS main_line
        FROM (SELECT metered.*, NULL FROM snowcost_internal.metered_services(account_ids, since, until) AS metered
              UNION ALL
              SELECT ledger.account_id, ledger.usage_date, ledger.service, -credits, ledger.line FROM ledger
             ) AS both_sides (id, day, name, credits, ledger_line)
        GROUP BY id, day, name
        HAVING bool_or(ledger_line IS NULL) AND sum(credits) <> 0
    )
    SELECT id, day, name, line_name, sum(credits), false
    FROM (TABLE ledger
          UNION ALL
          SELECT id, day, name,
                 CASE WHEN main_line IS NOT NULL AND abs(credits) < 1e-7 THEN main_line  -- the meters' last digits
                      WHEN snowcost_internal.is_query_service(name) THEN 'metering_difference'
                      ELSE lower(name COLLATE "C") COLLATE "default" END,
                 credits
          FROM beyond) AS parts (id, day, name, line_name, credits)
    GROUP BY id, day, name, line_name
    HAVING sum(credits) <> 0
    UNION ALL
    SELECT stored.account_id, stored.usage_date, stored.service, lower(stored.service COLLATE "C") COLLATE "default",
           tb_months, is_estimated
    FROM snowcost_internal.storage_totals(account_ids, since, until) AS stored
    WHERE tb_months <> 0;
END;

-- Billed amounts take three days to settle, so those of an account's last three days may be incomplete.
CREATE VIEW snowcost_internal.settling_days AS
SELECT account_id, last_billed - age AS usage_date
FROM snowcost_internal.accounts, generate_series(0, 2) AS age,
     LATERAL (SELECT max(usage_date) AS last_billed FROM snowcost_internal.usage_in_currency_daily
              WHERE account_id = accounts.account_id) AS billed
WHERE last_billed IS NOT NULL;

-- Whether a service's amounts end before a day. One that never had any may be billed under another name.
-- Given an equality, the planner would go back through all days rather than use the index on the service.
CREATE FUNCTION snowcost_internal.billed_only_before(account integer, day date, service text) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN coalesce((SELECT usage_date < day
                     FROM (SELECT *, snowcost_internal.billing_service(service_type, usage_type, billing_type) AS name
                           FROM snowcost_internal.usage_in_currency_daily) AS amounts
                     WHERE account_id = account AND name BETWEEN service AND service
                     ORDER BY name DESC, usage_date DESC LIMIT 1),
                    service IN ('WAREHOUSE_METERING', 'STORAGE'));
END
$$;

CREATE TYPE snowcost_internal.bill_line AS (
    account_id integer, usage_date date, service text, line text, quantity numeric, credits numeric, cost numeric,
    currency text, price numeric, price_origin text, estimated boolean, billed boolean);

-- The bill, line by line, which every report adds up to. A day with billed amounts comes to exactly
-- those: a service that we priced gains a billing_difference, and any other is a line of its own.
-- A service whose amount is not posted yet keeps the cost that we gave it.
CREATE FUNCTION snowcost_internal.bill_lines(account_ids integer[], since date, until date)
RETURNS SETOF snowcost_internal.bill_line
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 200
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    default_currency text := snowcost_internal.setting('currency');
BEGIN
    RETURN QUERY
    WITH used AS MATERIALIZED (
        SELECT * FROM snowcost_internal.usage_lines(account_ids, since, until)
    ), amounts AS MATERIALIZED (
        SELECT account_id, usage_date, snowcost_internal.billing_service(service_type, usage_type, billing_type) AS service,
               coalesce(upper(currency), default_currency) AS currency, coalesce(usage_in_currency, 0) AS amount,
               CASE WHEN coalesce(upper(billing_type), 'CONSUMPTION') = 'CONSUMPTION'
                         AND upper(coalesce(rating_type, service_type, usage_type)) LIKE '%COMPUTE' THEN usage END AS credits
        FROM snowcost_internal.usage_in_currency_daily
        WHERE account_id = ANY (account_ids) AND usage_date >= since AND usage_date < until
    ), priced AS MATERIALIZED (
        -- A window, not a join, gives each line its price: the planner cannot know these sizes.
        SELECT *, CASE WHEN (account_id, usage_date) NOT IN (SELECT account_id, usage_date FROM amounts) THEN false
                       WHEN (account_id, usage_date) NOT IN (TABLE snowcost_internal.settling_days) OR cost < 0.01 THEN true
                       ELSE NOT snowcost_internal.billed_only_before(account_id, usage_date, service) END AS billed
        FROM (
            SELECT account_id, usage_date, service, line, quantity,
                   round(quantity * max(price) OVER same_price, 6) AS cost, max(currency) OVER same_price AS currency,
                   max(price) OVER same_price AS price, max(origin) OVER same_price AS origin,
                   bool_or(estimated) OVER same_price AS estimated
            FROM (SELECT used.*, NULL AS price, NULL AS currency, NULL AS origin FROM used
                  UNION ALL
                  SELECT list.account_id, list.usage_date, list.service, NULL, NULL,
                         list.estimated, list.price, list.currency, list.origin
                  FROM (SELECT array_agg(account_id) AS ids, array_agg(usage_date) AS days, array_agg(service) AS services
                        FROM (SELECT DISTINCT account_id, usage_date, service FROM used) AS distinct_keys) AS wanted,
                       snowcost_internal.price_list(ids, days, services) AS list) AS lines_and_prices
            WINDOW same_price AS (PARTITION BY account_id, usage_date, service COLLATE "C")) AS windowed
        WHERE line IS NOT NULL
    )
    SELECT account_id, usage_date, service, line, quantity,
           CASE WHEN NOT snowcost_internal.is_storage_service(service) THEN quantity END, cost, currency, price, origin, estimated, billed
    FROM priced
    UNION ALL
    SELECT account_id, usage_date, service,
           CASE WHEN has_lines OR (metered AND snowcost_internal.is_query_service(service)) THEN 'billing_difference'
                ELSE lower(service COLLATE "C") COLLATE "default" END,
           NULL, CASE WHEN NOT metered AND (NOT has_lines OR credits > 0.01) THEN credits END,
           amount, currency, NULL, 'billed', false, true
    FROM (SELECT account_id, usage_date, service, currency, sum(amount) AS amount, sum(credits) AS credits,
                 bool_or(is_line) AS has_lines,
                 EXISTS (SELECT FROM snowcost_internal.metering_daily_history AS daily
                         WHERE (daily.account_id, daily.usage_date) = (both_sides.account_id, both_sides.usage_date)) AS metered
          FROM (SELECT *, false AS is_line FROM amounts
                UNION ALL
                SELECT account_id, usage_date, service, currency, -cost, CASE WHEN NOT snowcost_internal.is_storage_service(service) THEN -quantity END, true
                FROM priced
                WHERE billed AND cost IS NOT NULL) AS both_sides
          GROUP BY account_id, usage_date, service, currency
          HAVING sum(amount) <> 0 OR (sum(credits) <> 0 AND NOT bool_or(is_line))) AS unexplained
    WHERE amount <> 0 OR NOT metered;
END
$$;

-- The same over all that is loaded, for those who read all of it.
CREATE VIEW snowcost_internal.all_bill_lines AS
SELECT spans.account_id, usage_date, service, line, quantity, credits, cost, currency,
       price, price_origin, estimated, billed
FROM snowcost_internal.account_spans AS spans,
     snowcost_internal.bill_lines(ARRAY[spans.account_id], since, until);
