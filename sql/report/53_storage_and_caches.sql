CREATE FUNCTION snowcost_internal.storage_section(page snowcost_internal.page) RETURNS text
STABLE
BEGIN ATOMIC
    WITH databases AS MATERIALIZED (
        SELECT *, row_number() OVER (ORDER BY total_bytes DESC, account COLLATE "C", database_name COLLATE "C") AS place
        FROM snowcost.storage_by_database WHERE account = ANY (snowcost_internal.page_accounts(page)) AND total_bytes > 0
    ), stages AS (
        SELECT series, stage, sum(bytes) AS bytes, sum(total_bytes) AS total
        FROM databases, unnest('{Active,Time Travel,Fail-safe,Kept for clones}'::text[],
                               ARRAY[active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes])
             WITH ORDINALITY AS stage (stage, bytes, series)
        GROUP BY series, stage
    )
    SELECT snowcost_internal.section('storage', 'Storage by lifecycle stage',
        format('%s of active data was billed as %s on %s.', snowcost_internal.storage_size(sum(active_bytes)),
               snowcost_internal.storage_size(sum(total_bytes)), snowcost_internal.show_period(min(snapshot_date), max(snapshot_date) + 1)),
        snowcost_internal.html_table('{Stage,Size,Share}', ARRAY(
            SELECT (stage, NULL, array_fill(0::numeric, ARRAY[series::integer - 1]) || bytes,
                    ARRAY[snowcost_internal.storage_size(bytes), snowcost_internal.show_percent(bytes, total)],
                    NULL)::snowcost_internal.table_row
            FROM stages ORDER BY series))
        || snowcost_internal.html_table('{Largest databases,Size,A month}', ARRAY(
            SELECT (coalesce(database_name, '(unknown)'), CASE WHEN cardinality((page).account_ids) > 1 THEN account END,
                    ARRAY[active_bytes, time_travel_bytes, failsafe_bytes, retained_for_clone_bytes],
                    ARRAY[snowcost_internal.storage_size(total_bytes), snowcost_internal.page_amount(page, monthly_cost, currency)],
                    NULL)::snowcost_internal.table_row
            FROM databases WHERE place <= 5 ORDER BY place)),
        'Load TABLE_STORAGE_METRICS to see what Time Travel, Fail-safe and clones cost.')
    FROM databases;
END;

-- The totals of top_missed_reuse, without the time that it takes to rank the patterns.
CREATE FUNCTION snowcost_internal.repeats_by_cause(page snowcost_internal.page)
RETURNS TABLE (cause text, runs numeric, credits numeric, cost numeric)
STABLE
BEGIN ATOMIC
    SELECT cause, runs, credits, credits * price
    FROM (SELECT account_id, usage_date, cause_id, sum(runs) AS runs, sum(credits)::numeric AS credits
          FROM snowcost_internal.missed_reuse
          WHERE account_id = ANY ((page).account_ids) AND usage_date >= (page).since AND usage_date < (page).until
          GROUP BY 1, 2, 3) AS days
    JOIN snowcost_internal.day_prices('WAREHOUSE_METERING', (page).since, (page).until) USING (account_id, usage_date)
    JOIN snowcost_internal.reuse_causes USING (cause_id);
END;

CREATE FUNCTION snowcost_internal.caches_section(page snowcost_internal.page) RETURNS text
STABLE
BEGIN ATOMIC
    SELECT snowcost_internal.section('caches', 'Caches', 'Snowflake does not record result cache hits, so they are inferred.',
        snowcost_internal.html_table('{Answered by,Queries,Share}', ARRAY(
            SELECT (source, NULL, ARRAY[part], ARRAY[snowcost_internal.show_number(part), snowcost_internal.show_percent(part, queries)],
                    NULL)::snowcost_internal.table_row
            FROM (VALUES ('A warehouse', ran), ('The result cache', reused), ('Metadata alone', metadata)) AS served (source, part)
            WHERE queries > 0))
        || concat(
            coalesce(snowcost_internal.html_table('{Warehouse cache,Scanned,From cache}', ARRAY(
                SELECT (state, NULL, ARRAY[part / whole, 0, 0, 0, 0, 1 - part / whole],
                        ARRAY[snowcost_internal.storage_size(whole), snowcost_internal.show_percent(part, whole)],
                        NULL)::snowcost_internal.table_row
                FROM (VALUES ('Already up', cached - resumed_cached, scanned - resumed), ('Just resumed', resumed_cached, resumed))
                    AS rates (state, part, whole)
                WHERE whole > 0)),
                snowcost_internal.note('The warehouse cache needs BYTES_SCANNED and PERCENTAGE_SCANNED_FROM_CACHE in QUERY_HISTORY.')),
            snowcost_internal.html_table(ARRAY['Ran again within 24 hours', 'Runs', snowcost_internal.unit(page)], ARRAY(
                SELECT (CASE cause WHEN 'identical_text' THEN 'With the same text'
                           WHEN 'case_or_comments' THEN 'With other case or comments'
                           WHEN 'non_reusable_function' THEN 'With a function that prevents reuse' ELSE 'With other values' END,
                        NULL, NULL, ARRAY[snowcost_internal.show_number(sum(runs)), snowcost_internal.page_amount(
                            page, sum(snowcost_internal.amount(page, credits, cost)), (page).currency)], NULL)::snowcost_internal.table_row
                FROM snowcost_internal.repeats_by_cause(page)
                GROUP BY cause ORDER BY sum(credits) DESC, cause))
            || snowcost_internal.note('This is what those runs were charged, not what reuse would save.')),
        'Load QUERY_HISTORY to see how often the caches answer.')
    FROM (SELECT sum(warehouse_queries + result_cache_queries + metadata_queries),
                 sum(warehouse_queries), sum(result_cache_queries), sum(metadata_queries),
                 round(sum(warm_bytes + resumed_bytes)::numeric), round(sum(warm_cached_bytes + resumed_cached_bytes)::numeric),
                 round(sum(resumed_bytes)::numeric), round(sum(resumed_cached_bytes)::numeric)
          FROM snowcost_internal.warehouse_days
          WHERE account_id = ANY ((page).account_ids) AND usage_date >= (page).since AND usage_date < (page).until
         ) AS used (queries, ran, reused, metadata, scanned, cached, resumed, resumed_cached);
END;
