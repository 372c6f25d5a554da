CREATE FUNCTION snowcost.load(path text, account text = NULL, timezone text = NULL, as_of date = NULL,
                              date_order text = NULL, decimal_mark text = NULL)
RETURNS TABLE (file text, view text, rows_read bigint, rows_added bigint, rows_replaced bigint, notes text)
LANGUAGE c ROWS 20 SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, MDY' SET TimeZone = 'UTC' SET jit = off
AS 'MODULE_PATHNAME', 'snowcost_load_path';
COMMENT ON FUNCTION snowcost.load(text, text, text, date, text, text) IS
    'loads the Snowflake exports in a file, folder or pattern on the server';

CREATE FUNCTION snowcost.load(large_object oid, account text = NULL, timezone text = NULL, as_of date = NULL,
                              date_order text = NULL, decimal_mark text = NULL)
RETURNS TABLE (file text, view text, rows_read bigint, rows_added bigint, rows_replaced bigint, notes text)
LANGUAGE c ROWS 1 SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, MDY' SET TimeZone = 'UTC' SET jit = off
AS 'MODULE_PATHNAME', 'snowcost_load_large_object';
COMMENT ON FUNCTION snowcost.load(oid, text, text, date, text, text) IS
    'loads a Snowflake export that was sent as a large object';

CREATE FUNCTION snowcost.load(large_objects oid[], account text = NULL, timezone text = NULL, as_of date = NULL,
                              date_order text = NULL, decimal_mark text = NULL)
RETURNS TABLE (file text, view text, rows_read bigint, rows_added bigint, rows_replaced bigint, notes text)
LANGUAGE c ROWS 20 SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, MDY' SET TimeZone = 'UTC' SET jit = off
AS 'MODULE_PATHNAME', 'snowcost_load_large_objects';
COMMENT ON FUNCTION snowcost.load(oid[], text, text, date, text, text) IS
    'loads several large objects as a folder, taking their comments as file names';

CREATE FUNCTION snowcost.load_table(source regclass, since timestamptz = NULL, account text = NULL,
                                    timezone text = NULL, as_of date = NULL,
                                    date_order text = NULL, decimal_mark text = NULL)
RETURNS TABLE (file text, view text, rows_read bigint, rows_added bigint, rows_replaced bigint, notes text)
LANGUAGE c ROWS 1 SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, MDY' SET TimeZone = 'UTC' SET jit = off
SET extra_float_digits = 1
AS 'MODULE_PATHNAME', 'snowcost_load_table';
COMMENT ON FUNCTION snowcost.load_table(regclass, timestamptz, text, text, date, text, text) IS
    'loads a copy of a Snowflake view that another tool keeps in this database';

-- A statement that removes the rows without an id that are also there with one, and returns them with
-- that id for the loader to merge. Where the name has several ids, the row is one of theirs or their sum.
CREATE FUNCTION snowcost_internal.identify_rows_statement(view_name text, account_id integer,
                                                          first_time timestamptz, last_time timestamptz)
RETURNS text STABLE
RETURN (
    SELECT format('
        WITH twins AS MATERIALIZED (
            SELECT place, id, ids
            FROM (SELECT ctid AS place, %3$I AS own_id, min(%3$I) OVER same AS id, count(%3$I) OVER same AS ids
                  FROM snowcost_internal.%1$I AS row
                  WHERE %4$s AND (%5$s)[1] IS NOT NULL
                    AND EXISTS (SELECT FROM snowcost_internal.%1$I AS row WHERE %4$s AND %3$I IS NULL)
                  WINDOW same AS (PARTITION BY %2$I, %5$s COLLATE "C")) AS named
            WHERE own_id IS NULL AND ids > 0
        ), removed AS (
            DELETE FROM snowcost_internal.%1$I AS row USING twins WHERE row.ctid = place
            RETURNING row.*, twins.id AS twin_id, twins.ids
        )
        SELECT %6$s FROM removed WHERE ids = 1',
        view, time_column, id_column,
        format('row.account_id = %s AND row.%I BETWEEN %L AND %L', account_id, time_column, first_time, last_time),
        (SELECT format('ARRAY[%s]', string_agg(format('row.%I::text', name), ', '))
         FROM string_to_table(name_columns, ' ') AS name),
        (SELECT string_agg(CASE attname WHEN id_column THEN 'twin_id' ELSE quote_ident(attname) END, ', ' ORDER BY attnum)
         FROM pg_attribute WHERE attrelid = format('snowcost_internal.%I', view)::regclass AND attnum > 0))
    FROM snowcost_internal.export_views WHERE view = view_name);
