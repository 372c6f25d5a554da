CREATE VIEW snowcost_internal.days_awaiting_refresh AS
SELECT account_id, usage_date FROM snowcost_internal.stale_days
UNION
SELECT account_id, usage_date FROM snowcost_internal.ledger_days
WHERE NOT detail_dropped AND rules_hash <> (SELECT rules_hash FROM snowcost_internal.current_rules);

-- Always true, so that a view can say WHERE (SELECT warn_if_stale()).
CREATE FUNCTION snowcost_internal.warn_if_stale() RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    days bigint := (SELECT count(*) FROM snowcost_internal.days_awaiting_refresh);
BEGIN
    IF days > 0 THEN
        RAISE WARNING '% a refresh', CASE days WHEN 1 THEN '1 day awaits' ELSE days || ' days await' END
            USING DETAIL = 'Reports do not yet reflect the latest loads or rules.', HINT = 'Run SELECT snowcost.refresh().';
    END IF;
    RETURN true;
END
$$;

-- The days that a refresh must cost: those awaiting it, and those that they reach.
CREATE VIEW snowcost_internal.due_days AS
SELECT account_id, usage_date FROM snowcost_internal.days_awaiting_refresh
UNION
-- Queries hold a warehouse, and their results stay cached, into the next day.
SELECT account_id, costed.usage_date
FROM snowcost_internal.stale_days AS stale JOIN snowcost_internal.ledger_days AS costed USING (account_id)
WHERE costed.usage_date = stale.usage_date + 1
UNION
SELECT account_id, costed.usage_date
FROM snowcost_internal.stale_days AS stale JOIN snowcost_internal.ledger_days AS costed USING (account_id)
WHERE costed.usage_date = stale.usage_date - 1 AND reaches_next_day
UNION
SELECT account_id, usage_date
FROM snowcost_internal.ledger_days AS costed
JOIN (SELECT * FROM snowcost_internal.horizons OFFSET 0) AS latest USING (account_id)
WHERE costed.horizon IS DISTINCT FROM snowcost_internal.day_horizon(latest.horizon, usage_date);

-- Every day that a loaded row could touch. A rebuild finds these itself, trusting no marks.
CREATE VIEW snowcost_internal.loaded_days AS
SELECT account_id, usage_date + next AS usage_date
FROM snowcost_internal.accounts, generate_series(0, 1) AS next, LATERAL (
    WITH RECURSIVE days (usage_date) AS (
        SELECT snowcost_internal.utc_day(min(start_time)) FROM snowcost_internal.query_history
        WHERE account_id = accounts.account_id
        UNION ALL
        SELECT (SELECT snowcost_internal.utc_day(min(start_time)) FROM snowcost_internal.query_history
                WHERE account_id = accounts.account_id AND start_time >= snowcost_internal.midnight(usage_date + 1))
        FROM days WHERE usage_date IS NOT NULL)
    SELECT usage_date FROM days WHERE usage_date IS NOT NULL) AS started
UNION
SELECT account_id, first + generate_series(0, last - first)
-- DISTINCT ON sorts. A hash table would be sized for the planner's guess that a third of all runs are long.
FROM (SELECT DISTINCT ON (1, 2, 3) account_id, snowcost_internal.utc_day(start_time), snowcost_internal.utc_day(end_time)
      FROM snowcost_internal.query_history WHERE end_time - start_time > interval '1 hour') AS long_runs (account_id, first, last)
UNION SELECT account_id, snowcost_internal.utc_day(start_time) FROM snowcost_internal.warehouse_metering_history
UNION SELECT account_id, snowcost_internal.utc_day(query_metering_hour) FROM snowcost_internal.query_metering_history
UNION SELECT account_id, snowcost_internal.utc_day(start_time) FROM snowcost_internal.query_acceleration_history
UNION SELECT account_id, snowcost_internal.utc_day(start_time) FROM snowcost_internal.metering_history
UNION SELECT account_id, usage_date FROM snowcost_internal.metering_daily_history
UNION SELECT account_id, usage_date FROM snowcost_internal.ledger_days
UNION SELECT account_id, usage_date FROM snowcost_internal.stale_days;
