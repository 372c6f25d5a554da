-- A name as table_access_days has it.
CREATE FUNCTION snowcost_internal.access_name(database_name text, schema_name text, table_name text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN replace(snowcost_internal.plain_name(database_name, schema_name, table_name), '"', '');

-- (SELECT id) is planned as an average account. One that is newer than the statistics would be taken for a single row.
CREATE FUNCTION snowcost_internal.busy_credits(id integer, query_ids text[]) RETURNS TABLE (query_id text, busy_credits float8)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY
    SELECT costs.query_id, causal_busy_credits FROM snowcost_internal.costed_queries AS costs
    WHERE account_id = (SELECT id) AND costs.query_id = ANY (query_ids);
END
$$;

-- What writing these tables, or all for NULL, took on each day. Only busy time counts as a saving: the warehouse
-- may stay up for other work.
CREATE FUNCTION snowcost_internal.write_credits(id integer, first_day date, last_day date, ids bigint[], names text[])
RETURNS TABLE (usage_date date, table_id bigint, table_name text, busy_credits float8)
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
BEGIN
    IF snowcost_internal.is_coordinator() THEN
        RETURN QUERY
        SELECT usage_date, table_id, table_name, busy_credits FROM snowcost_internal.pulled_writes
        WHERE account_id = id AND usage_date BETWEEN first_day AND last_day
          AND (ids IS NULL OR table_id = ANY (ids) OR table_name = ANY (names));
        RETURN;
    END IF;
    RETURN QUERY
    WITH listed AS MATERIALIZED (
        SELECT usage_date, table_id, table_name, query_id COLLATE "C", targets
        FROM snowcost_internal.table_access_days, unnest(writer_ids, writer_targets) AS writer (query_id, targets)
        WHERE account_id = id AND usage_date BETWEEN first_day AND last_day
          AND (ids IS NULL OR table_id = ANY (ids) OR table_name = ANY (names))
    )
    -- A full join is never a nested loop, however few rows the planner expects.
    SELECT usage_date, table_id, table_name, sum(busy_credits / targets ORDER BY query_id)
    FROM listed FULL JOIN snowcost_internal.busy_credits(id, ARRAY(SELECT query_id FROM listed)) USING (query_id)
    GROUP BY usage_date, table_id, table_name;
END
$$;

-- A replaced table keeps its name, and a renamed one its id.
CREATE FUNCTION snowcost_internal.written_table(table_id bigint, table_name text, ids bigint[], ids_by_name jsonb) RETURNS bigint
IMMUTABLE PARALLEL SAFE
RETURN coalesce((ids_by_name ->> table_name)::bigint, CASE WHEN table_id = ANY (ids) THEN table_id END);

-- What dropping tables that were not read from first_day to last_day would save, with the jobs that write them.
-- Compute counts only where it is priced in the currency of storage, if that has one.
CREATE FUNCTION snowcost_internal.unused_findings(account_id integer, unread snowcost_internal.name_digests[],
                                                  first_day date, last_day date, doubt text, storage_currency text,
                                                  cloned_groups bigint[], twice_cloned_groups bigint[])
RETURNS SETOF snowcost_internal.storage_finding
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
DECLARE
    days integer := last_day - first_day + 1;
    prices numeric[] := ARRAY(SELECT CASE WHEN currency = coalesce(storage_currency, currency) THEN price END
                              FROM snowcost_internal.day_prices('WAREHOUSE_METERING', first_day, last_day + 1)
                              WHERE account_id = unused_findings.account_id ORDER BY usage_date);
    costed_since date := (SELECT detail_since - 1 FROM snowcost_internal.accounts WHERE account_id = unused_findings.account_id);
    ids bigint[];
    ids_by_name jsonb;
BEGIN
    SELECT array_agg(table_id), jsonb_object_agg(snowcost_internal.access_name(database_name, schema_name, table_name), table_id)
    INTO ids, ids_by_name FROM unnest(unread);

    RETURN QUERY
    WITH writes AS MATERIALIZED (
        SELECT owner AS table_id, usage_date, writer_ids
        FROM snowcost_internal.table_access_days,
             LATERAL (SELECT snowcost_internal.written_table(table_id, table_name, ids, ids_by_name)) AS matched (owner)
        WHERE account_id = unused_findings.account_id AND usage_date BETWEEN first_day - days AND last_day
          AND writer_ids IS NOT NULL AND owner IS NOT NULL
    ), writers AS (
        SELECT table_id, count(DISTINCT query_id COLLATE "C") AS statements
        FROM writes, unnest(writer_ids) AS query_id
        WHERE usage_date >= first_day GROUP BY table_id
    ), compute AS (
        SELECT snowcost_internal.written_table(table_id, table_name, ids, ids_by_name) AS table_id,
               sum(busy_credits) AS busy_credits, sum(busy_credits::numeric * prices[usage_date - first_day + 1]) AS busy_cost
        FROM snowcost_internal.write_credits(unused_findings.account_id, first_day, last_day, ids,
                                             ARRAY(SELECT jsonb_object_keys(ids_by_name)))
        GROUP BY 1
    ), totals AS MATERIALIZED (
        SELECT table_id, first_write, statements, busy_credits, busy_cost
        FROM (SELECT table_id, min(usage_date) AS first_write FROM writes GROUP BY table_id) AS firsts
        FULL JOIN writers USING (table_id) FULL JOIN compute USING (table_id)
    )
    SELECT CASE WHEN is_written THEN 'written_never_read' ELSE 'never_read' END,
           snowcost_internal.plain_name(database_name, schema_name, table_name), table_id,
           -- Without writes, history stops being billed by itself. Bytes that a clone shares stay billed.
           CASE WHEN is_shared THEN 0 ELSE active_bytes::numeric END
               + CASE WHEN is_written AND NOT was_permanent THEN time_travel_bytes + failsafe_bytes ELSE 0 END,
           round(busy_credits::numeric * 30 / days, 6), busy_cost * 30 / days,
           CASE WHEN doubt IS NULL THEN 'medium' ELSE 'low' END,
           concat_ws(' ',
               format('No query read its %s from %s to %s.', snowcost_internal.storage_size(active_bytes),
                      snowcost_internal.iso_date(first_day), snowcost_internal.iso_date(last_day)),
               statements || ' statements wrote it' || coalesce(', for ' || round(busy_credits::numeric, 2) || ' credits of busy time.', '.'),
               CASE WHEN statements > 0 AND costed_since > first_day
                    THEN format('The saving leaves out those before %s, whose queries were dropped.',
                                snowcost_internal.iso_date(costed_since)) END,
               CASE WHEN is_written AND statements IS NULL THEN 'Something that ACCESS_HISTORY does not list changes it.' END,
               CASE WHEN is_shared THEN 'A clone may share its active bytes, so they are not counted.' END,
               doubt),
           'The data is gone for good once Time Travel ends. Reads by other accounts through a share or a replica, and '
           'reads that happen less often than this, are not seen. Check for streams, materialized views and dynamic tables '
           'that are built on it.' || CASE WHEN is_written THEN ' Stop the job that writes it first.' ELSE '' END,
           format('DROP %s %s;', keyword, snowcost_internal.quote_name(database_name, schema_name, table_name))
    FROM unnest(unread) AS t
    FULL JOIN totals USING (table_id)
    CROSS JOIN LATERAL (SELECT -- Not every writer is logged, but history this recent shows one.
                               statements IS NOT NULL OR time_travel_bytes + failsafe_bytes > 0
                                   AND snowcost_internal.history_days(retention_days, is_transient) <= days AS is_written,
                               snowcost_internal.is_shared(table_id, clone_group_id, cloned_groups, twice_cloned_groups) AS is_shared
                        OFFSET 0) AS kind
    -- A table younger than the period has not had its chance, unless it replaces one that was written before.
    WHERE snowcost_internal.utc_day(live_created_at) <= first_day OR first_write <= first_day;
END
$$;

