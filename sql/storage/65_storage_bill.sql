-- A month's lines. The projection repeats the first known day back to the 1st, and the last one to the end.
CREATE FUNCTION snowcost_internal.storage_month(account integer, month date, first_day date, last_day date)
RETURNS TABLE (line text, database_name text, average_tb numeric, cost numeric, projected_cost numeric, currency text,
               days integer, estimated_days integer, status text)
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp SET jit = off AS $$
#variable_conflict use_column
DECLARE
    length integer := snowcost_internal.days_in_month(month);
    month_end date := month + length - 1;
BEGIN
    RETURN QUERY
    WITH sizes AS MATERIALIZED (
        SELECT day, lines.*
        FROM snowcost_internal.each_day(greatest(month, first_day), least(month_end, last_day)) AS day,
             snowcost_internal.storage_lines(account, day) AS lines
    ), lines AS MATERIALIZED (
        SELECT sizes.*, price, currency
        FROM sizes FULL JOIN (
            SELECT usage_date AS day, service, price, currency
            FROM (SELECT array_agg(account) AS ids, array_agg(day) AS days, array_agg(service) AS services
                  FROM (SELECT DISTINCT day, service FROM sizes WHERE snowcost_internal.is_storage_service(service)) AS used) AS wanted,
                 snowcost_internal.price_list(ids, days, services)) AS quotes USING (day, service)
    ), known AS (
        SELECT min(day) AS first, max(day) AS last, count(DISTINCT day)::integer AS days,
               count(DISTINCT day) FILTER (WHERE is_estimated)::integer AS estimated_days
        FROM lines
    )
    SELECT line, database_name, trim_scale(round(sum(bytes) / days / snowcost_internal.bytes_per_tb(), 12)),
           round(sum(bytes * price) / length / snowcost_internal.bytes_per_tb(), 8),
           round(sum(bytes * price * (1 + CASE WHEN day = first THEN first - month ELSE 0 END
                                        + CASE WHEN day = last THEN month_end - last ELSE 0 END))
                 / length / snowcost_internal.bytes_per_tb(), 8),
           currency, days, estimated_days,
           CASE WHEN last_day < month_end THEN 'in_progress' WHEN days < length THEN 'partial'
                WHEN estimated_days > 0 THEN 'estimated' ELSE 'complete' END
    FROM lines, known
    GROUP BY line, database_name, currency, first, last, days, estimated_days
    HAVING bool_or(bytes <> 0);
END
$$;

CREATE VIEW snowcost.storage_bill AS
SELECT account, month, lines.*
FROM snowcost_internal.storage_spans(),
     LATERAL (SELECT account FROM snowcost_internal.accounts WHERE account_id = storage_spans.account_id) AS named,
     snowcost_internal.each_day(date_trunc('month', first_day::timestamp)::date, last_day, '1 month') AS month,
     snowcost_internal.storage_month(account_id, month, first_day, last_day) AS lines;
COMMENT ON VIEW snowcost.storage_bill IS
    'each month''s average bytes and their cost by database, with Fail-safe, stages and the remainder apart';

