-- Ignores the case of ASCII letters, and % stands for any text (src/pg/team_rules.c).
CREATE FUNCTION snowcost_internal.matches(value text, pattern text) RETURNS boolean
AS 'MODULE_PATHNAME', 'rule_pattern_matches' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- Tags can be unique to a query, so rollups keep only which of these patterns a tag matched.
CREATE FUNCTION snowcost_internal.tag_patterns() RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT array_agg(DISTINCT query_tag COLLATE "C" ORDER BY query_tag COLLATE "C")
            FROM snowcost.team_rules WHERE query_tag IS NOT NULL) COLLATE "default";
END
$$;

CREATE FUNCTION snowcost_internal.matching_tags(query_tag text, patterns text[]) RETURNS text[]
IMMUTABLE STRICT PARALLEL SAFE
RETURN (SELECT array_agg(pattern ORDER BY place) FROM unnest(patterns) WITH ORDINALITY AS listed (pattern, place)
        WHERE snowcost_internal.matches(query_tag, pattern));

CREATE TYPE snowcost_internal.team_rule AS (
    team text, account_id integer, valid_from date, valid_until date,
    user_name text, role_name text, warehouse_name text, database_name text, source text, asset text, query_tag text);

-- The rules in the order in which they are tried, without those for accounts that are not loaded.
CREATE VIEW snowcost_internal.rulebook AS
SELECT array_agg((team, account_id, valid_from, valid_until, user_name, role_name, warehouse_name, database_name,
                  source, asset, query_tag)::snowcost_internal.team_rule ORDER BY priority, rule_id) AS rules
FROM snowcost.team_rules, LATERAL (SELECT snowcost_internal.find_account(account)) AS named (account_id)
WHERE account IS NULL OR account_id IS NOT NULL;

-- The team lookup, given (TABLE rulebook). NULL means that nobody owns the cost.
CREATE FUNCTION snowcost_internal.first_team(rules snowcost_internal.team_rule[], account_id integer, day date,
    user_name text, role_name text, warehouse_name text, database_name text, source text, asset text, tag_matches text[])
RETURNS text
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;

-- The same as a row, to be inlined.
CREATE FUNCTION snowcost_internal.team(account_id integer, day date, user_name text, role_name text, warehouse_name text,
                                       database_name text, source text, asset text, tag_matches text[])
RETURNS TABLE (team text)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT snowcost_internal.first_team((TABLE snowcost_internal.rulebook), account_id, day, user_name, role_name,
                                        warehouse_name, database_name, source, asset, tag_matches);
END;

-- The latest day, up to this one, on which a rule began or ended. Days that share it share their owners.
CREATE FUNCTION snowcost_internal.rules_since(day date) RETURNS date
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (SELECT coalesce(max(CASE WHEN valid_until <= day THEN valid_until ELSE valid_from END), '-infinity')
            FROM snowcost.team_rules WHERE valid_from <= day);
END
$$;
