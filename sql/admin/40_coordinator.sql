CREATE VIEW snowcost.shards AS
SELECT server, account, pulled_at, last_start AS last_query_at
FROM snowcost_internal.pulled_accounts JOIN snowcost_internal.accounts USING (account_id);
COMMENT ON VIEW snowcost.shards IS 'on a coordinator, the server that each account was pulled from, and when';

-- Loading or costing here would replace totals by what no queries give. Every writer but a pull sets changed_at.
CREATE FUNCTION snowcost_internal.refuse_on_coordinator() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowcost_internal.is_coordinator() THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'a coordinator cannot load, refresh or change accounts',
            DETAIL = 'This database has only the totals that it pulled from its shards.',
            HINT = 'Do that on the shards, with the same rules as here, and then call snowcost.pull_shard().';
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER refuse_on_coordinator BEFORE UPDATE OF changed_at ON snowcost_internal.accounts
FOR EACH STATEMENT EXECUTE FUNCTION snowcost_internal.refuse_on_coordinator();

-- Makes a shard's relation readable as pg_temp.shard_NAME, without its raw columns. A row with arrays can be a whole day.
CREATE FUNCTION snowcost_internal.link_shard(server text, linked regclass) RETURNS regclass
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    linked_name text := (SELECT name FROM snowcost_internal.members WHERE relation = linked);
    columns text;
    fetch_size integer;
BEGIN
    SELECT string_agg(format('%I %s', name, type), ', ' ORDER BY place),
           CASE WHEN linked_name IN ('pattern_rollups', 'workload_rollups') THEN 1
                WHEN bool_or(name IN ('activity', 'writer_ids', 'pattern')) THEN 500 ELSE 10000 END
    INTO columns, fetch_size
    FROM snowcost_internal.member_columns WHERE relation = linked AND NOT is_raw;
    EXECUTE format('CREATE FOREIGN TABLE pg_temp.%I (%s) SERVER %I
                    OPTIONS (schema_name ''snowcost_internal'', table_name %L, fetch_size %L)',
                   'shard_' || linked_name, columns, server, replace(linked_name, 'pulled_', 'offered_'), fetch_size);
    RETURN format('pg_temp.%I', 'shard_' || linked_name);
END
$$;

-- Replaces an account's rows of some days in one table by the shard's, and returns how many came.
CREATE FUNCTION snowcost_internal.copy_days(shared snowcost_internal.shared_tables, id_here integer, id_there integer, days daterange)
RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    in_days text := CASE WHEN shared.is_date THEN format('%1$I >= $3 AND %1$I < $4', shared.day_column)
                         WHEN NOT shared.is_date THEN format('%1$I >= $5 AND %1$I < $6', shared.day_column) ELSE 'true' END;
    columns text;
    serial text;
    statement text;
    copied bigint;
BEGIN
    -- Serial numbers would collide, so they are given anew, in the same order.
    SELECT string_agg(quote_ident(name), ', ') FILTER (WHERE NOT is_identity), 'ORDER BY ' || quote_ident(min(name) FILTER (WHERE is_identity))
    INTO columns, serial
    FROM snowcost_internal.member_columns WHERE relation = shared.relation AND name <> 'account_id' AND NOT is_raw;

    FOREACH statement IN ARRAY ARRAY[
        'DELETE FROM %1$s WHERE account_id = $1 AND %2$s',
        'INSERT INTO %1$s (account_id, %3$s) SELECT $1, %3$s FROM pg_temp.%4$I WHERE account_id = $2 AND %2$s %5$s']
    LOOP
        EXECUTE format(statement, shared.relation, in_days, columns, 'shard_' || shared.name, serial)
        USING id_here, id_there, lower(days), upper(days), snowcost_internal.midnight(lower(days)), snowcost_internal.midnight(upper(days));
        GET DIAGNOSTICS copied = ROW_COUNT;
    END LOOP;
    RETURN copied;
END
$$;

-- Rollups refer to patterns and workloads by hashes, which are the same on every server. The hashes go to the
-- shard in a statement's text, so they are asked for in batches.
CREATE FUNCTION snowcost_internal.copy_names(id_here integer, days datemultirange, names text, key text, rollups text, keys text)
RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    batch bigint[];
BEGIN
    FOR batch IN EXECUTE format('
        SELECT array_agg(hash)
        FROM (SELECT hash, row_number() OVER () / 20000 AS part
              FROM (SELECT DISTINCT unnest(%I) AS hash FROM snowcost_internal.%I
                    WHERE account_id = $1 AND usage_date <@ $2 ORDER BY 1) AS used
              WHERE NOT EXISTS (SELECT FROM snowcost_internal.%I WHERE %I = hash)) AS missing
        GROUP BY part', keys, rollups, names, key) USING id_here, days
    LOOP
        EXECUTE format('INSERT INTO snowcost_internal.%I SELECT * FROM pg_temp.%I WHERE %I = ANY ($1)', names, 'shard_' || names, key)
        USING batch;
    END LOOP;
END
$$;

-- Copies the days of each table whose version has changed, and returns how many rows came.
CREATE FUNCTION snowcost_internal.copy_changes(id_here integer, id_there integer) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    changed record;
    copied bigint := 0;
    rollup_days datemultirange := '{}';
BEGIN
    FOR changed IN EXECUTE '
        WITH differing AS MATERIALIZED (
            SELECT table_name, day, there.version
            FROM (SELECT * FROM pg_temp.shard_day_versions WHERE account_id = $2) AS there
            FULL JOIN (SELECT * FROM snowcost_internal.pulled_days WHERE account_id = $1) AS here USING (table_name, day)
            WHERE there.version IS DISTINCT FROM here.version
        ), gone AS (
            DELETE FROM snowcost_internal.pulled_days
            WHERE account_id = $1 AND (table_name, day) IN (SELECT table_name, day FROM differing WHERE version IS NULL)
        ), recorded AS (
            INSERT INTO snowcost_internal.pulled_days SELECT $1, * FROM differing WHERE version IS NOT NULL
            ON CONFLICT (account_id, table_name, day) DO UPDATE SET version = excluded.version
        )
        SELECT shared, days
        FROM (SELECT table_name, unnest(range_agg(daterange(day, day + 1))) AS days FROM differing GROUP BY 1) AS ranges
        JOIN snowcost_internal.shared_tables AS shared ON name = table_name
        ORDER BY name, days' USING id_here, id_there
    LOOP
        copied := copied + snowcost_internal.copy_days(changed.shared, id_here, id_there, changed.days);
        IF (changed.shared).name IN ('pattern_rollups', 'workload_rollups') THEN
            rollup_days := rollup_days + datemultirange(changed.days);
        END IF;
    END LOOP;
    PERFORM snowcost_internal.copy_names(id_here, rollup_days, 'patterns', 'fingerprint', 'pattern_rollups', 'fingerprints'),
            snowcost_internal.copy_names(id_here, rollup_days, 'workloads', 'workload_id', 'workload_rollups', 'workload_ids');
    RETURN copied;
END
$$;

-- Checks that a shard's account can be copied, and returns its id here.
CREATE FUNCTION snowcost_internal.admit_account(shard text, there snowcost_internal.offered_accounts) RETURNS integer
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    holder text := (SELECT min(server) FROM snowcost_internal.pulled_accounts
                    WHERE server <> shard AND account_id IN (SELECT snowcost_internal.find_account(unnest(there.aliases || there.account))));
    id_here integer;
BEGIN
    IF holder IS NOT NULL THEN
        RAISE duplicate_object USING MESSAGE = format('account "%s" is on both "%s" and "%s"', there.account, holder, shard),
            HINT = 'Pass each shard''s own as accounts. If these are two accounts, rename one on its shard.';
    ELSIF there.awaits_refresh THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('account "%s" awaits a refresh on "%s"', there.account, shard),
            HINT = 'Run SELECT snowcost.refresh() there.';
    ELSIF there.rules_hash <> (TABLE snowcost_internal.current_rules) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('"%s" has other rules than this database', shard),
            DETAIL = 'Source rules, and the query_tag conditions of team rules, are applied where the queries are.',
            HINT = 'Give every server the same ones, and refresh the shards.';
    END IF;

    INSERT INTO snowcost_internal.accounts (account, account_locator, aliases, detail_since)
    VALUES (there.account, there.account_locator, there.aliases, there.detail_since)
    ON CONFLICT (account) DO UPDATE
    SET account_locator = excluded.account_locator, aliases = excluded.aliases, detail_since = excluded.detail_since
    RETURNING account_id INTO id_here;
    DELETE FROM snowcost_internal.pulled_accounts WHERE account_id = id_here;
    INSERT INTO snowcost_internal.pulled_accounts VALUES (id_here, shard, now(), there.first_start, there.last_start);
    RETURN id_here;
END
$$;

CREATE FUNCTION snowcost_internal.check_shard(server text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    version_here text := (SELECT extversion FROM pg_extension WHERE extname = 'snowcost');
    version_there text;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_foreign_server WHERE srvname = server) THEN
        RAISE undefined_object USING MESSAGE = format('server "%s" does not exist', server),
            HINT = 'Make it with CREATE SERVER ... FOREIGN DATA WRAPPER postgres_fdw.';
    ELSIF EXISTS (SELECT account_id FROM snowcost_internal.accounts EXCEPT SELECT account_id FROM snowcost_internal.pulled_accounts) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'this database has accounts of its own',
            HINT = 'Make the coordinator in a database where nothing is loaded. It can be on a shard''s server.';
    END IF;

    EXECUTE format('CREATE FOREIGN TABLE pg_temp.shard_extensions (extname name, extversion text) SERVER %I
                    OPTIONS (schema_name ''pg_catalog'', table_name ''pg_extension'')', server);
    SELECT extversion INTO version_there FROM pg_temp.shard_extensions WHERE extname = 'snowcost';
    DROP FOREIGN TABLE pg_temp.shard_extensions;
    IF version_there IS DISTINCT FROM version_here THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = format('"%s" does not have snowcost %s', server, version_here),
            DETAIL = format('It has %s.', coalesce('version ' || version_there, 'no such extension in the server''s database'));
    END IF;
END
$$;

-- postgres_fdw reads a server in one snapshot, so what is copied is one state of the shard.
CREATE FUNCTION snowcost.pull_shard(server text, accounts text[] DEFAULT NULL)
RETURNS TABLE (account text, rows_copied bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    links text;
    offered snowcost_internal.offered_accounts[];
    unknown text;
    any_gone boolean;
    there snowcost_internal.offered_accounts;
BEGIN
    PERFORM snowcost_internal.lock_accounts();
    PERFORM snowcost_internal.check_shard(server);
    SELECT string_agg(snowcost_internal.link_shard(server, relation)::text, ', ') INTO links
    FROM (SELECT relation FROM snowcost_internal.shared_tables
          UNION ALL
          SELECT relation FROM snowcost_internal.members WHERE name IN ('offered_accounts', 'day_versions', 'patterns', 'workloads')) AS needed;

    offered := ARRAY(SELECT ROW(remote.*)::snowcost_internal.offered_accounts FROM pg_temp.shard_offered_accounts AS remote
                     WHERE accounts IS NULL OR aliases || upper(account) && ARRAY(SELECT upper(unnest(accounts)))
                     ORDER BY account COLLATE "C");
    SELECT name INTO unknown FROM unnest(accounts) AS name
    WHERE NOT EXISTS (SELECT FROM unnest(offered) WHERE upper(name) = ANY (aliases || upper(account)));
    IF FOUND THEN
        RAISE undefined_object USING MESSAGE = format('account "%s" is not loaded on "%s"', unknown, server),
            HINT = 'View snowcost.accounts lists them there.';
    END IF;

    -- Those that were forgotten, merged or renamed there.
    PERFORM snowcost_internal.delete_account(account_id)
    FROM snowcost_internal.pulled_accounts JOIN snowcost_internal.accounts USING (account_id)
    WHERE server = pull_shard.server AND account NOT IN (SELECT account FROM pg_temp.shard_offered_accounts);
    any_gone := FOUND;
    DELETE FROM snowcost_internal.unpulled_accounts WHERE server = pull_shard.server;
    INSERT INTO snowcost_internal.unpulled_accounts
    SELECT pull_shard.server, account FROM pg_temp.shard_offered_accounts WHERE account NOT IN (SELECT account FROM unnest(offered));

    FOREACH there IN ARRAY offered LOOP
        account := there.account;
        rows_copied := snowcost_internal.copy_changes(snowcost_internal.admit_account(server, there), there.account_id);
        RETURN NEXT;
    END LOOP;
    EXECUTE 'DROP FOREIGN TABLE ' || links;
    IF any_gone THEN
        PERFORM snowcost_internal.delete_unused_patterns();
    END IF;
END
$$;
COMMENT ON FUNCTION snowcost.pull_shard IS
    'copies what has changed in the totals of a postgres_fdw server''s accounts, so that reports here cover them';

CREATE FUNCTION snowcost.forget_shard(server text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM snowcost_internal.lock_accounts();
    PERFORM snowcost_internal.delete_account(account_id)
    FROM snowcost_internal.pulled_accounts AS pulled WHERE pulled.server = forget_shard.server;
    IF NOT FOUND THEN
        RAISE undefined_object USING MESSAGE = format('nothing was pulled from "%s"', server),
            HINT = 'View snowcost.shards lists the servers.';
    END IF;
    DELETE FROM snowcost_internal.unpulled_accounts AS unpulled WHERE unpulled.server = forget_shard.server;
    PERFORM snowcost_internal.delete_unused_patterns();
END
$$;
COMMENT ON FUNCTION snowcost.forget_shard IS 'removes the accounts that were pulled from a server; the server keeps them';
