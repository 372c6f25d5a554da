-- Part n of count, counted from 0. The parts are whole and sum to the bytes.
CREATE FUNCTION snowcost_internal.even_part(bytes numeric, n integer, count integer) RETURNS numeric
IMMUTABLE PARALLEL SAFE
RETURN div(bytes * (n + 1), count) - div(bytes * n, count);

-- A table, or all its versions, as the forecast starts from it.
CREATE TYPE snowcost_internal.table_state AS (
    active_bytes numeric, retained_for_clone_bytes numeric, daily_churn_bytes numeric,
    retention_days integer, is_transient boolean,
    is_shared boolean,                      -- a live clone may refer to its active bytes
    borrowed_bytes numeric                  -- see borrowed_bytes()
);

-- Bytes in Time Travel, or in Fail-safe, and the days they have been there on day 0.
CREATE TYPE snowcost_internal.aged_bytes AS (
    bytes numeric, age integer, in_failsafe boolean, retention_days integer, is_transient boolean, is_dropped boolean,
    is_held boolean                         -- a live clone may keep them billed afterwards
);

-- A snapshot does not say when bytes were removed. What a dropped version held went with it: restorable_bytes, or if
-- that is 0 the whole of its stage. The others are spread evenly over the days that the stage and the table's life allow.
CREATE FUNCTION snowcost_internal.age_history(time_travel_bytes numeric, failsafe_bytes numeric, retention_days integer,
                                              is_transient boolean, is_dropped boolean, age_days integer, dropped_days integer,
                                              restorable_bytes numeric, is_cloned boolean)
RETURNS SETOF snowcost_internal.aged_bytes
IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT snowcost_internal.even_part(part.bytes, n, spread), youngest + n,
           in_failsafe, retention_days, is_transient, is_dropped, is_held
    FROM (VALUES (false, time_travel_bytes, 0, greatest(retention_days, 1)),
                 (true, failsafe_bytes, retention_days, snowcost_internal.failsafe_days()))
             AS stage (in_failsafe, bytes, delay, length),
         LATERAL (SELECT greatest(0, least(coalesce(dropped_days - delay, 0), length - 1)),
                         CASE WHEN is_dropped AND in_failsafe = (time_travel_bytes = 0)
                              THEN least(bytes, nullif(restorable_bytes, 0)) ELSE 0 END) AS drop (youngest, dropped_bytes),
         LATERAL (SELECT greatest(1, least(length, age_days - delay) - youngest)) AS life (days),
         LATERAL (VALUES (dropped_bytes, CASE WHEN dropped_days IS NULL THEN days ELSE 1 END, is_cloned),
                         (stage.bytes - dropped_bytes, days, false)) AS part (bytes, spread, is_held),
         generate_series(0, spread - 1) AS n
    WHERE part.bytes > 0;
END;

-- A scenario as writes on numbered days, replayed by storage_lifecycle_at. A change takes effect on day 1.
CREATE FUNCTION snowcost_internal.replay_scenario(
    present snowcost_internal.table_state, history snowcost_internal.aged_bytes[], days integer,
    new_retention integer, new_transient boolean, rewrite_every numeric, dropped boolean)
RETURNS TABLE (day integer, bytes snowcost.storage_lifecycle)
IMMUTABLE PARALLEL SAFE SET jit = off
BEGIN ATOMIC
    WITH scenario AS (
        SELECT coalesce(new_retention, (present).retention_days) AS retention,
               coalesce(new_transient, (present).is_transient) AS transient,
               -- A table changes kind by being copied, after which the original is dropped.
               dropped OR new_transient <> (present).is_transient IS TRUE AS original_dropped
    ), writes (day, added, removed, retention, transient) AS MATERIALIZED (
        SELECT 0, (present).active_bytes, 0, 0, false
        UNION ALL
        -- A new retention also applies to what the live table has in Time Travel, unless it goes to a copy.
        SELECT -age, sum(aged.bytes), sum(aged.bytes),
               CASE WHEN in_failsafe THEN 0
                    ELSE greatest(age + 1, CASE WHEN is_dropped OR original_dropped AND NOT dropped THEN retention_days
                                                ELSE retention END)
               END,
               is_transient AND NOT in_failsafe
        FROM unnest(history) AS aged, scenario GROUP BY 1, 4, 5
        UNION ALL
        SELECT 1, CASE WHEN dropped THEN 0 ELSE (present).active_bytes + coalesce((present).borrowed_bytes, 0) END,
               (present).active_bytes,
               CASE WHEN dropped THEN retention ELSE (present).retention_days END, (present).is_transient
        FROM scenario WHERE original_dropped
        UNION ALL
        -- One rewrite takes in the changes since the last, but never more than the whole table.
        SELECT step, rewritten, rewritten, retention, transient
        FROM scenario, generate_series(1, days) AS step,
             LATERAL (SELECT CASE WHEN rewrite_every IS NULL THEN (present).daily_churn_bytes
                                  ELSE (floor(round(step / rewrite_every, 6)) - floor(round((step - 1) / rewrite_every, 6)))
                                       * round(least((present).active_bytes, (present).daily_churn_bytes * rewrite_every))
                             END) AS churn (rewritten)
        WHERE NOT dropped
    )
    SELECT step, snowcost.storage_lifecycle_bytes(
               (replayed).active_bytes, (replayed).time_travel_bytes, (replayed).failsafe_bytes,
               (present).retained_for_clone_bytes + CASE
                   WHEN original_dropped AND (present).is_shared AND step > snowcost_internal.history_days(
                            CASE WHEN dropped THEN retention ELSE (present).retention_days END, (present).is_transient)
                   THEN (present).active_bytes ELSE 0 END
               + (SELECT coalesce(sum(aged.bytes), 0) FROM unnest(history) AS aged
                  WHERE is_held AND age + step >= CASE WHEN in_failsafe THEN snowcost_internal.failsafe_days()
                                                       ELSE snowcost_internal.history_days(greatest(retention_days, 1), is_transient) END))
    FROM scenario,
         (SELECT step, snowcost.storage_lifecycle_at(date '2000-01-01' + writes.day, added, removed, retention, transient,
                                                     date '2000-01-01' + step) AS replayed
          FROM generate_series(0, days) AS step JOIN writes ON writes.day <= step GROUP BY step) AS replays
    GROUP BY step;
END;

-- The versions that a name or an id means. A name in another letter case matches if none matches exactly.
CREATE FUNCTION snowcost_internal.find_table(wanted text, account text, OUT account_id integer, OUT table_ids bigint[])
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    account_ids integer[] := snowcost_internal.report_accounts(account);
    wanted_id bigint := CASE WHEN wanted ~ '^[0-9]{1,18}$' THEN wanted::bigint END;
    parts text[] := string_to_array(upper(left(wanted, 767) COLLATE "C"), '.');    -- three names of 255
    -- One of these is the table's own name, which is quicker to compare than the whole.
    endings text[] := ARRAY(SELECT array_to_string(parts[first:], '.') FROM generate_subscripts(parts, 1) AS first);
    matches bigint;
BEGIN
    SELECT v.account_id, array_agg(table_id), count(*) OVER (PARTITION BY name = wanted) INTO account_id, table_ids, matches
    FROM snowcost_internal.latest_versions AS v,
         LATERAL (SELECT snowcost_internal.plain_name(database_name, schema_name, table_name)) AS plain (name)
    WHERE v.account_id = ANY (account_ids)
      AND CASE WHEN wanted_id IS NOT NULL THEN table_id = wanted_id
               WHEN upper(table_name COLLATE "C") = ANY (endings) THEN upper(name COLLATE "C") = upper(wanted COLLATE "C") END
    GROUP BY v.account_id, name, database_name, schema_name
    ORDER BY name = wanted DESC LIMIT 1;

    IF NOT FOUND THEN
        RAISE 'table "%" is not in the latest snapshot', wanted USING ERRCODE = 'undefined_object',
            HINT = 'Give DATABASE.SCHEMA.TABLE without quotes, or a table_id, from snowcost.table_storage_cost.';
    ELSIF matches > 1 THEN
        RAISE 'more than one table is called "%"', wanted USING ERRCODE = 'ambiguous_parameter',
            HINT = 'Give the account, the name in its own letter case, or a table_id.';
    END IF;
END
$$;

CREATE TYPE snowcost.storage_forecast_day AS (
    day integer, usage_date date, active_bytes numeric, time_travel_bytes numeric, failsafe_bytes numeric,
    retained_for_clone_bytes numeric, total_bytes numeric, cost numeric,
    unchanged_bytes numeric, unchanged_cost numeric, currency text
);
COMMENT ON TYPE snowcost.storage_forecast_day IS 'a table''s bytes and cost on one day, with a change and without';

CREATE FUNCTION snowcost.storage_forecast(
    table_name text, days integer DEFAULT 30, retention_days integer DEFAULT NULL, is_transient boolean DEFAULT NULL,
    rewrite_every_days numeric DEFAULT NULL, drop_table boolean DEFAULT false, account text DEFAULT NULL)
RETURNS SETOF snowcost.storage_forecast_day
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 31 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    chosen record;
    summed record;
    present snowcost_internal.table_state;
    max_retention constant integer := snowcost_internal.history_days(2147483647, false) - snowcost_internal.failsafe_days();
BEGIN
    IF days BETWEEN 0 AND 366 IS NOT TRUE THEN
        RAISE 'days must be from 0 to 366' USING ERRCODE = 'invalid_parameter_value',
            HINT = 'Every scenario settles within about 100 days.';
    ELSIF retention_days NOT BETWEEN 0 AND max_retention THEN
        RAISE 'retention_days must be from 0 to %', max_retention USING ERRCODE = 'invalid_parameter_value',
            HINT = 'Leave it out to keep the table''s own.';
    ELSIF rewrite_every_days NOT BETWEEN 0.0001 AND 366 THEN
        RAISE 'rewrite_every_days must be from 0.0001 to 366' USING ERRCODE = 'invalid_parameter_value',
            HINT = '7 is weekly, and 0.5 is twice a day.';
    END IF;
    SELECT * INTO chosen FROM snowcost_internal.find_table(table_name, account);

    WITH versions AS MATERIALIZED (
        SELECT v.*, defined AS defined_retention, row_number() OVER by_age AS place,
               snowcost_internal.history_days(coalesce(defined, first_value(defined) OVER by_age, 1), is_transient)
                   - snowcost_internal.history_days(0, is_transient) AS retention,
               snowcost_internal.days_since(created_at, snapshot_date) AS age,
               snowcost_internal.days_since(dropped_at, snapshot_date) AS dropped_days,
               snowcost_internal.borrowed_bytes(table_id <> clone_group_id AND NOT is_dropped, keyword, scanned_bytes,
                                                active_bytes) AS borrowed,
               (SELECT active_bytes FROM snowcost_internal.table_storage_metrics
                WHERE (account_id, snapshot_date, id) = (v.account_id, v.snapshot_date, v.table_id)) AS restorable
        FROM snowcost_internal.latest_versions AS v
        LEFT JOIN LATERAL snowcost_internal.table_definition(
            account_id, tables_date, table_id, ARRAY[database_name, schema_name, table_name]) AS definition (defined) ON true
        WHERE account_id = chosen.account_id AND table_id = ANY (chosen.table_ids)
        WINDOW by_age AS (ORDER BY is_dropped, created_at DESC NULLS LAST, table_id DESC)
    ), newest AS (
        SELECT * FROM versions WHERE place = 1
    ), clones AS MATERIALIZED (
        SELECT clone_group_id, table_id FROM snowcost_internal.live_clones
        WHERE account_id = chosen.account_id AND clone_group_id IN (SELECT clone_group_id FROM versions)
    )
    SELECT snapshot_date, is_iceberg, defined_retention,
           NOT is_dropped AND snowcost_internal.history_days(retention, is_transient) = 0 AS hides_churn,
           (totals.active, totals.retained,
            CASE WHEN is_dropped THEN 0 ELSE coalesce(snowcost_internal.daily_churn(
                alike.time_travel, alike.failsafe, defined_retention, is_transient, alike.age), 0) END,
            retention, is_transient,
            EXISTS (SELECT FROM clones WHERE clone_group_id = newest.clone_group_id AND table_id <> newest.table_id),
            borrowed)::snowcost_internal.table_state AS state,
           ARRAY(SELECT aged FROM versions, snowcost_internal.age_history(
                     time_travel_bytes, failsafe_bytes, retention, is_transient, is_dropped, age, dropped_days, restorable,
                     table_id IN (SELECT clone_group_id FROM clones)) AS aged
           ) AS history
    INTO summed
    FROM newest, (SELECT sum(active_bytes), sum(retained_for_clone_bytes) FROM versions) AS totals (active, retained),
         -- Versions of the other kind gathered their history over other days.
         LATERAL (SELECT sum(time_travel_bytes), sum(failsafe_bytes), max(age) FROM versions
                  WHERE is_transient = newest.is_transient) AS alike (time_travel, failsafe, age);
    present := summed.state;

    IF summed.defined_retention IS NULL THEN
        RAISE WARNING 'the retention of "%" is not known, and is taken to be 1 day', table_name
            USING HINT = 'Load an export of ACCOUNT_USAGE.TABLES.';
    END IF;
    IF retention_days > 1 AND coalesce(is_transient, present.is_transient) THEN
        RAISE WARNING 'a transient table keeps at most 1 day of Time Travel, so that is the retention used'
            USING HINT = 'Pass is_transient => false to see a permanent table with that retention.';
    END IF;
    IF summed.hides_churn AND (retention_days > 0 OR NOT is_transient) AND drop_table IS NOT TRUE THEN
        RAISE WARNING '"%" keeps no history, so its churn is not known, and is taken to be 0', table_name
            USING HINT = 'snowcost.storage_steady_state() takes a churn of your own.';
    END IF;
    IF present.borrowed_bytes IS NULL AND is_transient <> present.is_transient AND drop_table IS NOT TRUE THEN
        RAISE WARNING '"%" is a clone of unknown size, so its copy may be larger than is shown', table_name
            USING HINT = 'Load an export of ACCOUNT_USAGE.TABLES with BYTES.';
    END IF;

    RETURN QUERY
    SELECT day, summed.snapshot_date + day, (changed.bytes).active_bytes, (changed.bytes).time_travel_bytes,
           (changed.bytes).failsafe_bytes, (changed.bytes).retained_for_clone_bytes, (changed.bytes).total_bytes,
           snowcost_internal.storage_cost((changed.bytes).total_bytes, day_price), (unchanged.bytes).total_bytes,
           snowcost_internal.storage_cost((unchanged.bytes).total_bytes, day_price), quote.currency
    FROM snowcost_internal.replay_scenario(present, summed.history, days, storage_forecast.retention_days,
                                           storage_forecast.is_transient, rewrite_every_days, drop_table IS TRUE) AS changed
    JOIN snowcost_internal.replay_scenario(present, summed.history, days, NULL, NULL, NULL, false) AS unchanged USING (day),
         snowcost_internal.price(chosen.account_id, summed.snapshot_date + day, 'STORAGE') AS quote,
         LATERAL (SELECT CASE WHEN summed.is_iceberg THEN 0 ELSE 1 END * quote.price::float8
                         / snowcost_internal.days_in_month(summed.snapshot_date + day)) AS priced (day_price)
    ORDER BY day;
END
$$;
COMMENT ON FUNCTION snowcost.storage_forecast IS
    'a table''s bytes and cost day by day under another retention, as a transient table, rewritten less often, or dropped';

