-- What the page and the terminal summary of "make report" share.

CREATE TYPE snowcost_internal.page_line AS (
    account_id integer, usage_date date, service text, line text, credits numeric, cost numeric, currency text, estimated boolean
);

-- The page speaks in money when every credit has a price and there is one currency; otherwise currency is NULL.
CREATE TYPE snowcost_internal.page AS (
    account text, account_ids integer[], since date, until date, currency text,
    total numeric, lines snowcost_internal.page_line[]
);

CREATE FUNCTION snowcost_internal.amount(page snowcost_internal.page, credits numeric, cost numeric) RETURNS numeric
IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN (page).currency IS NULL THEN credits ELSE cost END;

-- For tables, in which all amounts have the same decimals.
CREATE FUNCTION snowcost_internal.page_amount(page snowcost_internal.page, amount numeric, currency text) RETURNS text
STABLE PARALLEL SAFE
RETURN snowcost_internal.show_amount(amount, currency, CASE WHEN (page).total >= 2000 THEN 0 ELSE 2 END);

CREATE FUNCTION snowcost_internal.open_page(account text, since date, until date) RETURNS snowcost_internal.page
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    scope record := snowcost_internal.report_scope(account, since, until);
    page snowcost_internal.page := (account, scope.account_ids, scope.since, scope.until, NULL, NULL, NULL);
    loaded record;
BEGIN
    -- Half a month must not pass for a whole one, nor be compared with one.
    SELECT greatest(page.since, min(spans.since)) AS since, least(page.until, max(spans.until)) AS until INTO loaded
    FROM snowcost_internal.account_spans AS spans WHERE account_id = ANY (page.account_ids);
    IF loaded.since < loaded.until THEN
        page.since := loaded.since;
        page.until := loaded.until;
    END IF;
    page.lines := ARRAY(
        SELECT (account_id, usage_date, service, line, sum(credits), sum(cost), currency,
                bool_or(estimated AND NOT billed))::snowcost_internal.page_line
        FROM snowcost_internal.bill_lines(page.account_ids, page.since, page.until)
        GROUP BY account_id, usage_date, service, line, currency);
    SELECT min(currency) INTO page.currency FROM unnest(page.lines)
    HAVING count(DISTINCT currency) = 1 AND NOT bool_or(currency IS NULL AND coalesce(credits, 0) <> 0);
    page.total := (SELECT sum(snowcost_internal.amount(page, credits, cost)) FROM unnest(page.lines));
    RETURN page;
END
$$;

CREATE FUNCTION snowcost_internal.page_accounts(page snowcost_internal.page) RETURNS text[]
STABLE PARALLEL SAFE
RETURN ARRAY(SELECT account FROM snowcost_internal.accounts WHERE account_id = ANY ((page).account_ids) ORDER BY account COLLATE "C");

CREATE FUNCTION snowcost_internal.bill_summary(page snowcost_internal.page)
RETURNS TABLE (item text, credits numeric, cost numeric, currency text)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT CASE WHEN line = 'billing_difference' THEN snowcost_internal.plain_words(line)
                WHEN snowcost_internal.is_query_service(service)
                THEN snowcost_internal.plain_words(service) || ': ' || lower(snowcost_internal.plain_words(line) COLLATE "C")
                ELSE snowcost_internal.plain_words(service) END COLLATE "default",
           sum(credits), sum(cost), currency
    FROM unnest((page).lines)
    GROUP BY 1, currency
    HAVING abs(sum(credits)) >= 0.005 OR abs(sum(cost)) >= 0.005 OR sum(credits) IS NULL AND currency IS NULL
    ORDER BY currency COLLATE "C", sum(cost) DESC, sum(credits) DESC NULLS LAST, 1;
END;

-- Each of Snowflake's own totals beside what the ledger explains of it, on the days that it is loaded for.
CREATE FUNCTION snowcost_internal.meter_checks(page snowcost_internal.page)
RETURNS TABLE (meter text, days bigint, currency text, snowflake numeric, explained numeric)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH meters (place, meter, account_id, usage_date, currency, amount) AS (
        SELECT 1, 'Hourly warehouse meter', account_id, snowcost_internal.utc_day(start_time), NULL, sum(credits)
        FROM (SELECT account_id, start_time, sum(credits_used_compute) AS credits FROM snowcost_internal.warehouse_metering_history
              WHERE account_id = ANY ((SELECT (page).account_ids)::integer[])
                AND start_time >= (SELECT snowcost_internal.midnight((page).since))
                AND start_time < (SELECT snowcost_internal.midnight((page).until))
              GROUP BY 1, 2) AS hours
        GROUP BY 3, 4
        UNION ALL
        SELECT 2, 'Daily meter, all services', account_id, usage_date, NULL, sum(credits)
        FROM snowcost_internal.metered_services((page).account_ids, (page).since, (page).until)
        WHERE (account_id, usage_date) IN (SELECT account_id, usage_date FROM snowcost_internal.metering_daily_history)
        GROUP BY 3, 4
        UNION ALL
        SELECT 3, 'Billed amounts', account_id, usage_date, coalesce(upper(currency), snowcost_internal.setting('currency')),
               sum(usage_in_currency)
        FROM snowcost_internal.usage_in_currency_daily
        WHERE account_id = ANY ((page).account_ids) AND usage_date >= (page).since AND usage_date < (page).until
        GROUP BY 3, 4, 5
    ), ledger (place, account_id, usage_date, unit, amount) AS (
        SELECT place, account_id, usage_date, unit, sum(amount)
        FROM unnest((page).lines), LATERAL (VALUES
            (1, '', credits, service = 'WAREHOUSE_METERING' AND line <> 'metering_difference'),
            (2, '', credits, line <> 'metering_difference'),
            (3, currency, cost, line <> 'billing_difference')) AS parts (place, unit, amount, counts)
        WHERE counts
        GROUP BY 1, 2, 3, 4
    )
    SELECT meter, count(DISTINCT usage_date), currency, coalesce(sum(meters.amount), 0), coalesce(sum(ledger.amount), 0)
    FROM (SELECT *, coalesce(currency, '') AS unit FROM meters) AS meters
    LEFT JOIN ledger USING (place, account_id, usage_date, unit)
    GROUP BY place, meter, currency
    ORDER BY place, currency COLLATE "C";
END;

-- A saving in money, or else in what it is made of.
CREATE FUNCTION snowcost_internal.say_saving(saving numeric, currency text, credits numeric, bytes numeric) RETURNS text
STABLE PARALLEL SAFE
RETURN CASE WHEN saving IS NOT NULL THEN snowcost_internal.show_amount(saving, currency)
            ELSE nullif(concat_ws(' + ', snowcost_internal.say_amount(credits, NULL),
                                  snowcost_internal.storage_size(nullif(bytes, 0))), '') END;

-- Currencies, and what has no price, are listed side by side.
CREATE FUNCTION snowcost_internal.total_saving(advice snowcost.recommendation[]) RETURNS text
STABLE PARALLEL SAFE
RETURN (SELECT string_agg(part, ' + ' ORDER BY currency COLLATE "C")
        FROM (SELECT currency, snowcost_internal.say_saving(sum(monthly_saving), currency, sum(monthly_credits), sum(saved_bytes))
              FROM unnest(advice) GROUP BY currency) AS parts (currency, part));
