-- What a shard shows to its coordinator.

-- Hashes of the id of each hour's first query. Only Snowflake's own ids are unique across accounts.
CREATE FUNCTION snowcost_internal.sample_queries(account integer, midnight timestamptz) RETURNS bigint[]
STABLE PARALLEL SAFE SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off
RETURN ARRAY(
    SELECT hashtextextended(min(query_id), 0)
    FROM generate_series(0, 23) AS hour,
         LATERAL (SELECT query_id FROM snowcost_internal.query_history
                  WHERE account_id = account AND start_time >= midnight + make_interval(hours => hour)
                    AND start_time < midnight + make_interval(hours => hour + 1)
                  ORDER BY start_time FETCH FIRST ROW WITH TIES) AS earliest
    WHERE length(query_id) = 36 GROUP BY hour ORDER BY hour);

CREATE VIEW snowcost_internal.offered_checks AS
SELECT account_id, usage_date,
       EXISTS (SELECT FROM snowcost_internal.query_metering_history
               WHERE account_id = day.account_id AND query_metering_hour >= midnight AND query_metering_hour < next_midnight
               OFFSET 0) AS has_query_meter,
       CASE WHEN NOT EXISTS (SELECT FROM snowcost_internal.access_days WHERE (account_id, usage_date) = (day.account_id, day.usage_date))
            THEN snowcost_internal.has_access_gap(account_id, usage_date) END IS TRUE AS lacks_access,
       snowcost_internal.sample_queries(account_id, midnight) AS id_hashes
FROM snowcost_internal.ledger_days AS day,
     LATERAL (SELECT snowcost_internal.midnight(usage_date), snowcost_internal.midnight(usage_date + 1)) AS period (midnight, next_midnight);

CREATE VIEW snowcost_internal.offered_writes AS
SELECT account_id, day.usage_date, table_id, table_name, busy_credits
FROM snowcost_internal.access_days AS day, snowcost_internal.write_credits(account_id, day.usage_date, day.usage_date, NULL, NULL);

-- The tables of an account's rows that a coordinator fills: all but those with a row for each query.
-- load_log has no day here, and so is copied whole, which keeps its order.
CREATE VIEW snowcost_internal.shared_tables AS
SELECT relation, members.name, day.name AS day_column, day.type = 'date'::regtype AS is_date
FROM snowcost_internal.members
LEFT JOIN LATERAL (
    SELECT name, type FROM snowcost_internal.member_columns
    WHERE relation = members.relation AND is_required
      AND name IN ('usage_date', 'snapshot_date', 'date', 'start_time', 'timestamp')
    ORDER BY place LIMIT 1) AS day ON true
WHERE is_table AND members.name NOT IN ('accounts', 'pulled_accounts', 'pulled_days', 'minute_costs', 'billing_lines')
  AND relation IN (SELECT relation FROM snowcost_internal.member_columns WHERE name = 'account_id')
  AND relation NOT IN (SELECT relation FROM snowcost_internal.member_columns WHERE name = 'query_id' AND is_required);

-- A day's version changes with any of its rows, and is found without reading their values. Row places and
-- transaction ids can repeat on another cluster or after a failover, so those count too.
-- What is worked out from queries changes only when a refresh or drop_detail writes the rows named here.
DO $$
BEGIN
    EXECUTE format($view$
        CREATE VIEW snowcost_internal.day_versions AS
        SELECT account_id, table_name, day,
               rows_hash + (SELECT system_identifier::numeric + timeline_id FROM pg_control_system(), pg_control_checkpoint()) AS version
        FROM (%s
              UNION ALL
              SELECT account_id, unnest('{pulled_checks, pulled_writes}'::text[]), day, sum(hashtidextended(place, writer::text::bigint))
              FROM (SELECT account_id, usage_date, ctid, xmin FROM snowcost_internal.ledger_days
                    -- A day's queries go when the next day is made final.
                    UNION ALL SELECT account_id, usage_date - 1, ctid, xmin FROM snowcost_internal.ledger_days WHERE detail_dropped
                    UNION ALL SELECT account_id, usage_date, ctid, xmin FROM snowcost_internal.access_days
                    UNION ALL SELECT account_id, start_date, ctid, xmin FROM snowcost_internal.carried_costs
                   ) AS inputs (account_id, day, place, writer)
              GROUP BY account_id, day) AS days (account_id, table_name, day, rows_hash)$view$,
        (SELECT string_agg(format('SELECT account_id, %L::text, %s, sum(hashtidextended(ctid, xmin::text::bigint)) FROM %s GROUP BY 1, 3',
                                  name, CASE WHEN is_date THEN quote_ident(day_column)
                                             WHEN NOT is_date THEN format('snowcost_internal.utc_day(%I)', day_column)
                                             ELSE 'date ''epoch''' END, relation),
                           ' UNION ALL ' ORDER BY name)
         FROM snowcost_internal.shared_tables WHERE name NOT LIKE 'pulled%'));
END
$$;

CREATE VIEW snowcost_internal.offered_accounts AS
SELECT accounts.*, first_start, last_start, (TABLE snowcost_internal.current_rules) AS rules_hash,
       account_id IN (SELECT account_id FROM snowcost_internal.days_awaiting_refresh) AS awaits_refresh
FROM snowcost_internal.accounts JOIN snowcost_internal.query_spans USING (account_id);
