-- Long texts load several times faster with lz4, which not every server is built with.
DO $$
BEGIN
    ALTER TABLE snowcost_internal.query_history ALTER metadata SET COMPRESSION lz4;
    EXECUTE 'ALTER TABLE snowcost_internal.query_details ' || (
        SELECT string_agg(format('ALTER %I SET COMPRESSION lz4', attname), ', ')
        FROM pg_attribute WHERE attrelid = 'snowcost_internal.query_details'::regclass AND attndims > 0);
    ALTER TABLE snowcost_internal.patterns ALTER pattern SET COMPRESSION lz4;
    ALTER TABLE snowcost_internal.access_history
        ALTER base_objects_accessed SET COMPRESSION lz4,
        ALTER direct_objects_accessed SET COMPRESSION lz4,
        ALTER objects_modified SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END
$$;
