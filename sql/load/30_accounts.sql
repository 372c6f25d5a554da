-- The account that goes by a name or locator, in any letter case; NULL if there is none.
CREATE FUNCTION snowcost_internal.find_account(name text) RETURNS integer
STABLE STRICT PARALLEL SAFE
RETURN (SELECT min(account_id) FROM snowcost_internal.accounts
        WHERE upper(name) = upper(account) OR upper(name) = ANY (aliases));

CREATE VIEW snowcost.accounts AS
SELECT account, account_locator, array_remove(aliases, upper(account)) AS aliases,
       first_start AS first_query_at, last_start AS last_query_at,
       (SELECT max(loaded_at) FROM snowcost_internal.load_log WHERE account_id = accounts.account_id) AS last_loaded_at
FROM snowcost_internal.accounts JOIN snowcost_internal.query_spans USING (account_id);
COMMENT ON VIEW snowcost.accounts IS 'the loaded accounts, their other names, and when their first and last query began';

-- Writers take turns. A load may meet any account, or make one, so it takes them all at once and cannot deadlock.
CREATE FUNCTION snowcost_internal.lock_accounts() RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    LOCK TABLE snowcost_internal.accounts IN EXCLUSIVE MODE;
END
$$;

-- The account with this name or locator, made if it is new. Only one of them need be given.
CREATE FUNCTION snowcost_internal.identify_account(name text, locator text) RETURNS snowcost_internal.accounts
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    by_name snowcost_internal.accounts;
    by_locator integer := snowcost_internal.find_account(locator);
    result snowcost_internal.accounts;
BEGIN
    IF length(name) > 255 OR length(locator) > 255 THEN
        RAISE name_too_long USING MESSAGE = 'account name is longer than 255 characters';
    ELSIF concat(name, locator) ~ '[[:cntrl:]]' THEN
        RAISE invalid_name USING MESSAGE = 'account name has a control character';
    END IF;
    SELECT * INTO by_name FROM snowcost_internal.accounts WHERE account_id = snowcost_internal.find_account(name);
    -- A name can pass to a new account, a locator cannot.
    IF upper(by_name.account_locator) <> upper(locator) AND by_locator IS DISTINCT FROM by_name.account_id THEN
        name := NULL;
        by_name := NULL;
    END IF;

    UPDATE snowcost_internal.accounts
    SET account = CASE WHEN by_name.account_id IS NULL AND upper(account) = upper(locator)
                       THEN coalesce(name, account) ELSE account END,
        account_locator = coalesce(account_locator, locator),
        -- Where the locator is another account's, merge_twin_accounts joins the two after the load.
        aliases = ARRAY(SELECT DISTINCT upper(alias)
                        FROM unnest(aliases || account || name
                                    || CASE WHEN by_locator IS NULL THEN locator END) AS alias
                        WHERE alias IS NOT NULL ORDER BY 1),
        changed_at = now()
    WHERE account_id = coalesce(by_name.account_id, by_locator)
    RETURNING * INTO result;
    IF NOT FOUND THEN
        INSERT INTO snowcost_internal.accounts (account, account_locator, aliases)
        VALUES (coalesce(name, locator), locator,
                ARRAY(SELECT DISTINCT upper(alias) FROM unnest(ARRAY[name, locator]) AS alias
                      WHERE alias IS NOT NULL ORDER BY 1))
        RETURNING * INTO result;
    END IF;
    RETURN result;
END
$$;

-- The account of rows that name none, in a call without the argument whose other files name these.
CREATE FUNCTION snowcost_internal.account_of_unnamed_rows(named integer[]) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    candidates text[] := ARRAY(SELECT account FROM snowcost_internal.accounts
                               WHERE account_id = ANY (named) AND account <> '(organization)');
    existing text[] := ARRAY(SELECT account FROM snowcost_internal.accounts
                             WHERE account NOT IN ('default', '(organization)') ORDER BY account LIMIT 20);
BEGIN
    IF cardinality(candidates) = 1 THEN
        RETURN candidates[1];
    ELSIF cardinality(existing) > 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = 'the export does not say which account it is from',
            DETAIL = format('Known accounts: %s.', array_to_string(existing, ', ')),
            HINT = format('Pass its name, such as account => %L.', existing[1]);
    END IF;
    RETURN 'default';
END
$$;

-- Query ids begin with the time, so of two overlapping periods one has its first or last query in the other.
CREATE FUNCTION snowcost_internal.share_queries(one integer, other integer) RETURNS boolean
STABLE STRICT PARALLEL SAFE
RETURN EXISTS (
    SELECT FROM (VALUES (one, other), (other, one)) AS pair(sampled, searched),
         LATERAL (SELECT min(query_id), max(query_id) FROM snowcost_internal.query_history
                  WHERE account_id = sampled) AS ends,
         unnest(ARRAY[ends.min, ends.max]) AS id
    WHERE length(id) = 36
      AND EXISTS (SELECT FROM snowcost_internal.query_history WHERE account_id = searched AND query_id = id OFFSET 0));
