-- Families whose clones keep deleted bytes billed. Those bytes are the clones' data and exist nowhere else, so a clone
-- in use means no finding, and a statement needs access history that covers the days from covered_since.
CREATE FUNCTION snowcost_internal.clone_findings(snapshot snowcost_internal.storage_snapshot, min_bytes bigint,
                                                 read_ids bigint[], read_names text[], covered_since date, doubt text)
RETURNS SETOF snowcost_internal.storage_finding
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH members AS (
        SELECT *, sum(retained_for_clone_bytes) OVER family AS retained,
               first_value(is_dropped) OVER family AS owner_is_dropped,
               first_value(coalesce(snowcost_internal.plain_name(database_name, schema_name, table_name), 'id ' || table_id))
                   OVER family AS owner
        FROM snowcost_internal.family_members(snapshot, min_bytes)
        WINDOW family AS (PARTITION BY clone_group_id ORDER BY retained_for_clone_bytes DESC, table_id
                          ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
    ), families AS (
        SELECT retained, owner, owner_is_dropped, count(*) AS clones, min(table_id) AS first_id,
               min(snowcost_internal.plain_name(database_name, schema_name, table_name)) AS first_name,
               every(snowcost_internal.utc_day(created_at) <= covered_since IS TRUE) AS is_unused,
               string_agg(drop_clone, E'\n' ORDER BY table_id) AS drop_clones
        FROM members, LATERAL (
            SELECT 'DROP ' || keyword || ' ' || snowcost_internal.quote_name(database_name, schema_name, table_name) || ';'
            FROM snowcost_internal.table_definition(snapshot.account_id, snapshot.tables_date, table_id,
                                                    ARRAY[database_name, schema_name, table_name])) AS fix (drop_clone)
        WHERE NOT is_dropped AND table_id <> clone_group_id AND retained_for_clone_bytes < retained
        GROUP BY clone_group_id, retained, owner, owner_is_dropped
        HAVING every(drop_clone IS NOT NULL AND time_travel_bytes + failsafe_bytes = 0 AND table_id <> ALL (read_ids)
                     AND snowcost_internal.access_name(database_name, schema_name, table_name) <> ALL (read_names))
    )
    SELECT 'clone_holds_dropped_data', CASE WHEN clones = 1 THEN first_name ELSE format('%s clones of %s', clones, owner) END,
           CASE WHEN clones = 1 THEN first_id END, retained, NULL::numeric, NULL::numeric,
           CASE WHEN clones = 1 AND is_unused AND doubt IS NULL THEN 'medium' ELSE 'low' END,
           concat_ws(' ',
               format('%s %s %s is still billed, because %s. Snowflake does not say which clone or backup holds the bytes.',
                      snowcost_internal.storage_size(retained),
                      CASE WHEN owner_is_dropped THEN 'of the dropped table' ELSE 'deleted from' END, owner,
                      CASE WHEN clones = 1 THEN 'a clone lives on' ELSE clones || ' clones live on' END),
               CASE WHEN is_unused THEN format('No query read a clone since %s.', snowcost_internal.iso_date(covered_since))
                    ELSE 'The loaded access history cannot tell whether a clone is in use: ask its owner.' END,
               CASE WHEN is_unused THEN doubt END),
           'The clones are the last copy of this data. Once they are dropped it is gone for good, with their own changes.',
           CASE WHEN is_unused THEN drop_clones END
    FROM families;
END
$$;
