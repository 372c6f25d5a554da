-- A snapshot's clones, the tables that retain bytes, and the origins of both, in the families that retain enough.
CREATE FUNCTION snowcost_internal.family_members(snapshot snowcost_internal.storage_snapshot, min_retained bigint)
RETURNS TABLE (clone_group_id bigint, table_id bigint, database_name text, schema_name text, table_name text,
               is_dropped boolean, is_transient boolean, active_bytes bigint, time_travel_bytes bigint,
               failsafe_bytes bigint, retained_for_clone_bytes bigint, total_bytes bigint, own_price float8,
               created_at timestamptz)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 10
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT clone_group_id, table_id, database_name, schema_name, table_name, is_dropped, is_transient,
           active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes, total_bytes, own_price, created_at
    FROM snowcost_internal.table_versions(snapshot)
    WHERE table_id = ANY (ARRAY(SELECT unnest(array_agg(table_id) || clone_group_id)
                                FROM snowcost_internal.table_versions(snapshot) WHERE in_family GROUP BY clone_group_id
                                HAVING snowcost_internal.sum_bytes(retained_for_clone_bytes) >= min_retained));
END
$$;

CREATE VIEW snowcost_internal.live_clones AS
SELECT account_id, clone_group_id, table_id, database_name, schema_name, table_name, is_transient
FROM snowcost_internal.latest_versions
WHERE in_family AND table_id <> clone_group_id AND NOT is_dropped;

-- Whether a live table has a relative that may refer to its bytes, given the families with a live clone and with several.
CREATE FUNCTION snowcost_internal.is_shared(table_id bigint, clone_group_id bigint, cloned bigint[], twice_cloned bigint[])
RETURNS boolean IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN table_id = clone_group_id THEN clone_group_id = ANY (cloned) ELSE clone_group_id = ANY (twice_cloned) END IS TRUE;

-- What a clone holds that is billed to another table, and that a copy would own. NULL if TABLES does not give its size.
-- A dynamic table changes kind by cloning, not by copying.
CREATE FUNCTION snowcost_internal.borrowed_bytes(is_clone boolean, keyword text, scanned_bytes bigint, active_bytes bigint)
RETURNS bigint IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN is_clone AND keyword = 'TABLE' THEN scanned_bytes - least(scanned_bytes, active_bytes) ELSE 0 END;

CREATE VIEW snowcost.clone_groups AS
SELECT account, snapshot_date, clone_group_id, origin, members, dropped_members,
       active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes, total_bytes,
       snowcost_internal.storage_cost(total_bytes, own_price) AS monthly_cost,
       snowcost_internal.storage_cost(retained_for_clone_bytes, own_price) AS retained_for_clone_cost, currency,
       coalesce(dropped_tables, '{}') AS dropped_tables, coalesce(live_clones, '{}') AS live_clones,
       -- A table cannot be what holds its own deleted bytes.
       CASE WHEN retained_for_clone_bytes = 0 OR live_clones IS NULL THEN '{}'
            WHEN retainers = 1 THEN array_remove(live_clones, live_retainer)
            ELSE live_clones END AS held_by
FROM snowcost_internal.storage_snapshots(latest_only => true) AS snapshot, LATERAL (
    SELECT clone_group_id, max(own_price) AS own_price, min(name) FILTER (WHERE table_id = clone_group_id) AS origin,
           count(*) AS members, count(*) FILTER (WHERE is_dropped) AS dropped_members,
           snowcost_internal.sum_bytes(active_bytes) AS active_bytes,
           snowcost_internal.sum_bytes(time_travel_bytes) AS time_travel_bytes,
           snowcost_internal.sum_bytes(failsafe_bytes) AS failsafe_bytes,
           snowcost_internal.sum_bytes(retained_for_clone_bytes) AS retained_for_clone_bytes,
           snowcost_internal.sum_bytes(total_bytes) AS total_bytes,
           array_agg(name) FILTER (WHERE is_dropped) AS dropped_tables,
           array_agg(name) FILTER (WHERE NOT is_dropped AND table_id <> clone_group_id) AS live_clones,
           count(*) FILTER (WHERE retained_for_clone_bytes > 0) AS retainers,
           min(name) FILTER (WHERE retained_for_clone_bytes > 0 AND NOT is_dropped) AS live_retainer
    -- One sort orders every array.
    FROM (SELECT *, coalesce(snowcost_internal.plain_name(database_name, schema_name, table_name),
                             'id ' || table_id::text) AS name
          FROM snowcost_internal.family_members(snapshot, 0) ORDER BY clone_group_id, table_id) AS named
    GROUP BY clone_group_id) AS families;
COMMENT ON VIEW snowcost.clone_groups IS
    'each family of clones in the latest snapshot: its bytes, its dropped members, and the clones that hold dead bytes';

