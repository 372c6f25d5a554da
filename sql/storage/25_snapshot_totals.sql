CREATE FUNCTION snowcost_internal.iceberg_tables(account integer) RETURNS bigint
STABLE PARALLEL SAFE
RETURN (SELECT count(*) FROM snowcost_internal.known_iceberg WHERE account_id = account);

CREATE FUNCTION snowcost_internal.sum_snapshot(snapshot snowcost_internal.storage_snapshot)
RETURNS SETOF snowcost_internal.snapshot_totals
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 10
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_sort = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT (snapshot).account_id, (snapshot).snapshot_date, database_name, schema_name,
           coalesce(snowcost_internal.sum_bytes(total_bytes) FILTER (WHERE NOT is_iceberg), 0),
           coalesce(snowcost_internal.sum_bytes(failsafe_bytes) FILTER (WHERE NOT is_iceberg), 0),
           snowcost_internal.sum_bytes(active_bytes), snowcost_internal.sum_bytes(time_travel_bytes),
           snowcost_internal.sum_bytes(failsafe_bytes), snowcost_internal.sum_bytes(retained_for_clone_bytes),
           snowcost_internal.sum_bytes(total_bytes), count(*), count(*) FILTER (WHERE is_dropped),
           count(*) FILTER (WHERE is_nameless), count(*) FILTER (WHERE is_unreadable),
           snowcost_internal.sum_bytes(cool_bytes), snowcost_internal.sum_bytes(cold_bytes), bit_or(known_columns),
           (SELECT snowcost_internal.iceberg_tables((snapshot).account_id))
    FROM (SELECT * FROM snowcost_internal.table_versions(snapshot) OFFSET 0) AS versions
    GROUP BY database_name, schema_name;
END
$$;

-- A snapshot's totals: as refresh() stored them, or else summed now.
CREATE FUNCTION snowcost_internal.snapshot_schemas(account integer, day date) RETURNS SETOF snowcost_internal.snapshot_totals
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 10
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM snowcost_internal.snapshot_totals
    WHERE account_id = account AND snapshot_date = day AND iceberg_tables = (SELECT snowcost_internal.iceberg_tables(account))
      AND NOT EXISTS (SELECT FROM snowcost_internal.stale_days WHERE account_id = account AND usage_date = day);
    IF NOT FOUND THEN
        RETURN QUERY
        SELECT totals.*
        FROM snowcost_internal.storage_snapshots(false, snapshot_schemas.account) AS snapshot,
             snowcost_internal.sum_snapshot(snapshot) AS totals
        WHERE snapshot.snapshot_date = day;
    END IF;
END
$$;

CREATE FUNCTION snowcost_internal.digest_snapshots(account integer, days date[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    snapshot snowcost_internal.storage_snapshot;
    iceberg bigint := snowcost_internal.iceberg_tables(account);
BEGIN
    DELETE FROM snowcost_internal.snapshot_totals
    WHERE account_id = account AND (snapshot_date = ANY (days) OR iceberg_tables <> iceberg);

    FOR snapshot IN SELECT * FROM snowcost_internal.storage_snapshots(false, digest_snapshots.account) LOOP
        -- Another snapshot may now give a name that was missing.
        CONTINUE WHEN (SELECT sum(nameless_versions) = 0 OR greatest(snapshot.snapshot_date, snapshot.tables_date) < ALL (days)
                       FROM snowcost_internal.snapshot_totals
                       WHERE account_id = account AND snapshot_date = snapshot.snapshot_date);
        DELETE FROM snowcost_internal.snapshot_totals WHERE account_id = account AND snapshot_date = snapshot.snapshot_date;
        INSERT INTO snowcost_internal.snapshot_totals SELECT * FROM snowcost_internal.sum_snapshot(snapshot);
    END LOOP;
    PERFORM snowcost_internal.digest_latest_snapshot(account, days);
END
$$;

