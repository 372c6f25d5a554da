-- What the rules for compute find, in credits a month. Auto-suspend saves idle time, failures and missed
-- reuse count busy time alone, and a job's removal is counted on top of the auto-suspend: so they add up.
CREATE TYPE snowcost_internal.advice AS (
    kind text, subject text, fingerprint bigint, action text, monthly_credits float8,
    confidence text, evidence text, trade_off text, statement text
);

-- One account's period, of which its queries cover so many days, up to last_day. The price is that day's.
-- The length is the divisor of a daily rate: in it, a day that an export cut short counts in part.
-- A saving below least_credits a month is not worth a row.
CREATE TYPE snowcost_internal.advice_scope AS (
    account_id integer, since date, until date, days integer, length float8, last_day date, least_credits float8,
    price numeric, currency text
);

CREATE FUNCTION snowcost_internal.per_month(amount float8, days float8) RETURNS float8
IMMUTABLE PARALLEL SAFE
RETURN amount * 30 / nullif(days, 0);

-- A pattern or a warehouse is only worth a row while it still runs.
CREATE FUNCTION snowcost_internal.is_recent(day date, scope snowcost_internal.advice_scope) RETURNS boolean
IMMUTABLE PARALLEL SAFE
RETURN day > (scope).last_day - 7;

-- Queries that came without their text, and without a hash to tell them apart, share a pattern but are not one job.
CREATE FUNCTION snowcost_internal.is_one_statement(pattern text) RETURNS boolean
IMMUTABLE PARALLEL SAFE
RETURN pattern NOT IN ('<no text>', '<redacted>');

-- Credits as the evidence gives them: in money once there is a price.
CREATE FUNCTION snowcost_internal.say_worth(credits float8, scope snowcost_internal.advice_scope) RETURNS text
STABLE PARALLEL SAFE
RETURN snowcost_internal.say_amount(credits::numeric * coalesce((scope).price, 1), (scope).currency);

-- A Snowflake string, in which a backslash escapes.
CREATE FUNCTION snowcost_internal.quote_string(string text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN '''' || replace(replace(string, E'\\', E'\\\\'), '''', '''''') || '''';

-- NULL for a warehouse that is known only by its id, which a statement would mistake for a name.
CREATE FUNCTION snowcost_internal.quote_warehouse(scope snowcost_internal.advice_scope, key text) RETURNS text
STABLE PARALLEL SAFE
RETURN (SELECT snowcost_internal.quote_name(warehouse_name) FROM snowcost_internal.warehouse_days
        WHERE account_id = (scope).account_id AND usage_date >= (scope).since AND usage_date < (scope).until
          AND warehouse_name = key LIMIT 1);

-- A pattern's last run on a day, and the statement that shows who sent it.
CREATE FUNCTION snowcost_internal.last_run(account integer, day date, fingerprint bigint)
RETURNS TABLE (warehouse_name text, statement text)
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT (snowcost_internal.rollup_entries(fingerprints, ARRAY[fingerprint], latest_warehouse_names))[1],
           E'SELECT user_name, query_tag, query_text, error_message\nFROM snowflake.account_usage.query_history\nWHERE query_id = '
           || snowcost_internal.quote_string((snowcost_internal.rollup_entries(fingerprints, ARRAY[fingerprint], latest_query_ids))[1])
           || ';'
    FROM snowcost_internal.pattern_rollups WHERE account_id = account AND usage_date = day;
END;
