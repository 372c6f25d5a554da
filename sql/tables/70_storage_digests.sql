-- Few rows are clones or Iceberg tables, so these find them without reading a whole snapshot.
CREATE INDEX table_storage_metrics_clones ON snowcost_internal.table_storage_metrics (account_id, snapshot_date)
    WHERE id <> clone_group_id OR retained_for_clone_bytes > 0;
CREATE INDEX tables_iceberg ON snowcost_internal.tables (account_id, table_id, table_catalog, table_schema, table_name)
    WHERE is_iceberg;

-- Nor do many accounts have storage that is billed apart.
CREATE INDEX table_storage_metrics_archived ON snowcost_internal.table_storage_metrics (account_id)
    WHERE greatest(archive_storage_cool_active_bytes, archive_storage_cool_time_travel_bytes, archive_storage_cool_failsafe_bytes,
                   archive_storage_cold_active_bytes, archive_storage_cold_time_travel_bytes, archive_storage_cold_failsafe_bytes,
                   archive_storage_cool_early_deletion_penalty_bytes, archive_storage_cold_early_deletion_penalty_bytes) > 0;
CREATE INDEX database_storage_apart ON snowcost_internal.database_storage_usage_history (account_id)
    WHERE greatest(average_hybrid_table_storage_bytes, average_archive_storage_cool_bytes, average_archive_storage_cold_bytes,
                   average_cool_failsafe_bytes, average_cold_failsafe_bytes) > 0;
CREATE INDEX tables_hybrid ON snowcost_internal.tables (account_id, snapshot_date) WHERE is_hybrid AND deleted IS NULL;

-- Each snapshot of TABLE_STORAGE_METRICS, summed by schema.
CREATE TABLE snowcost_internal.snapshot_totals (
    account_id integer NOT NULL,
    snapshot_date date NOT NULL,
    database_name text,
    schema_name text,
    billed_bytes bigint NOT NULL,           -- these two leave out Iceberg tables
    billed_failsafe_bytes bigint NOT NULL,
    active_bytes bigint NOT NULL,
    time_travel_bytes bigint NOT NULL,
    failsafe_bytes bigint NOT NULL,
    retained_for_clone_bytes bigint NOT NULL,
    total_bytes bigint NOT NULL,
    versions bigint NOT NULL,
    dropped_versions bigint NOT NULL,
    nameless_versions bigint NOT NULL,      -- whose names were looked for in other snapshots
    unreadable_versions bigint NOT NULL,    -- with a size that is missing or negative
    cool_bytes bigint NOT NULL,             -- in the archive tiers, and not in total_bytes
    cold_bytes bigint NOT NULL,
    known_columns integer NOT NULL,         -- bits of optional_columns that some row has a value for
    iceberg_hash bigint NOT NULL,           -- these two say what the row was made from: see has_current_totals()
    tables_date date
);
CREATE INDEX ON snowcost_internal.snapshot_totals (account_id, snapshot_date);

-- The next three hold each account's latest snapshot, ready to be read in order of cost. This one has what they
-- were made from. They are used only while that is unchanged, and their stored_ columns while its last three are too.
CREATE TABLE snowcost_internal.digested_snapshots (
    account_id integer NOT NULL,
    snapshot_date date NOT NULL,
    earlier_dates date[],
    tables_date date,
    iceberg_ids int8multirange,
    iceberg_names jsonb,
    account text NOT NULL,
    price float8,
    currency text,
    PRIMARY KEY (account_id, snapshot_date) -- a coordinator copies day by day, and may have two for a moment
);

CREATE TABLE snowcost_internal.version_digests (
    account_id integer NOT NULL,
    snapshot_date date NOT NULL,
    billed_bytes bigint NOT NULL,           -- leaves out Iceberg tables
    total_bytes bigint NOT NULL,
    stored_cost numeric,
    is_transient boolean NOT NULL,
    is_dropped boolean NOT NULL,
    is_iceberg boolean NOT NULL,
    active_bytes bigint NOT NULL,
    time_travel_bytes bigint NOT NULL,
    failsafe_bytes bigint NOT NULL,
    retained_for_clone_bytes bigint NOT NULL,
    table_id bigint NOT NULL,
    clone_group_id bigint NOT NULL,
    created_at timestamptz,
    dropped_at timestamptz,
    retention_days integer,
    keyword text,                           -- see table_keyword()
    database_name text,
    schema_name text,
    table_name text,
    stored_account text NOT NULL,
    stored_price float8,
    stored_currency text
);
CREATE INDEX ON snowcost_internal.version_digests (account_id);
CREATE INDEX ON snowcost_internal.version_digests (stored_cost DESC);

-- Every version of a table under its name. The live one, if any, gives the columns from table_id to keyword.
CREATE TABLE snowcost_internal.name_digests (
    account_id integer NOT NULL,
    snapshot_date date NOT NULL,
    billed_bytes bigint NOT NULL,
    total_bytes bigint NOT NULL,
    stored_cost numeric,
    has_iceberg boolean NOT NULL,
    active_bytes bigint NOT NULL,
    time_travel_bytes bigint NOT NULL,
    failsafe_bytes bigint NOT NULL,
    retained_for_clone_bytes bigint NOT NULL,
    versions bigint NOT NULL,
    dropped_versions bigint NOT NULL,
    table_id bigint,
    clone_group_id bigint,
    live_created_at timestamptz,
    retention_days integer,
    is_transient boolean,
    keyword text,
    was_permanent boolean NOT NULL,         -- transient, but with history of permanent versions, which is not its churn
    age_days integer,                       -- of the oldest version
    database_name text,
    schema_name text,
    table_name text,
    stored_account text NOT NULL,
    stored_currency text
);
CREATE INDEX ON snowcost_internal.name_digests (account_id);
CREATE INDEX ON snowcost_internal.name_digests (stored_cost DESC);

-- ACCESS_HISTORY by table and day. Names have no quotes.
CREATE TABLE snowcost_internal.table_access_days (
    account_id integer NOT NULL,
    usage_date date NOT NULL,
    table_id bigint,
    table_name text COLLATE "C",
    is_read boolean NOT NULL,               -- by a statement that did not write it alone
    writer_ids text[],                      -- the queries that wrote it
    writer_targets integer[]                -- how many tables each of them wrote
);
CREATE INDEX ON snowcost_internal.table_access_days (account_id, usage_date);

-- The days that ACCESS_HISTORY has records for.
CREATE TABLE snowcost_internal.access_days (
    account_id integer NOT NULL,
    usage_date date NOT NULL,
    has_gap boolean,                        -- queries that scanned data lack records; NULL with no queries to check
    is_trimmed boolean NOT NULL,            -- some record does not say which tables were read
    PRIMARY KEY (account_id, usage_date)
);

