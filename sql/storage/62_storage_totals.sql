-- Like generate_series, but the planner expects few rows and so does not compile the plan.
CREATE FUNCTION snowcost_internal.each_day(first date, last date, step interval DEFAULT '1 day') RETURNS SETOF date
IMMUTABLE STRICT PARALLEL SAFE ROWS 30
BEGIN ATOMIC
    SELECT day::date FROM generate_series(first::timestamp, last::timestamp, step) AS day;
END;

-- An account-day's TB-months are those of service STORAGE.
CREATE VIEW snowcost_internal.storage_days AS
SELECT account_id, usage_date, line, database_name, bytes,
       CASE WHEN service = 'STORAGE' THEN snowcost_internal.tb_months(bytes, usage_date) END AS tb_months, is_estimated
FROM snowcost_internal.storage_spans(), snowcost_internal.each_day(first_day, last_day) AS usage_date,
     snowcost_internal.storage_lines(account_id, usage_date)
WHERE bytes <> 0;

-- Whether an account ever had storage that is billed as another service.
CREATE FUNCTION snowcost_internal.has_storage_apart(account integer) RETURNS SETOF boolean
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT true FROM snowcost_internal.storage_usage
    WHERE account_id = account AND greatest(hybrid_table_storage_bytes, archive_storage_cool_bytes, archive_storage_cold_bytes) > 0
    UNION ALL
    SELECT true FROM snowcost_internal.storage_daily_history WHERE account_id = account AND upper(service_type) <> 'STORAGE'
    UNION ALL
    SELECT true FROM snowcost_internal.database_storage_usage_history
    WHERE account_id = account
      AND greatest(average_hybrid_table_storage_bytes, average_archive_storage_cool_bytes, average_archive_storage_cold_bytes,
                   average_cool_failsafe_bytes, average_cold_failsafe_bytes) > 0
    UNION ALL
    SELECT true FROM snowcost_internal.table_storage_metrics
    WHERE account_id = account
      AND greatest(archive_storage_cool_active_bytes, archive_storage_cool_time_travel_bytes, archive_storage_cool_failsafe_bytes,
                   archive_storage_cold_active_bytes, archive_storage_cold_time_travel_bytes, archive_storage_cold_failsafe_bytes,
                   archive_storage_cool_early_deletion_penalty_bytes, archive_storage_cold_early_deletion_penalty_bytes) > 0
    LIMIT 1;
END;

-- The days of such storage, from since up to until.
CREATE FUNCTION snowcost_internal.storage_apart(account integer, since date, until date)
RETURNS TABLE (usage_date date, service text, bytes numeric, is_estimated boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
#variable_conflict use_column
BEGIN
    IF EXISTS (SELECT FROM snowcost_internal.has_storage_apart(account)) THEN
        RETURN QUERY
        SELECT day, service, bytes, is_estimated
        FROM snowcost_internal.each_day(since, until - 1) AS day, snowcost_internal.storage_lines(account, day)
        WHERE service <> 'STORAGE';
    END IF;
END
$$;

-- The next two are sums of storage_days from since up to until. They read a measured day straight from its source.
CREATE FUNCTION snowcost_internal.storage_totals(account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, usage_date date, service text, tb_months numeric, is_estimated boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 30
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT account_id, day, service, snowcost_internal.tb_months(bytes, day), is_estimated
    FROM snowcost_internal.storage_spans(), LATERAL (
        SELECT day, 'STORAGE' AS service, coalesce(measured, bytes) AS bytes, coalesce(is_estimated, false) AS is_estimated
        FROM snowcost_internal.each_day(greatest(first_day, since), least(last_day, until - 1)) AS day,
             LATERAL (SELECT * FROM snowcost_internal.measured_total(account_id, day) OFFSET 0) AS total (measured),
             LATERAL (SELECT sum(bytes) AS bytes, bool_or(is_estimated) AS is_estimated
                      FROM snowcost_internal.storage_lines(account_id, day) WHERE measured IS NULL AND service = 'STORAGE') AS carried
        UNION ALL
        SELECT * FROM snowcost_internal.storage_apart(account_id, greatest(first_day, since), least(last_day + 1, until))
        WHERE snowcost_internal.is_storage_service(service)) AS stored
    WHERE account_id = ANY (account_ids) AND bytes IS NOT NULL;
END
$$;

CREATE FUNCTION snowcost_internal.storage_of_databases(account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, usage_date date, database_name text, tb_months float8)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 300
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT account_id, day, database_name, bytes::float8 / bytes_per_tb_month
    FROM snowcost_internal.storage_spans() AS spans,
         snowcost_internal.each_day(greatest(first_day, since), least(last_day, until - 1)) AS day,
         LATERAL (SELECT (snowcost_internal.bytes_per_tb() * snowcost_internal.days_in_month(day))::float8 AS bytes_per_tb_month,
                         day IN (SELECT * FROM snowcost_internal.last_measured(account_id, 'databases', day)) AS is_measured
                  OFFSET 0) AS known,
         LATERAL (SELECT database_name, sum(bytes) AS bytes
                  FROM (SELECT database_name, coalesce(average_database_bytes, 0) + coalesce(average_failsafe_bytes, 0) AS bytes
                        FROM snowcost_internal.database_storage_usage_history
                        WHERE is_measured AND account_id = spans.account_id AND usage_date = day
                        UNION ALL
                        SELECT database_name, bytes FROM snowcost_internal.storage_lines(account_id, day)
                        WHERE NOT is_measured) AS parts
                  WHERE database_name IS NOT NULL GROUP BY database_name) AS databases
    WHERE account_id = ANY (account_ids) AND bytes <> 0;
END
$$;

