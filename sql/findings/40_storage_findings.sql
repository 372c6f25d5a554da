-- The ids and names of the tables that were read, or written, on or after a day.
CREATE FUNCTION snowcost_internal.accessed_tables(account integer, since date, reading boolean,
                                                  OUT ids bigint[], OUT names text[])
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT coalesce(array_remove(array_agg(table_id), NULL), '{}'), coalesce(array_remove(array_agg(table_name), NULL), '{}')
    FROM (SELECT DISTINCT table_id, table_name FROM snowcost_internal.table_access_days
          WHERE account_id = account AND usage_date >= since
            AND CASE WHEN reading THEN is_read ELSE writer_ids IS NOT NULL END) AS accessed;
END;

CREATE FUNCTION snowcost_internal.account_storage_findings(snapshot snowcost_internal.storage_snapshot, unused_days integer,
                                                           min_bytes bigint, storage_currency text)
RETURNS SETOF snowcost_internal.storage_finding
-- A custom plan sees the arrays as constants, and hashes them.
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
DECLARE
    period record;
    reads record;
    writes record;
    large snowcost_internal.name_digests[];
    unread snowcost_internal.name_digests[];
    cloned bigint[];
    twice_cloned bigint[];
BEGIN
    SELECT * INTO period FROM snowcost_internal.access_coverage(snapshot.account_id, snapshot.snapshot_date, unused_days);
    SELECT * INTO reads FROM snowcost_internal.accessed_tables(snapshot.account_id, period.first_day, reading => true);
    SELECT * INTO writes FROM snowcost_internal.accessed_tables(snapshot.account_id, period.first_day, reading => false);

    SELECT array_agg(t) FILTER (WHERE has_history), array_agg(t) FILTER (WHERE is_unread)
    INTO large, unread
    FROM (SELECT * FROM snowcost_internal.name_digests WHERE snapshot.is_digested AND account_id = snapshot.account_id
          UNION ALL
          SELECT * FROM snowcost_internal.digest_names(snapshot) WHERE NOT snapshot.is_digested) AS t,
         LATERAL (SELECT snowcost_internal.access_name(database_name, schema_name, table_name)) AS plain (name),
         LATERAL (SELECT period.obstacle IS NULL AND table_id <> ALL (reads.ids) AND name <> ALL (reads.names))
             AS access (is_unread),
         -- It spares protection_findings() the many tables that none of its rules can apply to.
         LATERAL (SELECT total_bytes >= min_bytes
                         AND (failsafe_bytes / 2 >= active_bytes AND time_travel_bytes + failsafe_bytes >= min_bytes
                              OR time_travel_bytes >= greatest(min_bytes, active_bytes / 4) AND (is_transient OR retention_days > 1)))
             AS protection (has_history)
    -- The CASE keeps the first test first: it reads few columns, and few rows pass.
    WHERE CASE WHEN has_history
                 OR is_unread AND (total_bytes >= min_bytes OR table_id = ANY (writes.ids) OR name = ANY (writes.names))
               THEN versions = dropped_versions + 1 AND NOT has_iceberg AND keyword IS NOT NULL
                    AND (database_name, schema_name, table_name) IS NOT NULL END;

    SELECT array_agg(clone_group_id), array_agg(clone_group_id) FILTER (WHERE clones > 1) INTO cloned, twice_cloned
    FROM (SELECT clone_group_id, count(*) AS clones FROM snowcost_internal.live_clones
          WHERE account_id = snapshot.account_id GROUP BY clone_group_id) AS families;

    RETURN QUERY
    SELECT finding.*
    FROM unnest(large) AS t, snowcost_internal.protection_findings(
        t, snapshot.tables_date, snowcost_internal.is_shared(t.table_id, t.clone_group_id, cloned, twice_cloned)) AS finding
    UNION ALL
    SELECT * FROM snowcost_internal.clone_findings(snapshot, min_bytes, reads.ids, reads.names,
                                                   CASE WHEN period.obstacle IS NULL THEN period.first_day END, period.doubt);
    IF unread IS NOT NULL THEN
        RETURN QUERY
        SELECT * FROM snowcost_internal.unused_findings(snapshot.account_id, unread, period.first_day,
                                                        period.last_day, period.doubt, storage_currency, cloned, twice_cloned);
    END IF;
END
$$;

CREATE TYPE snowcost.storage_finding AS (
    account text, finding text, subject text, table_id bigint, monthly_saving numeric, currency text, included_in text,
    confidence text, saved_bytes numeric, saved_credits numeric, evidence text, trade_off text, statement text
);
COMMENT ON TYPE snowcost.storage_finding IS 'a way to pay less for a table; savings add up where included_in is NULL';

CREATE FUNCTION snowcost.storage_findings(account text DEFAULT NULL, unused_days integer DEFAULT 30,
                                          min_gb numeric DEFAULT 10, min_credits numeric DEFAULT 1)
RETURNS SETOF snowcost.storage_finding
LANGUAGE plpgsql STABLE ROWS 50 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    account_ids integer[] := snowcost_internal.report_accounts(account);
    min_bytes bigint := least(greatest(1, ceil(min_gb * snowcost_internal.bytes_per_tb() / 1024)), 9e18);
BEGIN
    IF unused_days BETWEEN 1 AND 3660 IS NOT TRUE THEN
        RAISE 'unused_days must be from 1 to 3660' USING ERRCODE = 'invalid_parameter_value',
            HINT = 'ACCESS_HISTORY must be loaded for that many days.';
    END IF;

    RETURN QUERY
    SELECT account, finding, subject, table_id,
           round(coalesce(storage_saving + compute_saving, nullif(storage_saving, 0), compute_saving), 2),
           coalesce(quote.currency, CASE WHEN compute_saving IS NOT NULL
                                   THEN (snowcost_internal.price(account_id, snapshot_date, 'WAREHOUSE_METERING')).currency END),
           -- A table's fixes exclude one another, so only the largest counts. A clone holds the bytes of another table.
           CASE WHEN finding <> 'clone_holds_dropped_data' THEN nullif(first_value(finding) OVER same_bytes, finding) END,
           confidence, saved_bytes, saved_credits, evidence, trade_off, statement
    FROM snowcost_internal.storage_snapshots(latest_only => true) AS snapshot
         JOIN snowcost_internal.storage_spans() USING (account_id),
         -- Savings lie ahead, so they take the price of the last day loaded, however old the snapshot is.
         snowcost_internal.price(account_id, last_day, 'STORAGE') AS quote,
         snowcost_internal.account_storage_findings(snapshot, unused_days, min_bytes, quote.currency),
         snowcost_internal.storage_cost(saved_bytes, quote.price) AS storage_saving
    WHERE account_id = ANY (account_ids) AND (saved_bytes >= min_bytes OR saved_credits >= coalesce(min_credits, 0))
    WINDOW same_bytes AS (PARTITION BY account_id, table_id, finding = 'clone_holds_dropped_data'
                          ORDER BY saved_credits > 0 IS TRUE DESC, saved_bytes DESC, finding LIKE '%never_read' DESC, finding)
    ORDER BY 5 DESC NULLS LAST, saved_credits DESC NULLS LAST, saved_bytes DESC, account, subject, finding;
END
$$;
COMMENT ON FUNCTION snowcost.storage_findings IS
    'priced ways to pay less for storage, each with its evidence, what it gives up, and the Snowflake statement';

