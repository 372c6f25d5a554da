CREATE FUNCTION snowcost_internal.copy_account_rows(from_account integer, to_account integer) RETURNS void
LANGUAGE c STRICT SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, MDY' SET TimeZone = 'UTC' SET jit = off
AS 'MODULE_PATHNAME', 'snowcost_copy_account_rows';

-- Locks out other writers, and returns the account that goes by a name.
CREATE FUNCTION snowcost_internal.take_account(name text) RETURNS snowcost_internal.accounts
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    result snowcost_internal.accounts;
BEGIN
    PERFORM snowcost_internal.lock_accounts();
    UPDATE snowcost_internal.accounts SET changed_at = now()
    WHERE account_id = snowcost_internal.find_account(name) RETURNING * INTO result;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('account "%s" does not exist', name),
            HINT = 'View snowcost.accounts lists them.';
    END IF;
    RETURN result;
END
$$;

-- Removes an account with all that was loaded or computed for it.
CREATE FUNCTION snowcost_internal.delete_account(id integer) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owned regclass;
BEGIN
    FOR owned IN
        SELECT pg_class.oid FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
        WHERE relnamespace = 'snowcost_internal'::regnamespace AND relkind = 'r' AND attname = 'account_id'
        ORDER BY relname = 'accounts', relname
    LOOP
        EXECUTE format('DELETE FROM %s WHERE account_id = $1', owned) USING id;
    END LOOP;
END
$$;

CREATE FUNCTION snowcost_internal.merge_accounts(merged snowcost_internal.accounts, kept integer) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF merged.detail_since IS NOT NULL THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('cannot merge account "%s" into another', merged.account),
            DETAIL = 'Its old queries were dropped, and their totals cannot be computed again.',
            HINT = 'Merge the other account into this one with snowcost.rename_account.';
    END IF;
    DELETE FROM snowcost_internal.query_history
    WHERE account_id = merged.account_id
      AND start_time < (SELECT detail_since::timestamp AT TIME ZONE 'UTC' FROM snowcost_internal.accounts
                        WHERE account_id = kept);
    PERFORM snowcost_internal.move_billing_lines(merged.account_id, kept);
    PERFORM snowcost_internal.copy_account_rows(merged.account_id, kept);
    UPDATE snowcost_internal.load_log SET account_id = kept WHERE account_id = merged.account_id;
    PERFORM snowcost_internal.delete_account(merged.account_id);
    UPDATE snowcost_internal.accounts
    SET account_locator = coalesce(account_locator, merged.account_locator),
        aliases = ARRAY(SELECT DISTINCT unnest(aliases || merged.aliases || upper(merged.account)) ORDER BY 1),
        changed_at = now()
    WHERE account_id = kept;
END
$$;

-- After a load: joins the accounts that it has shown to be one. Those are a name and a locator that had
-- come in separate files, and the nameless account with one that has the same queries, or that
-- "adopted" the call's nameless files.
CREATE FUNCTION snowcost_internal.merge_twin_accounts(adopted text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    twins record;
BEGIN
    LOOP
        SELECT merged, kept.account_id AS kept, kept.account AS name INTO twins
        FROM snowcost_internal.accounts AS kept
        JOIN snowcost_internal.accounts AS merged
          ON merged.account_id <> kept.account_id
         AND (upper(kept.account_locator) = ANY (merged.aliases)
              OR CASE WHEN merged.account = 'default'
                      THEN kept.account = adopted
                           OR snowcost_internal.share_queries(merged.account_id, kept.account_id) END)
        ORDER BY kept.account_id, merged.account_id LIMIT 1;
        EXIT WHEN NOT FOUND;
        RAISE NOTICE 'accounts "%" and "%" are one, and have been merged', (twins.merged).account, twins.name;
        PERFORM snowcost_internal.merge_accounts(twins.merged, twins.kept);
    END LOOP;
END
$$;

CREATE FUNCTION snowcost.rename_account(account text, new_name text, merge boolean = false) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    renamed snowcost_internal.accounts := snowcost_internal.take_account(account);
    holder integer := nullif(snowcost_internal.find_account(new_name), renamed.account_id);
BEGIN
    IF new_name IS NULL OR new_name <> trim(new_name) OR length(new_name) NOT BETWEEN 1 AND 255
       OR new_name ~ '[[:cntrl:]]' THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'an account''s name is 1 to 255 printable characters, with no space at either end';
    ELSIF holder IS NULL THEN
        UPDATE snowcost_internal.accounts
        SET account = new_name,
            aliases = ARRAY(SELECT DISTINCT unnest(aliases || upper(renamed.account) || upper(new_name)) ORDER BY 1)
        WHERE account_id = renamed.account_id;
    ELSIF merge THEN
        PERFORM snowcost_internal.merge_accounts(renamed, holder);
    ELSE
        RAISE duplicate_object USING MESSAGE = format('account "%s" already exists', new_name),
            HINT = 'If the two are one Snowflake account, pass merge => true. That cannot be undone.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowcost.rename_account IS
    'renames an account, or merges it into the one that has the name; its old name keeps working';

-- Removes the normalized texts that no query and no day's totals need. Days that await a refresh
-- will be summed again from their queries, so their present totals do not count.
CREATE FUNCTION snowcost_internal.delete_unused_patterns() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
BEGIN
    DELETE FROM snowcost_internal.patterns
    WHERE NOT EXISTS (
        SELECT FROM (SELECT fingerprint FROM snowcost_internal.query_history
                     UNION
                     SELECT unnest(fingerprints) FROM snowcost_internal.pattern_rollups
                     WHERE (account_id, usage_date) NOT IN (
                         SELECT account_id, usage_date FROM snowcost_internal.stale_days
                         EXCEPT
                         SELECT account_id, usage_date FROM snowcost_internal.ledger_days WHERE detail_dropped)) AS used
        WHERE used.fingerprint = patterns.fingerprint);
END
$$;

CREATE FUNCTION snowcost.forget(account text, since date = NULL, until date = NULL)
RETURNS TABLE (view text, rows_removed bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
DECLARE
    forgotten snowcost_internal.accounts := snowcost_internal.take_account(account);
    first_day date := coalesce(since, '-infinity');
    end_day date := coalesce(until, 'infinity');
    loaded record;
BEGIN
    IF first_day >= end_day THEN
        RAISE invalid_parameter_value USING MESSAGE = 'since must be before until',
            HINT = 'The day given as until is the first one that is kept.';
    END IF;
    FOR loaded IN
        SELECT export_views.*, coalesce(attname, time_column) AS end_column
        FROM snowcost_internal.export_views
        LEFT JOIN pg_attribute ON attrelid = format('snowcost_internal.%I', export_views.view)::regclass
                              AND attname = 'end_time'
        ORDER BY export_views.view
    LOOP
        EXECUTE format('
            WITH removed AS (
                DELETE FROM snowcost_internal.%1$I WHERE account_id = $1 AND %2$I >= $2 AND %2$I < $3
                RETURNING %2$I::date AS first_day, greatest(%2$I, %3$I - interval ''1 microsecond'')::date AS last_day
            ), marked AS (
                INSERT INTO snowcost_internal.stale_days
                SELECT $1, first_day + generate_series(0, last_day - first_day)
                FROM (SELECT DISTINCT * FROM removed WHERE $4) AS ranges
                ON CONFLICT DO NOTHING
            )
            SELECT count(*) FROM removed', loaded.view, loaded.time_column, loaded.end_column)
        INTO rows_removed USING forgotten.account_id, first_day, end_day, loaded.kind <> 'billing';
        view := loaded.view;
        IF rows_removed > 0 THEN
            RETURN NEXT;
        END IF;
    END LOOP;

    IF since IS NULL AND until IS NULL THEN
        PERFORM snowcost_internal.delete_account(forgotten.account_id);
        PERFORM snowcost_internal.delete_unused_patterns();
        RETURN;
    END IF;
    PERFORM snowcost_internal.forget_billing_days(forgotten.account_id, daterange(since, until));
    -- The totals that were kept of dropped queries go too.
    WITH dropped AS (
        UPDATE snowcost_internal.ledger_days SET detail_dropped = false
        WHERE account_id = forgotten.account_id AND usage_date >= first_day AND usage_date < end_day AND detail_dropped
        RETURNING account_id, usage_date
    )
    INSERT INTO snowcost_internal.stale_days SELECT * FROM dropped ON CONFLICT DO NOTHING;
    UPDATE snowcost_internal.accounts
    SET detail_since = (SELECT max(usage_date) + 1 FROM snowcost_internal.ledger_days
                        WHERE account_id = forgotten.account_id AND detail_dropped)
    WHERE account_id = forgotten.account_id AND first_day < detail_since;
    UPDATE snowcost_internal.load_log SET is_forgotten = true
    WHERE account_id = forgotten.account_id AND last_time >= first_day AND first_time < end_day;
    PERFORM snowcost_internal.delete_unused_patterns();
END
$$;
COMMENT ON FUNCTION snowcost.forget IS
    'removes an account''s loaded rows of the days from since and before until; with no period, the account itself';
