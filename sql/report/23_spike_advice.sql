-- Days on which a warehouse used over twice its median for that weekday in the six weeks before and after. The excess
-- must also dwarf the warehouse's ordinary swings, and matter to the account.
-- A day with no row counts as 0 if the warehouse existed and the account was metered.
CREATE FUNCTION snowcost_internal.spikes(account integer, since date, until date)
RETURNS TABLE (warehouse text, usage_date date, credits float8, usual float8, busiest_usual float8)
STABLE PARALLEL SAFE
BEGIN ATOMIC
    WITH metered AS (
        SELECT snowcost_internal.warehouse_key(warehouse_name, warehouse_id) AS key, days.usage_date AS day, sum(metered_credits) AS used
        FROM snowcost_internal.warehouse_days AS days
        WHERE account_id = account AND days.usage_date >= since - 42 AND days.usage_date < until + 42 AND metered_credits > 0
        GROUP BY 1, 2
    ), totals AS (
        SELECT day, sum(used) AS total FROM metered GROUP BY day
    ), least_excess (amount) AS (
        SELECT greatest(5, 0.1 * percentile_cont(0.5) WITHIN GROUP (ORDER BY total)) FROM totals
    ), candidates AS (
        SELECT key, min(day) AS first FROM metered GROUP BY key HAVING max(used) > (TABLE least_excess)
    ), compared AS (
        SELECT key, day, used,
               array_agg(used) OVER (PARTITION BY key, extract(isodow FROM day) ORDER BY day
                                     RANGE BETWEEN interval '42 days' PRECEDING AND interval '42 days' FOLLOWING
                                     EXCLUDE CURRENT ROW) AS others
        FROM (SELECT key, day, coalesce(used, 0) AS used
              FROM (SELECT key, day FROM candidates JOIN totals ON day >= first) AS every_day
              FULL JOIN (SELECT * FROM metered WHERE key IN (SELECT key FROM candidates) IS TRUE) AS known USING (key, day)) AS filled
    ), expected AS (
        SELECT key, day, used, (SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY other) FROM unnest(others) AS other) AS median
        FROM compared WHERE cardinality(others) >= 3 OFFSET 0
    ), noise AS (
        SELECT key, percentile_cont(0.9) WITHIN GROUP (ORDER BY abs(used - median)) AS swing, max(median) AS busiest
        FROM expected GROUP BY key
    )
    SELECT key, day, used, median, busiest
    FROM expected JOIN noise USING (key)
    WHERE day >= since AND day < until AND used - median > greatest(median, 4 * swing, (TABLE least_excess));
END;

-- One row for a warehouse, about its largest spike. That money is spent, so there is no monthly saving.
-- A monitor has one quota for every weekday, so it must clear the busiest.
CREATE FUNCTION snowcost_internal.spike_advice(scope snowcost_internal.advice_scope) RETURNS SETOF snowcost_internal.advice
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT 'spend_spike', warehouse, NULL::bigint,
           format('Look into the spike of %s', snowcost_internal.show_day(usage_date)), NULL::float8, 'high',
           format('It used %s credits, against %s on a usual %s%s.%s%s', snowcost_internal.show_amount(credits::numeric, NULL),
                  snowcost_internal.show_amount(usual::numeric, NULL), to_char(usage_date::timestamp, 'FMDay'),
                  (SELECT ': ' || snowcost_internal.show_amount((credits - usual)::numeric * price, currency) || ' more'
                   FROM snowcost_internal.price((scope).account_id, usage_date, 'WAREHOUSE_METERING')),
                  (SELECT format(' Its largest user that day was %s, with %s credits.', user_name,
                                 snowcost_internal.show_amount(sum(compute_credits)::numeric, NULL))
                   FROM snowcost_internal.daily_workloads AS day JOIN snowcost_internal.workloads USING (workload_id)
                   WHERE (account_id, day.usage_date) = ((scope).account_id, spike.usage_date) AND warehouse_name = warehouse
                     AND user_name IS NOT NULL
                   GROUP BY user_name ORDER BY sum(compute_credits) DESC, user_name COLLATE "C" LIMIT 1),
                  ' It spiked on ' || snowcost_internal.say_count(nullif(days - 1, 0), 'other day') || ' too.'),
           'It may have been meant. The monitor takes ACCOUNTADMIN, and only warns administrators who have switched on '
           'notifications. It replaces any that the warehouse has, with the limit that one sets.',
           'CREATE RESOURCE MONITOR ' || monitor || E'\n  WITH CREDIT_QUOTA = '
           || ceil(greatest((credits + usual) / 2, 1.25 * busiest_usual))::bigint
           || E' FREQUENCY = DAILY\n  START_TIMESTAMP = IMMEDIATELY\n  TRIGGERS ON 100 PERCENT DO NOTIFY;\nALTER WAREHOUSE '
           || snowcost_internal.quote_warehouse(scope, warehouse) || ' SET RESOURCE_MONITOR = ' || monitor || ';'
    FROM (SELECT DISTINCT ON (warehouse) *, count(*) OVER (PARTITION BY warehouse) AS days
          FROM snowcost_internal.spikes((scope).account_id, (scope).since, (scope).until)
          ORDER BY warehouse, credits - usual DESC, usage_date) AS spike,
         snowcost_internal.quote_name(warehouse || '_DAILY') AS monitor;
END;
