CREATE FUNCTION snowcost_internal.iceberg_hash(account integer) RETURNS bigint
STABLE PARALLEL SAFE
RETURN (SELECT coalesce(bit_xor(hashtextextended(ROW(table_id, table_catalog, table_schema, table_name)::text, 0)), 0)
        FROM snowcost_internal.known_iceberg WHERE account_id = account);

-- Whether a snapshot's stored totals still hold after loads that changed these days. Names that it
-- lacked came from TABLES or an earlier snapshot.
CREATE FUNCTION snowcost_internal.has_current_totals(account integer, day date, changed date[]) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    RETURN (SELECT day <> ALL (changed) AND min(iceberg_hash) = snowcost_internal.iceberg_hash(account)
                   AND (sum(nameless_versions) = 0
                        OR min(tables_date) IS NOT DISTINCT FROM (SELECT * FROM snowcost_internal.tables_date(account, day))
                           AND greatest(day, min(tables_date)) < ALL (changed))
            FROM snowcost_internal.snapshot_totals WHERE account_id = account AND snapshot_date = day) IS TRUE;
END
$$;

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
           (SELECT snowcost_internal.iceberg_hash((snapshot).account_id)), (snapshot).tables_date
    FROM (SELECT * FROM snowcost_internal.table_versions(snapshot) OFFSET 0) AS versions
    GROUP BY database_name, schema_name;
END
$$;

-- A snapshot's totals: as refresh() stored them, or else summed now.
CREATE FUNCTION snowcost_internal.snapshot_schemas(account integer, day date) RETURNS SETOF snowcost_internal.snapshot_totals
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 10
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF snowcost_internal.has_current_totals(
        account, day, ARRAY(SELECT usage_date FROM snowcost_internal.stale_days WHERE account_id = account)) THEN
        RETURN QUERY SELECT * FROM snowcost_internal.snapshot_totals WHERE account_id = account AND snapshot_date = day;
    ELSE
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
BEGIN
    DELETE FROM snowcost_internal.snapshot_totals WHERE account_id = account AND snapshot_date = ANY (days);

    FOR snapshot IN SELECT * FROM snowcost_internal.storage_snapshots(false, digest_snapshots.account) LOOP
        CONTINUE WHEN snowcost_internal.has_current_totals(account, snapshot.snapshot_date, days);
        DELETE FROM snowcost_internal.snapshot_totals WHERE account_id = account AND snapshot_date = snapshot.snapshot_date;
        INSERT INTO snowcost_internal.snapshot_totals SELECT * FROM snowcost_internal.sum_snapshot(snapshot);
    END LOOP;
    PERFORM snowcost_internal.digest_latest_snapshot(account, days);
END
$$;

