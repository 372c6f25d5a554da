CREATE VIEW snowcost_internal.spend_health (account_id, severity, problem, detail, remedy) AS
WITH lines AS (
    SELECT * FROM snowcost_internal.all_bill_lines
), days AS (
    SELECT account_id, usage_date, currency, sum(credits) AS credits, sum(cost) AS cost,
           sum(abs(credits)) FILTER (WHERE line = 'metering_difference') AS metering_difference,
           sum(abs(cost)) FILTER (WHERE line = 'billing_difference') AS billing_difference
    FROM lines GROUP BY account_id, usage_date, currency
)
SELECT account_id, 'warning', 'missing price',
       format('%s %s of %s had no price on %s.', round(sum(quantity), 3), CASE WHEN stored THEN 'TB-months' ELSE 'credits' END,
              string_agg(DISTINCT service, ', ' ORDER BY service),
              snowcost_internal.describe_days(count(DISTINCT usage_date), min(usage_date), max(usage_date))),
       format('Load RATE_SHEET_DAILY, add a row to snowcost.prices, or set %s with snowcost.configure().',
              CASE WHEN stored THEN 'storage_price' ELSE 'credit_price' END)
FROM lines, LATERAL (SELECT service = 'STORAGE') AS unit (stored)
-- The other kinds of storage have their own warning, unpriced_storage.
WHERE currency IS NULL AND (stored OR NOT snowcost_internal.is_storage_service(service))
GROUP BY account_id, stored
UNION ALL
SELECT account_id, 'note', 'estimated cost',
       format('%s %s of %s rest on a price or size from another day or service, on %s.', round(sum(cost), 2), currency,
              string_agg(DISTINCT service, ', ' ORDER BY service),
              snowcost_internal.describe_days(count(DISTINCT usage_date), min(usage_date), max(usage_date))),
       'Load USAGE_IN_CURRENCY_DAILY or RATE_SHEET_DAILY for those days, or add the services to snowcost.prices.'
FROM lines WHERE estimated AND NOT billed AND currency IS NOT NULL
GROUP BY account_id, currency
HAVING abs(sum(cost)) >= 0.01
UNION ALL
SELECT account_id, 'warning', 'metering difference',
       format('The ledger and Snowflake''s account totals differ by %s credits on %s.', round(sum(metering_difference), 3),
              snowcost_internal.describe_days(count(DISTINCT usage_date), min(usage_date), max(usage_date))),
       'Export the hourly and daily metering of those days again, together and with TIMEZONE set to UTC; then load and refresh. '
       'Days whose queries were dropped must be forgotten first.'
FROM days WHERE metering_difference > 0.001 + 0.001 * abs(credits)
GROUP BY account_id
UNION ALL
SELECT account_id, 'warning', 'billing difference',
       format('Priced usage and the billed amounts differ by %s %s on %s.', round(sum(billing_difference), 2), currency,
              snowcost_internal.describe_days(count(*), min(usage_date), max(usage_date))),
       'Billed amounts take up to three days to settle: export them and the metering again. '
       'What remains in snowcost.reconciliation is an adjustment by Snowflake.'
FROM days WHERE billing_difference > 0.1 + 0.01 * abs(cost)
GROUP BY account_id, currency
UNION ALL
SELECT account_id, 'warning', 'no daily metering',
       format('Serverless and other services may be missing from the totals on %s.',
              snowcost_internal.describe_days(count(DISTINCT usage_date), min(usage_date), max(usage_date))),
       'Load METERING_DAILY_HISTORY for those days.'
FROM lines
WHERE service = 'WAREHOUSE_METERING' AND NOT billed
  AND (account_id, usage_date) NOT IN (SELECT account_id, usage_date FROM snowcost_internal.metering_daily_history)
GROUP BY account_id
UNION ALL
SELECT account_id, 'note', 'no storage', 'Storage is missing from the totals.', 'Load STORAGE_USAGE.'
FROM lines GROUP BY account_id
HAVING NOT bool_or(service = 'STORAGE' OR billed)
UNION ALL
SELECT account_id, 'warning', 'several currencies',
       format('Costs are in %s, and reports keep them apart.', string_agg(DISTINCT currency, ' and ' ORDER BY currency)),
       'If the account is billed in one currency, correct the currency setting or snowcost.prices.'
FROM days GROUP BY account_id
HAVING count(DISTINCT currency) > 1
UNION ALL
SELECT snowcost_internal.find_account(account), 'warning', 'closed month changed',
       format('The bill for %s has changed by %s since the month was closed.', to_char(month::timestamp, 'YYYY-MM'),
              CASE WHEN currency IS NULL THEN round(sum(credits), 3) || ' unpriced credits'
                   ELSE round(sum(cost), 2) || ' ' || currency END),
       'Settle the difference in a later month, or call snowcost.reopen_month() and send new statements.'
FROM (SELECT month, coalesce(accounts.account, closed.account) AS account, currency,
             -credits AS credits, -(query_cost + storage_cost + other_cost) AS cost
      FROM snowcost_internal.closed_charges AS closed
      LEFT JOIN snowcost_internal.accounts ON account_id = snowcost_internal.find_account(closed.account)
      UNION ALL
      SELECT month, account, currency, credits, cost
      FROM days JOIN snowcost_internal.accounts USING (account_id)
      JOIN snowcost_internal.closed_months ON month = date_trunc('month', usage_date::timestamp)) AS both_sides
GROUP BY month, account, currency
HAVING abs(coalesce(sum(cost), sum(credits))) >= 0.005
UNION ALL
SELECT NULL, 'warning', 'unknown account', format('%s names account "%s", which is not loaded.', source, account),
       'Correct the name: snowcost.accounts lists them. NULL means every account.'
FROM (SELECT 'snowcost.prices', account FROM snowcost.prices
      UNION SELECT 'snowcost.team_rules', account FROM snowcost.team_rules) AS named (source, account)
WHERE account IS NOT NULL AND snowcost_internal.find_account(account) IS NULL
UNION ALL
SELECT DISTINCT NULL::integer, 'note', 'unknown service',
       format('snowcost.prices names service "%s", which no account has used.', service),
       'Correct the name: snowcost.daily_spend lists them. NULL means every service that is billed in credits.'
FROM snowcost.prices
WHERE service IS NOT NULL AND snowcost_internal.service_name(service) NOT IN (SELECT service FROM lines);

-- Each area that is installed by now offers its findings in a view named <area>_health.
-- A function, because JIT would spend seconds on so large a plan, and a view cannot switch it off.
DO $$
BEGIN
    EXECUTE format('CREATE FUNCTION snowcost_internal.health_findings()
                    RETURNS TABLE (account_id integer, severity text, problem text, detail text, remedy text)
                    STABLE PARALLEL RESTRICTED ROWS 10 SET jit = off
                    BEGIN ATOMIC %s; END',
                   (SELECT string_agg(format('SELECT account_id, severity, problem, detail, remedy FROM %s', oid::regclass),
                                      ' UNION ALL ' ORDER BY relname)
                    FROM pg_class WHERE relnamespace = 'snowcost_internal'::regnamespace AND relname LIKE '%\_health'));
END
$$;

CREATE VIEW snowcost.health AS
SELECT account, severity, problem, detail, remedy
FROM snowcost_internal.health_findings() LEFT JOIN snowcost_internal.accounts USING (account_id)
ORDER BY severity DESC, account, problem, detail;
COMMENT ON VIEW snowcost.health IS 'everything that makes a number less trustworthy, with its remedy';
