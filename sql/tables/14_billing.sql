-- Snowflake restates these two views, moving amounts from one row to another, so they hold the rows
-- of the exports that count for each day. sql/load/45_billing.sql chooses those from billing_lines.

CREATE TABLE snowcost_internal.rate_sheet_daily (
    account_id integer NOT NULL,
    date date NOT NULL,
    contract_number text,
    service_level text,
    usage_type text,
    currency text,
    effective_rate numeric,
    service_type text,
    rating_type text,
    billing_type text,
    is_adjustment boolean,
    export_hash bigint NOT NULL DEFAULT 0,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
CREATE UNIQUE INDEX rate_sheet_daily_key ON snowcost_internal.rate_sheet_daily
    (account_id, date, export_hash, contract_number, usage_type, service_type, rating_type,
     billing_type, is_adjustment, currency, effective_rate) NULLS NOT DISTINCT;

CREATE TABLE snowcost_internal.usage_in_currency_daily (
    account_id integer NOT NULL,
    usage_date date NOT NULL,
    contract_number text,
    service_level text,
    usage_type text,
    usage numeric,
    currency text,
    usage_in_currency numeric,
    balance_source text,
    billing_type text,
    rating_type text,
    service_type text,
    is_adjustment boolean,
    export_hash bigint NOT NULL DEFAULT 0,
    exported_at timestamptz NOT NULL DEFAULT '-infinity',
    column_ranks float8[]
);
CREATE UNIQUE INDEX usage_in_currency_daily_key ON snowcost_internal.usage_in_currency_daily
    (account_id, usage_date, export_hash, contract_number, usage_type, service_type, rating_type,
     billing_type, is_adjustment, currency, balance_source) NULLS NOT DISTINCT;

-- Every export of the two views, superseded or not, since one that arrives later can change which of them
-- count. A line is an export's rows that differ only in their day and amounts.
CREATE TABLE snowcost_internal.billing_lines (
    account_id integer NOT NULL,
    view text NOT NULL,
    export_hash bigint NOT NULL,
    -- The end of the day given as as_of, or else the start of the export's last day.
    exported_at timestamptz NOT NULL,
    -- From the export's first to its last day in this account, less those that were forgotten.
    span datemultirange NOT NULL,
    service text NOT NULL,
    service_level text,
    -- The other columns that have a value.
    traits jsonb NOT NULL,
    days date[] NOT NULL,
    -- The rate sheet has its rates in both.
    usages numeric[] NOT NULL,
    amounts numeric[] NOT NULL
);
CREATE INDEX billing_lines_export ON snowcost_internal.billing_lines (account_id, view, export_hash, service);

-- The days for which the exports allow another reading than the one that was chosen.
CREATE TABLE snowcost_internal.billing_doubts (
    account_id integer,
    view text,
    usage_date date,
    doubt text,
    PRIMARY KEY (account_id, view, usage_date, doubt)
);
