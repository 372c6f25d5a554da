-- How far the loaded data can speak for a period.

CREATE FUNCTION snowcost_internal.is_metered(account_ids integer[], since date, until date) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN EXISTS (SELECT FROM snowcost_internal.day_lines
                   WHERE account_id = ANY (account_ids) AND usage_date >= since AND usage_date < until
                     AND service = 'WAREHOUSE_METERING' AND hourly_credits > 0);
END
$$;

-- The days on which a query ran that no meter covers. Run time with no credits is an unknown cost there, not a zero.
CREATE VIEW snowcost_internal.days_lacking_meter AS
SELECT account_id, usage_date, cloud_services_rate IS NULL AS has_no_meter
FROM snowcost_internal.ledger_days WHERE pending_queries + unmetered_queries > 0;

-- The days that the exports of queries have left out.
CREATE VIEW snowcost_internal.unloaded_days AS
TABLE snowcost_internal.missing_days UNION ALL TABLE snowcost_internal.days_lacking_queries;

-- Queries on a warehouse that has no metering would otherwise pass for free.
CREATE FUNCTION snowcost_internal.warn_if_unmetered(account_ids integer[], since date, until date) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    missing record;
BEGIN
    SELECT count(DISTINCT usage_date) AS days, min(usage_date) AS first, max(usage_date) AS last INTO missing
    FROM snowcost_internal.unmetered_days
    WHERE account_id = ANY (account_ids) AND usage_date >= since AND usage_date < until;
    IF missing.days > 0 THEN
        RAISE WARNING 'warehouse metering is missing for %',
            snowcost_internal.describe_days(missing.days, missing.first, missing.last)
            USING DETAIL = 'The cost of queries that ran then is unknown.', HINT = 'Load WAREHOUSE_METERING_HISTORY.';
    END IF;
END
$$;

-- A day comes to its billed amounts, and so is too low while only some of its compute is posted.
CREATE FUNCTION snowcost_internal.warn_if_partly_billed(account_ids integer[], since date, until date) RETURNS void
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    short record;
BEGIN
    SELECT count(DISTINCT usage_date) AS days, min(usage_date) AS first, max(usage_date) AS last INTO short
    FROM snowcost_internal.settling_days AS day
    WHERE account_id = ANY (account_ids) AND usage_date >= since AND usage_date < until
      AND (SELECT sum(usage) + 0.01 FROM snowcost_internal.usage_in_currency_daily
           WHERE (account_id, usage_date) = (day.account_id, day.usage_date)
             AND snowcost_internal.billing_service(service_type, usage_type, billing_type) = 'WAREHOUSE_METERING')
        < (SELECT sum(hourly_credits) * 0.99 FROM snowcost_internal.day_lines
           WHERE (account_id, usage_date) = (day.account_id, day.usage_date) AND service = 'WAREHOUSE_METERING');
    IF short.days > 0 THEN
        RAISE WARNING 'only part of the metered credits is billed for %',
            snowcost_internal.describe_days(short.days, short.first, short.last)
            USING DETAIL = 'The rest is taken off as a billing_difference, so the total is too low.',
                  HINT = 'Billed amounts take three days to settle. Load USAGE_IN_CURRENCY_DAILY again.';
    END IF;
END
$$;

CREATE FUNCTION snowcost_internal.hour_of(day date, instant timestamptz) RETURNS integer
IMMUTABLE PARALLEL SAFE
RETURN trunc(date_part('epoch', instant - snowcost_internal.midnight(day)) / 3600)::integer;

-- The hours of a day, 0 to 23, for which both queries and their metering are loaded.
CREATE FUNCTION snowcost_internal.busy_hours(account integer, day date) RETURNS TABLE (hour integer, credits float8)
STABLE PARALLEL SAFE ROWS 24
BEGIN ATOMIC
    SELECT snowcost_internal.hour_of(day, hour_start), sum(used)
    FROM (SELECT hour_start, sum(metered_credits) AS used FROM snowcost_internal.warehouse_hours
          WHERE account_id = account AND usage_date = day AND busy_credits > 0 GROUP BY hour_start) AS hours
    GROUP BY 1;
END;

-- The first and last hour of a day that are known to be loaded. Unless metering is missing,
-- a query that used no warehouse shows that too.
CREATE FUNCTION snowcost_internal.loaded_hours(account integer, day date, OUT first integer, OUT last integer)
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    SELECT min(hour), max(hour) INTO first, last FROM snowcost_internal.busy_hours(account, day);
    IF (first, last) IS DISTINCT FROM (0, 23)
       AND NOT EXISTS (SELECT FROM snowcost_internal.days_lacking_meter WHERE (account_id, usage_date) = (account, day)) THEN
        SELECT least(first, snowcost_internal.hour_of(day, min(start))), greatest(last, snowcost_internal.hour_of(day, max(start)))
        INTO first, last
        FROM (SELECT unnest(latest_starts) FROM snowcost_internal.pattern_rollups WHERE (account_id, usage_date) = (account, day)
              UNION ALL
              SELECT first_start FROM snowcost_internal.query_spans
              WHERE account_id = account AND snowcost_internal.utc_day(first_start) = day) AS starts (start);
    END IF;
END
$$;

-- Whether a day without queries, between two that have some, was a day off rather than left out of the exports.
-- If nothing at all is known of it, it was one unless the account works on that weekday, or around the clock.
CREATE FUNCTION snowcost_internal.is_day_off(account integer, day date, busy_before date, busy_after date) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF EXISTS (SELECT FROM snowcost_internal.day_lines
               WHERE (account_id, usage_date) = (account, day) AND line = 'no_queries' AND causal_credits > 0) THEN
        RETURN false;
    END IF;
    RETURN NOT ((EXISTS (SELECT FROM snowcost_internal.ledger_days
                         WHERE account_id = account AND usage_date IN (day - 7, day + 7) AND queries > 0)
                 OR EXISTS (SELECT FROM unnest(ARRAY[busy_before - 1, busy_before, busy_after, busy_after + 1]) AS near
                            WHERE (SELECT count(*) = 24 FROM snowcost_internal.busy_hours(account, near))))
                AND EXISTS (SELECT FROM snowcost_internal.missing_days WHERE account_id = account AND usage_date = day));
END
$$;

-- The days that say what queries cost. A day whose queries all lack a meter does not, nor one with
-- metering and no queries loaded. Up to six days off between days with queries do.
CREATE FUNCTION snowcost_internal.covered_days(account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, usage_date date)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT id, day
    FROM (SELECT days.account_id AS id, days.usage_date AS busy_day, pending_queries + unmetered_queries > 0 AS lacks_meter,
                 lead(days.usage_date) OVER (PARTITION BY days.account_id ORDER BY days.usage_date) - days.usage_date AS gap
          FROM snowcost_internal.ledger_days AS days
          WHERE days.account_id = ANY (account_ids) AND days.usage_date >= since - 7 AND days.usage_date < until + 7
            AND queries > 0) AS busy,
         generate_series(0, CASE WHEN gap <= 7 THEN gap - 1 ELSE 0 END) AS step,
         LATERAL (SELECT busy_day + step) AS this (day)
    WHERE day >= since AND day < until AND CASE
        WHEN step > 0 THEN snowcost_internal.is_day_off(id, day, busy_day, busy_day + gap)
        WHEN lacks_meter THEN snowcost_internal.is_metered(ARRAY[id], day, day + 1)
        ELSE true END;
END;

-- The covered days, each with the hours that are known to be loaded. An export may have been cut
-- anywhere before the first query of a run of days, and anywhere after the last.
CREATE FUNCTION snowcost_internal.covered_hours(account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, usage_date date, first_hour integer, last_hour integer)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT id, day,
           coalesce(CASE WHEN opens THEN (snowcost_internal.loaded_hours(id, day)).first END, 0),
           coalesce(CASE WHEN closes THEN (snowcost_internal.loaded_hours(id, day)).last END, 23)
    FROM (SELECT id, day, lag(day) OVER in_order IS DISTINCT FROM day - 1 AS opens,
                 lead(day) OVER in_order IS DISTINCT FROM day + 1 AS closes
          FROM snowcost_internal.covered_days(account_ids, since - 1, until + 1) AS covered (id, day)
          WINDOW in_order AS (PARTITION BY id ORDER BY day)) AS days
    WHERE day >= since AND day < until;
END;

CREATE TYPE snowcost_internal.day_share AS (account_id integer, usage_date date, share float8, is_guess boolean);

-- The part of a usual day's credits that falls in some of its hours, judged by the eight nearest covered days.
-- An hour that none of them shows is guessed to be like the quietest one. It is idle if all they show is a few queries
-- in one hour, or the same hours again and again: exports are hardly cut alike twice.
CREATE FUNCTION snowcost_internal.usual_share(account integer, day date, first integer, last integer)
RETURNS snowcost_internal.day_share
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    is_crowded boolean := (SELECT queries >= 10 FROM snowcost_internal.ledger_days WHERE (account_id, usage_date) = (account, day));
    part snowcost_internal.day_share;
BEGIN
    SELECT account, day,
           coalesce(sum(credits) FILTER (WHERE hour BETWEEN first AND last)
                    / nullif(sum(credits) + CASE WHEN min(days) = 1 AND (count(*) > 1 OR is_crowded)
                                                 THEN (24 - count(*)) * min(credits) ELSE 0 END, 0), 1),
           count(*) < 24 AND sum(credits) > 0
    INTO part
    FROM (SELECT hour, sum(credits) / sum(days) AS credits, sum(days) AS days
          FROM (SELECT * FROM snowcost_internal.covered_hours(ARRAY[account], day - 60, day + 61)
                ORDER BY abs(usage_date - day), usage_date LIMIT 8) AS near,
               LATERAL (SELECT hour, credits, 0 FROM snowcost_internal.busy_hours(account, usage_date)
                        UNION ALL
                        SELECT generate_series(first_hour, last_hour), 0, 1) AS hours (hour, credits, days)
          GROUP BY hour HAVING sum(days) > 0) AS usual;
    RETURN part;
END
$$;

-- How much of a day each covered day stands for: the divisor of a daily rate.
CREATE FUNCTION snowcost_internal.covered_shares(account_ids integer[], since date, until date)
RETURNS snowcost_internal.day_share[]
LANGUAGE plpgsql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN ARRAY(SELECT CASE WHEN last - first < 23 THEN snowcost_internal.usual_share(id, day, first, last)
                             ELSE (id, day, 1, false)::snowcost_internal.day_share END
                 FROM (SELECT * FROM snowcost_internal.covered_hours(account_ids, since, until) OFFSET 0)
                      AS covered (id, day, first, last));
END
$$;
