-- A snapshot of TABLE_STORAGE_METRICS, with what its rows need.
CREATE TYPE snowcost_internal.storage_snapshot AS (
    account_id integer, account text, snapshot_date date, earlier_dates date[],
    tables_date date,                       -- of the snapshot of TABLES that goes with it
    iceberg_ids int8multirange,             -- both are searched by bisection, and NULL if empty
    iceberg_names jsonb,                    -- the keys: those that TABLES gave no id for
    price float8, currency text,
    is_latest boolean,
    is_digested boolean,                    -- version_digests and name_digests hold it as it is now
    is_priced boolean                       -- and with its present price and account name
);

CREATE VIEW snowcost_internal.known_iceberg AS
SELECT DISTINCT account_id, table_id, table_catalog, table_schema, table_name FROM snowcost_internal.tables WHERE is_iceberg;

-- The snapshot of TABLES that goes with a day: the last one up to it, or else the first.
CREATE FUNCTION snowcost_internal.tables_date(account integer, day date) RETURNS SETOF date
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT coalesce((SELECT max(snapshot_date) FROM snowcost_internal.tables WHERE account_id = account AND snapshot_date <= day),
                    (SELECT min(snapshot_date) FROM snowcost_internal.tables WHERE account_id = account));
END;

-- A function, so that the planner expects few snapshots and reaches their rows through the index.
CREATE FUNCTION snowcost_internal.storage_snapshots(latest_only boolean, only_account integer DEFAULT NULL)
RETURNS SETOF snowcost_internal.storage_snapshot
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT account_id, account, day, earlier, defined_on, iceberg.ids, iceberg.names, price::float8, currency,
           position = cardinality(dates), same_price IS NOT NULL, same_price IS TRUE
    FROM (SELECT account_id, array_agg(snapshot_date ORDER BY snapshot_date) AS dates
          FROM snowcost_internal.snapshots
          WHERE view = 'table_storage_metrics' AND account_id = coalesce(only_account, account_id) GROUP BY account_id) AS dated
    JOIN snowcost_internal.accounts USING (account_id),
         LATERAL (SELECT range_agg(int8range(table_id, table_id, '[]')) FILTER (WHERE table_id IS NOT NULL) AS ids,
                         jsonb_object_agg(name, true) FILTER (WHERE table_id IS NULL AND name IS NOT NULL) AS names
                  FROM snowcost_internal.known_iceberg,
                       snowcost_internal.quote_name(table_catalog, table_schema, table_name) AS name
                  WHERE account_id = dated.account_id) AS iceberg,
         LATERAL (SELECT day, position, dates[:position - 1] AS earlier,
                         (SELECT * FROM snowcost_internal.tables_date(dated.account_id, day)) AS defined_on
                  FROM unnest(dates) WITH ORDINALITY AS listed (day, position)
                  WHERE NOT latest_only OR position = cardinality(dates) OFFSET 0) AS chosen,
         snowcost_internal.price(account_id, day, 'STORAGE') AS quote,
         LATERAL (SELECT bool_and((digested.account, digested.price, digested.currency)
                                  IS NOT DISTINCT FROM (accounts.account, quote.price::float8, quote.currency)) AS same_price
                  FROM snowcost_internal.digested_snapshots AS digested
                  WHERE account_id = dated.account_id AND snapshot_date = day
                    AND (earlier_dates, tables_date, iceberg_ids, iceberg_names)
                        IS NOT DISTINCT FROM (earlier, defined_on, iceberg.ids, iceberg.names)
                    AND NOT EXISTS (SELECT FROM snowcost_internal.stale_days
                                    WHERE account_id = dated.account_id AND usage_date = ANY (dates || defined_on))) AS digest;
END
$$;

-- With this COST, a query for the top few computes the next two only for the rows it returns.
CREATE FUNCTION snowcost_internal.storage_cost(bytes float8, price float8) RETURNS numeric
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 11;

CREATE FUNCTION snowcost_internal.multiplier(total_bytes float8, active_bytes float8) RETURNS numeric
AS 'MODULE_PATHNAME', 'storage_multiplier' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 11;

-- Half the memory of sum() for each group, and no numeric. It fails at 8 exabytes.
CREATE AGGREGATE snowcost_internal.sum_bytes(bigint) (stype = bigint, sfunc = int8pl, combinefunc = int8pl, parallel = safe);

CREATE FUNCTION snowcost_internal.days_since(instant timestamptz, day date) RETURNS integer
IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN isfinite(instant) THEN day - snowcost_internal.utc_day(instant) END;

-- The history on the bill, over the days that it took to gather.
CREATE FUNCTION snowcost_internal.daily_churn(time_travel_bytes numeric, failsafe_bytes numeric,
                                              retention_days integer, is_transient boolean, age_days integer)
RETURNS numeric IMMUTABLE PARALLEL SAFE
RETURN round(CASE
    WHEN retention_days IS NOT NULL
        THEN (time_travel_bytes + failsafe_bytes)
             / nullif(least(snowcost_internal.history_days(retention_days, is_transient),
                            CASE WHEN age_days < 1 THEN 1 ELSE age_days END), 0)
    WHEN is_transient THEN time_travel_bytes
    ELSE failsafe_bytes / snowcost_internal.failsafe_days()
END);

-- What statements call a table, or NULL for the kinds that no finding applies to.
CREATE FUNCTION snowcost_internal.table_keyword(table_type text, is_dynamic boolean) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN CASE coalesce(upper(table_type COLLATE "C"), 'BASE TABLE')
           WHEN 'BASE TABLE' THEN CASE WHEN is_dynamic THEN 'DYNAMIC TABLE' ELSE 'TABLE' END
           WHEN 'DYNAMIC TABLE' THEN 'DYNAMIC TABLE' END;

-- What TABLES says of a version, in one row. An export from INFORMATION_SCHEMA has no ids, and is matched by name.
CREATE FUNCTION snowcost_internal.table_definition(account integer, tables_date date, id bigint, name text[])
RETURNS TABLE (retention_days integer, keyword text, scanned_bytes bigint)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT max(retention_time), snowcost_internal.table_keyword(max(table_type), bool_or(is_dynamic)), max(bytes)
    FROM (SELECT retention_time, table_type, is_dynamic, bytes FROM snowcost_internal.tables
          WHERE account_id = account AND snapshot_date = tables_date AND table_id = id
          UNION ALL
          SELECT retention_time, table_type, is_dynamic, bytes FROM snowcost_internal.tables
          WHERE account_id = account AND snapshot_date = tables_date AND table_id IS NULL
            AND CASE WHEN table_id IS NULL THEN ARRAY[table_catalog, table_schema, table_name] END = name
          LIMIT 1) AS found;
END;

-- A row can lose its names in Fail-safe. Few do, so the cost is understated, or every plan would be compiled.
CREATE FUNCTION snowcost_internal.former_name(account integer, tables_date date, version bigint, earlier_dates date[])
RETURNS text[] LANGUAGE plpgsql STABLE PARALLEL SAFE COST 1
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
DECLARE
    name text[];
BEGIN
    SELECT ARRAY[table_catalog, table_schema, table_name] INTO name FROM snowcost_internal.tables
    WHERE account_id = account AND snapshot_date = tables_date AND table_id = version AND table_name IS NOT NULL;

    FOR position IN REVERSE cardinality(earlier_dates) .. 1 LOOP
        EXIT WHEN name IS NOT NULL;
        SELECT CASE WHEN table_name IS NOT NULL THEN ARRAY[table_catalog, table_schema, table_name] END INTO name
        FROM snowcost_internal.table_storage_metrics
        WHERE account_id = account AND snapshot_date = earlier_dates[position] AND id = version;
        EXIT WHEN NOT FOUND;
    END LOOP;
    RETURN name;
END
$$;

-- What an export can lack and still load, by its bit in known_columns. Bit 128 is DELETED.
CREATE VIEW snowcost_internal.optional_columns (flag, name, effect) AS
VALUES (1, 'TABLE_NAME', 'tables have no names and get no findings'),
       (2, 'TABLE_SCHEMA', 'tables of one name are taken as one and get no findings'),
       (4, 'TABLE_CATALOG', 'bytes belong to no database and tables get no findings'),
       (8, 'CLONE_GROUP_ID', 'clones are not seen, and dropping a table may save less than is shown'),
       (16, 'IS_TRANSIENT', 'every table is taken to be permanent'),
       (32, 'TABLE_CREATED', 'churn of new tables is understated, and none is found unused'),
       (64, 'TABLE_DROPPED', 'dropped tables may count as live, or in the wrong stage');

-- The rows of TABLE_STORAGE_METRICS, with their bytes in the stages that they are billed in: Snowflake
-- reports what UNDROP would bring back as active. Inlined, so a caller pays for the columns it uses.
CREATE FUNCTION snowcost_internal.table_versions(snapshot snowcost_internal.storage_snapshot)
RETURNS TABLE (table_id bigint, database_name text, schema_name text, table_name text,
               is_transient boolean, is_dropped boolean, is_iceberg boolean, clone_group_id bigint, in_family boolean,
               active_bytes bigint, time_travel_bytes bigint, failsafe_bytes bigint, retained_for_clone_bytes bigint,
               total_bytes bigint, own_price float8, is_nameless boolean, is_unreadable boolean,
               created_at timestamptz, dropped_at timestamptz, cool_bytes bigint, cold_bytes bigint, known_columns integer)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT id, coalesce(table_catalog, former[1]), coalesce(table_schema, former[2]), coalesce(table_name, former[3]),
           is_transient IS TRUE, dropped, iceberg,
           coalesce(clone_group_id, id), id <> clone_group_id OR retained_for_clone_bytes > 0,
           CASE WHEN dropped THEN 0 ELSE active END,
           CASE WHEN dropped AND NOT in_failsafe THEN time_travel + active ELSE time_travel END,
           CASE WHEN in_failsafe THEN failsafe + active ELSE failsafe END,
           retained, active + time_travel + failsafe + retained,
           -- Iceberg tables show bytes, but keep them on the customer's own volume.
           CASE WHEN iceberg THEN 0 * (snapshot).price ELSE (snapshot).price END,
           table_name IS NULL, (active_bytes | time_travel_bytes | failsafe_bytes | retained_for_clone_bytes) >= 0 IS NOT TRUE,
           table_created, coalesce(table_dropped, schema_dropped, catalog_dropped),
           coalesce(archive_storage_cool_active_bytes, 0) + coalesce(archive_storage_cool_time_travel_bytes, 0)
               + coalesce(archive_storage_cool_failsafe_bytes, 0) + coalesce(archive_storage_cool_early_deletion_penalty_bytes, 0),
           coalesce(archive_storage_cold_active_bytes, 0) + coalesce(archive_storage_cold_time_travel_bytes, 0)
               + coalesce(archive_storage_cold_failsafe_bytes, 0) + coalesce(archive_storage_cold_early_deletion_penalty_bytes, 0),
           CASE WHEN table_name IS NULL THEN 0 ELSE 1 END | CASE WHEN table_schema IS NULL THEN 0 ELSE 2 END
               | CASE WHEN table_catalog IS NULL THEN 0 ELSE 4 END | CASE WHEN clone_group_id IS NULL THEN 0 ELSE 8 END
               | CASE WHEN is_transient IS NULL THEN 0 ELSE 16 END | CASE WHEN table_created IS NULL THEN 0 ELSE 32 END
               | CASE WHEN table_dropped IS NULL THEN 0 ELSE 64 END | CASE WHEN deleted IS NULL THEN 0 ELSE 128 END
    FROM snowcost_internal.table_storage_metrics,
    LATERAL (SELECT coalesce(active_bytes, 0) AS active, coalesce(time_travel_bytes, 0) AS time_travel,
                    coalesce(failsafe_bytes, 0) AS failsafe, coalesce(retained_for_clone_bytes, 0) AS retained,
                    deleted IS TRUE
                        OR coalesce(table_dropped, table_entered_failsafe, schema_dropped, catalog_dropped) IS NOT NULL
                        OR (deleted IS NULL AND table_name IS NULL AND active_bytes = 0) IS TRUE AS dropped,
                    table_entered_failsafe IS NOT NULL AND is_transient IS NOT TRUE AS in_failsafe,
                    (id <@ (snapshot).iceberg_ids) IS TRUE
                        OR (snapshot).iceberg_names IS NOT NULL
                           AND ((snapshot).iceberg_names ? snowcost_internal.quote_name(table_catalog, table_schema, table_name))
                               IS TRUE AS iceberg,
                    CASE WHEN table_name IS NULL THEN snowcost_internal.former_name(
                        (snapshot).account_id, (snapshot).tables_date, id, (snapshot).earlier_dates) END AS former) AS derived
    WHERE account_id = (snapshot).account_id AND snapshot_date = (snapshot).snapshot_date;
END;

CREATE VIEW snowcost_internal.latest_versions AS
SELECT * FROM snowcost_internal.storage_snapshots(latest_only => true) AS snapshot, snowcost_internal.table_versions(snapshot);

