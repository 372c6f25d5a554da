-- elements[place], but the array is decompressed only when the block changes.
CREATE FUNCTION snowcost_internal.element_of(elements anyarray, block bigint, place smallint) RETURNS anyelement
LANGUAGE c STABLE PARALLEL SAFE
AS 'MODULE_PATHNAME', 'snowcost_element_of';

-- The array with NULL at these places.
CREATE FUNCTION snowcost_internal.erased_at(elements anyarray, places smallint[]) RETURNS anyarray
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE
AS 'MODULE_PATHNAME', 'snowcost_erased_at';

DO $$
DECLARE
    elements text;
    erasures text;
BEGIN
    SELECT string_agg(format('snowcost_internal.element_of(details.%I, block, details_place) AS %1$I', attname), ', ' ORDER BY attnum),
           string_agg(format('%I = snowcost_internal.erased_at(%1$I, places)', attname), ', ' ORDER BY attnum)
    INTO elements, erasures
    FROM pg_attribute WHERE attrelid = 'snowcost_internal.query_details'::regclass AND attndims > 0;

    -- The join with nothing changes no row. It makes the planner call element_of(), which is not strict, while a
    -- block's queries are still together. After a sort, each row would decompress a block.
    EXECUTE format('
        CREATE VIEW snowcost_internal.whole_queries AS
        SELECT whole.*
        FROM (SELECT) AS nothing
        LEFT JOIN (SELECT query.*, %s
                   FROM snowcost_internal.query_history AS query
                   LEFT JOIN snowcost_internal.query_details AS details ON block = details_block) AS whole ON true
        WHERE account_id IS NOT NULL', elements);

    -- Nothing is to stay of a query that was deleted or replaced.
    EXECUTE format('
        CREATE FUNCTION snowcost_internal.erase_details(from_block bigint, places smallint[]) RETURNS void
        LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $body$
        BEGIN
            DELETE FROM snowcost_internal.query_details WHERE block = from_block AND queries = cardinality(places);
            UPDATE snowcost_internal.query_details SET queries = queries - cardinality(places), %s WHERE block = from_block;
        END
        $body$', erasures);
END
$$;

CREATE FUNCTION snowcost_internal.erase_deleted_details() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
    PERFORM snowcost_internal.erase_details(details_block, array_agg(details_place))
    FROM deleted WHERE details_block IS NOT NULL GROUP BY details_block;
    RETURN NULL;
END
$$;

-- The loader fires no triggers, and calls erase_details() itself.
CREATE TRIGGER erase_details AFTER DELETE ON snowcost_internal.query_history REFERENCING OLD TABLE AS deleted
FOR EACH STATEMENT EXECUTE FUNCTION snowcost_internal.erase_deleted_details();
