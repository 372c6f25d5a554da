-- The periods before, between and after an account's exports of queries. One in which no warehouse was
-- metered for a whole hour is more likely a quiet time than a missing export.
CREATE VIEW snowcost_internal.query_gaps AS
SELECT account_id, gap,
       EXISTS (SELECT FROM snowcost_internal.warehouse_metering_history AS meter
               WHERE meter.account_id = exported.account_id AND credits_used_compute > 0
                 AND start_time >= coalesce(lower(gap), '-infinity') AND start_time < coalesce(upper(gap), 'infinity')
                 AND end_time <= coalesce(upper(gap), 'infinity')) AS is_metered
FROM (SELECT account_id, range_agg(tstzrange(first_time, last_time, '[]')) AS periods
      FROM snowcost_internal.load_log
      WHERE view = 'query_history' AND rows_read > 0 AND NOT is_forgotten
      GROUP BY account_id) AS exported,
     unnest('{(,)}'::tstzmultirange - periods) AS gap;

-- Each thread of an unload numbers its files from 0, so a gap there is a missing part. A gap among the threads
-- is not: one that gets no rows writes no file. Rows with one key add up only among the parts of one call.
CREATE VIEW snowcost_internal.broken_unloads AS
WITH parts AS MATERIALIZED (
    SELECT * FROM snowcost_internal.load_log WHERE unload IS NOT NULL
), gaps AS (
    SELECT unload, view, min(part) AS missing
    FROM (SELECT unload, view, part[:2] || part[3] - 1 AS part FROM parts WHERE part[3] > 0
          EXCEPT
          SELECT unload, view, part FROM parts) AS absent
    GROUP BY unload, view
), broken AS MATERIALIZED (
    SELECT unload, view, missing
    FROM (SELECT unload, view, count(DISTINCT part) > max(parts) AS is_scattered FROM parts GROUP BY unload, view) AS unloads
    JOIN snowcost_internal.export_views USING (view) LEFT JOIN gaps USING (unload, view)
    WHERE missing IS NOT NULL OR is_scattered AND kind IN ('meter', 'billing')
)
SELECT account_id, file, missing
FROM (SELECT account_id, view, missing, min(file) AS file, max(load_id) AS last_load,
             tstzrange(min(first_time), max(last_time), '[]') AS period
      FROM broken JOIN parts USING (unload, view)
      WHERE rows_read > 0 AND NOT is_forgotten GROUP BY account_id, unload, view, missing) AS this
-- Until its period has been exported again.
WHERE (SELECT range_agg(period) FROM (
           SELECT tstzrange(min(first_time), max(last_time), '[]') AS period FROM snowcost_internal.load_log AS log
           WHERE (account_id, view) = (this.account_id, this.view) AND load_id > last_load AND rows_read > 0
             AND NOT EXISTS (SELECT FROM broken WHERE (unload, view) = (log.unload, log.view))
           GROUP BY coalesce(unload, load_id::text)) AS later) @> period IS NOT TRUE;

CREATE FUNCTION snowcost_internal.utc_minute(instant timestamptz) RETURNS text
STABLE STRICT PARALLEL SAFE
RETURN to_char(instant AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI');

CREATE VIEW snowcost_internal.load_health (account_id, severity, problem, detail, remedy) AS
WITH with_queries AS MATERIALIZED (
    SELECT accounts.* FROM snowcost_internal.accounts JOIN snowcost_internal.query_spans USING (account_id)
    WHERE first_start IS NOT NULL
)

SELECT account_id, CASE WHEN notes ~ 'missing amount|clocks go back' THEN 'warning' ELSE 'note' END, 'repaired rows',
       format('%s of the %s rows of "%s" were repaired: %s.', rows_repaired, rows_read, file,
              (SELECT string_agg(found[1], '; ') FROM regexp_matches(notes, 'repaired \d+ rows?: ([^;]*)', 'g') AS found)),
       'Load the export as Snowflake wrote it: with time zones, and not saved again by a spreadsheet.'
-- A later load of the same period takes an earlier one's place.
FROM (SELECT DISTINCT ON (account_id, view, first_time, last_time) * FROM snowcost_internal.load_log
      WHERE NOT is_forgotten ORDER BY account_id, view, first_time, last_time, load_id DESC) AS loads
WHERE rows_repaired > 0

UNION ALL
-- The usual LIMITs, INFORMATION_SCHEMA's limits and a spreadsheet's.
SELECT DISTINCT account_id, 'warning', 'export cut off',
       format('"%s" looks cut off: it has exactly %s queries, from %s to %s UTC, and warehouses were metered outside '
              'that time.', file, rows_read, snowcost_internal.utc_minute(first_time),
              snowcost_internal.utc_minute(last_time)),
       'Export QUERY_HISTORY again from ACCOUNT_USAGE with no LIMIT, for example with snowcost.export_sql().'
FROM snowcost_internal.load_log JOIN snowcost_internal.query_gaps USING (account_id)
WHERE view = 'query_history' AND NOT is_forgotten AND is_metered
  AND rows_read IN (100, 1000, 5000, 10000, 50000, 65535, 100000, 500000, 1000000, 1048575)
  AND (first_time = upper(gap) OR last_time = lower(gap))

UNION ALL
SELECT account_id, 'warning', 'unload incomplete',
       format('The unload that "%s" belongs to lacks its part %s.', file, array_to_string(missing, '_')),
       'Download that part, and load it in one call with the others; or export the period again.'
FROM snowcost_internal.broken_unloads WHERE missing IS NOT NULL

UNION ALL
SELECT account_id, 'warning', 'unload loaded in pieces',
       format('The parts of the unload that "%s" belongs to came in separate calls, so their rows for one hour or day '
              'replaced each other where they should add up.', file),
       'Load all its parts in one call: as a folder, a pattern or an array of large objects.'
FROM snowcost_internal.broken_unloads WHERE missing IS NULL

UNION ALL
-- An amount still grows for a while, which explains two of them in the last rows of an export.
SELECT account_id, CASE WHEN bool_and(time >= exported_at - overlap - period) THEN 'note' ELSE 'warning' END,
       'meter of unknown age',
       format('Equally recent exports of %s differ in %s of their rows, from %s to %s UTC, by %s credits. The greater '
              'amounts are used. That is too little if the files are pieces of one export, and too much if the '
              'lesser are corrections.', upper(view), count(*), snowcost_internal.utc_minute(min(time)),
              snowcost_internal.utc_minute(max(time)), round(sum(difference), 3)),
       'Load an export of that period in one file, with a later as_of.'
FROM (SELECT account_id, 'warehouse_metering_history' AS view, start_time AS time, interval '1 hour' AS period,
             exported_at, credits_used_compute - tied_amount AS difference
      FROM snowcost_internal.warehouse_metering_history WHERE tied_amount IS NOT NULL
      UNION ALL
      SELECT account_id, 'metering_history', start_time, '1 hour', exported_at, credits_used - tied_amount
      FROM snowcost_internal.metering_history WHERE tied_amount IS NOT NULL
      UNION ALL
      SELECT account_id, 'query_acceleration_history', start_time, '1 hour', exported_at, credits_used - tied_amount
      FROM snowcost_internal.query_acceleration_history WHERE tied_amount IS NOT NULL
      UNION ALL
      SELECT account_id, 'metering_daily_history', snowcost_internal.midnight(usage_date), '24 hours', exported_at,
             credits_billed - tied_amount
      FROM snowcost_internal.metering_daily_history WHERE tied_amount IS NOT NULL) AS ties
JOIN snowcost_internal.export_sources USING (view)
WHERE abs(difference) >= 0.001
GROUP BY account_id, view

UNION ALL
-- Every export begins inside some hour, so the first one is only a note unless the meter ran before it.
SELECT account_id,
       CASE WHEN is_metered AND coalesce(upper(gap) - lower(gap) >= interval '24 hours', true)
            THEN 'warning' ELSE 'note' END,
       'hour partly covered',
       format('The hour from %s UTC is only partly covered: the loaded queries %s at %s. If others ran in it, these '
              'carry their share of its %s credits.', snowcost_internal.utc_minute(hour.start_time), edge.verb,
              snowcost_internal.utc_minute(edge.instant), round(hour.credits, 2)),
       'Export QUERY_HISTORY for the whole period of the metering, beginning on the hour.'
FROM snowcost_internal.query_gaps,
     LATERAL (VALUES ('begin', upper(gap)), ('end', lower(gap))) AS edge(verb, instant),
     LATERAL (SELECT start_time, end_time, sum(credits_used_compute) AS credits
              FROM snowcost_internal.warehouse_metering_history AS meter
              WHERE meter.account_id = query_gaps.account_id AND credits_used_compute > 0
                AND start_time BETWEEN instant - interval '24 hours' AND instant AND end_time > instant
              GROUP BY start_time, end_time) AS hour
WHERE (is_metered OR lower_inf(gap))
  AND CASE verb WHEN 'begin' THEN instant - start_time ELSE end_time - instant END > interval '5 minutes'

UNION ALL
SELECT twin.account_id, 'warning', 'account loaded twice',
       format('Accounts "%s" and "%s" have the same queries, so their totals count them twice.',
              twin.account, original.account),
       format('SELECT snowcost.rename_account(%L, %L, merge => true), or snowcost.forget the wrong one.',
              twin.account, original.account)
FROM with_queries AS twin JOIN with_queries AS original ON original.account_id < twin.account_id
WHERE snowcost_internal.share_queries(twin.account_id, original.account_id)
   OR (twin.account_id, original.account_id) IN (TABLE snowcost_internal.pulled_twins)

UNION ALL
-- USAGE_TYPE and SERVICE_TYPE may name one service differently, and both of its rows are then kept.
SELECT account_id, 'warning', 'bill from unlike exports',
       format('The billed amounts of %s days between %s and %s come from exports with different columns, so a '
              'service may be counted twice.', count(*), to_char(min(usage_date)::timestamp, 'YYYY-MM-DD'),
              to_char(max(usage_date)::timestamp, 'YYYY-MM-DD')),
       'Remove those days with snowcost.forget, and load them again with all columns of USAGE_IN_CURRENCY_DAILY.'
FROM (SELECT account_id, usage_date FROM snowcost_internal.usage_in_currency_daily GROUP BY 1, 2
      HAVING min(export_hash) < max(export_hash)
         AND count(DISTINCT ARRAY[service_type IS NULL, billing_type IS NULL, usage_type IS NULL]) > 1) AS days
GROUP BY account_id

UNION ALL
SELECT account_id, 'warning', problem,
       format('For %s between %s and %s, %s', CASE count(*) WHEN 1 THEN '1 day' ELSE count(*) || ' days' END,
              to_char(min(usage_date)::timestamp, 'YYYY-MM-DD'), to_char(max(usage_date)::timestamp, 'YYYY-MM-DD'),
              format(finding, upper(view))),
       remedy
FROM snowcost_internal.billing_doubts
JOIN (VALUES
    ('added', 'bill split or restated',
     'several exports of %s have one service under different balances, contracts or kinds of usage. All are '
     'kept, as the pieces of one export. If one restates another, the service is counted twice.',
     'If they are pieces, load them again, all with the latest as_of. Otherwise remove those days with '
     'snowcost.forget and load them again without the older export.'),
    ('moved', 'bill split or restated',
     'two exports of %s have one service under different balances, contracts or kinds of usage. The more '
     'recent is taken to restate the other. If they are pieces of one export, an amount is missing.',
     'If they are pieces, load them again, all with the latest as_of. Otherwise remove those days with '
     'snowcost.forget and load them again without the older export.'),
    ('tied', 'bill of unknown age',
     'exports of %s differ, and nothing shows which is more recent. The one with the greater amounts is used.',
     'Load the more recent one again, with the day on which it was exported as as_of.'),
    ('shrunk', 'bill restated or filtered',
     'an older export of %s has a service, balance, contract or day that the more recent one lacks altogether. '
     'Those rows are left out as restated. If the more recent one was filtered, they are missing.',
     'Load an export with no filter. If it had none, remove those days with snowcost.forget and load them again '
     'without the older export.')
) AS doubts(doubt, problem, finding, remedy) USING (doubt)
GROUP BY account_id, view, problem, finding, remedy

UNION ALL
-- ORGANIZATION_USAGE names accounts as Snowflake does, which need not be as the user did.
SELECT account_id, 'warning', 'account not matched',
       format('Other accounts have names from Snowflake, and "%s" has none. If it is one of those, its prices may be '
              'missing and its spend counted twice.', account),
       format('SELECT snowcost.rename_account(%L, ''its name in Snowflake'', merge => true)', account)
FROM with_queries
WHERE account_locator IS NULL
  AND NOT EXISTS (SELECT FROM snowcost_internal.rate_sheet_daily WHERE account_id = with_queries.account_id)
  AND NOT EXISTS (SELECT FROM snowcost_internal.usage_in_currency_daily WHERE account_id = with_queries.account_id)
  AND EXISTS (SELECT FROM snowcost_internal.accounts AS other
              WHERE other.account_locator IS NOT NULL
                AND (with_queries.account = 'default' OR other.account_id NOT IN (SELECT account_id FROM with_queries)));
