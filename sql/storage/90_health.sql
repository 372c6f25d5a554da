CREATE FUNCTION snowcost_internal.storage_size(bytes numeric) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN bytes >= snowcost_internal.bytes_per_tb()
            THEN trim_scale(round(bytes / snowcost_internal.bytes_per_tb(), 2))::text || ' TB'
            ELSE trim_scale(round(bytes * 1024 / snowcost_internal.bytes_per_tb(), 1))::text || ' GB' END;

CREATE FUNCTION snowcost_internal.iso_date(day date) RETURNS text
STABLE PARALLEL SAFE
RETURN to_char(day::timestamp, 'YYYY-MM-DD');

-- TABLE_DROPPED is rightly empty where DELETED shows that nothing is dropped.
CREATE FUNCTION snowcost_internal.lacking_columns(known_columns integer, has_dropped boolean) RETURNS text
STABLE PARALLEL SAFE
RETURN (SELECT string_agg(format('%s, so %s', name, effect), '; no ' ORDER BY flag) FROM snowcost_internal.optional_columns
        WHERE known_columns & flag = 0 AND (name <> 'TABLE_DROPPED' OR has_dropped OR known_columns & 128 = 0));

-- The account's table bytes by the latest daily average of up to three days before.
CREATE FUNCTION snowcost_internal.table_bytes(account integer, day date) RETURNS TABLE (bytes numeric, failsafe numeric)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    (SELECT storage_bytes + failsafe_bytes, failsafe_bytes FROM snowcost_internal.storage_usage
     WHERE account_id = account AND usage_date BETWEEN day - 3 AND day AND storage_bytes + failsafe_bytes IS NOT NULL
     ORDER BY usage_date DESC LIMIT 1)
    UNION ALL
    (SELECT sum(average_database_bytes + average_failsafe_bytes), sum(average_failsafe_bytes)
     FROM snowcost_internal.database_storage_usage_history
     WHERE account_id = account AND usage_date BETWEEN day - 3 AND day
     GROUP BY usage_date ORDER BY usage_date DESC LIMIT 1)
    LIMIT 1;
END;

-- What is wrong with an account's latest snapshot of TABLE_STORAGE_METRICS.
CREATE FUNCTION snowcost_internal.snapshot_problems()
RETURNS TABLE (account_id integer, severity text, problem text, detail text, remedy text)
STABLE PARALLEL SAFE ROWS 2 SET jit = off
BEGIN ATOMIC
    SELECT account_id, severity, problem, upper(left(detail, 1)) || substr(detail, 2) || '.', remedy
    FROM snowcost_internal.storage_snapshots(latest_only => true) AS snapshot
    CROSS JOIN LATERAL (
        SELECT sum(billed_bytes) AS bytes, sum(versions) AS tables, sum(unreadable_versions) AS unreadable,
               sum(billed_failsafe_bytes) AS failsafe,
               snowcost_internal.lacking_columns(bit_or(known_columns), sum(dropped_versions) > 0) AS lacking,
               'the snapshot of ' || snowcost_internal.iso_date(snapshot.snapshot_date) AS name
        FROM snowcost_internal.snapshot_schemas(snapshot.account_id, snapshot.snapshot_date)) AS latest
    CROSS JOIN LATERAL (
        SELECT sum(billed_bytes) AS bytes, sum(versions) AS tables
        FROM snowcost_internal.snapshot_schemas(snapshot.account_id, earlier_dates[cardinality(earlier_dates)])) AS previous
    LEFT JOIN snowcost_internal.table_bytes(snapshot.account_id, snapshot.snapshot_date) AS total ON true
    CROSS JOIN LATERAL (
        SELECT count(*) AS days, min(day) AS first, max(day) AS last
        FROM (SELECT totals.snapshot_date AS day, sum(billed_bytes) AS held, sum(unreadable_versions) AS unreadable,
                     least(max(sum(billed_bytes)) OVER (ORDER BY totals.snapshot_date),
                           greatest(max(sum(billed_bytes)) OVER (ORDER BY totals.snapshot_date DESC), latest.bytes)) AS either_side
              FROM snowcost_internal.snapshot_totals AS totals
              WHERE totals.account_id = snapshot.account_id AND totals.snapshot_date = ANY (earlier_dates) GROUP BY 1) AS summed
        LEFT JOIN snowcost_internal.table_bytes(snapshot.account_id, day) ON true
        WHERE held < coalesce(0.8 * bytes, 0.5 * either_side) OR unreadable > 0) AS flawed
    CROSS JOIN LATERAL (
        SELECT total.bytes,
               (SELECT last_day FROM snowcost_internal.storage_spans() AS spans
                WHERE spans.account_id = snapshot.account_id) AS last_day,
               (snowcost_internal.access_coverage(snapshot.account_id, snapshot.snapshot_date, 30)).obstacle
        OFFSET 0) AS whole
    CROSS JOIN LATERAL (VALUES
        (latest.unreadable > 0, 'warning', 'unreadable_table_sizes',
         format('in %s, a size is missing or negative for %s of the tables', latest.name, latest.unreadable),
         'Export TABLE_STORAGE_METRICS again, with its four byte columns unchanged.'),
        (latest.bytes < 0.8 * whole.bytes, 'warning', 'partial_storage_snapshot',
         format('%s holds %s of the account''s %s', latest.name, snowcost_internal.storage_size(latest.bytes),
                snowcost_internal.storage_size(whole.bytes)),
         'Export TABLE_STORAGE_METRICS without a filter or a row limit, dropped tables included.'),
        (latest.bytes >= 0.8 * whole.bytes AND latest.failsafe < 0.5 * total.failsafe - 0.02 * whole.bytes,
         'warning', 'partial_storage_snapshot',
         format('%s holds %s of the account''s %s in Fail-safe', latest.name, snowcost_internal.storage_size(latest.failsafe),
                snowcost_internal.storage_size(total.failsafe)),
         'Export TABLE_STORAGE_METRICS without a filter or a row limit, dropped tables included.'),
        (flawed.days > 0, 'warning', 'partial_storage_history',
         format('%s earlier snapshots from %s to %s lack tables or sizes, so table_storage_cost_history is low there', flawed.days,
                snowcost_internal.iso_date(flawed.first), snowcost_internal.iso_date(flawed.last)),
         'Load whole exports of those days, if you have them.'),
        (latest.lacking IS NOT NULL, 'warning', 'storage_columns_missing', format('%s has no %s', latest.name, latest.lacking),
         'Export all columns of ACCOUNT_USAGE.TABLE_STORAGE_METRICS, for example with snowcost.export_sql().'),
        (whole.bytes IS NULL AND (latest.bytes < 0.5 * previous.bytes OR latest.tables < 0.5 * previous.tables),
         'warning', 'partial_storage_snapshot',
         format('%s has %s tables and %s; the one before had %s and %s', latest.name, latest.tables,
                snowcost_internal.storage_size(latest.bytes), previous.tables, snowcost_internal.storage_size(previous.bytes)),
         'Export TABLE_STORAGE_METRICS without a filter or a row limit, or load STORAGE_USAGE to confirm the fall.'),
        (whole.bytes IS NULL AND latest.tables IN (1000, 10000, 100000), 'warning', 'partial_storage_snapshot',
         format('%s has exactly %s tables, and looks cut off', latest.name, latest.tables),
         'Export TABLE_STORAGE_METRICS without a row limit, or load STORAGE_USAGE to confirm the total.'),
        (whole.last_day > snapshot.snapshot_date + 7, 'warning', 'old_storage_snapshot',
         format('%s is %s days older than the other data', latest.name, whole.last_day - snapshot.snapshot_date),
         'Load a new export of TABLE_STORAGE_METRICS.'),
        (tables_date IS NULL OR abs(tables_date - snapshot.snapshot_date) > 7, 'note', 'unknown_retention',
         format('no export of TABLES is from the week of %s, so retention may be unknown or out of date', latest.name),
         'Load an export of ACCOUNT_USAGE.TABLES.'),
        (iceberg_ids IS NOT NULL OR iceberg_names IS NOT NULL, 'note', 'iceberg_tables',
         'Iceberg tables are taken to be on your own volume, and to cost nothing at Snowflake',
         'Any that Snowflake does store are in the remainder of storage_bill.'),
        (whole.obstacle IS NOT NULL, 'note', 'unused_tables_unknown',
         'unused tables cannot be found: ' || whole.obstacle,
         'Load the last 30 days of ACCESS_HISTORY (Enterprise Edition and up), then refresh.')
    ) AS checks (failed, severity, problem, detail, remedy)
    WHERE failed;
END;

-- What is wrong with the days behind an account's storage bill.
CREATE FUNCTION snowcost_internal.storage_bill_problems()
RETURNS TABLE (account_id integer, severity text, problem text, detail text, remedy text)
STABLE PARALLEL SAFE ROWS 2 SET jit = off
BEGIN ATOMIC
    SELECT account_id, severity, problem, upper(left(detail, 1)) || substr(detail, 2) || '.', remedy
    FROM snowcost_internal.storage_spans() AS spans
    CROSS JOIN LATERAL (
        SELECT array_agg(DISTINCT usage_date) FILTER (WHERE source <> 'databases') AS total_days,
               array_agg(DISTINCT usage_date) FILTER (WHERE source = 'databases') AS database_days
        FROM snowcost_internal.storage_measurements AS measurements
        WHERE measurements.account_id = spans.account_id AND is_usable
          AND source IN ('organization', 'account', 'databases')) AS measured
    CROSS JOIN LATERAL (
        -- The views lag by up to a day, so the last day is not missing yet.
        SELECT count(*) AS days, min(day) AS first, max(day) AS last
        FROM snowcost_internal.each_day(first_day, last_day - 1) AS day
        WHERE day <> ALL (coalesce(total_days, database_days))) AS missing
    CROSS JOIN LATERAL (
        SELECT count(*) AS days, min(day) AS first, max(day) AS last
        FROM snowcost_internal.compute_span(spans.account_id) AS compute,
             snowcost_internal.each_day(compute.first_day, compute.last_day) AS day
        WHERE day NOT BETWEEN spans.first_day AND spans.last_day
          AND NOT EXISTS (SELECT FROM snowcost_internal.usage_in_currency_daily AS billed
                          WHERE billed.account_id = spans.account_id AND usage_date = day)) AS left_out
    CROSS JOIN LATERAL (
        SELECT count(*) AS days, min(usage_date) AS first, max(usage_date) AS last, max(archive_storage_retrieval_temp_bytes) AS bytes
        FROM snowcost_internal.storage_usage AS usage
        WHERE usage.account_id = spans.account_id AND archive_storage_retrieval_temp_bytes > 0
          AND NOT EXISTS (SELECT FROM snowcost_internal.storage_measurements AS nearer
                          WHERE (nearer.account_id, nearer.usage_date) = (usage.account_id, usage.usage_date)
                            AND source = 'organization' AND is_usable)) AS retrieved
    CROSS JOIN LATERAL (
        SELECT count(*) AS days, min(usage_date) AS first, max(usage_date) AS last
        FROM (SELECT usage_date, sum(average_database_bytes + coalesce(average_failsafe_bytes, 0)) AS parts
              FROM snowcost_internal.database_storage_usage_history AS databases
              WHERE databases.account_id = spans.account_id AND usage_date < last_day GROUP BY usage_date) AS summed,
             snowcost_internal.measured_total(spans.account_id, usage_date) AS total
        WHERE total < 0.8 * parts) AS low
    CROSS JOIN LATERAL (
        SELECT sum(bytes) FILTER (WHERE service = 'STORAGE') AS total,
               sum(bytes) FILTER (WHERE service = 'STORAGE' AND line <> 'remainder') AS parts,
               bool_or(line = 'hybrid') AS has_hybrid
        FROM snowcost_internal.storage_lines(spans.account_id, last_day)) AS latest
    CROSS JOIN LATERAL (
        SELECT string_agg(snowcost_internal.storage_size(bytes) || ' of ' || service, ' and ' ORDER BY service COLLATE "C") AS sizes,
               min(first) AS first, max(last) AS last
        FROM (SELECT service, max(bytes) AS bytes, min(usage_date) AS first, max(usage_date) AS last
              FROM snowcost_internal.storage_apart(spans.account_id, first_day, last_day + 1)
              WHERE NOT snowcost_internal.is_storage_service(service)
                 OR (snowcost_internal.price(spans.account_id, usage_date, service)).price IS NULL
              GROUP BY service) AS services) AS unpriced
    LEFT JOIN LATERAL (
        SELECT (snowcost_internal.price(spans.account_id, last_day, 'HYBRID_TABLE_STORAGE')).price AS hybrid,
               (snowcost_internal.price(spans.account_id, last_day, 'STORAGE')).price AS ordinary
        WHERE latest.has_hybrid OFFSET 0) AS prices ON true
    CROSS JOIN LATERAL (VALUES
        (total_days IS NULL, 'warning', 'no_storage_total',
         'the storage bill is built from its parts, and may leave out stages and databases that were not exported',
         'Load an export of ACCOUNT_USAGE.STORAGE_USAGE.'),
        (missing.days > 0, 'warning', 'storage_days_missing',
         format('storage was not measured on %s days from %s to %s; earlier days stand in, for up to %s days', missing.days,
                snowcost_internal.iso_date(missing.first), snowcost_internal.iso_date(missing.last),
                snowcost_internal.storage_carry_days()),
         'Load ACCOUNT_USAGE.STORAGE_USAGE for those days.'),
        (left_out.days > 0, 'warning', 'storage_left_out',
         format('%s days from %s to %s have compute, but no storage in their totals', left_out.days,
                snowcost_internal.iso_date(left_out.first), snowcost_internal.iso_date(left_out.last)),
         'Load ACCOUNT_USAGE.STORAGE_USAGE for those days.'),
        (latest.total < 0.8 * latest.parts, 'warning', 'storage_total_low',
         format('the total for %s is %s, but its databases and stages hold %s', snowcost_internal.iso_date(last_day),
                snowcost_internal.storage_size(latest.total), snowcost_internal.storage_size(latest.parts)),
         'Export STORAGE_USAGE again, in bytes and from the same account. Load TABLES if there are Iceberg tables.'),
        (low.days > 0 AND latest.total >= 0.8 * latest.parts, 'warning', 'storage_total_low',
         format('on %s earlier days from %s to %s, the total is far below what the databases hold', low.days,
                snowcost_internal.iso_date(low.first), snowcost_internal.iso_date(low.last)),
         'Export STORAGE_USAGE again for those days, in bytes and from the same account.'),
        (retrieved.days > 0, 'warning', 'retrieval_bytes_added',
         format('on %s days from %s to %s, up to %s retrieved from archives is added to STORAGE_BYTES; Snowflake does not say '
                'whether that includes it, so storage_bill may be high by its retrieval line', retrieved.days,
                snowcost_internal.iso_date(retrieved.first), snowcost_internal.iso_date(retrieved.last),
                snowcost_internal.storage_size(retrieved.bytes)),
         'Load ORGANIZATION_USAGE.STORAGE_DAILY_HISTORY for those days.'),
        (latest.has_hybrid IS NOT TRUE AND EXISTS (
             SELECT FROM snowcost_internal.tables
             WHERE tables.account_id = spans.account_id AND is_hybrid AND deleted IS NULL AND bytes IS DISTINCT FROM 0
               AND snapshot_date = (SELECT max(snapshot_date) FROM snowcost_internal.tables AS newest
                                    WHERE newest.account_id = spans.account_id)),
         'warning', 'hybrid_storage_missing', 'TABLES lists hybrid tables, but nothing that is loaded has their billed size',
         'Export STORAGE_USAGE with HYBRID_TABLE_STORAGE_BYTES.'),
        (prices.hybrid < prices.ordinary, 'warning', 'low_hybrid_price',
         format('hybrid tables are priced at %s for a TB-month, less than the %s of ordinary storage',
                trim_scale(prices.hybrid), trim_scale(prices.ordinary)),
         'Snowflake''s price list gives that of a GB. Multiply it by 1024 where it was entered.'),
        (unpriced.sizes IS NOT NULL, 'warning', 'unpriced_storage',
         format('up to %s has no price from %s to %s, and so no cost in storage_bill', unpriced.sizes,
                snowcost_internal.iso_date(unpriced.first), snowcost_internal.iso_date(unpriced.last)),
         'Load RATE_SHEET_DAILY or USAGE_IN_CURRENCY_DAILY, or add the price of a TB-month of that service to snowcost.prices.')
    ) AS checks (failed, severity, problem, detail, remedy)
    WHERE failed;
END;

CREATE VIEW snowcost_internal.storage_health AS
SELECT * FROM snowcost_internal.snapshot_problems()
UNION ALL
SELECT * FROM snowcost_internal.storage_bill_problems()
UNION ALL
-- An export without rows belongs to no account. The parts of one unload are loaded together.
SELECT NULL, 'warning', 'empty_storage_snapshot',
       format('The last export of TABLE_STORAGE_METRICS, "%s", has no rows, so table costs are missing or older.', min(file)),
       'Export it from ACCOUNT_USAGE. In INFORMATION_SCHEMA, only ACCOUNTADMIN sees its rows.'
FROM snowcost_internal.load_log
WHERE view = 'table_storage_metrics'
  AND loaded_at = (SELECT max(loaded_at) FROM snowcost_internal.load_log WHERE view = 'table_storage_metrics')
HAVING sum(rows_read) = 0;

