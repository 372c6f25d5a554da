-- What the loader knows of each Snowflake view beyond its table. "a|b" is either column.
--   identifying  a header with all of these is this view; the first view that fits is taken
--   required     what the header must then have as well
--   time_column  places a row in time
--   amount       of two equally recent versions of a row, the one with more of this wins
--   kind         queries:  one row per query, the later end wins
--                meter:    differing rows of one export add up
--                record:   they do not
--                snapshot: a record that is stamped with a date
--                billing:  a meter whose days are restated as a whole; see 45_billing.sql
--   id_column, name_columns  a row without the id is the same row as one with it and these names
CREATE VIEW snowcost_internal.export_views
    (position, view, kind, time_column, amount, identifying, required, id_column, name_columns) AS
VALUES
    (1, 'query_metering_history', 'meter', 'query_metering_hour', 'credits_used',
     'query_metering_hour', 'query_id credits_used_compute', NULL, NULL),
    (2, 'query_attribution_history', 'record', 'start_time', 'credits_attributed_compute',
     'credits_attributed_compute query_id|start_time', 'query_id start_time', NULL, NULL),
    (3, 'access_history', 'record', 'query_start_time', NULL,
     'base_objects_accessed|direct_objects_accessed|objects_modified query_id|query_start_time',
     'query_id query_start_time base_objects_accessed', NULL, NULL),
    (4, 'warehouse_events_history', 'record', 'timestamp', NULL,
     'event_name warehouse_id|warehouse_name', 'timestamp',
     'warehouse_id', 'warehouse_name event_name event_state cluster_number'),
    (5, 'query_history', 'queries', 'start_time', NULL,
     'query_id|query_text '
     'start_time|end_time|total_elapsed_time|execution_time|execution_status|warehouse_size|cluster_number',
     'query_id start_time end_time warehouse_id|warehouse_name warehouse_size|cluster_number', NULL, NULL),
    (6, 'query_acceleration_history', 'meter', 'start_time', 'credits_used',
     'credits_used warehouse_id|warehouse_name start_time|end_time', 'start_time',
     'warehouse_id', 'warehouse_name'),
    (7, 'warehouse_metering_history', 'meter', 'start_time', 'credits_used_compute',
     'credits_used|credits_used_compute|credits_used_cloud_services warehouse_id|warehouse_name '
     'start_time|end_time|credits_used_compute', 'start_time end_time credits_used_compute',
     'warehouse_id', 'warehouse_name'),
    (8, 'metering_history', 'meter', 'start_time', 'credits_used',
     'credits_used|credits_used_compute service_type|entity_id start_time|end_time',
     'service_type start_time credits_used', 'entity_id', 'name service_type'),
    (9, 'metering_daily_history', 'meter', 'usage_date', 'credits_billed',
     'credits_billed|credits_used|credits_used_compute usage_date|credits_billed '
     'service_type|credits_billed|credits_adjustment_cloud_services',
     'service_type usage_date credits_billed', NULL, NULL),
    (10, 'warehouses', 'snapshot', 'snapshot_date', NULL,
     'size auto_suspend|auto_resume|max_cluster_count|scaling_policy', 'name auto_suspend', NULL, NULL),
    (11, 'table_storage_metrics', 'snapshot', 'snapshot_date', 'active_bytes',
     'active_bytes|time_travel_bytes|retained_for_clone_bytes id|table_name|clone_group_id',
     'id active_bytes time_travel_bytes failsafe_bytes retained_for_clone_bytes', NULL, NULL),
    (12, 'tables', 'snapshot', 'snapshot_date', NULL,
     'table_id|table_name retention_time|table_type', 'table_id|table_name retention_time',
     'table_id', 'table_catalog table_schema table_name'),
    (13, 'storage_usage', 'record', 'usage_date', 'storage_bytes',
     'storage_bytes|stage_bytes usage_date|failsafe_bytes', 'usage_date storage_bytes stage_bytes failsafe_bytes',
     NULL, NULL),
    (14, 'database_storage_usage_history', 'meter', 'usage_date', 'average_database_bytes',
     'average_database_bytes|average_failsafe_bytes',
     'usage_date database_id|database_name average_database_bytes average_failsafe_bytes',
     'database_id', 'database_name'),
    (15, 'stage_storage_usage_history', 'record', 'usage_date', 'average_stage_bytes',
     'average_stage_bytes', 'usage_date', NULL, NULL),
    (16, 'storage_daily_history', 'meter', 'usage_date', 'average_bytes',
     'average_bytes usage_date|service_type', 'usage_date', NULL, NULL),
    (17, 'rate_sheet_daily', 'billing', 'date', 'effective_rate',
     'effective_rate', 'date currency usage_type|service_type', NULL, NULL),
    (18, 'usage_in_currency_daily', 'billing', 'usage_date', 'usage_in_currency',
     'usage_in_currency', 'usage_date usage currency usage_type|service_type', NULL, NULL);
