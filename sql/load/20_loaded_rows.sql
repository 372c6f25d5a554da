-- Each loaded table appears in schema snowcost with its account's name and without the loader's own columns.
DO $$
DECLARE
    loaded record;
    selection text;
    source text;
BEGIN
    FOR loaded IN
        SELECT view, kind, relation, string_agg(format('loaded.%I', attname), ', ' ORDER BY attnum) AS columns
        FROM snowcost_internal.export_views
        CROSS JOIN LATERAL (SELECT CASE kind WHEN 'queries' THEN 'whole_queries' ELSE view END) AS rows (relation)
        JOIN pg_attribute ON attrelid = format('snowcost_internal.%I', relation)::regclass
        WHERE attnum > 0
          AND attname NOT IN ('account_id', 'exported_at', 'export_hash', 'column_ranks', 'tied_amount',
                              'fingerprint', 'text_hash', 'canonical_hash', 'reusable', 'needs_warehouse', 'metadata',
                              'details_block', 'details_place', 'details_hash')
        GROUP BY view, kind, relation
    LOOP
        selection := format('SELECT account, %s FROM snowcost_internal.accounts JOIN snowcost_internal.%I AS loaded
                             USING (account_id)', loaded.columns, loaded.relation);
        IF loaded.view IN ('query_history', 'query_attribution_history', 'query_metering_history', 'access_history') THEN
            selection := selection || ' WHERE (SELECT snowcost_internal.require_queries())';
        END IF;
        source := CASE loaded.view WHEN 'warehouses' THEN 'SHOW WAREHOUSES' ELSE upper(loaded.view) END;
        IF loaded.kind = 'snapshot' THEN
            EXECUTE format('CREATE VIEW snowcost.%I AS %s', loaded.view || '_history', selection);
            EXECUTE format('COMMENT ON VIEW snowcost.%I IS %L', loaded.view || '_history',
                           'every loaded snapshot of ' || source);
            -- OFFSET keeps the latest date a lookup per account, not per row.
            selection := format('SELECT account, %1$s FROM snowcost_internal.accounts, LATERAL (
                                     SELECT * FROM snowcost_internal.%2$I
                                     WHERE account_id = accounts.account_id AND snapshot_date = (
                                         SELECT max(snapshot_date) FROM snowcost_internal.%2$I
                                         WHERE account_id = accounts.account_id)
                                     OFFSET 0) AS loaded', loaded.columns, loaded.view);
        END IF;
        EXECUTE format('CREATE VIEW snowcost.%I AS %s', loaded.view, selection);
        EXECUTE format('COMMENT ON VIEW snowcost.%I IS %L', loaded.view,
                       CASE loaded.kind WHEN 'snapshot' THEN 'each account''s latest snapshot of '
                                        ELSE 'the loaded rows of ' END || source);
    END LOOP;

    -- The dates of all snapshots, found by stepping through the keys rather than scanning the rows.
    EXECUTE 'CREATE VIEW snowcost_internal.snapshots AS ' || (
        SELECT string_agg(format('
            SELECT account_id, %1$L::text AS view, snapshot_date FROM snowcost_internal.accounts, LATERAL (
                WITH RECURSIVE dates(snapshot_date) AS (
                    SELECT max(snapshot_date) FROM snowcost_internal.%1$I WHERE account_id = accounts.account_id
                    UNION ALL
                    SELECT (SELECT max(snapshot_date) FROM snowcost_internal.%1$I
                            WHERE account_id = accounts.account_id AND snapshot_date < dates.snapshot_date)
                    FROM dates WHERE snapshot_date IS NOT NULL)
                SELECT snapshot_date FROM dates WHERE snapshot_date IS NOT NULL) AS found', view),
            ' UNION ALL ' ORDER BY view)
        FROM snowcost_internal.export_views WHERE kind = 'snapshot');
END
$$;

CREATE VIEW snowcost.load_log AS
SELECT loaded_at, loaded_by, file, view, account, rows_read, rows_added, rows_replaced, rows_repaired,
       first_time, last_time, notes, is_forgotten
FROM snowcost_internal.load_log LEFT JOIN snowcost_internal.accounts USING (account_id);
COMMENT ON VIEW snowcost.load_log IS 'what was loaded from where, by file and account';
