-- Each costed day's prices of compute, cloud services and acceleration:
-- a row per currency, in which a service in another currency is NULL.
-- Unpriced services have the NULL currency and the price 0. With only_used, cloud services and
-- acceleration are also NULL on days when no query was charged for them.
CREATE FUNCTION snowcost_internal.rollup_prices(account_ids integer[], since date, until date, only_used boolean DEFAULT false)
RETURNS TABLE (account_id integer, usage_date date, currency text, prices float8[])
STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT list.account_id, list.usage_date, list.currency,
           ARRAY[max(coalesce(price, 0)) FILTER (WHERE service = 'WAREHOUSE_METERING'),
                 max(coalesce(price, 0)) FILTER (WHERE service = 'CLOUD_SERVICES'),
                 max(coalesce(price, 0)) FILTER (WHERE service = 'QUERY_ACCELERATION')]::float8[]
    FROM (SELECT array_agg(costed.account_id) AS ids, array_agg(costed.usage_date) AS days, array_agg(name) AS services
          FROM snowcost_internal.ledger_days AS costed,
               unnest('{WAREHOUSE_METERING,CLOUD_SERVICES,QUERY_ACCELERATION}'::text[]) AS name
          WHERE costed.account_id = ANY (account_ids) AND costed.usage_date >= since AND costed.usage_date < until
            AND (name = 'WAREHOUSE_METERING' OR NOT only_used OR (costed.account_id, costed.usage_date, name) IN (
                SELECT lines.account_id, lines.usage_date, lines.service FROM snowcost_internal.day_lines AS lines
                WHERE lines.account_id = ANY (account_ids) AND lines.usage_date >= since AND lines.usage_date < until
                  AND lines.service <> 'WAREHOUSE_METERING' AND line = 'queries' AND hourly_credits <> 0))) AS wanted,
         snowcost_internal.price_list(ids, days, services) AS list
    GROUP BY 1, 2, 3;
END;

CREATE FUNCTION snowcost_internal.round_float(value float8, digits integer) RETURNS numeric
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- value::numeric, several times faster.
CREATE FUNCTION snowcost_internal.float_as_numeric(value float8) RETURNS numeric
AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

-- How reports give their sums. Without a currency there is no price, and the cost is unknown.
CREATE FUNCTION snowcost_internal.as_credits(credits float8) RETURNS numeric
IMMUTABLE PARALLEL SAFE
RETURN snowcost_internal.round_float(credits, 9);

CREATE FUNCTION snowcost_internal.as_money(cost float8, currency text) RETURNS numeric
IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN currency IS NOT NULL THEN snowcost_internal.round_float(cost, 6) END;

CREATE FUNCTION snowcost_internal.pattern_text(fingerprint bigint) RETURNS TABLE (pattern text)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT coalesce((SELECT patterns.pattern FROM snowcost_internal.patterns
                     WHERE patterns.fingerprint = pattern_text.fingerprint), '(pattern ' || fingerprint || ')');
END;

CREATE FUNCTION snowcost_internal.pattern_name(fingerprint bigint) RETURNS text
STABLE STRICT PARALLEL SAFE
RETURN (SELECT pattern FROM snowcost_internal.pattern_text(fingerprint));
