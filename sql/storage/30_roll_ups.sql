-- Put together like table_costs().
CREATE VIEW snowcost.storage_by_name AS
SELECT account, snapshot_date, database_name, schema_name, table_name, table_id,
       CASE WHEN table_id IS NULL THEN 'dropped' WHEN dropped_versions > 0 THEN 'replaced' ELSE 'live' END AS state,
       versions, dropped_versions, is_transient, retention_days,
       active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes, total_bytes,
       snowcost_internal.multiplier(total_bytes, active_bytes) AS multiplier,
       CASE WHEN table_id IS NOT NULL AND NOT was_permanent
            THEN snowcost_internal.daily_churn(time_travel_bytes, failsafe_bytes, retention_days, is_transient, age_days)
       END AS daily_churn_bytes,
       monthly_cost, currency
FROM (SELECT *, true AS is_stored, stored_account AS account, stored_currency AS currency, stored_cost AS monthly_cost
      FROM snowcost_internal.name_digests
      UNION ALL
      SELECT digest.*, false, account, currency, snowcost_internal.storage_cost(billed_bytes, price)
      FROM snowcost_internal.repriced_accounts JOIN snowcost_internal.name_digests AS digest USING (account_id)
      UNION ALL
      SELECT *, false, stored_account, stored_currency, stored_cost FROM snowcost_internal.undigested_names()) AS names
WHERE NOT is_stored
   OR EXISTS (TABLE snowcost_internal.priced_accounts) AND account_id = ANY (ARRAY(TABLE snowcost_internal.priced_accounts));
COMMENT ON VIEW snowcost.storage_by_name IS 'table_storage_cost with dropped and replaced versions under their table''s name';

CREATE VIEW snowcost.storage_by_schema AS
SELECT account, snapshot.snapshot_date, database_name, schema_name, versions, dropped_versions,
       active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes, total_bytes,
       snowcost_internal.multiplier(total_bytes, active_bytes) AS multiplier,
       snowcost_internal.storage_cost(billed_bytes, price) AS monthly_cost, currency
FROM snowcost_internal.storage_snapshots(latest_only => true) AS snapshot,
     snowcost_internal.snapshot_schemas(snapshot.account_id, snapshot.snapshot_date);
COMMENT ON VIEW snowcost.storage_by_schema IS 'table_storage_cost summed by schema';

CREATE VIEW snowcost.storage_by_database AS
SELECT account, snapshot_date, database_name, sum(versions)::bigint AS versions,
       sum(dropped_versions)::bigint AS dropped_versions,
       sum(active_bytes) AS active_bytes, sum(time_travel_bytes) AS time_travel_bytes, sum(failsafe_bytes) AS failsafe_bytes,
       sum(retained_for_clone_bytes) AS retained_for_clone_bytes, sum(total_bytes) AS total_bytes,
       snowcost_internal.multiplier(sum(total_bytes), sum(active_bytes)) AS multiplier,
       sum(monthly_cost) AS monthly_cost, currency
FROM snowcost.storage_by_schema
GROUP BY account, snapshot_date, currency, database_name;
COMMENT ON VIEW snowcost.storage_by_database IS 'table_storage_cost summed by database';

