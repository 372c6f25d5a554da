-- Which exports of RATE_SHEET_DAILY and USAGE_IN_CURRENCY_DAILY count for a day.
--
-- Two exports are either versions of the same rows, and the more recent replaces the other on every day that
-- it spans, or pieces that add up. Pieces never have a row in common, and versions nearly always do. The choice
-- is made anew from all exports at each load, so their order cannot matter.

CREATE VIEW snowcost_internal.billing_rows AS
SELECT account_id, view, export_hash, exported_at, service, service_level, traits, day, usage, amount
FROM snowcost_internal.billing_lines, unnest(days, usages, amounts) AS row(day, usage, amount);

-- A column that one export lacks does not tell its lines from another's.
CREATE FUNCTION snowcost_internal.traits_agree(one jsonb, other jsonb) RETURNS boolean
IMMUTABLE PARALLEL SAFE
RETURN one || other = other || one;

CREATE FUNCTION snowcost_internal.is_from_as_of(exported_at timestamptz) RETURNS boolean
IMMUTABLE PARALLEL SAFE
RETURN (exported_at AT TIME ZONE 'UTC')::time <> '00:00';

-- 'versions' or 'pieces'; or where the files leave it open, the likelier of 'moved' (versions) and 'added' (pieces).
CREATE FUNCTION snowcost_internal.relate_exports(account integer, view_name text, one bigint, other bigint) RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM snowcost_internal.billing_lines AS a
               JOIN snowcost_internal.billing_lines AS b USING (account_id, view, service)
               WHERE (account_id, view, a.export_hash, b.export_hash) = (account, view_name, one, other)
                 AND a.days && b.days AND snowcost_internal.traits_agree(a.traits, b.traits)) THEN
        RETURN 'versions';
    END IF;
    -- An amount that is restated to another balance or contract keeps its usage, unless its day was still growing.
    -- A rate has no usage to go by, and a new contract is what changes it.
    RETURN (
        SELECT CASE WHEN count(*) = 0 THEN 'pieces'
                    WHEN bool_and(is_tied) THEN CASE WHEN bool_and(is_dated) THEN 'pieces' ELSE 'added' END
                    WHEN 2 * count(*) FILTER (WHERE is_equal) < count(*) THEN
                        CASE WHEN bool_and(is_dated AND (is_equal IS TRUE OR was_growing OR view_name = 'rate_sheet_daily'))
                             THEN 'moved' ELSE 'added' END
                    WHEN bool_and(is_dated) OR count(*) FILTER (WHERE is_equal) >= 3 THEN 'versions'
                    ELSE 'moved' END
        FROM (SELECT day >= snowcost_internal.utc_day(min(exported_at)) - 3 AS was_growing,
                     sum(usage) FILTER (WHERE export_hash = one)
                         = nullif(sum(usage) FILTER (WHERE export_hash = other), 0) AS is_equal,
                     min(exported_at) = max(exported_at) AS is_tied,
                     bool_and(snowcost_internal.is_from_as_of(exported_at)) AS is_dated
              FROM snowcost_internal.billing_rows
              WHERE (account_id, view) = (account, view_name) AND export_hash IN (one, other)
              GROUP BY day, service HAVING min(export_hash) < max(export_hash)) AS shared);
END
$$;

CREATE TYPE snowcost_internal.billing_choice AS (
    export_hash bigint,
    exported_at timestamptz,
    kept datemultirange,
    replaced datemultirange
);

CREATE FUNCTION snowcost_internal.doubt_billing_days(account integer, view_name text, doubt text, days date[]) RETURNS void
BEGIN ATOMIC
    INSERT INTO snowcost_internal.billing_doubts SELECT account, view_name, unnest(days), doubt ON CONFLICT DO NOTHING;
END;

-- From the most recent export down, each keeps the days of the period that no version of it has taken.
-- Of two equally recent ones, the later has more of the last day, which was still being billed.
CREATE FUNCTION snowcost_internal.choose_exports(account integer, view_name text, period datemultirange)
RETURNS snowcost_internal.billing_choice[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    choices snowcost_internal.billing_choice[] := '{}';
    this snowcost_internal.billing_choice;
    above snowcost_internal.billing_choice;
    relation text;
    shared datemultirange;
BEGIN
    FOR this IN
        SELECT export_hash, max(exported_at), range_agg(span) * period, '{}'
        FROM snowcost_internal.billing_lines
        WHERE (account_id, view) = (account, view_name) AND span && period
        GROUP BY export_hash
        ORDER BY 2 DESC, sum(amounts[array_position(days, upper(span) - 1)]) DESC NULLS LAST,
                 sum(cardinality(days)) DESC, export_hash
    LOOP
        FOREACH above IN ARRAY choices LOOP
            shared := this.kept * above.kept;
            CONTINUE WHEN isempty(shared);
            relation := snowcost_internal.relate_exports(account, view_name, this.export_hash, above.export_hash);
            IF relation IN ('versions', 'moved') THEN
                this.kept := this.kept - shared;
                this.replaced := this.replaced + shared;
            END IF;
            IF relation IN ('added', 'moved') THEN
                PERFORM snowcost_internal.doubt_billing_days(account, view_name, relation, ARRAY(
                    SELECT day FROM snowcost_internal.billing_rows
                    WHERE (account_id, view) = (account, view_name) AND day <@ shared
                      AND export_hash IN (this.export_hash, above.export_hash)
                    GROUP BY day, service HAVING min(export_hash) < max(export_hash)));
            ELSIF relation = 'versions' AND this.exported_at = above.exported_at THEN
                PERFORM snowcost_internal.doubt_billing_days(account, view_name, 'tied', ARRAY(
                    SELECT day FROM snowcost_internal.billing_rows
                    WHERE (account_id, view) = (account, view_name) AND day <@ shared
                      AND export_hash IN (this.export_hash, above.export_hash)
                    GROUP BY day, service
                    HAVING sum(CASE export_hash WHEN this.export_hash THEN amount ELSE -amount END) <> 0));
            END IF;
        END LOOP;
        choices := choices || this;
    END LOOP;
    RETURN choices;
END
$$;

-- The days on which a replaced export has usage that a filter may have kept out of the more recent ones: they
-- have less of that service, and nothing at all of that line or nothing at all of that day. Money without usage,
-- such as an adjustment, cannot be traced to another line.
CREATE FUNCTION snowcost_internal.shrunk_days(account integer, view_name text, choices snowcost_internal.billing_choice[])
RETURNS date[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET enable_nestloop = off SET jit = off AS $$
BEGIN
    RETURN ARRAY(
        WITH lines AS MATERIALIZED (
            SELECT * FROM unnest(choices) AS choice JOIN snowcost_internal.billing_lines USING (export_hash)
            WHERE (account_id, view) = (account, view_name)
        ), kept_usage AS MATERIALIZED (
            SELECT day, service, sum(abs(usage)) AS usage FROM lines, unnest(days, usages) AS row(day, usage)
            WHERE NOT isempty(kept) AND day <@ kept GROUP BY day, service
        ), unmatched AS MATERIALIZED (
            -- Per line, the days on which the exports that count have it somewhere, and are not empty.
            SELECT export_hash, service, days, usages, amounts, replaced - coalesce(matched, '{}') AS suspect
            FROM lines LEFT JOIN (
                SELECT old.service, old.traits,
                       range_agg(kept) * (SELECT range_agg(daterange(day, day + 1)) FROM kept_usage) AS matched
                FROM (SELECT DISTINCT service, traits FROM lines) AS old
                JOIN lines AS new ON new.service = old.service AND snowcost_internal.traits_agree(old.traits, new.traits)
                WHERE NOT isempty(kept) GROUP BY 1, 2) AS found USING (service, traits)
        )
        SELECT day
        FROM (SELECT day, service, sum(abs(usage)) AS usage, bool_or(is_suspect) AS is_suspect,
                     bool_or(is_only_money) AS is_only_money
              FROM (SELECT export_hash, service, day, NULL AS usage, true AS is_suspect, coalesce(used, 0) = 0 AS is_only_money
                    FROM unmatched, unnest(days, usages, amounts) AS row(day, used, amount)
                    WHERE NOT isempty(suspect) AND day <@ suspect AND amount <> 0
                    UNION ALL
                    SELECT export_hash, service, day, usage, false, false FROM lines, unnest(days, usages) AS row(day, usage)
                    WHERE (export_hash, service) IN (SELECT export_hash, service FROM unmatched WHERE NOT isempty(suspect))
                   ) AS rows
              GROUP BY export_hash, day, service) AS old
        LEFT JOIN kept_usage AS new USING (day, service)
        WHERE is_suspect AND (is_only_money OR new.service IS NULL OR new.usage < old.usage));
END
$$;

-- A new export of a closed month ends before the daily ones, and so passes for the older. Only its arriving later
-- hints at that. The order of loads must not change what is stored, so this is said now and not in health.
CREATE FUNCTION snowcost_internal.warn_if_overruled(account integer, view_name text, new_export bigint,
                                                    choices snowcost_internal.billing_choice[]) RETURNS void
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    own snowcost_internal.billing_choice := (SELECT choice FROM unnest(choices) AS choice WHERE export_hash = new_export);
    first_day date;
BEGIN
    IF snowcost_internal.is_from_as_of(own.exported_at) OR isempty(own.replaced) THEN
        RETURN;
    END IF;
    SELECT day INTO first_day
    FROM unnest(choices) AS choice JOIN snowcost_internal.billing_rows USING (export_hash)
    WHERE (account_id, view) = (account, view_name) AND day <@ own.replaced
      AND (export_hash = new_export OR day <@ kept AND choice.exported_at > own.exported_at)
    GROUP BY day, service
    HAVING min(export_hash) < max(export_hash) AND sum(CASE export_hash WHEN new_export THEN amount ELSE -amount END) <> 0
    ORDER BY day LIMIT 1;
    IF FOUND THEN
        RAISE WARNING 'this export of % differs from one that seems more recent, and its amounts are not used', upper(view_name)
            USING DETAIL = format('They first differ on %s. The other ends later, or was given a later as_of.', first_day),
                  HINT = 'If this one was made later, load it again with as_of.';
    END IF;
END
$$;

-- Whether to load an export's rows of a period again would change nothing.
CREATE FUNCTION snowcost_internal.has_billing_export(view_name text, account integer, export bigint, recency timestamptz,
                                                     first_time timestamptz, last_time timestamptz) RETURNS boolean
STABLE
RETURN EXISTS (SELECT FROM snowcost_internal.billing_lines
               WHERE (account_id, view, export_hash) = (account, view_name, export) AND exported_at >= recency
                 AND span @> daterange(snowcost_internal.utc_day(first_time), snowcost_internal.utc_day(last_time), '[]'));

-- Records the export whose rows the loader has just written, if any, and leaves in the view's table the rows that
-- count in its period. "changed" counts the removed rows of other exports that are not among those kept.
CREATE FUNCTION snowcost_internal.settle_billing(view_name text, account integer, new_export bigint,
                                                 first_time timestamptz, last_time timestamptz,
                                                 OUT removed bigint, OUT changed bigint)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = 'ISO' AS $$
DECLARE
    loaded snowcost_internal.export_views := (SELECT row FROM snowcost_internal.export_views AS row WHERE view = view_name);
    usage_column text := CASE view_name WHEN 'rate_sheet_daily' THEN loaded.amount ELSE 'usage' END;
    line_columns text := (
        SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
        WHERE attrelid = format('snowcost_internal.%I', view_name)::regclass AND attnum > 0
          AND attname NOT IN ('account_id', 'export_hash', 'exported_at', 'column_ranks',
                              loaded.time_column, loaded.amount, usage_column));
    period datemultirange := datemultirange(daterange(first_time::date, last_time::date, '[]'));
    choices snowcost_internal.billing_choice[];
BEGIN
    EXECUTE format('
        WITH earlier AS (
            DELETE FROM snowcost_internal.billing_lines WHERE (account_id, view, export_hash) = ($1, $2, $3)
            RETURNING exported_at
        )
        INSERT INTO snowcost_internal.billing_lines
        SELECT $1, $2, $3, greatest(exported_at, (SELECT max(exported_at) FROM earlier)), $4,
               snowcost_internal.billing_service(service_type, usage_type, billing_type), service_level,
               jsonb_strip_nulls(to_jsonb(line) - ''{exported_at,service_level,days,usages,amounts}''::text[]),
               days, usages, amounts
        FROM (SELECT %5$s, max(exported_at) AS exported_at, array_agg(%2$I ORDER BY %2$I, %3$I) AS days,
                     array_agg(%4$I ORDER BY %2$I, %3$I) AS usages, array_agg(%3$I ORDER BY %2$I, %3$I) AS amounts
              FROM snowcost_internal.%1$I WHERE (account_id, export_hash) = ($1, $3) AND %2$I BETWEEN $5 AND $6
              GROUP BY %5$s) AS line', view_name, loaded.time_column, loaded.amount, usage_column, line_columns)
    USING account, view_name, new_export, period, first_time::date, last_time::date;

    DELETE FROM snowcost_internal.billing_doubts WHERE (account_id, view) = (account, view_name) AND usage_date <@ period;
    choices := snowcost_internal.choose_exports(account, view_name, period);
    removed := 0;
    changed := 0;
    IF cardinality(choices) < 2 THEN
        RETURN;
    END IF;
    PERFORM snowcost_internal.doubt_billing_days(account, view_name, 'shrunk',
                                                 snowcost_internal.shrunk_days(account, view_name, choices));
    PERFORM snowcost_internal.warn_if_overruled(account, view_name, new_export, choices);

    -- An export counts again once the version that had replaced it is itself replaced by a mere piece.
    EXECUTE format('
        INSERT INTO snowcost_internal.%1$I
        SELECT restored.*
        FROM unnest($3) AS choice,
             LATERAL (SELECT * FROM snowcost_internal.billing_rows
                      WHERE (account_id, view, export_hash) = ($1, $2, choice.export_hash) AND day <@ kept
                        AND (day, export_hash) NOT IN (SELECT %2$I, export_hash FROM snowcost_internal.%1$I
                                                       WHERE account_id = $1 AND %2$I BETWEEN $4 AND $5)
                      OFFSET 0) AS row,
             jsonb_populate_record(NULL::snowcost_internal.%1$I,
                                   to_jsonb(row) || traits || jsonb_build_object(%2$L, day, %3$L, amount)) AS restored
        WHERE NOT isempty(kept)
        ON CONFLICT DO NOTHING', view_name, loaded.time_column, loaded.amount)
    USING account, view_name, choices, first_time::date, last_time::date;

    EXECUTE format('
        WITH versions AS MATERIALIZED (
            SELECT row.ctid AS place, export_hash, ROW(%2$I, %3$I, %4$I, %5$s) AS content,
                   %2$I <@ replaced AS is_replaced
            FROM snowcost_internal.%1$I AS row JOIN unnest($3) AS choice USING (export_hash)
            WHERE account_id = $1 AND %2$I BETWEEN $4 AND $5
        ), removed AS (
            DELETE FROM snowcost_internal.%1$I WHERE ctid = ANY (ARRAY(SELECT place FROM versions WHERE is_replaced))
            RETURNING 1
        ), changed AS (
            SELECT content FROM versions WHERE is_replaced AND export_hash <> $2
            EXCEPT
            SELECT content FROM versions WHERE NOT is_replaced
        )
        SELECT (SELECT count(*) FROM removed), (SELECT count(*) FROM changed)',
        view_name, loaded.time_column, loaded.amount, usage_column, line_columns)
    INTO removed, changed USING account, new_export, choices, first_time::date, last_time::date;
END
$$;

-- An export that both accounts have is kept once, with its more recent date.
CREATE FUNCTION snowcost_internal.move_billing_lines(from_account integer, to_account integer) RETURNS void
BEGIN ATOMIC
    WITH taken AS (
        DELETE FROM snowcost_internal.billing_lines WHERE account_id IN (from_account, to_account) RETURNING *
    )
    INSERT INTO snowcost_internal.billing_lines
    SELECT DISTINCT to_account, view, export_hash, max(exported_at) OVER export, range_agg(span) OVER export,
           service, service_level, traits, days, usages, amounts
    FROM taken WINDOW export AS (PARTITION BY view, export_hash);
END;

CREATE FUNCTION snowcost_internal.forget_billing_days(account integer, period daterange) RETURNS void
BEGIN ATOMIC
    UPDATE snowcost_internal.billing_lines
    SET span = span - datemultirange(period),
        (days, usages, amounts) = (SELECT coalesce(array_agg(day), '{}'), coalesce(array_agg(usage), '{}'),
                                          coalesce(array_agg(amount), '{}')
                                   FROM unnest(days, usages, amounts) AS row(day, usage, amount) WHERE NOT day <@ period)
    WHERE account_id = account AND span && period;
    DELETE FROM snowcost_internal.billing_lines WHERE account_id = account AND days = '{}';
    DELETE FROM snowcost_internal.billing_doubts WHERE account_id = account AND usage_date <@ period;
END;
