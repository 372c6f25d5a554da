CREATE TYPE snowcost_internal.quote AS (price numeric, currency text, origin text, estimated boolean);

-- The next three each read one source, give at most one row, and are inlined into price_list().

-- The day's rate, or else the last one before it: a day without usage has no row.
CREATE FUNCTION snowcost_internal.sheet_price(account integer, day date, service text)
RETURNS TABLE (price numeric, currency text, estimated boolean)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT effective_rate, upper(rates.currency), date < day
    FROM snowcost_internal.rate_sheet_daily AS rates
    WHERE account_id = account AND snowcost_internal.billing_service(service_type, usage_type, billing_type) = service
      AND is_adjustment IS NOT TRUE AND effective_rate >= 0
      AND date = (SELECT max(date) FROM snowcost_internal.rate_sheet_daily
                  WHERE account_id = account AND date <= day AND is_adjustment IS NOT TRUE AND effective_rate >= 0
                    AND snowcost_internal.billing_service(service_type, usage_type, billing_type) = service)
    -- Capacity that has run out stays so: later days take the overage rate.
    ORDER BY (lower(usage_type) LIKE 'overage%' IS TRUE) = (date < day) DESC, effective_rate DESC, rates.currency
    LIMIT 1;
END;

-- The day's amount over its usage. Both are rounded (to 0.01 and 0.001), so the simplest price
-- that they allow is the likeliest: $0.74 for 0.032 TB-months is $23, not $23.125.
CREATE FUNCTION snowcost_internal.billed_price(account integer, day date, service text)
RETURNS TABLE (price numeric, currency text)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT CASE
               WHEN abs(round(ratio) - ratio) <= slack THEN round(ratio)
               WHEN abs(round(ratio, 1) - ratio) <= slack THEN round(ratio, 1)
               WHEN abs(round(ratio, 2) - ratio) <= slack THEN round(ratio, 2)
               ELSE round(ratio, 10)
           END,
           billed.currency
    FROM (SELECT upper(amounts.currency) AS currency, sum(usage) AS usage, sum(usage_in_currency) / sum(usage) AS ratio,
                 (0.005 + 0.0005 * sum(usage_in_currency) / sum(usage)) / sum(usage) AS slack
          FROM snowcost_internal.usage_in_currency_daily AS amounts
          WHERE account_id = account AND usage_date = day AND is_adjustment IS NOT TRUE
            AND usage > 0 AND usage_in_currency >= 0
            AND snowcost_internal.billing_service(service_type, usage_type, billing_type) = service
          GROUP BY 1) AS billed
    ORDER BY usage DESC, billed.currency
    LIMIT 1;
END;

-- A NULL service finds the rows that name none. An account's own row beats a general one.
CREATE FUNCTION snowcost_internal.listed_price(account_id integer, day date, service text)
RETURNS TABLE (price numeric, currency text)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT prices.price, prices.currency
    FROM snowcost.prices
    WHERE valid_from <= day AND snowcost_internal.service_name(prices.service) IS NOT DISTINCT FROM listed_price.service
      AND (account IS NULL OR snowcost_internal.find_account(account) = account_id)
    ORDER BY account IS NULL, valid_from DESC, prices.price DESC, prices.currency
    LIMIT 1;
END;

-- The price lookup: one row for each element of three parallel arrays, with NULLs where no price is known.
CREATE FUNCTION snowcost_internal.price_list(account_ids integer[], days date[], services text[])
RETURNS TABLE (account_id integer, usage_date date, service text, price numeric, currency text, origin text, estimated boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 200
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
#variable_conflict use_column
DECLARE
    credit_price numeric := snowcost_internal.setting('credit_price');
    storage_price numeric := snowcost_internal.setting('storage_price');
    default_currency text := snowcost_internal.setting('currency');
BEGIN
    RETURN QUERY
    SELECT id, day, name, (quote).price,
           CASE WHEN (quote).price IS NOT NULL THEN coalesce((quote).currency, default_currency) END,
           (quote).origin, (quote).estimated
    FROM (
        SELECT id, day, name, coalesce(
            (SELECT (price, currency, 'billed', false)::snowcost_internal.quote
             FROM snowcost_internal.billed_price(id, day, name)),
            (SELECT (price, currency, 'rate_sheet', estimated)::snowcost_internal.quote
             FROM snowcost_internal.sheet_price(id, day, name)),
            (SELECT (price, currency, 'prices', false)::snowcost_internal.quote
             FROM snowcost_internal.listed_price(id, day, name)),
            CASE WHEN like_compute THEN coalesce(
                (SELECT (price, currency, 'billed', true)::snowcost_internal.quote
                 FROM snowcost_internal.billed_price(id, day, 'WAREHOUSE_METERING')),
                (SELECT (price, currency, 'rate_sheet', true)::snowcost_internal.quote
                 FROM snowcost_internal.sheet_price(id, day, 'WAREHOUSE_METERING')),
                (SELECT (price, currency, 'prices', false)::snowcost_internal.quote
                 FROM snowcost_internal.listed_price(id, day, 'WAREHOUSE_METERING')))
            END,
            CASE WHEN NOT snowcost_internal.is_storage_service(name) THEN
                (SELECT (price, currency, 'prices', own_rate_possible)::snowcost_internal.quote
                 FROM snowcost_internal.listed_price(id, day, NULL))
            END,
            CASE
                WHEN name = 'STORAGE' AND storage_price IS NOT NULL
                    THEN (storage_price, NULL, 'setting', false)::snowcost_internal.quote
                WHEN NOT snowcost_internal.is_storage_service(name) AND credit_price IS NOT NULL
                    THEN (credit_price, NULL, 'setting', own_rate_possible)::snowcost_internal.quote
            END,
            -- Billed amounts arrive up to three days late. A quiet day's few cents say little of the price.
            (SELECT (price, currency, 'billed', true)::snowcost_internal.quote
             FROM (SELECT usage_date AS last_billed, billed_as
                   FROM (VALUES (CASE WHEN like_compute THEN 'WAREHOUSE_METERING' ELSE name END)) AS alike (billed_as),
                        LATERAL (SELECT usage_date, usage_in_currency FROM snowcost_internal.usage_in_currency_daily
                                 WHERE account_id = id AND usage_date < day AND is_adjustment IS NOT TRUE
                                   AND usage > 0 AND usage_in_currency > 0
                                   AND snowcost_internal.billing_service(service_type, usage_type, billing_type) = billed_as
                                 ORDER BY usage_date DESC FETCH FIRST 4 ROWS WITH TIES) AS latest
                   ORDER BY usage_in_currency >= 5 DESC, usage_date DESC LIMIT 1) AS earlier,
                  snowcost_internal.billed_price(id, last_billed, billed_as))) AS quote
        FROM unnest(account_ids, days, services) AS wanted (id, day, name),
             -- Cloud services and acceleration use ordinary credits; other services may have their own rate.
             LATERAL (SELECT name IN ('CLOUD_SERVICES', 'QUERY_ACCELERATION')) AS ordinary (like_compute),
             LATERAL (SELECT NOT like_compute AND name <> 'WAREHOUSE_METERING') AS other (own_rate_possible)
        OFFSET 0) AS quoted;
END
$$;

CREATE FUNCTION snowcost_internal.price(account_id integer, day date, service text) RETURNS snowcost_internal.quote
STABLE PARALLEL SAFE
RETURN (SELECT (price, currency, origin, estimated)::snowcost_internal.quote
        FROM snowcost_internal.price_list(ARRAY[account_id], ARRAY[day], ARRAY[service]));

-- One service's price for every account and every day from since up to until.
CREATE FUNCTION snowcost_internal.day_prices(service text, since date, until date)
RETURNS TABLE (account_id integer, usage_date date, price numeric, currency text, origin text, estimated boolean)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    -- Materialized, or a nested loop would look up all the prices again for each row.
    WITH prices AS MATERIALIZED (
        SELECT list.account_id, list.usage_date, list.price, list.currency, list.origin, list.estimated
        FROM (SELECT array_agg(accounts.account_id) AS ids, array_agg(since + step) AS days, array_agg(service) AS services
              FROM snowcost_internal.accounts, generate_series(0, until - since - 1) AS step) AS wanted,
             snowcost_internal.price_list(ids, days, services) AS list)
    SELECT * FROM prices;
END;
