-- A finding before it is priced. Credits and compute are those of 30 days.
CREATE TYPE snowcost_internal.storage_finding AS (
    finding text, subject text, table_id bigint, saved_bytes numeric, saved_credits numeric, compute_saving numeric,
    confidence text, evidence text, trade_off text, statement text
);

-- A table cannot be altered into a transient one. A clone would leave its bytes with the permanent original, so
-- the rows are copied; only a dynamic table has to be cloned, and its clone starts out suspended.
-- The original is not dropped, because a client may go on after an error.
CREATE FUNCTION snowcost_internal.transient_template(keyword text, retention_days integer) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN CASE keyword
           WHEN 'TABLE' THEN E'CREATE TRANSIENT TABLE %3$s LIKE %2$s COPY GRANTS;\nINSERT INTO %3$s SELECT * FROM %2$s;\n'
           ELSE E'CREATE TRANSIENT %1$s %3$s CLONE %2$s COPY GRANTS;\nALTER %1$s %3$s RESUME;\n' END
       || CASE WHEN retention_days = 0 THEN E'ALTER %1$s %3$s SET DATA_RETENTION_TIME_IN_DAYS = 0;\n' ELSE '' END
       || E'-- Go on only if the copy is whole.\nALTER %1$s %2$s SWAP WITH %3$s;';

-- Where a table pays much for Time Travel or Fail-safe.
CREATE FUNCTION snowcost_internal.protection_findings(t snowcost_internal.name_digests, tables_date date, is_shared boolean)
RETURNS SETOF snowcost_internal.storage_finding
STABLE PARALLEL SAFE ROWS 1
BEGIN ATOMIC
    SELECT finding, snowcost_internal.plain_name((t).database_name, (t).schema_name, (t).table_name), (t).table_id,
           saved_bytes, NULL::numeric, NULL::numeric, CASE WHEN copy_bytes IS NULL THEN 'low' ELSE confidence END,
           format('%s active, %s in Time Travel and %s in Fail-safe: about %s is rewritten a day.',
                  snowcost_internal.storage_size((t).active_bytes), snowcost_internal.storage_size((t).time_travel_bytes),
                  snowcost_internal.storage_size((t).failsafe_bytes), snowcost_internal.storage_size(churn))
               || CASE WHEN confidence = 'low' THEN ' This may have been a single change, which stops being billed by itself.'
                       ELSE '' END
               || CASE WHEN copy_bytes IS NULL THEN ' It is a clone, and TABLES does not give its size: a copy may cost more than it saves.'
                       WHEN copy_bytes > 0 THEN format(' It may share %s with its clone group, which a copy adds to the bill.',
                                                       snowcost_internal.storage_size(copy_bytes))
                       ELSE '' END,
           trade_off || CASE WHEN (t).dropped_versions > 0
                             THEN ' The table gets replaced, so make the same change in the job that creates it.' ELSE '' END,
           format(template, (t).keyword, name, copy)
    FROM (SELECT snowcost_internal.quote_name((t).database_name, (t).schema_name, (t).table_name) AS name,
                 snowcost_internal.quote_name((t).database_name, (t).schema_name, 'SNOWCOST_SWAP_' || (t).table_id::text) AS copy,
                 snowcost_internal.daily_churn((t).time_travel_bytes, (t).failsafe_bytes, (t).retention_days,
                                               (t).is_transient, (t).age_days) AS churn,
                 greatest(1, least(coalesce((t).retention_days, 1), (t).age_days)) AS time_travel_days) AS basics
    CROSS JOIN LATERAL (
        SELECT (t).time_travel_bytes - round((t).time_travel_bytes::numeric / time_travel_days) AS past_one_day,
               -- Churn that recurs shows in both stages at about the same rate.
               CASE WHEN (t).time_travel_bytes / time_travel_days * snowcost_internal.failsafe_days()
                         BETWEEN (t).failsafe_bytes / 2 AND (t).failsafe_bytes * 2 THEN 'high'
                    WHEN (t).is_transient OR (t).retention_days = 0 OR (t).dropped_versions > 2 THEN 'medium'
                    ELSE 'low' END AS confidence) AS history
    CROSS JOIN LATERAL (
        -- What a table shares with its family stays billed beside its copy.
        SELECT CASE WHEN is_shared THEN (t).active_bytes ELSE 0 END
               + snowcost_internal.borrowed_bytes((t).table_id <> (t).clone_group_id, (t).keyword, scanned_bytes, (t).active_bytes)
        FROM snowcost_internal.table_definition((t).account_id, CASE WHEN (t).table_id <> (t).clone_group_id THEN tables_date END,
                                                (t).table_id, ARRAY[(t).database_name, (t).schema_name, (t).table_name])
    ) AS family (shared_bytes)
    CROSS JOIN LATERAL (
        SELECT 'high_churn', (t).failsafe_bytes + past_one_day - coalesce(shared_bytes, 0), shared_bytes,
               'A transient table has no Fail-safe and at most one day of Time Travel: after that, lost rows can only be '
               'rebuilt from their source. Pause its writers, and copy it with a role that sees every row unmasked. Streams, '
               'identity counters and the record of loaded files do not carry over, so COPY can load old files again. '
               'The original ends up as SNOWCOST_SWAP_' || (t).table_id::text || ': drop it once you have checked the copy.',
               snowcost_internal.transient_template((t).keyword, (t).retention_days)
        WHERE NOT (t).is_transient AND (t).failsafe_bytes / 2 >= (t).active_bytes
        UNION ALL
        SELECT 'long_retention', past_one_day, 0,
               format('Past versions can be queried, cloned or undropped for 1 day instead of %s. Fail-safe stays. '
                      'An account minimum, or a stream that is behind, keeps retention longer.', (t).retention_days),
               'ALTER %s %s SET DATA_RETENTION_TIME_IN_DAYS = 1;'
        WHERE NOT (t).is_transient AND past_one_day >= (t).active_bytes / 4
        UNION ALL
        SELECT 'transient_time_travel', (t).time_travel_bytes, 0,
               'Nothing can be undone: no UNDROP, no queries of past versions, and a transient table has no Fail-safe.',
               'ALTER %s %s SET DATA_RETENTION_TIME_IN_DAYS = 0;'
        WHERE (t).is_transient AND (t).retention_days IS DISTINCT FROM 0 AND (t).time_travel_bytes >= (t).active_bytes / 4
          AND NOT (t).was_permanent
    ) AS rules (finding, saved_bytes, copy_bytes, trade_off, template)
    WHERE saved_bytes > 0;
END;

