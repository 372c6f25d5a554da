-- Snowflake's metering and billing views name some services differently. The metering name is used.
CREATE FUNCTION snowcost_internal.service_name(name text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN CASE replace(replace(upper(name COLLATE "C"), 'OVERAGE-', ''), ' ', '_')
    WHEN 'COMPUTE' THEN 'WAREHOUSE_METERING'
    WHEN 'ADJ_FOR_INCL_CLOUD_SERVICES' THEN 'CLOUD_SERVICES'
    WHEN 'AUTOMATIC_CLUSTERING' THEN 'AUTO_CLUSTERING'
    WHEN 'MATERIALIZED_VIEWS' THEN 'MATERIALIZED_VIEW'
    WHEN 'READER_COMPUTE' THEN 'WAREHOUSE_METERING_READER'
    WHEN 'READER_STORAGE' THEN 'STORAGE_READER'
    WHEN 'SERVERLESS_TASKS' THEN 'SERVERLESS_TASK'
    WHEN 'SNOWPIPE' THEN 'PIPE'
    ELSE replace(replace(upper(name COLLATE "C"), 'OVERAGE-', ''), ' ', '_')
END COLLATE "default";

-- The service of a row of the rate sheet or the billed amounts. Older rows file everything that is
-- billed in credits under one service type, and differ in their usage type. Rebates and fees stand apart.
CREATE FUNCTION snowcost_internal.billing_service(service_type text, usage_type text, billing_type text) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN snowcost_internal.service_name(CASE
    WHEN upper(billing_type COLLATE "C") <> 'CONSUMPTION' THEN billing_type
    WHEN upper(service_type COLLATE "C") NOT IN ('COMPUTE', 'WAREHOUSE_METERING') THEN service_type
    WHEN upper(service_type COLLATE "C") = 'WAREHOUSE_METERING'
         AND upper(usage_type COLLATE "C") NOT LIKE '%CLOUD SERVICES' THEN service_type
    ELSE coalesce(usage_type, service_type, 'UNKNOWN')
END);

CREATE INDEX rate_sheet_daily_service ON snowcost_internal.rate_sheet_daily
    (account_id, snowcost_internal.billing_service(service_type, usage_type, billing_type), date);
CREATE INDEX usage_in_currency_daily_service ON snowcost_internal.usage_in_currency_daily
    (account_id, snowcost_internal.billing_service(service_type, usage_type, billing_type), usage_date);

-- The services whose credits the ledger shares among queries.
CREATE FUNCTION snowcost_internal.is_query_service(service text) RETURNS boolean
IMMUTABLE PARALLEL SAFE
RETURN service IN ('WAREHOUSE_METERING', 'CLOUD_SERVICES', 'QUERY_ACCELERATION');

-- The services that are measured in TB-months, not credits.
CREATE FUNCTION snowcost_internal.is_storage_service(service text) RETURNS boolean
IMMUTABLE PARALLEL SAFE
RETURN service IN ('STORAGE', 'HYBRID_TABLE_STORAGE', 'ARCHIVE_STORAGE_COOL', 'ARCHIVE_STORAGE_COLD', 'STORAGE_READER');
