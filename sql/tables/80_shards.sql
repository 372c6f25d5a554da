-- A coordinator has the totals of accounts that are loaded on other servers, and no queries (see sql/admin).
CREATE TABLE snowcost_internal.pulled_accounts (
    account_id integer PRIMARY KEY,
    server text NOT NULL,
    pulled_at timestamptz NOT NULL,
    first_start timestamptz,                -- of its queries there
    last_start timestamptz
);

-- The version of each day of each table that was copied.
CREATE TABLE snowcost_internal.pulled_days (
    account_id integer,
    table_name text,
    day date,
    version numeric NOT NULL,
    PRIMARY KEY (account_id, table_name, day)
);

-- A shard's accounts that a pull left out by naming others.
CREATE TABLE snowcost_internal.unpulled_accounts (
    server text,
    account text,
    PRIMARY KEY (server, account)
);

-- The next two hold what one server looks up in its queries. A shard works them out when it is pulled.
CREATE TABLE snowcost_internal.pulled_checks (
    account_id integer,
    usage_date date,
    has_query_meter boolean NOT NULL,       -- QUERY_METERING_HISTORY has rows
    lacks_access boolean NOT NULL,          -- queries scanned data, and ACCESS_HISTORY has no rows
    id_hashes bigint[] NOT NULL,            -- of each hour's first query, to find an account that has two names
    PRIMARY KEY (account_id, usage_date)
);

CREATE TABLE snowcost_internal.pulled_writes (
    account_id integer NOT NULL,
    usage_date date NOT NULL,
    table_id bigint,
    table_name text COLLATE "C",
    busy_credits float8
);
CREATE INDEX ON snowcost_internal.pulled_writes (account_id, usage_date);

-- The pulled accounts that have queries in common.
CREATE VIEW snowcost_internal.pulled_twins AS
SELECT DISTINCT twin, original
FROM (SELECT array_agg(account_id) AS holders FROM snowcost_internal.pulled_checks, unnest(id_hashes) AS id_hash
      GROUP BY id_hash HAVING count(*) > 1) AS shared,
     unnest(holders) AS twin, unnest(holders) AS original
WHERE original < twin;

CREATE FUNCTION snowcost_internal.is_coordinator() RETURNS boolean
STABLE PARALLEL SAFE
RETURN EXISTS (SELECT FROM snowcost_internal.pulled_accounts);

-- True or an error, so that a view can say WHERE (SELECT require_queries()).
CREATE FUNCTION snowcost_internal.require_queries() RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF snowcost_internal.is_coordinator() THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'a coordinator has no rows of single queries',
            DETAIL = 'This database has only the totals that it pulled from its shards.',
            HINT = 'Ask the account''s shard. View snowcost.shards says which it is.';
    END IF;
    RETURN true;
END
$$;

-- When each account's first and last query began, wherever they are kept.
CREATE VIEW snowcost_internal.query_spans AS
SELECT account_id,
       coalesce(first_start, (SELECT min(start_time) FROM snowcost_internal.query_history
                              WHERE account_id = accounts.account_id)) AS first_start,
       coalesce(last_start, (SELECT max(start_time) FROM snowcost_internal.query_history
                             WHERE account_id = accounts.account_id)) AS last_start
FROM snowcost_internal.accounts LEFT JOIN snowcost_internal.pulled_accounts USING (account_id);
