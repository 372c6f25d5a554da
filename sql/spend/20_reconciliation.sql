-- A month's lines by day, counted from 0.
CREATE FUNCTION snowcost_internal.month_bill(account integer, first_day date)
RETURNS TABLE (place integer, lines snowcost_internal.bill_line[])
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 31
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT usage_date - first_day, array_agg(bill)
    FROM snowcost_internal.bill_lines(ARRAY[account], first_day, (first_day + interval '1 month')::date) AS bill
    GROUP BY usage_date;
END
$$;

CREATE FUNCTION snowcost_internal.day_bill(account integer, day date) RETURNS snowcost_internal.bill_line[]
AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;

-- A condition on the account or the day limits the work (src/pg/day_bill.c).
CREATE VIEW snowcost_internal.daily_bill_lines AS
SELECT spans.account_id, since + step AS usage_date, service, line, credits, cost, currency, price, price_origin, estimated, billed
FROM snowcost_internal.account_spans AS spans, generate_series(0, until - since - 1) AS step,
     unnest(snowcost_internal.day_bill(spans.account_id, since + step));

CREATE VIEW snowcost.reconciliation AS
SELECT account, usage_date, line, sum(credits) AS credits, sum(cost) AS cost, currency, service,
       min(price_origin) AS price_origin, bool_or(estimated) AS estimated
FROM snowcost_internal.accounts JOIN snowcost_internal.daily_bill_lines USING (account_id)
WHERE (SELECT snowcost_internal.warn_if_stale())
GROUP BY account, usage_date, service, line, currency;
COMMENT ON VIEW snowcost.reconciliation IS
    'each day''s bill as queries, named remainders, other services, and any difference from Snowflake''s totals';

CREATE VIEW snowcost.daily_spend AS
SELECT account, usage_date, service, sum(credits) AS credits, sum(cost) AS cost, currency, max(price) AS price,
       coalesce(min(price_origin) FILTER (WHERE price IS NOT NULL), min(price_origin)) AS price_origin,
       bool_or(estimated AND NOT billed) AS estimated
FROM snowcost_internal.accounts JOIN snowcost_internal.daily_bill_lines USING (account_id)
WHERE (SELECT snowcost_internal.warn_if_stale())
GROUP BY account, usage_date, service, currency;
COMMENT ON VIEW snowcost.daily_spend IS 'credits and cost by account, day and service, with the price and its origin';
