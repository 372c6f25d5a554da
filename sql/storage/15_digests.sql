-- A snapshot's rows of version_digests. It joins TABLES as table_definition() does, but all at once.
CREATE FUNCTION snowcost_internal.digest_versions(snapshot snowcost_internal.storage_snapshot)
RETURNS SETOF snowcost_internal.version_digests
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT (snapshot).account_id, (snapshot).snapshot_date, CASE WHEN v.is_iceberg THEN 0 ELSE total_bytes END, total_bytes,
           snowcost_internal.storage_cost(CASE WHEN v.is_iceberg THEN 0 ELSE total_bytes END, (snapshot).price),
           v.is_transient, is_dropped, v.is_iceberg, active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes,
           v.table_id, clone_group_id, created_at, dropped_at, coalesce(by_id.retention_time, by_name.retention_time),
           snowcost_internal.table_keyword(coalesce(by_id.table_type, by_name.table_type),
                                           coalesce(by_id.is_dynamic, by_name.is_dynamic)),
           database_name, schema_name, v.table_name, (snapshot).account, (snapshot).price, (snapshot).currency
    FROM (SELECT * FROM snowcost_internal.table_versions(snapshot) OFFSET 0) AS v
    LEFT JOIN snowcost_internal.tables AS by_id
      ON (by_id.account_id, by_id.snapshot_date, by_id.table_id) = ((snapshot).account_id, (snapshot).tables_date, v.table_id)
    LEFT JOIN snowcost_internal.tables AS by_name
      ON (by_name.account_id, by_name.snapshot_date) = ((snapshot).account_id, (snapshot).tables_date) AND by_name.table_id IS NULL
     AND ARRAY[by_name.table_catalog, by_name.table_schema, by_name.table_name]
         = CASE WHEN by_id.table_id IS NULL THEN ARRAY[database_name, schema_name, v.table_name] END;
END;

-- The planner knows nothing of a snapshot that has just been loaded, so the functions here leave it only hash joins.
CREATE FUNCTION snowcost_internal.fresh_versions(snapshot snowcost_internal.storage_snapshot)
RETURNS SETOF snowcost_internal.version_digests
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_custom_plan SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM snowcost_internal.digest_versions(snapshot);
END
$$;

CREATE FUNCTION snowcost_internal.digest_names(snapshot snowcost_internal.storage_snapshot)
RETURNS SETOF snowcost_internal.name_digests
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT (snapshot).account_id, (snapshot).snapshot_date,
           snowcost_internal.sum_bytes(billed_bytes), snowcost_internal.sum_bytes(total_bytes),
           snowcost_internal.storage_cost(snowcost_internal.sum_bytes(billed_bytes), (snapshot).price), bool_or(is_iceberg),
           snowcost_internal.sum_bytes(active_bytes), snowcost_internal.sum_bytes(time_travel_bytes),
           snowcost_internal.sum_bytes(failsafe_bytes), snowcost_internal.sum_bytes(retained_for_clone_bytes),
           count(*), count(*) FILTER (WHERE is_dropped),
           max(table_id) FILTER (WHERE NOT is_dropped), max(clone_group_id) FILTER (WHERE NOT is_dropped),
           max(created_at) FILTER (WHERE NOT is_dropped), max(retention_days) FILTER (WHERE NOT is_dropped),
           bool_or(is_transient) FILTER (WHERE NOT is_dropped), max(keyword) FILTER (WHERE NOT is_dropped),
           (bool_or(is_transient) FILTER (WHERE NOT is_dropped)
            AND bool_or(time_travel_bytes > 0 OR failsafe_bytes > 0) FILTER (WHERE is_dropped AND NOT is_transient)) IS TRUE,
           snowcost_internal.days_since(min(created_at), (snapshot).snapshot_date), database_name, schema_name, table_name,
           (snapshot).account, (snapshot).currency
    FROM (SELECT * FROM snowcost_internal.version_digests WHERE (snapshot).is_digested AND account_id = (snapshot).account_id
          UNION ALL
          SELECT * FROM snowcost_internal.fresh_versions(snapshot) WHERE NOT (snapshot).is_digested) AS versions
    GROUP BY table_name, schema_name, database_name;
END;

CREATE FUNCTION snowcost_internal.store_digests(latest snowcost_internal.storage_snapshot) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
SET plan_cache_mode = force_custom_plan SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
    INSERT INTO snowcost_internal.version_digests
    SELECT * FROM snowcost_internal.digest_versions(latest);
    latest.is_digested := true;
    INSERT INTO snowcost_internal.name_digests
    SELECT * FROM snowcost_internal.digest_names(latest);
    INSERT INTO snowcost_internal.digested_snapshots
    VALUES (latest.account_id, latest.snapshot_date, latest.earlier_dates, latest.tables_date, latest.iceberg_ids,
            latest.iceberg_names, latest.account, latest.price, latest.currency);
END
$$;

CREATE FUNCTION snowcost_internal.digest_latest_snapshot(id integer, days date[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    latest snowcost_internal.storage_snapshot;
BEGIN
    SELECT * INTO latest FROM snowcost_internal.storage_snapshots(latest_only => true, only_account => id);
    IF latest.is_priced AND latest.snapshot_date <> ALL (days) THEN
        RETURN;
    END IF;
    DELETE FROM snowcost_internal.digested_snapshots WHERE account_id = id;
    DELETE FROM snowcost_internal.version_digests WHERE account_id = id;
    DELETE FROM snowcost_internal.name_digests WHERE account_id = id;
    IF latest.snapshot_date IS NOT NULL THEN
        PERFORM snowcost_internal.store_digests(latest);
    END IF;
END
$$;

CREATE VIEW snowcost_internal.priced_accounts AS
SELECT account_id FROM snowcost_internal.storage_snapshots(latest_only => true) WHERE is_priced;

CREATE VIEW snowcost_internal.repriced_accounts AS
SELECT account_id, account, price, currency FROM snowcost_internal.storage_snapshots(latest_only => true)
WHERE is_digested AND NOT is_priced;

-- It stands in until refresh(). Not inlined, or every plan would be chosen and compiled for that case.
CREATE FUNCTION snowcost_internal.undigested_names() RETURNS SETOF snowcost_internal.name_digests
STABLE PARALLEL SAFE ROWS 10 SET jit = off
BEGIN ATOMIC
    SELECT digest.*
    FROM snowcost_internal.storage_snapshots(latest_only => true) AS snapshot, snowcost_internal.digest_names(snapshot) AS digest
    WHERE NOT is_digested;
END;
