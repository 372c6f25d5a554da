-- cost_by('pattern') reads its texts and makes its numbers in C. Plain SQL is the reference.
BEGIN;
\i test/include/bill_rows.sql
CALL pg_temp.set('credit_price', '2');
-- Short, compressed and out-of-line texts; many that cost the same; and others around them that the period lacks.
CREATE TEMP TABLE texts AS
SELECT n, 'select c' || n || CASE n % 100 WHEN 0 THEN repeat(', abc', 3000)
                                          WHEN 1 THEN (SELECT string_agg(', c' || md5(i::text), '') FROM generate_series(n, n + 400) AS i)
                                          WHEN 2 THEN repeat(', abc', 380) ELSE '' END AS statement
FROM generate_series(1, 600) AS n;
DO $$
DECLARE
    this record;
BEGIN
    FOR this IN TABLE texts LOOP
        CALL pg_temp.run('a', CASE WHEN this.n <= 5 THEN '01-02 10:00' ELSE '01-01 10:00' END, this.statement,
                         this.n % 50 + 1, who => 'U' || this.n);
    END LOOP;
END
$$;
CALL pg_temp.meter('a', '01-01 10:00', 7);
CALL pg_temp.meter('a', '01-01 12:00', 0.01);
CALL pg_temp.meter('a', '01-02 10:00', 2);
CALL pg_temp.rebuild();
-- Some index entries are of deleted rows, and one text is gone.
WITH gone AS (DELETE FROM snowcost_internal.patterns WHERE fingerprint % 7 = 0 RETURNING *)
INSERT INTO snowcost_internal.patterns TABLE gone;
DELETE FROM snowcost_internal.patterns WHERE pattern = 'SELECT C4';

CREATE TEMP VIEW mistakes AS
WITH ours AS (
    SELECT row_number() OVER () AS place, value, queries, cost FROM cost_by('pattern')
), plain AS (
    SELECT coalesce(min(pattern), '(pattern ' || fingerprint || ')') AS value, count(*) AS queries, sum(cost) AS cost
    FROM query_cost LEFT JOIN snowcost_internal.patterns USING (fingerprint) GROUP BY fingerprint
    UNION ALL VALUES ('(no_queries)', 0, 0.02)
)
SELECT count(*) AS rows, count(*) FILTER (WHERE (ours.queries = plain.queries AND abs(ours.cost - plain.cost) < 1e-6) IS NOT TRUE) AS wrong,
       array_agg(ours.cost ORDER BY place) = array_agg(ours.cost ORDER BY ours.cost DESC) AS in_order
FROM ours FULL JOIN plain USING (value);
TABLE mistakes;
SET work_mem = '64kB';
TABLE mistakes;

-- $4 in the proportion 6:5:4:3:2. The scan can be stopped early, and begun again.
SELECT day - date '2025-01-01' AS day, left(value, 9) AS value, cost
FROM unnest('{2025-01-02,2025-01-05,2025-01-02}'::date[]) AS day, LATERAL (SELECT * FROM cost_by('PATTERN', day, day + 1) LIMIT 3) AS top;
DECLARE costs SCROLL CURSOR FOR SELECT credits FROM cost_by('pattern', '2025-01-02');
FETCH 2 FROM costs;
FETCH PRIOR FROM costs;

SELECT count(*) AS numbers,
       count(*) FILTER (WHERE numeric_send(snowcost_internal.round_float(exact::float8, digits)) <> numeric_send(round(exact, digits))) AS wrong
FROM unnest('{0,1,-1,7,9999,10000,-10001,100000000,123456789,999999999999999}'::numeric[]) AS whole,
     generate_series(0, 22) AS digits, LATERAL (SELECT (whole || 'e-' || digits)::numeric) AS number (exact);
ROLLBACK;
