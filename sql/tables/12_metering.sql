-- INFORMATION_SCHEMA gives no ids, so these keys hold the name where the id is missing.
-- tied_amount is the least amount among a row's most recent versions, if they differ; the row has the greatest.

CREATE TABLE snowcost_internal.warehouse_metering_history (
    account_id integer NOT NULL,
    start_time timestamptz NOT NULL,
    end_time timestamptz NOT NULL,
    warehouse_id bigint,
    warehouse_name text,
    credits_used numeric,
    credits_used_compute numeric,
    credits_used_cloud_services numeric,
    credits_attributed_compute_queries numeric,
    service_type text,
    tied_amount numeric,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
CREATE UNIQUE INDEX warehouse_metering_history_key ON snowcost_internal.warehouse_metering_history
    (account_id, start_time, warehouse_id, (CASE WHEN warehouse_id IS NULL THEN warehouse_name END)) NULLS NOT DISTINCT;

CREATE TABLE snowcost_internal.metering_history (
    account_id integer NOT NULL,
    service_type text NOT NULL,
    start_time timestamptz NOT NULL,
    end_time timestamptz,
    entity_id bigint,
    entity_type text,
    name text,
    database_id bigint,
    database_name text,
    schema_id bigint,
    schema_name text,
    credits_used_compute numeric,
    credits_used_cloud_services numeric,
    credits_used numeric,
    bytes numeric,
    rows numeric,
    files numeric,
    budget_id bigint,
    tied_amount numeric,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
CREATE UNIQUE INDEX metering_history_key ON snowcost_internal.metering_history
    (account_id, start_time, service_type, entity_id, (CASE WHEN entity_id IS NULL THEN name END)) NULLS NOT DISTINCT;

CREATE TABLE snowcost_internal.metering_daily_history (
    account_id integer NOT NULL,
    service_type text NOT NULL,
    usage_date date NOT NULL,
    credits_used_compute numeric,
    credits_used_cloud_services numeric,
    credits_used numeric,
    credits_adjustment_cloud_services numeric,
    credits_billed numeric,
    tied_amount numeric,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
ALTER TABLE snowcost_internal.metering_daily_history ADD PRIMARY KEY (account_id, usage_date, service_type);

CREATE TABLE snowcost_internal.query_acceleration_history (
    account_id integer NOT NULL,
    start_time timestamptz NOT NULL,
    end_time timestamptz,
    credits_used numeric,
    warehouse_id bigint,
    warehouse_name text,
    num_files_scanned numeric,
    num_bytes_scanned numeric,
    tied_amount numeric,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
CREATE UNIQUE INDEX query_acceleration_history_key ON snowcost_internal.query_acceleration_history
    (account_id, start_time, warehouse_id, (CASE WHEN warehouse_id IS NULL THEN warehouse_name END)) NULLS NOT DISTINCT;

CREATE TABLE snowcost_internal.warehouse_events_history (
    account_id integer NOT NULL,
    "timestamp" timestamptz NOT NULL,
    warehouse_id bigint,
    warehouse_name text,
    cluster_number integer,
    event_name text NOT NULL,
    event_reason text,
    event_state text,
    user_name text,
    role_name text,
    query_id text COLLATE "C",
    size text,
    cluster_count integer,
    warehouse_type text,
    resource_constraint text,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
CREATE UNIQUE INDEX warehouse_events_history_key ON snowcost_internal.warehouse_events_history
    (account_id, "timestamp", event_name, event_state, cluster_number,
     warehouse_id, (CASE WHEN warehouse_id IS NULL THEN warehouse_name END)) NULLS NOT DISTINCT;

-- SHOW WAREHOUSES. An auto_suspend of NULL or 0 means never.
CREATE TABLE snowcost_internal.warehouses (
    account_id integer NOT NULL,
    snapshot_date date NOT NULL,
    name text NOT NULL,
    state text,
    type text,
    size text,
    min_cluster_count integer,
    max_cluster_count integer,
    started_clusters integer,
    running integer,
    queued integer,
    is_default boolean,
    is_current boolean,
    is_interactive boolean,
    auto_suspend integer,
    auto_resume boolean,
    available text,
    provisioning text,
    quiescing text,
    other text,
    created_on timestamptz,
    resumed_on timestamptz,
    updated_on timestamptz,
    owner text,
    comment text,
    enable_query_acceleration boolean,
    query_acceleration_max_scale_factor integer,
    resource_monitor text,
    actives text,
    pendings text,
    failed text,
    suspended text,
    uuid text,
    scaling_policy text,
    owner_role_type text,
    resource_constraint text,
    generation text,
    max_query_performance_level text,
    query_throughput_multiplier text,
    disabled_reasons text,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
ALTER TABLE snowcost_internal.warehouses ADD PRIMARY KEY (account_id, snapshot_date, name);

CREATE INDEX ON snowcost_internal.warehouse_metering_history (account_id) WHERE tied_amount IS NOT NULL;
CREATE INDEX ON snowcost_internal.metering_history (account_id) WHERE tied_amount IS NOT NULL;
CREATE INDEX ON snowcost_internal.metering_daily_history (account_id) WHERE tied_amount IS NOT NULL;
CREATE INDEX ON snowcost_internal.query_acceleration_history (account_id) WHERE tied_amount IS NOT NULL;
