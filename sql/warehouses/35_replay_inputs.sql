-- The days on which a replay can be compared with the meter, because both queries and metering are loaded.
-- The first and the last are cut to the hours that both cover.
CREATE FUNCTION snowcost_internal.replayable_days(account_ids integer[], since date, until date)
RETURNS TABLE (account_id integer, usage_date date, starts timestamptz, ends timestamptz, price numeric, currency text)
STABLE PARALLEL SAFE ROWS 30
BEGIN ATOMIC
    WITH covered AS MATERIALIZED (
        SELECT this.account_id,
               greatest(CASE WHEN detail_since IS NULL THEN date_bin('1 hour', first_start, '2000-01-01Z') END,
                        (SELECT min(start_time) FROM snowcost_internal.warehouse_metering_history AS meter
                         WHERE meter.account_id = this.account_id)) AS first,
               least(date_bin('1 hour', last_start, '2000-01-01Z') + interval '1 hour', horizon) AS last
        FROM snowcost_internal.accounts AS this
        JOIN snowcost_internal.horizons ON horizons.account_id = this.account_id
        LEFT JOIN snowcost_internal.query_spans ON query_spans.account_id = this.account_id
        WHERE this.account_id = ANY (account_ids)
    )
    SELECT day.account_id, day.usage_date, span.starts, span.ends, prices.price, prices.currency
    FROM covered
    JOIN snowcost_internal.ledger_days AS day ON day.account_id = covered.account_id
    JOIN snowcost_internal.day_prices('WAREHOUSE_METERING', since, until) AS prices
      ON (prices.account_id, prices.usage_date) = (day.account_id, day.usage_date),
    LATERAL (SELECT greatest(snowcost_internal.midnight(day.usage_date), first),
                    least(snowcost_internal.midnight(day.usage_date + 1), last)) AS span (starts, ends)
    WHERE queries > 0 AND span.starts < span.ends
      AND EXISTS (SELECT FROM snowcost_internal.hour_rollups AS hours
                  WHERE (hours.account_id, hours.usage_date) = (day.account_id, day.usage_date));
END;

-- Each warehouse's rows of these days, as replay_warehouse takes them. They begin a day early, as that day's queries may
-- still hold it. The meter of the first and the last day is read by the hour, in rows of its own.
CREATE FUNCTION snowcost_internal.warehouses_to_replay(account integer, warehouse text, days date[], first timestamptz, last timestamptz)
RETURNS TABLE (key text, activity bytea[], dates date[], in_force integer[], metered float8[], latest integer, origin text, sized boolean)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    -- A union and not a join, whose plan would be quadratic on tables too new to have statistics.
    WITH facts AS (
        SELECT snowcost_internal.warehouse_key(warehouse_name, warehouse_id) AS key, usage_date, warehouse_id,
               CASE WHEN is_used THEN activity END AS activity, CASE WHEN is_used THEN auto_suspend END AS auto_suspend,
               auto_suspend_origin AS origin, is_used AND warehouse_size IS NOT NULL AS sized,
               is_used AND usage_date IN (SELECT unnest(days)) AS is_replayed,
               CASE WHEN usage_date NOT IN (days[1], days[cardinality(days)]) THEN metered_credits END AS credits
        FROM snowcost_internal.warehouse_days,
             LATERAL (SELECT activity IS NOT NULL AND (metered_credits > 0 OR warehouse_queries > 0)) AS used (is_used)
        WHERE account_id = account AND usage_date BETWEEN days[1] - 1 AND days[cardinality(days)]
        UNION ALL
        SELECT snowcost_internal.warehouse_key(warehouse_name, warehouse_id), usage_date, warehouse_id, NULL, NULL, NULL, false, false,
               (SELECT sum(credits) FROM unnest(hour_starts, metered_credits) AS hours (start, credits) WHERE start >= first AND start < last)
        FROM snowcost_internal.hour_rollups
        WHERE account_id = account AND usage_date IN (days[1], days[cardinality(days)])
    )
    SELECT key COLLATE "default", array_agg(activity), array_agg(usage_date), array_agg(coalesce(auto_suspend, -1)),
           array_agg(coalesce(credits, 0)),
           (array_agg(auto_suspend) FILTER (WHERE is_replayed))[count(*) FILTER (WHERE is_replayed)],
           (array_agg(origin) FILTER (WHERE is_replayed))[count(*) FILTER (WHERE is_replayed)], bool_or(sized)
    FROM (SELECT key COLLATE "C", usage_date, activity, auto_suspend, origin, sized, is_replayed, credits FROM facts
          WHERE warehouse IS NULL OR key = warehouse ORDER BY 1, 2, warehouse_id) AS ordered
    GROUP BY key;
END;
