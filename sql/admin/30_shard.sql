-- What a shard shows to its coordinator.

-- The tables of an account's rows that a coordinator copies: all but those with a row for each query.
CREATE VIEW snowcost_internal.shared_tables AS
SELECT relation, members.name, day.name AS day_column, day.type = 'date'::regtype AS is_date
FROM snowcost_internal.members
LEFT JOIN LATERAL (
    SELECT name, type FROM snowcost_internal.member_columns
    WHERE relation = members.relation AND is_required
      AND name IN ('usage_date', 'snapshot_date', 'date', 'start_time', 'timestamp', 'loaded_at')
    ORDER BY place LIMIT 1) AS day ON true
WHERE is_table AND members.name NOT IN ('accounts', 'pulled_accounts', 'pulled_days', 'minute_costs', 'billing_lines')
  AND relation IN (SELECT relation FROM snowcost_internal.member_columns WHERE name = 'account_id')
  AND relation NOT IN (SELECT relation FROM snowcost_internal.member_columns WHERE name = 'query_id' AND is_required);

-- A day's version changes with any of its rows, and is found without reading their values. Row places and
-- transaction ids can repeat on another cluster or after a failover, so those count too.
DO $$
BEGIN
    EXECUTE format('
        CREATE VIEW snowcost_internal.day_versions AS
        SELECT account_id, table_name, day,
               rows_hash + (SELECT system_identifier::numeric + timeline_id FROM pg_control_system(), pg_control_checkpoint()) AS version
        FROM (%s) AS days (account_id, table_name, day, rows_hash)',
        (SELECT string_agg(format('SELECT account_id, %L::text, %s, sum(hashtidextended(ctid, xmin::text::bigint)) FROM %s GROUP BY 1, 3',
                                  name, CASE WHEN is_date THEN quote_ident(day_column)
                                             WHEN NOT is_date THEN format('snowcost_internal.utc_day(%I)', day_column)
                                             ELSE 'date ''epoch''' END, relation),
                           ' UNION ALL ' ORDER BY name)
         FROM snowcost_internal.shared_tables));
END
$$;

CREATE VIEW snowcost_internal.offered_accounts AS
SELECT accounts.*, first_start, last_start, (TABLE snowcost_internal.current_rules) AS rules_hash,
       account_id IN (SELECT account_id FROM snowcost_internal.days_awaiting_refresh) AS awaits_refresh
FROM snowcost_internal.accounts JOIN snowcost_internal.query_spans USING (account_id);
