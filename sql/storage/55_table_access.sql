CREATE TYPE snowcost_internal.table_access AS (
    table_id bigint, table_name text, is_read boolean, writer_ids text[], writer_targets integer[]);

CREATE FUNCTION snowcost_internal.table_accesses_add(internal, text, jsonb, jsonb) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE;

CREATE FUNCTION snowcost_internal.table_accesses_final(internal) RETURNS snowcost_internal.table_access[]
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE AGGREGATE snowcost_internal.table_accesses(query_id text, base_objects_accessed jsonb, objects_modified jsonb) (
    stype = internal,
    sfunc = snowcost_internal.table_accesses_add,
    finalfunc = snowcost_internal.table_accesses_final,
    parallel = safe);

-- Whether a day's queries show that records of access are missing; NULL if none of them scanned data. An export that
-- was cut off lacks whole hours, and a filtered one lacks a share of each. Snowflake itself leaves out a few statements.
CREATE FUNCTION snowcost_internal.has_access_gap(account integer, day date) RETURNS boolean
STABLE PARALLEL SAFE SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off
RETURN (
    SELECT sum(recorded) < 0.8 * sum(queries)
           OR bool_or(recorded = 0 AND NOT EXISTS (
                  SELECT FROM snowcost_internal.access_history
                  WHERE account_id = account AND query_start_time >= since AND query_start_time < until))
    FROM generate_series(0, 23) AS hour,
         LATERAL (SELECT (day + make_interval(hours => hour)) AT TIME ZONE 'UTC',
                         (day + make_interval(hours => hour + 1)) AT TIME ZONE 'UTC') AS period (since, until),
         LATERAL (SELECT count(*) AS queries,
                         count((SELECT true FROM snowcost_internal.access_history
                                WHERE account_id = account AND query_id = sample.query_id LIMIT 1)) AS recorded
                  FROM (SELECT query_id FROM snowcost_internal.query_history
                        WHERE account_id = account AND start_time >= since AND start_time < until
                          AND coalesce(bytes_scanned > 0, warehouse_size IS NOT NULL)
                          AND coalesce(upper(execution_status), 'SUCCESS') = 'SUCCESS'
                        ORDER BY start_time FETCH FIRST 20 ROWS WITH TIES) AS sample) AS checked
    WHERE queries > 0);

-- What refresh() keeps for the storage reports, so that none of them reads JSON or old snapshots.
CREATE FUNCTION snowcost_internal.digest_table_access(account integer, days date[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    day date;
    accesses snowcost_internal.table_access[];
BEGIN
    -- A day whose detail was dropped keeps its digest of access, but its snapshot can still change.
    days := ARRAY(SELECT unnest(days) UNION SELECT usage_date FROM snowcost_internal.stale_days WHERE account_id = account);
    PERFORM snowcost_internal.digest_snapshots(account, days);

    days := ARRAY(SELECT unnest(days)
                  EXCEPT SELECT usage_date FROM snowcost_internal.ledger_days WHERE account_id = account AND detail_dropped);
    DELETE FROM snowcost_internal.table_access_days WHERE account_id = account AND usage_date = ANY (days);
    DELETE FROM snowcost_internal.access_days WHERE account_id = account AND usage_date = ANY (days);

    FOREACH day IN ARRAY days LOOP
        SELECT snowcost_internal.table_accesses(query_id, base_objects_accessed, objects_modified) INTO accesses
        FROM snowcost_internal.access_history
        WHERE account_id = account AND query_start_time >= snowcost_internal.midnight(day)
          AND query_start_time < snowcost_internal.midnight(day + 1);
        CONTINUE WHEN accesses IS NULL;

        INSERT INTO snowcost_internal.table_access_days
        SELECT account, day, table_id, replace(table_name, '"', ''), is_read, writer_ids, writer_targets
        FROM unnest(accesses) WHERE table_id IS NOT NULL OR table_name IS NOT NULL;
        INSERT INTO snowcost_internal.access_days
        SELECT account, day, snowcost_internal.has_access_gap(account, day),
               EXISTS (SELECT FROM unnest(accesses) WHERE table_id IS NULL AND table_name IS NULL);
    END LOOP;
END
$$;

-- The latest whole period of so many days that an account has access history for, why it cannot
-- show that a table is unused, if it cannot, and otherwise any reason to doubt it.
CREATE FUNCTION snowcost_internal.access_coverage(account integer, snapshot_date date, days integer,
    OUT first_day date, OUT last_day date, OUT doubt text, OUT obstacle text)
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    missing bigint;
BEGIN
    -- ACCESS_HISTORY lags the queries by hours, so its last day often has a gap.
    SELECT coalesce(max(usage_date) FILTER (WHERE has_gap IS NOT TRUE), max(usage_date)) INTO last_day
    FROM snowcost_internal.access_days WHERE account_id = account;
    first_day := last_day - days + 1;

    -- A day without records was quiet if exports of both views span it, and no query contradicts that.
    SELECT count(*) FILTER (WHERE CASE WHEN known.usage_date IS NOT NULL THEN has_gap ELSE
               (SELECT count(DISTINCT view) < 2 FROM snowcost_internal.load_log
                   WHERE account_id = account AND view IN ('access_history', 'query_history') AND NOT is_forgotten
                     AND first_time < midnight AND last_time > midnight)
               OR EXISTS (SELECT FROM snowcost_internal.accounts
                          WHERE account_id = access_coverage.account AND day < detail_since)
               OR EXISTS (SELECT FROM snowcost_internal.pulled_checks WHERE account_id = account AND usage_date = day AND lacks_access)
               OR snowcost_internal.has_access_gap(account, day) END),
           CASE WHEN bool_or(is_trimmed) THEN 'Some access records of those days do not list their tables.'
                WHEN count(has_gap) < count(known.usage_date) / 2.0
                    THEN 'Too little QUERY_HISTORY is loaded to confirm that the access history is whole.' END
    INTO missing, doubt
    FROM generate_series(0, days - 1) AS step
    CROSS JOIN LATERAL (SELECT first_day + step, snowcost_internal.midnight(first_day + step)) AS period (day, midnight)
    LEFT JOIN snowcost_internal.access_days AS known ON known.account_id = account AND known.usage_date = day;

    obstacle := CASE
        WHEN NOT EXISTS (SELECT FROM snowcost_internal.access_history WHERE account_id = account) AND last_day IS NULL
            THEN 'no ACCESS_HISTORY is loaded'
        WHEN last_day IS NULL
          OR EXISTS (SELECT FROM snowcost_internal.stale_days WHERE account_id = account AND usage_date >= first_day)
            THEN 'loaded days await refresh()'
        WHEN last_day < snapshot_date - 3
            THEN format('ACCESS_HISTORY ends %s days before the latest snapshot', snapshot_date - last_day)
        WHEN missing > 0
            THEN format('ACCESS_HISTORY is missing or incomplete on %s of its last %s days', missing, days)
        WHEN NOT EXISTS (SELECT FROM snowcost_internal.table_access_days
                         WHERE account_id = account AND usage_date >= first_day AND is_read)
            THEN 'ACCESS_HISTORY lists no table as read'
    END;
END
$$;

