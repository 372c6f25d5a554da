CREATE VIEW snowcost_internal.ledger_prices AS
SELECT account_id, usage_date, price, currency
FROM snowcost_internal.day_prices('WAREHOUSE_METERING', (SELECT min(usage_date) FROM snowcost_internal.ledger_days),
                                  (SELECT max(usage_date) + 1 FROM snowcost_internal.ledger_days));

CREATE VIEW snowcost.warehouse_usage AS
SELECT account, usage_date, warehouse_id, warehouse_name, warehouse_size, warehouse_queries AS queries,
       metered_credits, busy_credits, idle_credits, always_on_credits, no_queries_credits,
       (idle_credits + always_on_credits) / nullif(metered_credits, 0) AS idle_share,
       snowcost_internal.as_money(metered_credits * price, currency) AS cost,
       snowcost_internal.as_money((idle_credits + always_on_credits) * price, currency) AS idle_cost, currency,
       resumes, queued_queries, queued_overload_ms / 1000::float8 AS queued_seconds,
       queued_provisioning_ms / 1000::float8 AS provisioning_seconds,
       spilled_queries, bytes_spilled_local, bytes_spilled_remote,
       CASE WHEN activity IS NOT NULL AND metered_credits IS NOT NULL THEN auto_suspend END AS auto_suspend,
       CASE WHEN activity IS NOT NULL AND metered_credits IS NOT NULL THEN auto_suspend_origin END AS auto_suspend_origin,
       replayed_credits, metered_credits / nullif(replayed_credits, 0) AS meter_ratio
FROM snowcost_internal.warehouse_days
JOIN snowcost_internal.accounts USING (account_id)
LEFT JOIN snowcost_internal.ledger_prices USING (account_id, usage_date)
WHERE (metered_credits > 0 OR warehouse_queries > 0) AND (SELECT snowcost_internal.warn_if_stale());
COMMENT ON VIEW snowcost.warehouse_usage IS
    'busy and idle credits, resumes, queueing and spilling of each warehouse and day, with the auto-suspend used';
