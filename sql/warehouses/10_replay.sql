-- Each of the next three takes the activity of one warehouse, as refresh stores it day by day.

-- It is clear unless very different values explain the meter about as well.
CREATE FUNCTION snowcost_internal.infer_auto_suspend(
    activity bytea[], hour_starts timestamptz[], credits float8[], OUT auto_suspend integer, OUT is_clear boolean)
AS 'MODULE_PATHNAME', 'snowcost_infer_auto_suspend' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10000;

-- For each time, how long nothing had run; -1 if nothing had run at all.
CREATE FUNCTION snowcost_internal.idle_microseconds(activity bytea[], times timestamptz[]) RETURNS bigint[]
AS 'MODULE_PATHNAME', 'snowcost_idle_microseconds' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10000;

-- Fits a replay to the meter. The first four arrays are the warehouse's rows in order of date, where in_force is -1 if it was not
-- used. The next three are the days to replay, from its first use on. A row for each trial stands beside the replay under the
-- latest auto-suspend; there are none if nothing was metered. A slowdown or ratio of 0 is unknown.
CREATE FUNCTION snowcost_internal.replay_warehouse(
    activity bytea[], dates date[], in_force integer[], metered float8[], starts timestamptz[], ends timestamptz[], prices float8[],
    size_is_known boolean, auto_suspend_is_guessed boolean, latest integer, trials integer[], without_patterns bigint[])
RETURNS TABLE (auto_suspend integer, credits float8, cost float8, resumes bigint, cold_queries bigint, added_seconds float8,
               current_credits float8, current_cost float8, current_resumes bigint, current_cold_queries bigint, cold_slowdown float8,
               days integer, metered_credits float8, habits integer, meter_ratio float8, replay_error float8, fits boolean)
AS 'MODULE_PATHNAME', 'snowcost_replay_warehouse' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10000 ROWS 10;

-- A warehouse is followed by name, since CREATE OR REPLACE gives it a new id.
CREATE FUNCTION snowcost_internal.warehouse_key(warehouse_name text, warehouse_id bigint) RETURNS text
IMMUTABLE PARALLEL SAFE
RETURN coalesce(warehouse_name, warehouse_id::text);
