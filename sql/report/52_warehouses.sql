-- idle includes what never suspends; unexplained was metered with no query loaded.
CREATE TYPE snowcost_internal.warehouse_total AS (
    account_id integer, account text, key text, size text, auto_suspend integer, queries numeric,
    metered numeric, busy numeric, idle numeric, unexplained numeric, amount numeric
);

-- Largest first. Days are added in order, so that no digit depends on the plan.
-- Prices have no statistics, and only a hash joins them in linear time whatever is estimated.
CREATE FUNCTION snowcost_internal.warehouse_totals(page snowcost_internal.page) RETURNS snowcost_internal.warehouse_total[]
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
SET enable_nestloop = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN ARRAY(
        SELECT (account_id, account, key, sizes[cardinality(sizes)], settings[cardinality(settings)], queries,
                metered, busy, idle, unexplained, amount)::snowcost_internal.warehouse_total
        FROM (SELECT account_id, key, array_agg(warehouse_size) FILTER (WHERE warehouse_size IS NOT NULL) AS sizes,
                     array_agg(auto_suspend) FILTER (WHERE is_known) AS settings, sum(warehouse_queries) AS queries,
                     sum(metered_credits)::numeric AS metered, sum(busy_credits)::numeric AS busy,
                     sum(idle_credits + always_on_credits)::numeric AS idle, sum(no_queries_credits)::numeric AS unexplained,
                     sum(metered_credits * price)::numeric AS cost
              FROM (SELECT account_id, snowcost_internal.warehouse_key(warehouse_name, warehouse_id) COLLATE "C" AS key,
                           warehouse_size, auto_suspend, warehouse_queries, metered_credits, busy_credits, idle_credits,
                           always_on_credits, no_queries_credits, price,
                           activity IS NOT NULL AND metered_credits IS NOT NULL AND auto_suspend_origin <> 'guessed' AS is_known
                    FROM snowcost_internal.warehouse_days
                    JOIN (SELECT account_id, usage_date, price::float8
                          FROM snowcost_internal.day_prices('WAREHOUSE_METERING', page.since, page.until) OFFSET 0) AS prices
                        USING (account_id, usage_date)
                    WHERE account_id = ANY (page.account_ids) AND usage_date >= page.since AND usage_date < page.until
                      AND (metered_credits > 0 OR warehouse_queries > 0)
                    ORDER BY 1, 2, usage_date, warehouse_id) AS days
              GROUP BY account_id, key) AS totals
        JOIN snowcost_internal.accounts USING (account_id), snowcost_internal.amount(page, metered, cost) AS amount
        WHERE metered > 0
        ORDER BY amount DESC, account_id, key);
END
$$;

CREATE FUNCTION snowcost_internal.suspend_chart(page snowcost_internal.page, curve snowcost_internal.warehouse_replay[]) RETURNS text
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT snowcost_internal.column_chart(
        snowcost_internal.unit(page) || ', replayed under each auto-suspend',
        array_fill(NULL::text, '{5}') || ARRAY['Other settings', 'Present setting' || CASE WHEN min(auto_suspend_origin) IN ('inferred', 'guessed')
                                                                                THEN ', ' || min(auto_suspend_origin) ELSE '' END],
        array_agg((ordinality, CASE auto_suspend WHEN current_auto_suspend THEN 7 ELSE 6 END, amount)::snowcost_internal.mark),
        array_agg(snowcost_internal.show_auto_suspend(auto_suspend) ORDER BY ordinality),
        array_agg(snowcost_internal.say_amount(amount, (page).currency) || ', ' || snowcost_internal.say_count(resumes, 'resume')
                  ORDER BY ordinality),
        (page).currency)
    FROM unnest(curve) WITH ORDINALITY, snowcost_internal.amount(page, credits::numeric, cost) AS amount;
END;

CREATE FUNCTION snowcost_internal.warehouses_section(page snowcost_internal.page, totals snowcost_internal.warehouse_total[],
                                                     curves snowcost_internal.warehouse_replay[])
RETURNS text
LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    unfolded CONSTANT integer := 8;
    drawn CONSTANT integer := 100;
    series CONSTANT text[] := '{Busy,Idle,NULL,NULL,NULL,No query}';
    weekdays text[] := ARRAY(SELECT CASE hour % 24 WHEN 0 THEN '' WHEN 12 THEN ('{Mon,Tue,Wed,Thu,Fri,Sat,Sun}'::text[])[hour / 24 + 1] END
                             FROM generate_series(0, 167) AS hour);
    monday CONSTANT float8 := date_part('epoch', date_trunc('week', page.since::timestamp));
    articles text[];
BEGIN
    WITH weeks AS (
        -- How often each weekday occurs between an account's first and last metered days.
        SELECT account_id, array_agg((SELECT count(*) FROM generate_series(0, last - first) AS step
                                      WHERE extract(isodow FROM first + step) = weekday) ORDER BY weekday) AS occurrences
        FROM (SELECT account_id, min(usage_date) AS first, max(usage_date) AS last FROM snowcost_internal.warehouse_days
              WHERE account_id = ANY (page.account_ids) AND usage_date >= page.since AND usage_date < page.until AND metered_credits > 0
              GROUP BY account_id) AS metered, generate_series(1, 7) AS weekday
        GROUP BY account_id
    ), hours AS (
        SELECT account_id, key, array_agg((hour + 1, part.series, credits / occurrences[hour / 24 + 1])::snowcost_internal.mark) AS marks
        FROM (SELECT account_id, snowcost_internal.warehouse_key(warehouse_name, warehouse_id) AS key,
                     floor((date_part('epoch', hour_start) - monday) / 3600)::integer % 168 AS hour,
                     sum(busy_credits) AS busy, sum(idle_credits) AS idle,
                     sum(metered_credits) FILTER (WHERE busy_credits + idle_credits = 0) AS unexplained
              FROM snowcost_internal.warehouse_hours
              WHERE account_id = ANY (page.account_ids) AND usage_date >= page.since AND usage_date < page.until
                AND (account_id, snowcost_internal.warehouse_key(warehouse_name, warehouse_id))
                    IN (SELECT account_id, key FROM unnest(totals[:drawn])) IS TRUE
              GROUP BY 1, 2, 3) AS summed
        JOIN weeks USING (account_id), LATERAL (VALUES (1, busy), (2, idle), (6, unexplained)) AS part (series, credits)
        WHERE credits > 0
        GROUP BY account_id, key
    ), replayed AS (
        SELECT account_id, warehouse_name AS key, array_agg(replay ORDER BY nullif(auto_suspend, 0)) AS curve
        FROM unnest(curves) AS replay GROUP BY 1, 2
    )
    SELECT array_agg(snowcost_internal.box('article', NULL, concat(
               snowcost_internal.element('h3', NULL,
                   key || CASE WHEN cardinality(page.account_ids) > 1 THEN ' in ' || account ELSE '' END),
               snowcost_internal.element('p', 'lead', concat_ws(', ',
                   snowcost_internal.say_amount(amount, page.currency), snowcost_internal.show_percent(idle, busy + idle) || ' idle',
                   snowcost_internal.say_count(queries, 'query', 'queries'), size,
                   CASE auto_suspend WHEN 0 THEN 'never suspends' ELSE 'suspends after ' || snowcost_internal.show_seconds(auto_suspend) END)),
               snowcost_internal.box('div', 'split', concat(
                   snowcost_internal.column_chart('Average credits in each hour of the week, UTC', series, marks, weekdays, NULL, NULL),
                   coalesce(snowcost_internal.suspend_chart(page, curve), snowcost_internal.element('p', 'empty',
                       coalesce((curve[1]).assumptions, 'No auto-suspend curve: there are no queries to replay, or it is adaptive.'))))))
           ) ORDER BY ordinality)
    INTO articles
    FROM unnest(totals[:drawn]) WITH ORDINALITY LEFT JOIN hours USING (account_id, key) LEFT JOIN replayed USING (account_id, key);

    RETURN snowcost_internal.section('warehouses', 'Warehouses',
        'A warehouse is billed while it is up: busy while a query runs, and idle while it waits to suspend.',
        array_to_string(articles[:unfolded], E'\n') || concat(
            snowcost_internal.fold('smaller warehouse', articles[unfolded + 1:]),
            CASE WHEN cardinality(totals) > drawn THEN snowcost_internal.note(
                format('These are the largest %s of %s. The view snowcost.warehouse_usage has all.', drawn, cardinality(totals))) END),
        'Load WAREHOUSE_METERING_HISTORY and QUERY_HISTORY to see busy and idle time.');
END
$$;
