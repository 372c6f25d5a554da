-- A row comes from the digest with its stored cost, from the digest at a new price, or from its snapshot. The first
-- branch has no WHERE of its own, so the planner can merge the others into its index and stop after the top few.
CREATE FUNCTION snowcost_internal.table_costs(latest_only boolean)
RETURNS TABLE (account text, snapshot_date date, table_id bigint, database_name text, schema_name text, table_name text,
               is_transient boolean, is_dropped boolean, is_iceberg boolean, retention_days integer, clone_group_id bigint,
               active_bytes bigint, time_travel_bytes bigint, failsafe_bytes bigint, retained_for_clone_bytes bigint,
               total_bytes bigint, multiplier numeric, daily_churn_bytes numeric,
               active_cost numeric, time_travel_cost numeric, failsafe_cost numeric, retained_for_clone_cost numeric,
               monthly_cost numeric, currency text, created_at timestamptz, dropped_at timestamptz)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT account, snapshot_date, table_id, database_name, schema_name, table_name,
           is_transient, is_dropped, is_iceberg, retention_days, clone_group_id,
           active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes,
           total_bytes, snowcost_internal.multiplier(total_bytes, active_bytes),
           CASE WHEN NOT is_dropped THEN snowcost_internal.daily_churn(
               time_travel_bytes, failsafe_bytes, retention_days, is_transient,
               snowcost_internal.days_since(created_at, snapshot_date)) END,
           snowcost_internal.storage_cost(active_bytes, own_price),
           snowcost_internal.storage_cost(time_travel_bytes, own_price),
           snowcost_internal.storage_cost(failsafe_bytes, own_price),
           snowcost_internal.storage_cost(retained_for_clone_bytes, own_price),
           cost, currency, created_at, dropped_at
    FROM (SELECT *, true AS is_stored, stored_account AS account, stored_price AS price, stored_currency AS currency,
                 stored_cost AS cost
          FROM snowcost_internal.version_digests
          UNION ALL
          SELECT digest.*, false, account, price, currency, snowcost_internal.storage_cost(billed_bytes, price)
          FROM snowcost_internal.repriced_accounts JOIN snowcost_internal.version_digests AS digest USING (account_id)
          UNION ALL
          SELECT digest.*, false, account, price, currency, stored_cost
          FROM snowcost_internal.storage_snapshots(latest_only => true) AS snapshot,
               snowcost_internal.fresh_versions(snapshot) AS digest
          WHERE NOT is_digested
          UNION ALL
          -- Spelled out, so that a look at one table's history searches TABLES only for its rows.
          SELECT account_id, snapshot_date, NULL, total_bytes, NULL, is_transient, is_dropped, is_iceberg,
                 active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes, table_id, clone_group_id,
                 created_at, dropped_at, retention_days, NULL, database_name, schema_name, table_name, NULL, NULL, NULL,
                 false, account, price, currency, snowcost_internal.storage_cost(total_bytes, own_price)
          FROM snowcost_internal.storage_snapshots(latest_only) AS snapshot
          CROSS JOIN snowcost_internal.table_versions(snapshot)
          LEFT JOIN snowcost_internal.table_definition(account_id, tables_date, table_id,
                                                       ARRAY[database_name, schema_name, table_name]) ON true
          WHERE NOT latest_only AND NOT is_latest) AS versions,
         LATERAL (SELECT CASE WHEN is_iceberg THEN 0 * price ELSE price END) AS priced (own_price)
    WHERE NOT is_stored
       OR EXISTS (TABLE snowcost_internal.priced_accounts) AND account_id = ANY (ARRAY(TABLE snowcost_internal.priced_accounts));
END;

CREATE VIEW snowcost.table_storage_cost AS SELECT * FROM snowcost_internal.table_costs(latest_only => true);
COMMENT ON VIEW snowcost.table_storage_cost IS
    'bytes and monthly cost of each table version by lifecycle stage, in each account''s latest snapshot';

CREATE VIEW snowcost.table_storage_cost_history AS SELECT * FROM snowcost_internal.table_costs(latest_only => false);
COMMENT ON VIEW snowcost.table_storage_cost_history IS 'table_storage_cost for every loaded snapshot';

