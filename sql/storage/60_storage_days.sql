-- How long a measurement stands in for the days after it.
CREATE FUNCTION snowcost_internal.storage_carry_days() RETURNS integer IMMUTABLE PARALLEL SAFE RETURN 62;

CREATE FUNCTION snowcost_internal.days_in_month(day date) RETURNS integer
IMMUTABLE PARALLEL SAFE
RETURN extract(day FROM date_trunc('month', day::timestamp) + interval '1 month - 1 day')::integer;

-- What a day at this size is billed as.
CREATE FUNCTION snowcost_internal.tb_months(bytes numeric, day date) RETURNS numeric
IMMUTABLE PARALLEL SAFE
RETURN round(bytes, 20) / (snowcost_internal.bytes_per_tb() * snowcost_internal.days_in_month(day));

-- The rows that measure an account's storage, by source. With no WHERE of its own, it is searched through the indexes.
CREATE VIEW snowcost_internal.storage_measurements AS
SELECT account_id, usage_date, 'organization'::text AS source, average_bytes AS bytes,
       average_bytes >= 0 AND coalesce(upper(service_type), 'STORAGE') = 'STORAGE' AS is_usable
FROM snowcost_internal.storage_daily_history
UNION ALL
SELECT account_id, usage_date, 'account',
       storage_bytes + stage_bytes + failsafe_bytes + coalesce(archive_storage_retrieval_temp_bytes, 0),
       storage_bytes >= 0 AND stage_bytes >= 0 AND failsafe_bytes >= 0
FROM snowcost_internal.storage_usage
UNION ALL
SELECT account_id, usage_date, 'databases', NULL, average_database_bytes >= 0
FROM snowcost_internal.database_storage_usage_history
UNION ALL
SELECT account_id, usage_date, 'stages', NULL, average_stage_bytes >= 0 FROM snowcost_internal.stage_storage_usage_history
UNION ALL
SELECT account_id, snapshot_date, 'tables', NULL, true FROM snowcost_internal.table_storage_metrics;

CREATE FUNCTION snowcost_internal.last_measured(account integer, source text, day date) RETURNS SETOF date
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT usage_date FROM snowcost_internal.storage_measurements AS measurements
    WHERE account_id = account AND measurements.source = last_measured.source AND is_usable
      AND usage_date BETWEEN day - snowcost_internal.storage_carry_days() AND day
    ORDER BY usage_date DESC LIMIT 1;
END;

-- The first and last day for which an account has compute.
CREATE FUNCTION snowcost_internal.compute_span(account integer) RETURNS TABLE (first_day date, last_day date)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT min(first), max(last)
    FROM (SELECT min(usage_date), max(usage_date) FROM snowcost_internal.metering_daily_history WHERE account_id = account
          UNION ALL
          SELECT snowcost_internal.utc_day(first), snowcost_internal.utc_day(last)
          FROM (SELECT min(start_time), max(start_time) FROM snowcost_internal.warehouse_metering_history WHERE account_id = account
                UNION ALL
                SELECT min(start_time), max(start_time) FROM snowcost_internal.metering_history WHERE account_id = account
                UNION ALL
                SELECT first_start, last_start FROM snowcost_internal.query_spans WHERE account_id = account) AS times (first, last)
         ) AS days (first, last);
END;

-- Each account's days from its first measurement to its last, or to its last metered day if that is later.
CREATE FUNCTION snowcost_internal.storage_spans() RETURNS TABLE (account_id integer, first_day date, last_day date)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 1
SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT account_id, first, least(last + snowcost_internal.storage_carry_days(), greatest(last, compute.last_day))
    FROM snowcost_internal.accounts AS this, snowcost_internal.compute_span(this.account_id) AS compute,
         LATERAL (SELECT min(usage_date) AS first, max(usage_date) AS last FROM snowcost_internal.storage_measurements
                  WHERE account_id = this.account_id AND is_usable) AS measured
    WHERE first IS NOT NULL;
END
$$;

-- An account's billed bytes as the view nearest to the bill measured them.
CREATE FUNCTION snowcost_internal.measured_total(account integer, day date) RETURNS SETOF numeric
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT coalesce((SELECT bytes FROM snowcost_internal.storage_measurements
                     WHERE account_id = account AND usage_date = day AND source = 'organization' AND is_usable
                     ORDER BY bytes DESC LIMIT 1),
                    (SELECT bytes FROM snowcost_internal.storage_measurements
                     WHERE account_id = account AND usage_date = day AND source = 'account' AND is_usable));
END;

-- An account's average bytes on one day. The total comes from the view nearest to the bill, the parts
-- from the most detailed one, and the remainder is the difference. A measured day has a remainder even
-- if it is 0. Hybrid and archived bytes, and those of reader accounts, are billed as other services.
CREATE FUNCTION snowcost_internal.storage_lines(account integer, day date)
RETURNS TABLE (line text, database_name text, bytes numeric, service text, is_estimated boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 5
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
#variable_conflict use_column
DECLARE
    account_day date := (SELECT * FROM snowcost_internal.last_measured(account, 'account', day));
    databases_day date := (SELECT * FROM snowcost_internal.last_measured(account, 'databases', day));
    stages_day date := (SELECT * FROM snowcost_internal.last_measured(account, 'stages', day));
    tables_day date := (SELECT * FROM snowcost_internal.last_measured(account, 'tables', day));
    organization_day date := (SELECT * FROM snowcost_internal.last_measured(account, 'organization', day));
    total_day date := greatest(organization_day, account_day);
    usage snowcost_internal.storage_usage;
    total numeric := (SELECT * FROM snowcost_internal.measured_total(account, total_day));
    stage numeric;
    is_whole boolean;
    kinds constant text[] := '{HYBRID_TABLE_STORAGE,ARCHIVE_STORAGE_COOL,ARCHIVE_STORAGE_COLD}';
BEGIN
    SELECT * INTO usage FROM snowcost_internal.storage_usage WHERE account_id = account AND usage_date = account_day;
    stage := usage.stage_bytes;
    IF stages_day > coalesce(account_day, '-infinity') THEN
        stage := (SELECT average_stage_bytes FROM snowcost_internal.stage_storage_usage_history
                  WHERE account_id = account AND usage_date = stages_day);
    END IF;

    -- A snapshot is one instant, so a recent daily average is better.
    IF tables_day > databases_day + 7 THEN
        databases_day := NULL;
    ELSIF databases_day IS NOT NULL THEN
        tables_day := NULL;
    END IF;
    is_whole := coalesce(total_day = day, databases_day = day AND stages_day = day);

    RETURN QUERY
    WITH databases (name, stored, failsafe, hybrid, cool, cold) AS (
        SELECT database_name, average_database_bytes, average_failsafe_bytes, average_hybrid_table_storage_bytes,
               coalesce(average_archive_storage_cool_bytes, 0) + coalesce(average_cool_failsafe_bytes, 0),
               coalesce(average_archive_storage_cold_bytes, 0) + coalesce(average_cold_failsafe_bytes, 0)
        FROM snowcost_internal.database_storage_usage_history WHERE account_id = account AND usage_date = databases_day
        UNION ALL
        SELECT database_name, sum(billed_bytes - billed_failsafe_bytes), sum(billed_failsafe_bytes), NULL,
               sum(cool_bytes), sum(cold_bytes)
        FROM snowcost_internal.snapshot_schemas(account, tables_day) GROUP BY database_name
        UNION ALL
        SELECT NULL, usage.storage_bytes, usage.failsafe_bytes, NULL, 0, 0 WHERE coalesce(databases_day, tables_day) IS NULL
    ), parts (line, name, bytes) AS (
        SELECT 'database', name, sum(stored) FROM databases GROUP BY name
        UNION ALL
        SELECT 'failsafe', name, sum(failsafe) FROM databases GROUP BY name
        UNION ALL
        SELECT 'stage', NULL, stage
        UNION ALL
        SELECT 'retrieval', NULL, usage.archive_storage_retrieval_temp_bytes
    ), apart (service, bytes, rank, measured_on) AS (
        SELECT snowcost_internal.service_name(service_type), average_bytes, 1, usage_date
        FROM snowcost_internal.storage_daily_history
        WHERE account_id = account AND upper(service_type) <> 'STORAGE'
          AND usage_date = (SELECT max(usage_date) FROM snowcost_internal.storage_daily_history WHERE account_id = account
                              AND usage_date BETWEEN day - snowcost_internal.storage_carry_days() AND day)
        UNION ALL
        SELECT unnest(kinds), unnest(ARRAY[usage.hybrid_table_storage_bytes, usage.archive_storage_cool_bytes,
                                           usage.archive_storage_cold_bytes]), 2, account_day
        UNION ALL
        SELECT unnest(kinds), unnest(ARRAY[sum(hybrid), sum(cool), sum(cold)]), 3, coalesce(databases_day, tables_day) FROM databases
    ), lines (line, name, bytes, service, is_measured) AS (
        SELECT *, 'STORAGE', is_whole FROM parts
        UNION ALL
        -- A total does not cap parts that were measured after it.
        SELECT 'remainder', NULL, greatest(total - coalesce(sum(bytes), 0),
                                           CASE WHEN total_day < greatest(databases_day, tables_day, stages_day) THEN 0 END),
               'STORAGE', is_whole
        FROM parts
        UNION ALL
        (SELECT DISTINCT ON (service)
                CASE service WHEN kinds[1] THEN 'hybrid' WHEN kinds[2] THEN 'archive_cool' WHEN kinds[3] THEN 'archive_cold'
                             WHEN 'STORAGE_READER' THEN 'reader' ELSE lower(service) END,
                NULL, bytes, service, measured_on = day
         FROM apart WHERE bytes IS NOT NULL AND (rank < 3 OR bytes > 0) ORDER BY service, measured_on DESC, rank))
    SELECT line, name, bytes, service, is_measured IS NOT TRUE
    FROM lines WHERE bytes <> 0 OR line = 'remainder' AND bytes = 0;
END
$$;
