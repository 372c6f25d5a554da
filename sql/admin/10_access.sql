-- The extension's tables and views.
CREATE VIEW snowcost_internal.members AS
SELECT member.oid::regclass AS relation, relname::text AS name, relkind = 'r' AS is_table,
       relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'snowcost') AS is_public
FROM pg_extension
JOIN pg_depend ON (refclassid, refobjid, deptype) = ('pg_extension'::regclass, pg_extension.oid, 'e')
JOIN pg_class AS member ON (classid, objid) = ('pg_class'::regclass, member.oid)
WHERE extname = 'snowcost' AND relkind IN ('r', 'v');

-- A raw column can hold what someone typed. A hash of a whole text is raw too: it confirms a guess at its literals.
-- JSON is raw unless named here. The public tables hold only rules, where query_tag is a condition.
CREATE VIEW snowcost_internal.member_columns AS
SELECT relation, attname::text AS name, attnum AS place, atttypid::regtype AS type, attnotnull AS is_required,
       attidentity <> '' AS is_identity,
       NOT (is_public AND is_table)
           AND (atttypid IN ('jsonb'::regtype, 'jsonb[]'::regtype) AND attname <> 'iceberg_names'
                OR attname IN ('query_text', 'query_tag', 'error_message', 'query_retry_cause', 'comment',
                               'text_hash', 'canonical_hash', 'details_hash', 'query_hash')) AS is_raw
FROM snowcost_internal.members JOIN pg_attribute ON attrelid = relation
WHERE attnum > 0 AND NOT attisdropped;

-- It applies the source rules to tags and metadata, which a viewer may not read, and returns only sums.
ALTER FUNCTION snowcost_internal.day_without SECURITY DEFINER;
REVOKE ALL ON FUNCTION snowcost_internal.day_without FROM PUBLIC;

CREATE FUNCTION snowcost.revoke_access(role regrole) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    owner regrole := (SELECT relowner FROM pg_class WHERE oid = 'snowcost_internal.accounts'::regclass);
BEGIN
    IF role IS NULL OR NOT EXISTS (SELECT FROM pg_roles WHERE oid = role) THEN
        RAISE undefined_object USING MESSAGE = 'a role is required';
    -- GRANT and REVOKE would only warn.
    ELSIF NOT pg_has_role(owner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to change who has access',
            DETAIL = format('Only the owner of the tables, %s, may do that.', owner);
    ELSIF role = owner THEN
        RAISE invalid_parameter_value USING MESSAGE = format('role %s owns the tables, and has all access', role),
            HINT = 'To name another owner, call snowcost.hand_over().';
    END IF;
    EXECUTE format('REVOKE ALL ON %s FROM %s', (SELECT string_agg(relation::text, ', ') FROM snowcost_internal.members), role);
    EXECUTE format('REVOKE ALL ON FUNCTION snowcost_internal.day_without FROM %s', role);
END
$$;
COMMENT ON FUNCTION snowcost.revoke_access IS 'takes away all that a role was granted on the tables and views';

CREATE FUNCTION snowcost.grant_access(role regrole, level text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    member record;
BEGIN
    IF level IN ('viewer', 'analyst', 'loader') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = format('unknown level of access "%s"', level),
            HINT = 'The levels are viewer, analyst and loader.';
    END IF;
    PERFORM snowcost.revoke_access(role);

    FOR member IN
        SELECT relation, is_table, bool_or(is_raw) AS has_raw,
               string_agg(quote_ident(columns.name), ', ') FILTER (WHERE NOT is_raw) AS other_columns
        FROM snowcost_internal.members JOIN snowcost_internal.member_columns AS columns USING (relation)
        GROUP BY relation, is_table
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s',
                       CASE WHEN level = 'loader' AND member.is_table THEN 'SELECT, INSERT, UPDATE, DELETE'
                            WHEN level = 'viewer' AND member.has_raw THEN format('SELECT (%s)', member.other_columns)
                            ELSE 'SELECT' END, member.relation, role);
    END LOOP;
    EXECUTE format('GRANT EXECUTE ON FUNCTION snowcost_internal.day_without TO %s', role);

    IF level = 'viewer' AND EXISTS (
        SELECT FROM pg_roles, snowcost_internal.member_columns
        WHERE CASE WHEN is_raw AND pg_has_role(role, pg_roles.oid, 'MEMBER')
                   THEN has_column_privilege(pg_roles.oid, relation, place, 'SELECT') END)
    THEN
        RAISE WARNING 'role % can still read raw text', role
            USING DETAIL = 'It is a superuser, or has that right through another role or PUBLIC.';
    END IF;
END
$$;
COMMENT ON FUNCTION snowcost.grant_access IS 'makes a role a viewer, an analyst or a loader, in place of what it was';

-- Code and schemas stay the installer's, so that the owner cannot change what a superuser calls.
CREATE FUNCTION snowcost.hand_over(new_owner regrole) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    member regclass;
BEGIN
    IF new_owner IS NULL OR NOT EXISTS (SELECT FROM pg_roles WHERE oid = new_owner) THEN
        RAISE undefined_object USING MESSAGE = 'a role is required';
    ELSIF NOT current_setting('is_superuser')::boolean THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to hand over the tables',
            DETAIL = 'Only a superuser may do that.';
    END IF;
    FOR member IN SELECT relation FROM snowcost_internal.members ORDER BY name <> 'accounts', relation LOOP
        EXECUTE format('ALTER TABLE %s OWNER TO %s', member, new_owner);
    END LOOP;
    EXECUTE format('ALTER FUNCTION snowcost_internal.day_without OWNER TO %s', new_owner);
END
$$;
COMMENT ON FUNCTION snowcost.hand_over IS 'makes a role the owner of the tables and views, after which no superuser is needed';
