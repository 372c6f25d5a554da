-- The loader takes each view's column names and types from its table, and its key from the table's
-- one unique index. Two columns decide which version of a row wins (see src/load/merge.c):
--   exported_at   how recent the export was that the row came from
--   column_ranks  NULL, unless some values were filled in from a version that lost

-- The columns of QUERY_HISTORY that costing reads. The view whole_queries adds those of query_details.
CREATE TABLE snowcost_internal.query_history (
    account_id integer NOT NULL,
    start_time timestamptz NOT NULL,
    -- NULL while the query is still running.
    end_time timestamptz,
    compilation_time bigint,
    queued_provisioning_time bigint,
    queued_repair_time bigint,
    queued_overload_time bigint,
    list_external_files_time bigint,
    execution_time bigint,
    total_elapsed_time bigint,
    credits_used_cloud_services float8,
    bytes_scanned bigint,
    percentage_scanned_from_cache float8,
    bytes_spilled_to_local_storage bigint,
    bytes_spilled_to_remote_storage bigint,
    query_acceleration_bytes_scanned bigint,
    session_id bigint,
    warehouse_id bigint,
    cluster_number integer,
    query_id text COLLATE "C" NOT NULL,
    warehouse_name text,
    warehouse_size text,
    warehouse_type text,
    query_type text,
    execution_status text,
    user_name text,
    role_name text,
    database_name text,
    schema_name text,
    -- Derived from the text at load. The two flags and two hashes are NULL without a text.
    reusable boolean,
    needs_warehouse boolean,
    fingerprint bigint,
    text_hash bigint,
    canonical_hash bigint,
    metadata jsonb,
    query_tag text,
    -- Where its other columns are in query_details, and a hash of them. NULL if they all are.
    details_block bigint,
    details_place smallint,
    details_hash bigint,
    column_ranks float8[]
);
ALTER TABLE snowcost_internal.query_history ADD PRIMARY KEY (account_id, query_id);
CREATE INDEX query_history_time ON snowcost_internal.query_history (account_id, start_time);
-- Finds the runs that reach into a day from long before it.
CREATE INDEX query_history_long_runs ON snowcost_internal.query_history (account_id, end_time, start_time)
    WHERE end_time - start_time > interval '1 hour';

CREATE TABLE snowcost_internal.patterns (
    fingerprint bigint PRIMARY KEY,
    pattern text NOT NULL
);

CREATE TABLE snowcost_internal.query_attribution_history (
    account_id integer NOT NULL,
    query_id text COLLATE "C" NOT NULL,
    start_time timestamptz NOT NULL,
    end_time timestamptz,
    credits_attributed_compute float8,
    credits_used_query_acceleration float8,
    parent_query_id text COLLATE "C",
    root_query_id text COLLATE "C",
    warehouse_id bigint,
    warehouse_name text,
    query_hash text,
    query_parameterized_hash text,
    user_name text,
    query_tag text,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
ALTER TABLE snowcost_internal.query_attribution_history ADD PRIMARY KEY (account_id, query_id);
CREATE INDEX query_attribution_history_time ON snowcost_internal.query_attribution_history (account_id, start_time);

CREATE TABLE snowcost_internal.query_metering_history (
    account_id integer NOT NULL,
    query_id text COLLATE "C" NOT NULL,
    query_metering_hour timestamptz NOT NULL,
    query_start_time timestamptz,
    query_end_time timestamptz,
    credits_used_compute numeric,
    credits_used_cloud_services numeric,
    credits_used numeric,
    parent_query_id text COLLATE "C",
    root_query_id text COLLATE "C",
    warehouse_id bigint,
    warehouse_name text,
    user_id bigint,
    user_name text,
    role_name text,
    query_hash text,
    query_parameterized_hash text,
    query_tag text,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
ALTER TABLE snowcost_internal.query_metering_history ADD PRIMARY KEY (account_id, query_id, query_metering_hour);
CREATE INDEX query_metering_history_time ON snowcost_internal.query_metering_history (account_id, query_metering_hour);

-- A statement that changes several objects, such as a swap, has a row for each.
CREATE TABLE snowcost_internal.access_history (
    account_id integer NOT NULL,
    query_id text COLLATE "C" NOT NULL,
    query_start_time timestamptz NOT NULL,
    parent_query_id text COLLATE "C",
    root_query_id text COLLATE "C",
    user_name text,
    event_source text,
    base_objects_accessed jsonb,
    objects_modified jsonb,
    direct_objects_accessed jsonb,
    object_modified_by_ddl jsonb,
    policies_referenced jsonb,
    additional_properties jsonb,
    invoker_identity jsonb,
    agents_info jsonb,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
CREATE UNIQUE INDEX access_history_key ON snowcost_internal.access_history
    (account_id, query_id, pg_catalog.jsonb_hash_extended(object_modified_by_ddl, 0),
     pg_catalog.jsonb_hash_extended(objects_modified, 0)) NULLS NOT DISTINCT;
CREATE INDEX access_history_time ON snowcost_internal.access_history (account_id, query_start_time);
