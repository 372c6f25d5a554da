CREATE FUNCTION snowcost_internal.describe_days(days bigint, first date, last date) RETURNS text
STABLE PARALLEL SAFE
RETURN CASE days WHEN 1 THEN to_char(first, 'YYYY-MM-DD')
                 ELSE format('%s days from %s to %s', days, to_char(first, 'YYYY-MM-DD'), to_char(last, 'YYYY-MM-DD')) END;

-- The days on which a warehouse ran and has no metering at all. A run of under a minute can be booked
-- in the hour before, and Snowflake's serverless pools have no meter.
CREATE VIEW snowcost_internal.unmetered_days AS
SELECT account_id, usage_date FROM snowcost_internal.ledger_days AS day
WHERE pending_queries + unmetered_queries > 0
  -- EXISTS would be planned as a scan of the whole table for each day, in the hope of an early match.
  AND ((SELECT count(*) = 0 FROM snowcost_internal.day_lines
        WHERE (account_id, usage_date) = (day.account_id, day.usage_date) AND service = 'WAREHOUSE_METERING' AND hourly_credits > 0)
       OR unmetered_queries > 0 AND EXISTS (
           SELECT FROM snowcost_internal.warehouse_days
           WHERE (account_id, usage_date) = (day.account_id, day.usage_date) AND metered_credits IS NULL
             AND execution_ms >= 60000 AND NOT starts_with(upper(warehouse_name COLLATE "C"), 'COMPUTE_SERVICE_WH') OFFSET 0));

-- The days between an account's first and last of which nothing is known, and that no export of metering spans.
CREATE VIEW snowcost_internal.missing_days AS
SELECT account_id, usage_date
FROM (SELECT account_id, min(usage_date) + generate_series(1, max(usage_date) - min(usage_date) - 1) AS usage_date
      FROM snowcost_internal.ledger_days GROUP BY account_id
      EXCEPT SELECT account_id, usage_date FROM snowcost_internal.ledger_days
      EXCEPT SELECT account_id, usage_date FROM snowcost_internal.stale_days) AS day
WHERE NOT EXISTS (SELECT FROM snowcost_internal.metering_daily_history WHERE (account_id, usage_date) = (day.account_id, day.usage_date))
  AND NOT EXISTS (SELECT FROM snowcost_internal.usage_in_currency_daily WHERE (account_id, usage_date) = (day.account_id, day.usage_date))
  AND NOT EXISTS (SELECT FROM snowcost_internal.load_log
                  WHERE account_id = day.account_id AND view = 'warehouse_metering_history' AND NOT is_forgotten
                    AND snowcost_internal.midnight(usage_date) BETWEEN first_time AND last_time);

-- The days on which warehouses ran and no query is loaded. Without hourly metering, the day's totals show that
-- they ran; but a bill also covers accounts whose queries nobody means to load.
CREATE VIEW snowcost_internal.days_lacking_queries AS
SELECT account_id, usage_date
FROM snowcost_internal.ledger_days JOIN snowcost_internal.day_lines USING (account_id, usage_date)
WHERE queries = 0 AND service = 'WAREHOUSE_METERING'
GROUP BY account_id, usage_date
HAVING sum(causal_credits) FILTER (WHERE line <> 'always_on') > 0 AND NOT bool_or(line = 'queries')
UNION ALL
SELECT account_id, usage_date
FROM (SELECT account_id, usage_date FROM snowcost_internal.metering_daily_history
      WHERE snowcost_internal.service_name(service_type) = 'WAREHOUSE_METERING' AND coalesce(credits_used_compute, credits_billed) > 0
      UNION
      SELECT account_id, usage_date FROM snowcost_internal.usage_in_currency_daily
      WHERE snowcost_internal.billing_service(service_type, usage_type, billing_type) = 'WAREHOUSE_METERING'
        AND usage > 0 AND is_adjustment IS NOT TRUE
      EXCEPT SELECT account_id, usage_date FROM snowcost_internal.ledger_days WHERE queries > 0
      EXCEPT SELECT account_id, usage_date FROM snowcost_internal.day_lines WHERE service = 'WAREHOUSE_METERING'
      EXCEPT SELECT account_id, usage_date FROM snowcost_internal.stale_days) AS totals_only
WHERE account_id IN (SELECT account_id FROM snowcost_internal.ledger_days WHERE queries > 0);

-- Each problem is found day by day, and reported once for an account.
CREATE VIEW snowcost_internal.ledger_health (account_id, severity, problem, detail, remedy) AS
SELECT account_id, severity, problem,
       format(wording, snowcost_internal.describe_days(count(DISTINCT usage_date), min(usage_date), max(usage_date)), sum(queries)),
       remedy
FROM (
    SELECT account_id, usage_date, 'awaiting refresh', 0 FROM snowcost_internal.days_awaiting_refresh
    UNION ALL
    SELECT account_id, usage_date, found.*
    FROM snowcost_internal.ledger_days, LATERAL (VALUES
        (CASE WHEN (account_id, usage_date) IN (TABLE snowcost_internal.unmetered_days)
              THEN 'metering missing' ELSE 'queries unmetered' END,
         unmetered_queries),
        ('queries pending', pending_queries),
        ('queries running', running_queries)) AS found (problem, queries)
    WHERE found.queries > 0 AND NOT detail_dropped
    UNION ALL
    SELECT account_id, usage_date, 'days missing', 0 FROM snowcost_internal.missing_days
    UNION ALL
    SELECT account_id, usage_date, 'queries missing', 0 FROM snowcost_internal.days_lacking_queries
    UNION ALL
    SELECT account_id, usage_date, 'rules newer than totals', 0 FROM snowcost_internal.ledger_days
    WHERE detail_dropped AND rules_hash <> (SELECT rules_hash FROM snowcost_internal.current_rules)
    UNION ALL
    SELECT account_id, usage_date, 'adaptive meter missing', warehouse_queries FROM snowcost_internal.warehouse_days
    WHERE upper(warehouse_size COLLATE "C") = 'ADAPTIVE' AND activity IS NULL AND metered_credits > 0
      AND NOT EXISTS (SELECT FROM snowcost_internal.ledger_days AS day
                      WHERE (day.account_id, day.usage_date) = (warehouse_days.account_id, warehouse_days.usage_date)
                        AND detail_dropped)
      AND NOT EXISTS (SELECT FROM snowcost_internal.query_metering_history AS meter
                      WHERE meter.account_id = warehouse_days.account_id
                        AND query_metering_hour >= snowcost_internal.midnight(usage_date)
                        AND query_metering_hour < snowcost_internal.midnight(usage_date + 1))
      AND (account_id, usage_date) NOT IN (SELECT account_id, usage_date FROM snowcost_internal.pulled_checks WHERE has_query_meter)
) AS days (account_id, usage_date, problem, queries)
JOIN (VALUES
    ('awaiting refresh', 'warning', 'Loads or rules have changed %s since the last refresh.', 'SELECT snowcost.refresh();'),
    ('metering missing', 'warning', 'Warehouse metering is missing for %s, so queries that ran then have no cost: %s in all.',
     'Load WAREHOUSE_METERING_HISTORY for those days.'),
    ('days missing', 'warning', 'Nothing is loaded for %s, which the totals take for no spend.',
     'Load the queries and metering of those days. If the account was not used, load metering that spans them.'),
    ('queries missing', 'warning', 'Warehouses ran on %s, but no queries are loaded, so nobody is charged for them.',
     'Load QUERY_HISTORY for those days.'),
    ('queries unmetered', 'note', 'On %s, queries ran in an hour for which their warehouse has no metering row: %s in all.',
     'Snowflake books some minutes in the hour before, so a few are normal. If there are many, load the metering again.'),
    ('queries pending', 'note', 'On %s, queries ran after the last metered hour, and their cost is incomplete: %s in all.',
     'Metering is up to three hours behind queries. Load it again later.'),
    ('queries running', 'note', 'On %s, queries were still running when exported, and are not costed: %s in all.',
     'Load QUERY_HISTORY again for those days.'),
    ('rules newer than totals', 'note', 'The totals of %s keep the source and tag rules from before their queries were dropped.',
     'To apply the present rules, forget those days with snowcost.forget() and load them again.'),
    ('adaptive meter missing', 'warning', 'On %s, adaptive warehouses'' credits are shared by run time, among %s queries.',
     'Load QUERY_METERING_HISTORY, which has each query''s own credits.')
) AS known (problem, severity, wording, remedy) USING (problem)
GROUP BY account_id, problem, severity, wording, remedy;
