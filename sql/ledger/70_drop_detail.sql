CREATE FUNCTION snowcost_internal.drop_account_detail(id integer, before date) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    -- The first day that stays open is costed with the queries of the day before it.
    ended_before timestamptz := snowcost_internal.midnight(before - 1);
    incomplete record;
    detail record;
    dropped bigint;
BEGIN
    SELECT accounts.account, usage_date INTO incomplete
    FROM snowcost_internal.accounts JOIN snowcost_internal.ledger_days USING (account_id)
    WHERE account_id = id AND usage_date < before AND NOT detail_dropped AND queries > 0
      AND (horizon IS NULL OR pending_queries > 0
           OR (account_id, usage_date) IN (TABLE snowcost_internal.unmetered_days))
    ORDER BY usage_date LIMIT 1;
    IF FOUND THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = format('queries of account "%s" on %s are not priced yet', incomplete.account,
                             to_char(incomplete.usage_date, 'YYYY-MM-DD')),
            DETAIL = 'Once they are dropped, their credits can no longer be attributed.',
            HINT = 'Load that day''s WAREHOUSE_METERING_HISTORY first, forget() that day, or give it as before.';
    END IF;

    UPDATE snowcost_internal.ledger_days SET detail_dropped = true
    WHERE account_id = id AND usage_date < before AND NOT detail_dropped;
    -- Never past what was costed, or loads would leave out days that no total stands for.
    UPDATE snowcost_internal.accounts
    SET detail_since = (SELECT max(usage_date) + 1 FROM snowcost_internal.ledger_days
                        WHERE account_id = accounts.account_id AND detail_dropped)
    WHERE account_id = id;

    DELETE FROM snowcost_internal.query_history
    WHERE account_id = id AND start_time < ended_before AND coalesce(end_time, start_time) < ended_before;
    GET DIAGNOSTICS dropped = ROW_COUNT;

    -- OFFSET 0 keeps each test an index lookup. As a join, it is quadratic for an account newer than the statistics.
    DELETE FROM snowcost_internal.minute_costs AS packed
    WHERE account_id = id AND minute < ended_before AND NOT EXISTS (
        SELECT FROM snowcost_internal.query_history
        WHERE account_id = packed.account_id AND start_time >= minute AND start_time < minute + interval '1 minute' OFFSET 0);
    FOR detail IN VALUES ('carried_costs', 'snowcost_internal.midnight(start_date)'),
                         ('query_attribution_history', 'start_time'),
                         ('query_metering_history', 'query_metering_hour'), ('access_history', 'query_start_time')
    LOOP
        EXECUTE format('DELETE FROM snowcost_internal.%I AS old WHERE account_id = $1 AND %s < $2
                        AND NOT EXISTS (SELECT FROM snowcost_internal.query_history
                                        WHERE (account_id, query_id) = (old.account_id, old.query_id) OFFSET 0)',
                       detail.column1, detail.column2)
        USING id, ended_before;
    END LOOP;
    RETURN dropped;
END
$$;

CREATE FUNCTION snowcost.drop_detail(before date, account text DEFAULT NULL) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    last record;
    dropped bigint := 0;
BEGIN
    IF isfinite(before) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'before must be a date',
            HINT = 'Give the first day whose queries are to stay.';
    END IF;
    PERFORM snowcost.refresh();

    FOR last IN
        SELECT account_id, accounts.account, max(usage_date) AS day
        FROM snowcost_internal.accounts JOIN snowcost_internal.ledger_days USING (account_id)
        WHERE account_id = ANY (snowcost_internal.report_accounts(drop_detail.account)) AND queries > 0
        GROUP BY account_id ORDER BY account_id
    LOOP
        IF last.day < before THEN
            RAISE NOTICE 'account "%" keeps its queries of %', last.account, to_char(last.day, 'YYYY-MM-DD')
                USING DETAIL = 'The loaded queries end on that day, and the next export may add to it.';
        END IF;
        dropped := dropped + snowcost_internal.drop_account_detail(last.account_id, least(before, last.day));
    END LOOP;
    RETURN dropped;
END
$$;
COMMENT ON FUNCTION snowcost.drop_detail(date, text) IS
    'makes the totals of the days before a date final and deletes their queries; returns how many';
